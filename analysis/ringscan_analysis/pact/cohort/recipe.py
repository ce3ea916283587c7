"""The choices behind a classifier. Commands import this, so it loads nothing heavy."""

from dataclasses import dataclass
from enum import StrEnum


class Classifier(StrEnum):
    XGBOOST = "xgboost"
    RANDOM_FOREST = "random-forest"
    SVM = "svm"
    ADABOOST = "adaboost"
    NAIVE_BAYES = "naive-bayes"

    @property
    def label(self) -> str:
        return _LABELS[self]


_LABELS = {
    Classifier.XGBOOST: "XGBoost",
    Classifier.RANDOM_FOREST: "Random forest",
    Classifier.SVM: "SVM",
    Classifier.ADABOOST: "AdaBoost",
    Classifier.NAIVE_BAYES: "Naive Bayes",
}


class Normalise(StrEnum):
    """What a quadrant's features are set against, at the same visit and wavelength."""

    SUBJECT = "subject"
    OTHER_BREAST = "other-breast"
    HEALTHY = "healthy"
    """The paper's choice. It needs the labels, and so leaks them."""
    NONE = "none"


@dataclass(frozen=True)
class Recipe:
    classifier: Classifier = Classifier.XGBOOST
    normalise: Normalise = Normalise.SUBJECT
    keep: int = 13
    """How many features, from the top of the Gini ranking."""
    seed: int = 0
