"""Each map's definition for one window, with no shortcut. It shares no code with the product."""

import numpy as np
from scipy import ndimage


def window(image, row, column, width):
    reach = width // 2
    return image[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1]


def segment_count(labels, row, column, width=27):
    return np.count_nonzero(np.unique(window(labels, row, column, width)))


def entropy(bins, row, column, width=13):
    counts = np.bincount(window(bins, row, column, width).ravel())
    shares = counts[counts > 0] / counts.sum()
    return -(shares * np.log2(shares)).sum()


def _turned():
    down, across = np.indices((13, 13)) - 6
    angles = np.radians(np.arange(0, 90, 5))[:, None, None]
    return np.array(
        [
            np.cos(angles) * down - np.sin(angles) * across,
            np.sin(angles) * down + np.cos(angles) * across,
        ]
    )


TURNED = _turned()


def directionality(signal, row, column):
    """For 0.15 mm pixels."""
    if not window(signal, row, column, 13).any():
        return 0
    at = TURNED + np.reshape([row, column], (2, 1, 1, 1))
    values = np.linalg.svdvals(ndimage.map_coordinates(signal, at, order=1, mode="reflect"))
    values = values[values[:, 0] > 0]
    return np.ptp(values[:, 0] / values.sum(axis=1))
