"""The grey-level co-occurrence matrix of a masked image, and its features."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ringscan_analysis.common.texture.levels import DIRECTIONS, Levels, Offset, neighbour_views

FEATURES = (
    "sum_average",
    "contrast",
    "correlation",
    "dissimilarity",
    "energy",
    "entropy",
    "homogeneity",
    "variance",
)


def cooccurrence(
    levels: Levels,
    level_count: int,
    offsets: Iterable[Offset] = tuple(DIRECTIONS.values()),
    *,
    symmetric: bool = True,
) -> NDArray[np.int64]:
    """Counts pairs with both pixels in the mask, summed over `offsets`.

    Row i - 1 is the pixel's level, and column j - 1 its neighbour's. By default all eight
    neighbours count. For one direction, pass `[DIRECTIONS[45]]`.
    """
    side = level_count + 1
    counts = np.zeros(side * side, np.int64)
    for offset in offsets:
        pixel, neighbour = neighbour_views(levels, offset)
        pairs = pixel.astype(np.intp) * side + neighbour
        counts += np.bincount(pairs.ravel(), minlength=side * side)
    matrix = counts.reshape(side, side)[1:, 1:]
    return matrix + matrix.T if symmetric else matrix


def glcm_features(matrix: NDArray[np.int64] | NDArray[np.float64]) -> dict[str, float]:
    """The `FEATURES` of a matrix of counts or shares.

    `energy` is the sum of squares, with no root. `homogeneity` is IBSI's inverse difference,
    `variance` its joint variance, and `entropy` is in bits. `correlation` uses the row and column
    marginals, and is NaN for a constant image. Without any pair, every feature is NaN.
    """
    if not matrix.any():
        return dict.fromkeys(FEATURES, np.nan)
    p = matrix / matrix.sum()
    i, j = np.indices(p.shape) + 1
    from_row_mean, from_column_mean = i - (i * p).sum(), j - (j * p).sum()
    row_variance, column_variance = (from_row_mean**2 * p).sum(), (from_column_mean**2 * p).sum()
    varies = min(np.count_nonzero(p.sum(axis=axis)) for axis in (0, 1)) > 1
    covariance = (from_row_mean * from_column_mean * p).sum()
    features = {
        "sum_average": ((i + j) * p).sum(),
        "contrast": ((i - j) ** 2 * p).sum(),
        "correlation": covariance / np.sqrt(row_variance * column_variance) if varies else np.nan,
        "dissimilarity": (abs(i - j) * p).sum(),
        "energy": (p**2).sum(),
        "entropy": -(p[p > 0] * np.log2(p[p > 0])).sum(),
        "homogeneity": (p / (1 + abs(i - j))).sum(),
        "variance": (row_variance + column_variance) / 2,
    }
    return {name: float(value) for name, value in features.items()}
