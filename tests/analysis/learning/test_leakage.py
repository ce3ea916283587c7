"""The labels here carry no signal. Each trap is first shown to bite, and then to be avoided."""

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from ringscan_analysis.common.roc import area
from ringscan_analysis.common.validation import Fold, grouped_folds, leave_one_out, out_of_fold
from ringscan_analysis.errors import AnalysisError
from ringscan_analysis.pact.cohort import classifiers
from ringscan_analysis.pact.cohort.crossvalidation import CrossValidation, shuffled_labels
from ringscan_analysis.pact.cohort.recipe import Classifier, Recipe

CHANCE = pytest.approx(0.5, abs=0.15)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(autouse=True)
def one_setting_that_memorises(monkeypatch):
    monkeypatch.setitem(classifiers.GRIDS, Classifier.SVM, {"C": [10], "gamma": [0.1]})
    monkeypatch.setattr(classifiers, "_RANKING_TREES", 30)


def shared_auroc(estimator, features, labels, subjects=None):
    subjects = np.arange(len(labels)) if subjects is None else subjects
    folds = grouped_folds(labels, subjects)
    return area(labels, out_of_fold(estimator, features, labels, subjects, folds)[:, 1])


def pact_auroc(features, labels, subjects=None, classifier=Classifier.SVM):
    subjects = np.arange(len(labels)) if subjects is None else subjects
    return area(
        labels, CrossValidation(features, labels, subjects).score(Recipe(classifier)).scores
    )


def test_splitting_by_image(random):
    subjects = np.repeat(np.arange(60), 5)
    features = random.normal(size=(60, 10))[subjects] + random.normal(0, 0.1, (300, 10))
    labels = subjects % 2 == 0
    assert pact_auroc(features, labels) > 0.95
    assert pact_auroc(features, labels, subjects) == CHANCE
    assert shared_auroc(KNeighborsClassifier(), features, labels, subjects) == CHANCE


def test_balancing_before_the_split(random):
    features, labels = random.normal(size=(200, 10)), np.arange(200) < 36
    assert pact_auroc(*SMOTE(random_state=0).fit_resample(features, labels)) > 0.9
    assert pact_auroc(features, labels) == CHANCE
    inside = make_pipeline(SMOTE(random_state=0), RandomForestClassifier(20, random_state=0))
    assert shared_auroc(inside, features, labels) == CHANCE


def test_choosing_features_before_the_split(random):
    features, labels = random.normal(size=(100, 327)), np.arange(100) % 2 == 0
    forest = RandomForestClassifier(300, random_state=0).fit(features, labels)
    chosen = features[:, classifiers.most_important(forest.feature_importances_, 13)]
    assert pact_auroc(chosen, labels, classifier=Classifier.NAIVE_BAYES) > 0.75
    assert pact_auroc(features, labels, classifier=Classifier.NAIVE_BAYES) == CHANCE


def test_no_subject_is_on_both_sides_of_any_split_inner_or_outer(random, monkeypatch):
    subjects = random.permutation(np.repeat(np.arange(39), 8))
    features = np.column_stack([subjects, subjects + 0.5])  # So that each row names its subject.
    labels, scored = random.random(312) < 0.15, []

    class Witness(LogisticRegression):
        def fit(self, rows, classes):
            self.taught_ = set(rows.astype(int).flat)
            return super().fit(rows, classes)

        def predict_proba(self, rows):
            scored.append((self.taught_, set(rows.astype(int).flat)))
            return super().predict_proba(rows)

    monkeypatch.setattr(classifiers, "pipeline", lambda *_: Witness())
    CrossValidation(features, labels, subjects).score(Recipe(Classifier.SVM))
    assert len(scored) == 5 * (3 + 1)
    assert not any(taught & tested for taught, tested in scored)


def test_a_held_out_subjects_labels_cannot_move_her_scores_or_threshold(random):
    features, labels = random.normal(size=(80, 20)), np.arange(80) % 4 == 0
    validation = CrossValidation(features, labels, np.arange(80) // 4)
    test = validation.rounds[0].test
    before = validation.score(Recipe(Classifier.SVM))
    labels[test] = ~labels[test]
    after = validation.score(Recipe(Classifier.SVM))
    np.testing.assert_array_equal(before.scores[test], after.scores[test])
    assert before.fitted[0].threshold == after.fitted[0].threshold


@pytest.mark.parametrize("split", [grouped_folds, leave_one_out])
def test_folds_test_each_row_once_and_keep_subjects_whole(random, split):
    subjects = random.integers(12, size=80)
    folds = split(random.integers(3, size=80), subjects)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(80))
    assert not any(set(subjects[train]) & set(subjects[test]) for train, test in folds)


def test_folds_that_cut_through_a_subject_are_refused():
    folds = [Fold(np.array([0, 1]), np.array([2]))]
    with pytest.raises(AnalysisError, match="Subject b is on both sides"):
        out_of_fold(LogisticRegression(), np.eye(3), [0, 1, 1], ["a", "b", "b"], folds)


def test_shuffling_keeps_a_sites_images_together(random):
    sites = np.repeat(np.arange(40), 3)
    dealt = shuffled_labels(sites < 10, sites, random)
    assert np.array_equal(dealt, np.repeat(dealt[::3], 3))
    assert dealt.sum() == 30 > dealt[:30].sum()
