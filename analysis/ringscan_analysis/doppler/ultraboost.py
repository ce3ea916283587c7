"""UltraBoost (Cary), which boosts once from each classifier to the next, and its two learners."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import LinAlgWarning
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

Floats = NDArray[np.float64]

# The scale of the weights sets how much naive Bayes is smoothed, so it is part of the method.
_WEIGHT_PER_STAGE = 50
_RIDGE = 1e-8
_LEAST_ERROR = 1e-10


class UltraBoost(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier of two classes. NaN is a missing value.

    `categories` gives every possible level of each categorical column, by the column's index.
    Naive Bayes learns from those columns, and then logistic regression from the rest.

    `stages` replaces that pair with any list of (classifier, column indices). Each classifier
    must take `sample_weight` and have `predict_proba`.
    """

    def __init__(
        self,
        categories: Mapping[int, Sequence[float]] | None = None,
        stages: Sequence[tuple[Any, Sequence[int]]] | None = None,
    ) -> None:
        self.categories = categories
        self.stages = stages

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:  # noqa: N803
        cases, labels = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        self.classes_, target = np.unique(labels, return_inverse=True)
        if len(self.classes_) != 2:
            count = "one class" if len(self.classes_) == 1 else f"{len(self.classes_)} classes"
            raise ValueError(f"Only binary classification is supported, and y has {count}.")
        stages = self._default_stages() if self.stages is None else self.stages
        self.stages_: list[tuple[Any, list[int]]] = []
        weights, own_errors, errors, votes = np.ones(len(target)), [], [], []
        for learner, columns in ((learner, list(columns)) for learner, columns in stages):
            if not columns:
                continue
            weights *= _WEIGHT_PER_STAGE * len(stages) / weights.sum()
            fitted = clone(learner).fit(cases[:, columns], target, sample_weight=weights.copy())
            losses = (fitted.predict_proba(cases[:, columns])[:, 1] - target) ** 2
            own_errors.append(np.average(losses, weights=weights))
            # The published classifier pools each stage's error with those before it.
            errors.append(max(float(np.mean(own_errors)), _LEAST_ERROR))
            votes.append(np.log(1 / errors[-1] - 1) / len(stages) if errors[-1] < 0.5 else 0.0)
            weights *= np.exp(votes[-1] * losses)
            self.stages_.append((fitted, columns))
        if not any(votes):
            raise ValueError("No stage does better than chance.")
        self.errors_, self.votes_ = np.array(errors), np.array(votes)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:  # noqa: N803
        check_is_fitted(self)
        cases = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
        opinions = [learner.predict_proba(cases[:, columns]) for learner, columns in self.stages_]
        return np.asarray(np.average(opinions, axis=0, weights=self.votes_))

    def predict(self, X: ArrayLike) -> NDArray[Any]:  # noqa: N803
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        return tags

    def _default_stages(self) -> list[tuple[Any, Sequence[int]]]:
        categories = self.categories or {}
        numeric = [column for column in range(self.n_features_in_) if column not in categories]
        return [(NaiveBayes(list(categories.values())), list(categories)), (Logistic(), numeric)]


class NaiveBayes(BaseEstimator):  # type: ignore[misc]
    """Weka's: it skips missing values and smooths the prior. `CategoricalNB` does neither."""

    def __init__(self, levels: Sequence[Sequence[float]]) -> None:
        self.levels = levels

    def fit(self, cases: Floats, target: NDArray[np.intp], sample_weight: Floats) -> Self:
        by_class = np.eye(2)[target] * sample_weight[:, None]
        self.log_prior_ = np.log(by_class.sum(axis=0) + 1)
        counts = [matches.T @ by_class + 1 for matches in self._matches(cases)]
        self.log_likelihood_ = np.log(np.vstack([count / count.sum(axis=0) for count in counts]))
        return self

    def predict_proba(self, cases: Floats) -> Floats:
        evidence = np.hstack(self._matches(cases)) @ self.log_likelihood_
        return np.asarray(softmax(self.log_prior_ + evidence, axis=1))

    def _matches(self, cases: Floats) -> list[NDArray[np.bool_]]:
        found = []
        for values, levels in zip(cases.T, self.levels, strict=True):
            found.append(values[:, None] == np.asarray(levels))
            if (others := values[~found[-1].any(axis=1) & ~np.isnan(values)]).size:
                raise ValueError(f"{others[0]:g} is not among the declared levels {levels}.")
        return found


class Logistic(BaseEstimator):  # type: ignore[misc]
    """Weka's: all but unpenalised, with the weighted training mean for a missing value."""

    def fit(self, cases: Floats, target: NDArray[np.intp], sample_weight: Floats) -> Self:
        known = np.ma.masked_invalid(cases)
        self.mean_ = np.ma.filled(np.ma.average(known, axis=0, weights=sample_weight), 0)
        deviation = np.sqrt(np.average(self._centred(cases) ** 2, axis=0, weights=sample_weight))
        # A constant column has only rounding errors to scale up.
        self.scale_ = np.where(np.ma.ptp(known, axis=0).filled(0) > 0, deviation, np.inf)
        regression = LogisticRegression(C=0.5 / _RIDGE, solver="newton-cholesky", tol=1e-9)
        with warnings.catch_warnings():
            # Where the classes can be separated, the optimum is all but infinitely far away.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.simplefilter("ignore", LinAlgWarning)
            regression.fit(self._centred(cases) / self.scale_, target, sample_weight)
        self.log_odds_per_sd_, self.intercept_ = regression.coef_[0], regression.intercept_[0]
        return self

    def predict_proba(self, cases: Floats) -> Floats:
        log_odds = (self._centred(cases) / self.scale_) @ self.log_odds_per_sd_ + self.intercept_
        return np.column_stack([expit(-log_odds), expit(log_odds)])

    def _centred(self, cases: Floats) -> Floats:
        return np.asarray(np.nan_to_num(cases - self.mean_))
