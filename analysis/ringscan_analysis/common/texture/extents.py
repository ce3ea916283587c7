"""Runs and zones of one grey level. Both have the same features, of a level and a size."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from skimage.measure import label

from ringscan_analysis.common.texture.levels import DIRECTIONS, Levels

FEATURES = (
    "small_emphasis",
    "large_emphasis",
    "level_non_uniformity",
    "size_non_uniformity",
    "percentage",
    "low_level_emphasis",
    "high_level_emphasis",
    "small_low_level_emphasis",
    "small_high_level_emphasis",
    "large_low_level_emphasis",
    "large_high_level_emphasis",
    "level_spread",
    "size_spread",
)


@dataclass(frozen=True)
class Extents:
    """The filled cells of a run-length or size-zone matrix. A zone may span millions of pixels,
    so the whole matrix is never built."""

    level: NDArray[np.int64]
    size: NDArray[np.int64]
    count: NDArray[np.int64]


def runs(levels: Levels) -> Extents:
    """Straight runs in the four directions, merged. A diagonal step counts as one pixel."""
    # With a blank column to end each row, every direction is a fixed stride through flat memory.
    flat = np.pad(levels, ((0, 0), (1, 1))).ravel()
    width = levels.shape[1] + 2
    base = int(levels.max()) + 1
    counts = np.zeros((max(levels.shape) + 1) * base, np.int64)
    for rows, columns in DIRECTIONS.values():
        stride = abs(rows * width + columns)
        lines = np.pad(flat, (0, stride + -flat.size % stride)).reshape(-1, stride).T.ravel()
        starts = np.flatnonzero(np.diff(lines, prepend=lines.dtype.type(0)))
        level, length = lines[starts[:-1]], np.diff(starts)
        counts += np.bincount((length * base + level)[level > 0], minlength=counts.size)
    cells = np.flatnonzero(counts)
    return Extents(cells % base, cells // base, counts[cells])


def zones(levels: Levels) -> Extents:
    """Connected zones, with eight neighbours."""
    labels = label(levels, connectivity=2).ravel()
    sizes = np.bincount(labels)
    level_of = np.zeros(sizes.size, np.int64)
    level_of[labels] = levels.ravel()
    base = int(levels.max()) + 1
    cells, counts = np.unique(sizes[1:] * base + level_of[1:], return_counts=True)
    return Extents(cells % base, cells // base, counts)


def extent_features(extents: Extents, level_count: int) -> dict[str, float]:
    """The `FEATURES`, in which `small` and `large` stand for short and long where these are runs.

    `level_spread` and `size_spread` are the mammography paper's GLV and RLV: the s.d. over all
    cells of the normalised matrix, weighted by level or size. They are not IBSI's variances.
    """
    i, j, count = extents.level.astype(float), extents.size.astype(float), extents.count
    total = count.sum()
    p = count / total
    cell_count = level_count * j.max()

    def non_uniformity(of: NDArray[np.int64]) -> float:
        groups = np.unique(of, return_inverse=True)[1]
        return float((np.bincount(groups, count) ** 2).sum() / total)

    def spread(cells: NDArray[np.float64]) -> float:
        mean = cells.sum() / cell_count
        squares = ((cells - mean) ** 2).sum() + (cell_count - cells.size) * mean**2
        return float(np.sqrt(squares / cell_count))

    features = {
        "small_emphasis": p @ j**-2,
        "large_emphasis": p @ j**2,
        "level_non_uniformity": non_uniformity(extents.level),
        "size_non_uniformity": non_uniformity(extents.size),
        "percentage": 1 / (p @ j),
        "low_level_emphasis": p @ i**-2,
        "high_level_emphasis": p @ i**2,
        "small_low_level_emphasis": p @ (i * j) ** -2,
        "small_high_level_emphasis": p @ (i / j) ** 2,
        "large_low_level_emphasis": p @ (j / i) ** 2,
        "large_high_level_emphasis": p @ (i * j) ** 2,
        "level_spread": spread(p * i),
        "size_spread": spread(p * j),
    }
    return {name: float(value) for name, value in features.items()}
