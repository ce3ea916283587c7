"""Marks in a block's first samples that prove which trigger and element it came from."""

import numpy as np
from numpy.typing import NDArray

STRAY = -1
"""The index of a trigger that the pulse generator did not send."""
STAMP_SAMPLES = 4
_BASE = 2048


def write_stamps(block: NDArray[np.int16], trigger_index: int, elements: range) -> None:
    block[:, :2] = divmod(trigger_index, _BASE)
    block[:, 2], block[:, 3] = np.divmod(np.arange(elements.start, elements.stop), _BASE)


def read_stamps(signal: NDArray[np.int16]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each channel's index into `Bench.triggers`, and its element. Samples are the last axis."""
    digits = np.asarray(signal[..., :STAMP_SAMPLES], dtype=np.int64)
    return digits[..., 0] * _BASE + digits[..., 1], digits[..., 2] * _BASE + digits[..., 3]
