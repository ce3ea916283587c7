"""The entropy of the window about each pixel."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ringscan_analysis.pact.projection import Floats

BINS = 256


def quantise(shares: Floats) -> NDArray[np.uint8]:
    """Equal bins from 0 to 1, the same for every window."""
    return np.minimum(shares * BINS, BINS - 1).astype(np.uint8)


def local_entropy(bins: NDArray[np.uint8], window_px: int) -> Floats:
    """In bits. At the image's edge, a window holds only the pixels that exist."""
    counts = np.arange(window_px**2 + 1)
    entropy = np.empty(bins.shape, np.float32)
    _slide(np.ascontiguousarray(bins), window_px // 2, counts * np.log2(counts.clip(1)), entropy)
    return entropy


@njit(cache=True, nogil=True, error_model="numpy")
def _slide(bins: NDArray[np.uint8], reach: int, n_log_n: NDArray[np.float64], out: Floats) -> None:
    """H = (N log N - Σ n log n) / N. The sum follows each pixel that enters or leaves."""
    rows, columns = bins.shape
    for row in range(rows):
        top, bottom = max(row - reach, 0), min(row + reach + 1, rows)
        histogram, total, size = np.zeros(BINS, np.int64), 0.0, 0
        for column in range(-reach, columns):
            for edge, change in ((column - reach - 1, -1), (column + reach, 1)):
                if 0 <= edge < columns:
                    for y in range(top, bottom):
                        count = histogram[bins[y, edge]]
                        total += n_log_n[count + change] - n_log_n[count]
                        histogram[bins[y, edge]] = count + change
                    size += change * (bottom - top)
            if column >= 0:
                # A window of one value is exactly 0, whatever rounding the sum has gathered.
                uniform = histogram[bins[row, column]] == size
                out[row, column] = 0 if uniform else (n_log_n[size] - total) / size
