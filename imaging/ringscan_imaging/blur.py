"""Separable blurs of a 2D image, in single precision and SIMD. SciPy's take ten times as long."""

from functools import lru_cache
from typing import Literal

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ringscan_imaging.geometry import Floats

Edge = Literal["symmetric", "edge"]


def gaussian_taps(sigma_px: float, truncate: float = 4) -> Floats:
    reach = int(truncate * sigma_px + 0.5)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma_px) ** 2)
    return np.asarray(taps / taps.sum(), np.float32)


def blurred(image: Floats, taps: Floats, edge: Edge = "symmetric", margin: int = 0) -> Floats:
    """`taps` are symmetric, and odd in number. `edge` is as `numpy.pad`'s mode.

    The result runs on for `margin` pixels beyond each side.
    """
    reach = len(taps) // 2
    rows, columns = (_padded(size, reach + margin, edge) for size in image.shape)
    smooth = np.empty((len(rows) - 2 * reach, len(columns) - 2 * reach), np.float32)
    _blur(np.ascontiguousarray(image, np.float32), rows, columns, taps[reach:], smooth)
    return smooth


@lru_cache(maxsize=64)
def _padded(size: int, reach: int, edge: Edge) -> NDArray[np.intp]:
    return np.pad(np.arange(size), reach, mode=edge)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _blur(
    image: Floats, rows: NDArray[np.intp], columns: NDArray[np.intp], half: Floats, smooth: Floats
) -> None:
    """`rows` and `columns` are those that the image would have if it were padded."""
    width, line = image.shape[1], np.empty(len(columns), np.float32)
    pixels, starts, places = image.ravel(), rows * width, np.arange(len(columns))
    border = (len(columns) - width) // 2
    for row in range(smooth.shape[0]):
        _weigh(pixels, starts[row:], half, line[border : border + width])
        for n in range(border):
            line[n], line[-1 - n] = line[border + columns[n]], line[border + columns[-1 - n]]
        _weigh(line, places, half, smooth[row])


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _weigh(values: Floats, starts: NDArray[np.intp], half: Floats, out: Floats) -> None:
    """`starts` are where each tap begins among the values."""
    middle = len(half) - 1
    centre = values[starts[middle] :]
    for n in range(len(out)):
        out[n] = half[0] * centre[n]
    for tap in range(1, len(half), 2):  # Two at a time, which halves the traffic to `out`.
        later = min(tap + 1, middle)
        near, far = half[tap], half[later] if later > tap else np.float32(0)
        a, b = values[starts[middle - tap] :], values[starts[middle + tap] :]
        c, d = values[starts[middle - later] :], values[starts[middle + later] :]
        for n in range(len(out)):
            out[n] += near * (a[n] + b[n]) + far * (c[n] + d[n])
