"""How much the window about each pixel looks like straight, parallel vessels.

The window is turned through 18 angles. At each, its dominance is its largest singular value over
the sum of them all. A straight vessel has rank 1 at one angle only, and a blob has it at every
angle, so directionality is the highest dominance less the lowest.
"""

from collections.abc import Callable

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy import ndimage

from ringscan_analysis.pact.projection import Floats
from ringscan_imaging.threads import in_threads

SAMPLES = 13
SAMPLE_MM = 0.15
"""Every window has the same 13 x 13 samples, so the result does not depend on the pixel size."""
ANGLES_RAD = np.radians(np.arange(0, 90, 5))

_STRIDE_MM = 0.45
_LANES = 32
"""Windows that are worked on side by side, in SIMD registers."""
_SWEEPS = 4
_BATCH = 64 * _LANES
_TINY = np.float32(1e-15)


def stride_px(pixel_mm: float) -> int:
    return max(round(_STRIDE_MM / pixel_mm), 1)


def directionality(
    signal: Floats, pixel_mm: float, advance: Callable[[float], None] = lambda share: None
) -> Floats:
    """From 0 to 1, for a signal from 0 to 1. It is computed every 0.45 mm, and interpolated."""
    spacing_px, stride = SAMPLE_MM / pixel_mm, stride_px(pixel_mm)
    occupied = ndimage.maximum_filter(signal > 0, 2 * round(SAMPLES // 2 * spacing_px) + 1)
    if spacing_px > 1:  # Or a thin vessel could slip between the samples.
        signal = ndimage.gaussian_filter(signal, np.sqrt(spacing_px**2 - 1) / 2)
    reach, corners, weights = _turned_windows(spacing_px)
    padded = np.pad(signal.astype(np.float32, copy=False), reach, mode="symmetric")

    wanted = occupied[::stride, ::stride]
    centres = np.ascontiguousarray(np.argwhere(wanted) * stride)
    values = np.zeros(len(centres), np.float32)

    def measure(start: int) -> None:
        batch = slice(start, start + _BATCH)
        _measure(padded, centres[batch], 2 * reach + 1, corners, weights, values[batch])

    starts = range(0, len(centres), _BATCH)
    in_threads(measure, starts, lambda: advance(1 / len(starts)))
    coarse = np.zeros(wanted.shape, np.float32)
    coarse[wanted] = values
    fine = ndimage.affine_transform(
        coarse, np.eye(2) / stride, output_shape=signal.shape, order=1, mode="nearest"
    )
    return np.asarray(fine * occupied, np.float32)


def _turned_windows(spacing_px: float) -> tuple[int, NDArray[np.int64], Floats]:
    """A patch's reach, and the 4 pixels and weights in it of each `[angle, row, column]`."""
    down, across = (np.indices((SAMPLES, SAMPLES)) - SAMPLES // 2) * spacing_px
    cos, sin = np.cos(ANGLES_RAD)[:, None, None], np.sin(ANGLES_RAD)[:, None, None]
    y, x = cos * down - sin * across, sin * down + cos * across
    reach = int(max(abs(y).max(), abs(x).max())) + 1
    (top, below), (left, beside) = np.divmod(y + reach, 1), np.divmod(x + reach, 1)
    side = 2 * reach + 1
    corners = (top * side + left)[..., None] + [0, 1, side, side + 1]
    shares = [
        (1 - below) * (1 - beside),
        (1 - below) * beside,
        below * (1 - beside),
        below * beside,
    ]
    return reach, corners.astype(np.int64), np.stack(shares, axis=-1).astype(np.float32)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _measure(
    padded: Floats,
    centres: NDArray[np.intp],
    side: int,
    corners: NDArray[np.int64],
    weights: Floats,
    out: Floats,
) -> None:
    patch = np.zeros((side * side, _LANES), np.float32)
    window = np.zeros((SAMPLES, SAMPLES * _LANES), np.float32)
    extremes = np.zeros((2, _LANES), np.float32)
    for first in range(0, len(centres), _LANES):
        used = min(_LANES, len(centres) - first)
        for lane in range(used):
            top, left = centres[first + lane, 0], centres[first + lane, 1]
            for y in range(side):
                for x in range(side):
                    patch[y * side + x, lane] = padded[top + y, left + x]
            extremes[0, lane], extremes[1, lane] = 1, 0
        for angle in range(len(corners)):
            _interpolate(patch, corners[angle], weights[angle], window)
            for _ in range(_SWEEPS):
                for i in range(SAMPLES):
                    for j in range(i + 1, SAMPLES):
                        _make_orthogonal(window[i], window[j])
            _widen_extremes(window, extremes)
        for lane in range(used):
            out[first + lane] = max(extremes[1, lane] - extremes[0, lane], 0)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _interpolate(
    patch: Floats, corners: NDArray[np.int64], weights: Floats, window: Floats
) -> None:
    for y in range(SAMPLES):
        for x in range(SAMPLES):
            a, b, c, d = corners[y, x, 0], corners[y, x, 1], corners[y, x, 2], corners[y, x, 3]
            wa, wb, wc, wd = weights[y, x, 0], weights[y, x, 1], weights[y, x, 2], weights[y, x, 3]
            for lane in range(_LANES):
                upper = wa * patch[a, lane] + wb * patch[b, lane]
                window[y, x * _LANES + lane] = upper + wc * patch[c, lane] + wd * patch[d, lane]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _make_orthogonal(a: Floats, b: Floats) -> None:
    """Rotates two rows, each `[column * lanes + lane]`.

    This is one-sided Jacobi: once all rows are orthogonal, their lengths are the singular values.
    Unlike LAPACK's method it never branches, so all lanes go in step.
    """
    for lane in range(_LANES):
        dot = gap = np.float32(0)
        for k in range(SAMPLES):
            p, q = a[k * _LANES + lane], b[k * _LANES + lane]
            dot += p * q
            gap += (p - q) * (p + q)
        gap *= np.float32(0.5)
        tan = dot / (gap + np.copysign(np.sqrt(gap * gap + dot * dot) + _TINY, gap))
        cos = np.float32(1) / np.sqrt(np.float32(1) + tan * tan)
        sin = cos * tan
        for k in range(SAMPLES):
            p, q = a[k * _LANES + lane], b[k * _LANES + lane]
            a[k * _LANES + lane], b[k * _LANES + lane] = cos * p + sin * q, cos * q - sin * p


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _widen_extremes(orthogonal: Floats, extremes: Floats) -> None:
    """`extremes` holds each lane's lowest and highest dominance. An empty window has none."""
    for lane in range(_LANES):
        largest = total = np.float32(0)
        for y in range(SAMPLES):
            squares = np.float32(0)
            for x in range(SAMPLES):
                squares += orthogonal[y, x * _LANES + lane] * orthogonal[y, x * _LANES + lane]
            largest, total = max(largest, np.sqrt(squares)), total + np.sqrt(squares)
        if total > 0:
            extremes[0, lane] = min(extremes[0, lane], largest / total)
            extremes[1, lane] = max(extremes[1, lane], largest / total)
