"""Everything that a cohort's report says of its classifiers."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringscan_analysis.common.processes import in_processes
from ringscan_analysis.common.roc import Floats, area, auc
from ringscan_analysis.pact.cohort.classifiers import Flags, Indices, most_important
from ringscan_analysis.pact.cohort.crossvalidation import (
    CountResult,
    CrossValidation,
    Scored,
    shuffled_labels,
)
from ringscan_analysis.pact.cohort.feature_table import Quadrants
from ringscan_analysis.pact.cohort.malignancy import Malignancy, assess_malignancy
from ringscan_analysis.pact.cohort.recipe import Classifier, Recipe
from ringscan_analysis.pact.cohort.significance import Power, hanley_mcneil, permutation_p
from ringscan_analysis.results.base import Auc, OperatingPoint
from ringscan_imaging.progress import Progress, no_progress

_TRIALS_WORTH_A_PROCESS = 3
"""One takes about as long to start as a trial takes."""


@dataclass(frozen=True)
class Performance:
    classifier: Classifier
    scored: Scored
    auroc: Auc
    round_aurocs: list[float]
    point: OperatingPoint
    """Each round chose its threshold without its test subjects. This has their median."""


@dataclass(frozen=True)
class Evaluation:
    quadrants: Quadrants
    recipe: Recipe
    validation: CrossValidation
    performances: list[Performance]
    shuffled_aurocs: list[float]
    importances: Floats
    kept: Indices
    by_feature_count: list[CountResult]
    feature_p: Floats
    power: Power
    malignancy: Malignancy | None

    @property
    def main(self) -> Performance:
        """Named beforehand. The best of five, picked afterwards, would flatter."""
        return self.performances[0]

    def summary(self) -> dict[str, Any]:
        quadrants, shuffled, malignancy = self.quadrants, self.shuffled_aurocs, self.malignancy
        return {
            **asdict(self.recipe),
            **quadrants.summary(),
            "auroc": self.main.auroc,
            "operating_point": self.main.point,
            "shuffled_auroc": {"mean": float(np.mean(shuffled)), "each": shuffled},
            "classifiers": {one.classifier: one.auroc for one in self.performances},
            "top_features": [quadrants.names[column] for column in self.kept],
            "power": asdict(self.power),
            "malignancy": malignancy and {"auroc": malignancy.auroc, "p": malignancy.p},
        }


def evaluate(
    labelled: Quadrants,
    recipe: Recipe,
    compare: bool = True,
    shuffles: int = 10,
    progress: Progress = no_progress,
) -> Evaluation:
    """`labelled` comes from `Quadrants.for_training`."""
    features, lesion, subjects = labelled.values, labelled.lesion, labelled.column("subject")
    others = [other for other in Classifier if compare and other != recipe.classifier]
    progress(0, "Ranking features")
    validation = CrossValidation(features, lesion, subjects, recipe.seed)
    random, sites = np.random.default_rng(recipe.seed), labelled.sites()
    recipes = [replace(recipe, classifier=one) for one in (recipe.classifier, *others)]
    deals = [shuffled_labels(lesion, sites, random) for _ in range(shuffles)]
    trials: list[Callable[[], Any]] = [partial(_performance, validation, one) for one in recipes]
    trials += [partial(_shuffled_auroc, features, dealt, subjects, recipe) for dealt in deals]
    steps = [f"Validating: {one.classifier.label}" for one in recipes]
    steps += ["Validating with shuffled labels"] * shuffles + ["Comparing features"]
    results = []
    progress(0, steps[0])
    for done, result in enumerate(in_processes(trials, _TRIALS_WORTH_A_PROCESS), 1):
        results.append(result)
        progress(done / len(steps), steps[done])
    performances, shuffled = results[: len(recipes)], results[len(recipes) :]

    importances = np.mean([round_.importances for round_ in validation.rounds], axis=0)
    kept, main = most_important(importances, recipe.keep), performances[0]
    counts = (len(np.unique(subjects[side])) for side in (lesion, ~lesion))
    return Evaluation(
        quadrants=labelled,
        recipe=recipe,
        validation=validation,
        performances=performances,
        shuffled_aurocs=shuffled,
        importances=importances,
        kept=kept,
        by_feature_count=list(validation.by_feature_count(recipe, main.scored)),
        feature_p=permutation_p(features, lesion, sites, subjects, recipe.seed),
        power=hanley_mcneil(main.auroc.value, *counts),
        malignancy=assess_malignancy(validation, labelled.column("pathology"), kept, recipe.seed),
    )


def _shuffled_auroc(
    features: Floats, dealt: Flags, subjects: NDArray[np.str_], recipe: Recipe
) -> float:
    return area(dealt, CrossValidation(features, dealt, subjects, recipe.seed).score(recipe).scores)


def _performance(validation: CrossValidation, recipe: Recipe) -> Performance:
    scored, labels = validation.score(recipe), validation.labels
    return Performance(
        recipe.classifier,
        scored,
        auc(labels, scored.scores, validation.subjects, held_out=True),
        [
            area(labels[test], scored.scores[test])
            for _, test, _ in validation.rounds
            if 0 < labels[test].sum() < len(test)
        ],
        OperatingPoint(
            threshold=float(np.median([fitted.threshold for fitted in scored.fitted])),
            sensitivity=float(scored.called[labels].mean()),
            specificity=float((~scored.called[~labels]).mean()),
        ),
    )
