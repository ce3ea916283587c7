"""The features of the neighbourhood grey-tone difference matrix."""

import numpy as np
from numpy.typing import NDArray

from ringscan_analysis.common.texture.levels import Levels

FEATURES = ("coarseness", "contrast", "busyness", "complexity", "strength")
_EPSILON = 2.0**-52


def ngtdm_features(levels: Levels) -> dict[str, float]:
    """A pixel at the mask's edge is compared with the neighbours that it has."""
    inside = levels > 0
    neighbour_count = _sum_of_neighbours(inside)
    counted = inside & (neighbour_count > 0)
    if not counted.any():
        return dict.fromkeys(FEATURES, np.nan)
    level = levels[counted].astype(np.intp)
    difference = abs(level - _sum_of_neighbours(levels)[counted] / neighbour_count[counted])
    pixel_counts = np.bincount(level)
    i = np.flatnonzero(pixel_counts)
    n = level.size
    p, s = pixel_counts[i] / n, np.bincount(level, difference)[i]
    gap, p_sum = abs(np.subtract.outer(i, i)), np.add.outer(p, p)
    spread = abs(np.subtract.outer(i * p, i * p)).sum()
    level_pairs = max(i.size * (i.size - 1), 1)
    features = {
        "coarseness": 1 / (_EPSILON + p @ s),
        "contrast": (np.outer(p, p) * gap**2).sum() / level_pairs * s.sum() / n,
        "busyness": p @ s / spread if spread else 0,
        "complexity": (gap * np.add.outer(p * s, p * s) / p_sum).sum() / n,
        "strength": (p_sum * gap**2).sum() / (_EPSILON + s.sum()),
    }
    return {name: float(value) for name, value in features.items()}


def _sum_of_neighbours(image: Levels | NDArray[np.bool_]) -> NDArray[np.int32]:
    padded = np.pad(image, 1).astype(np.int32)
    rows = padded[:-2] + padded[1:-1] + padded[2:]
    return np.asarray(rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:] - padded[1:-1, 1:-1])
