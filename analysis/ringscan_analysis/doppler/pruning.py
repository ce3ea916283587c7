"""Sets aside the weakest diagnoses: those whose probability lies nearest to one half."""

import math

import numpy as np
from numpy.typing import NDArray

from ringscan_analysis.common import roc
from ringscan_analysis.doppler.ultraboost import Floats

_MOST_DROPPED = 0.85


def weak_margin(scores: Floats, drop_rate: float) -> float | None:
    """How far from one half the last case to be dropped lies. None if none is dropped."""
    count = math.ceil(round(drop_rate * len(scores), 9))
    return float(np.sort(abs(scores - 0.5))[count - 1]) if count else None


def is_weak(scores: Floats, margin: float | None) -> NDArray[np.bool_]:
    """Cases that tie go together."""
    return np.zeros(len(scores), bool) if margin is None else abs(scores - 0.5) <= margin


def pruned(positive: NDArray[np.bool_], scores: Floats, drop_rate: float) -> dict[str, float]:
    """What was dropped, and how well the rest are told apart. NaN once a class has none left."""
    kept = ~is_weak(scores, weak_margin(scores, drop_rate))
    left = {"auc": np.nan, "sensitivity": np.nan, "specificity": np.nan}
    if (kept & positive).any() and (kept & ~positive).any():
        point = roc.at_threshold(positive[kept], scores[kept], 0.5)
        left = {
            "auc": roc.area(positive[kept], scores[kept]),
            "sensitivity": point.sensitivity,
            "specificity": point.specificity,
        }
    return {
        "drop_rate": drop_rate,
        "dropped_malignant": int((~kept & positive).sum()),
        "dropped_benign": int((~kept & ~positive).sum()),
    } | left


def drop_rate_curve(positive: NDArray[np.bool_], scores: Floats) -> list[dict[str, float]]:
    """It ends once so few of a class are left that single cases would swing the AUC."""
    rows = [pruned(positive, scores, percent / 100) for percent in range(0, 81, 2)]
    return [
        row
        for row in rows
        if row["dropped_malignant"] <= _MOST_DROPPED * positive.sum()
        and row["dropped_benign"] <= _MOST_DROPPED * (~positive).sum()
    ]
