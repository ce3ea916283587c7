"""Quantises an image to grey levels, and pairs each pixel with its neighbours."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Levels = NDArray[np.integer[Any]]
"""1 to the level count inside the mask, and 0 outside."""

Offset = tuple[int, int]
"""A step in (rows, columns)."""

DIRECTIONS: dict[int, Offset] = {0: (0, 1), 45: (-1, 1), 90: (-1, 0), 135: (-1, -1)}
"""By degrees anticlockwise from the right, as the image is shown. MATLAB names them alike."""


def equal_count_levels(image: NDArray[Any], mask: NDArray[np.bool_], level_count: int) -> Levels:
    """Levels that hold equally many pixels. Equal values share the level of their mean rank."""
    values = image[mask]
    distinct, counts = np.unique(values, return_counts=True)
    mean_ranks = np.cumsum(counts) - (counts - 1) / 2
    level_of = np.floor(level_count * (mean_ranks - 0.5) / values.size)
    first_above = np.searchsorted(level_of, np.arange(1, level_count))
    edges = distinct[first_above[first_above < distinct.size]]
    levels = np.zeros(image.shape, np.min_scalar_type(level_count))
    levels[mask] = np.searchsorted(edges, values, side="right") + 1
    return levels


def equal_width_levels(
    image: NDArray[Any], mask: NDArray[np.bool_], level_count: int, low: float, high: float
) -> Levels:
    """Levels of equal width. The range must hold every masked value; `high` joins the top level.

    With 32 levels from 0 to 256, the level is floor(grey / 8) + 1.
    """
    values = image[mask].astype(np.float64)
    if values.size and not low <= values.min() <= values.max() <= high:
        raise ValueError(f"The masked values do not lie between {low:g} and {high:g}.")
    levels = np.zeros(image.shape, np.min_scalar_type(level_count))
    steps = np.floor((values - low) * level_count / ((high - low) or 1))
    levels[mask] = np.minimum(steps, level_count - 1) + 1
    return levels


def neighbour_views(levels: Levels, offset: Offset) -> tuple[Levels, Levels]:
    """Two views of one shape: each pixel that has a neighbour at `offset`, and that neighbour."""

    def starting(step: int) -> slice:
        return slice(step, None) if step >= 0 else slice(None, step)

    rows, columns = offset
    return levels[starting(-rows), starting(-columns)], levels[starting(rows), starting(columns)]
