"""The paper's feature selection: a correlation filter, then logistic LASSO tuned by deviance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn import config_context
from sklearn.linear_model import lasso_path

from ringscan_analysis.common.validation import grouped_folds, leave_one_out
from ringscan_analysis.errors import AnalysisError
from ringscan_analysis.mammography.choices import Rule
from ringscan_analysis.mammography.matched import Cases, Floats
from ringscan_imaging.progress import Step

MAX_CORRELATION = 0.95
_FOLDS = 10
_PENALTY_SHARES = np.geomspace(1.01, 0.01, 40)
_STEPS_PAST_THE_BEST = 5
_NEWTON_STEPS = 50


@dataclass(frozen=True)
class Sample:
    features: Floats
    covariates: Floats
    is_case: Cases
    groups: NDArray[Any]
    """Rows of one group stay on one side of every split."""

    def __getitem__(self, rows: NDArray[np.intp]) -> "Sample":
        return Sample(*(part[rows] for part in vars(self).values()))


@dataclass(frozen=True)
class Selection:
    columns: NDArray[np.intp]
    """The features with a weight. `weights`, `means` and `sds` follow them."""
    weights: Floats
    means: Floats
    sds: Floats
    candidates: int
    """How many features passed the correlation filter."""
    penalty: float
    path: list[dict[str, float]]
    """Each `penalty` that was tried, with its `deviance` and `standard_error`."""

    def scores(self, features: Floats) -> Floats:
        return np.asarray((features[:, self.columns] - self.means) / self.sds @ self.weights)


class Lasso:
    """A filter, a scaling and weights, all learned from the rows that it is given.

    scikit-learn's logistic LASSO cannot spare covariates the penalty. So, as in glmnet, each
    Newton step is a linear LASSO, and each fit starts from the last.
    """

    def __init__(self, sample: Sample) -> None:
        self.columns = _uncorrelated(sample.features)
        self.means = sample.features[:, self.columns].mean(axis=0)
        self.sds = sample.features[:, self.columns].std(axis=0)
        self.weights = np.zeros(self.columns.size)
        self._free_weights = np.zeros(1 + sample.covariates.shape[1])

    def standardised(self, sample: Sample) -> Floats:
        return np.asarray((sample.features[:, self.columns] - self.means) / self.sds)

    def logits(self, sample: Sample) -> Floats:
        return self.standardised(sample) @ self.weights + _free(sample) @ self._free_weights

    def fit(self, sample: Sample, penalty: float) -> None:
        """`penalty` is glmnet's lambda. At 1, no feature has a weight."""
        features, free, logits = self.standardised(sample), _free(sample), self.logits(sample)
        for _ in range(_NEWTON_STEPS):
            chances = expit(logits)
            root = np.sqrt(np.maximum(chances * (1 - chances), 1e-5))[:, None]
            target = logits + (sample.is_case - chances) / root[:, 0] ** 2
            weighted = np.column_stack([features, target]) * root
            explained = np.linalg.pinv(free * root) @ weighted
            rest = np.asfortranarray(weighted - (free * root) @ explained)
            with config_context(skip_parameter_validation=True):  # It takes longer than the step.
                self.weights = lasso_path(
                    rest[:, :-1],
                    rest[:, -1],
                    alphas=[penalty],
                    coef_init=self.weights,
                    precompute=False,
                    check_input=False,
                    tol=1e-6,
                    max_iter=100_000,
                )[1][:, 0]
            self._free_weights = explained[:, -1] - explained[:, :-1] @ self.weights
            logits = features @ self.weights + free @ self._free_weights
            if abs(expit(logits) - chances).max() < 1e-3:
                return
        raise AnalysisError("The LASSO does not converge. Look for a value far out of range.")


def _free(sample: Sample) -> Floats:
    """The columns that bear no penalty."""
    return np.column_stack([np.ones(sample.is_case.size), sample.covariates])


def select(sample: Sample, rule: Rule, one_out: bool, step: Step) -> Selection:
    """Tunes in ten folds, or with `one_out` by leaving out each group in turn."""
    lasso = Lasso(sample)
    lasso.fit(sample, 1)
    residuals = sample.is_case - expit(lasso.logits(sample))
    strongest = abs(residuals @ lasso.standardised(sample)).max() / residuals.size
    path = _deviance_path(sample, strongest * _PENALTY_SHARES, one_out, step)
    best = min(path, key=lambda point: point["deviance"])
    allowed = best["deviance"] + (best["standard_error"] if rule is Rule.ONE_SE else 0)
    penalty = next(point["penalty"] for point in path if point["deviance"] <= allowed)
    for point in path:
        if point["penalty"] >= penalty:
            lasso.fit(sample, point["penalty"])
    kept = (
        part[lasso.weights != 0] for part in (lasso.columns, lasso.weights, lasso.means, lasso.sds)
    )
    columns, weights, means, sds = kept
    return Selection(columns, weights, means, sds, lasso.columns.size, penalty, path)


def _deviance_path(
    sample: Sample, penalties: Floats, one_out: bool, step: Step
) -> list[dict[str, float]]:
    labels = np.where(sample.is_case, "case", "control")
    folds = (
        leave_one_out(labels, sample.groups)
        if one_out
        else grouped_folds(labels, sample.groups, _FOLDS)
    )
    lassos = [Lasso(sample[fold.train]) for fold in folds]
    sizes = [fold.test.size for fold in folds]
    path: list[dict[str, float]] = []
    for penalty in penalties.tolist():
        deviances = []
        for lasso, (train, test) in zip(lassos, folds, strict=True):
            lasso.fit(sample[train], penalty)
            logits = lasso.logits(sample[test])
            signed = np.where(sample.is_case[test], -logits, logits)
            deviances.append(2 * np.logaddexp(0, signed).mean())
            step.advance(1 / (len(folds) * penalties.size))
        mean = float(np.average(deviances, weights=sizes))
        variance = np.average((np.array(deviances) - mean) ** 2, weights=sizes)
        error = float(np.sqrt(variance / (len(folds) - 1)))
        path.append({"penalty": penalty, "deviance": mean, "standard_error": error})
        # Weaker penalties only overfit further, and are much the slowest to solve.
        if len(path) - np.argmin([point["deviance"] for point in path]) > _STEPS_PAST_THE_BEST:
            break
    return path


def _uncorrelated(features: Floats) -> NDArray[np.intp]:
    """Of features that are nearly the same, the first. The paper picks one at random."""
    varying = np.flatnonzero(np.ptp(features, axis=0))
    alike = abs(np.atleast_2d(np.corrcoef(features[:, varying], rowvar=False))) > MAX_CORRELATION
    kept = np.zeros(varying.size, bool)
    for at in range(varying.size):
        kept[at] = not (alike[at] & kept).any()
    return varying[kept]
