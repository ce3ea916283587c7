"""Frangi's vesselness for bright ridges in a 2D image, in single precision and SIMD."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from ringscan_imaging.blur import blurred, gaussian_taps
from ringscan_imaging.geometry import Floats

_BLOB_TOLERANCE = 0.5  # Frangi's beta.
_REACH_SIGMAS = 3.75
_THIRD_TERM = np.float32(1 / 6)


def vesselness(image: Floats, sigmas_px: Sequence[float], contrast: float) -> Floats:
    """From 0 to 1: the largest response over the scales.

    `contrast` is Frangi's c, in the image's units, since each Hessian is scaled by sigma². It is an
    argument, and not taken from the image, so that an empty slice stays empty.
    """
    best, image = np.zeros(image.shape, np.float32), np.ascontiguousarray(image)
    for sigma in sigmas_px:
        # The finite differences add a variance of about 1/5 themselves.
        width = math.sqrt(max(sigma**2 - 0.2, 0.01))
        smooth = blurred(image, gaussian_taps(width, _REACH_SIGMAS), margin=1)
        _keep_best(smooth, np.float32(sigma**2 / contrast), best)
    return best


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _decay(exponent: np.float32) -> np.float32:
    """exp(-exponent), to 0.001. Unlike a call to the maths library, it vectorises."""
    part = min(exponent * np.float32(1 / 16), np.float32(1))
    value = np.float32(1) - part * (np.float32(1) - part * (np.float32(0.5) - part * _THIRD_TERM))
    for _ in range(4):
        value *= value
    return value


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _keep_best(smooth: Floats, scale: np.float32, best: Floats) -> None:
    half, two, columns = np.float32(0.5), np.float32(2), best.shape[1]
    blobness, strength = np.empty(columns, np.float32), np.empty(columns, np.float32)
    for row in range(best.shape[0]):
        above, here, below, kept = smooth[row], smooth[row + 1], smooth[row + 2], best[row]
        # Two short loops, since the processor cannot overlap the turns of one long one.
        for n in range(columns):
            xx = scale * (here[n] + here[n + 2] - two * here[n + 1])
            yy = scale * (above[n + 1] + below[n + 1] - two * here[n + 1])
            xy = scale * half * half * (above[n] + below[n + 2] - above[n + 2] - below[n])
            mean = half * (xx + yy)
            gap = np.sqrt(half * half * (xx - yy) * (xx - yy) + xy * xy)
            along, across = (mean + gap) * (mean + gap), (mean - gap) * (mean - gap)
            blobness[n] = along / (across + np.float32(1e-12))
            strength[n] = half * (along + across) if mean < 0 else np.float32(0)
        for n in range(columns):
            value = _decay(blobness[n] * np.float32(0.5 / _BLOB_TOLERANCE**2))
            value *= np.float32(1) - _decay(strength[n])
            # A plain max would make a slow, masked store.
            kept[n] += max(value - kept[n], np.float32(0))
