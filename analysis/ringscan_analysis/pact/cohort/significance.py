"""Permutation tests and power. Repeated images of one quadrant add no evidence to either."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from ringscan_analysis.common.roc import Floats

PERMUTATIONS = 10_000
_BATCH = 500


@dataclass(frozen=True)
class Power:
    positives: int
    negatives: int
    standard_error: float
    z: float | None
    """Against an AUROC of 0.5. None at an AUROC of 0 or 1, which has no standard error."""
    p: float | None
    power: float
    """The chance that a study of this size finds this AUROC, two-sided at 5 %."""


def hanley_mcneil(auroc: float, positives: int, negatives: int) -> Power:
    """The counts are of independent cases: subjects, not images."""
    error, null_error = (_standard_error(value, positives, negatives) for value in (auroc, 0.5))
    excess = abs(auroc - 0.5) - stats.norm.isf(0.025) * null_error
    if error == 0:
        return Power(positives, negatives, 0.0, None, None, float(excess > 0))
    z = (auroc - 0.5) / error
    p, power = 2 * stats.norm.sf(abs(z)), stats.norm.cdf(excess / error)
    return Power(positives, negatives, error, z, float(p), float(power))


def permutation_p(
    values: Floats,
    labels: NDArray[np.bool_],
    units: NDArray[np.intp],
    within: NDArray[np.str_] | None = None,
    seed: int = 0,
) -> Floats:
    """Two-sided, for the difference of means in each column. NaN is left out.

    Rows of one unit share a label, and are averaged first. Labels move between units, but only
    among those that have the same `within`.
    """
    means = pd.DataFrame(values).groupby(units).mean().to_numpy()
    first = np.unique(units, return_index=True)[1]
    blocks = np.zeros(len(first)) if within is None else pd.factorize(within[first])[0]
    order = np.argsort(blocks, kind="stable")
    means, blocks, positive = means[order], blocks[order], labels[first][order].astype(np.float64)
    known, filled = np.isfinite(means).astype(np.float64), np.nan_to_num(means)

    def difference(chosen: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            one, other = ((side @ filled) / (side @ known) for side in (chosen, 1 - chosen))
        return np.asarray(one - other)

    observed, rounding = difference(positive), 1e-12 * np.abs(filled).max(axis=0)
    random, tails = np.random.default_rng(seed), np.ones((2, means.shape[1]))
    for _ in range(PERMUTATIONS // _BATCH):
        dealt = difference(positive[np.argsort(blocks + random.random((_BATCH, len(blocks))))])
        # Written this way so that a deal with no difference to give counts against the finding.
        tails[0] += np.sum(~(dealt < observed - rounding), axis=0)
        tails[1] += np.sum(~(dealt > observed + rounding), axis=0)
    return np.asarray(np.minimum(2 * tails.min(axis=0) / (PERMUTATIONS + 1), 1))


def _standard_error(auroc: float, positives: int, negatives: int) -> float:
    two_positives, two_negatives = auroc / (2 - auroc), 2 * auroc**2 / (1 + auroc)
    variance = (
        auroc * (1 - auroc)
        + (positives - 1) * (two_positives - auroc**2)
        + (negatives - 1) * (two_negatives - auroc**2)
    )
    return float(np.sqrt(variance / (positives * negatives)))
