"""Scores for each subject from classifiers that were ranked, tuned and fitted without her."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringscan_analysis.common.roc import Floats, area
from ringscan_analysis.common.validation import grouped_folds, require_apart
from ringscan_analysis.pact.cohort import classifiers
from ringscan_analysis.pact.cohort.classifiers import Fitted, Flags, Indices
from ringscan_analysis.pact.cohort.recipe import Recipe

FOLDS = 5
_COUNTS = (1, 2, 3, 5, 8, 13, 20, 30)


class Round(NamedTuple):
    train: Indices
    test: Indices
    importances: Floats
    """Of the training rows alone."""


class CountResult(NamedTuple):
    features: int
    training_auroc: float
    validation_auroc: float


@dataclass(frozen=True)
class Scored:
    scores: Floats
    called: Flags
    """By the threshold of the round that scored the row."""
    fitted: list[Fitted]


class CrossValidation:
    """One split by subject, so that every classifier meets the same folds and rankings."""

    def __init__(
        self, features: Floats, labels: Flags, subjects: NDArray[np.str_], seed: int = 0
    ) -> None:
        self.features, self.labels, self.subjects = features, labels, subjects
        folds = grouped_folds(labels, subjects, FOLDS, seed)
        require_apart(folds, subjects)
        self.rounds = [
            Round(train, test, classifiers.gini_importances(features[train], labels[train], seed))
            for train, test in folds
        ]

    def score(self, recipe: Recipe) -> Scored:
        scores, called = np.empty(len(self.labels)), np.empty(len(self.labels), bool)
        models = []
        for train, test, importances in self.rounds:
            model = classifiers.fit(
                self.features[train], self.labels[train], self.subjects[train], recipe, importances
            )
            scores[test] = model.scores(self.features[test])
            called[test] = scores[test] >= model.threshold
            models.append(model)
        return Scored(scores, called, models)

    def by_feature_count(self, recipe: Recipe, scored: Scored) -> Iterator[CountResult]:
        """How the AUROC moves as features are added, with each round's settings held."""
        total = self.features.shape[1]
        for count in sorted({min(count, total) for count in (*_COUNTS, recipe.keep, total)}):
            scores, training = np.empty(len(self.labels)), []
            for (train, test, importances), fitted in zip(self.rounds, scored.fitted, strict=True):
                kept = self.features[:, classifiers.most_important(importances, count)]
                model = classifiers.pipeline(recipe, fitted.settings)
                every = model.fit(kept[train], self.labels[train].astype(int)).predict_proba(kept)
                scores[test] = every[test, 1]
                training.append(area(self.labels[train], every[train, 1]))
            yield CountResult(count, float(np.mean(training)), area(self.labels, scores))


def shuffled_labels(labels: Flags, sites: Indices, random: np.random.Generator) -> Flags:
    """Labels dealt out again. All images of a site get the same one, so a leak would still show."""
    of_site = np.zeros(sites.max() + 1, bool)
    of_site[sites] = labels
    return random.permutation(of_site)[sites]
