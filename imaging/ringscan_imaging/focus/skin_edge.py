"""The first loud thing in each row of a picture, as one unbroken path through all the rows.

Rows are channels, with time along them, or rays that run into the body. Taking the rows together
carries the path over faint skin, and keeps it off sounds that only a few rows hold.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ringscan_imaging.geometry import Doubles, Floats

Places = NDArray[np.intp]

_NOISE_RATIO = 2
_PLAIN_RATIO = 30
"""A pulse with this many times the power of what came before is an edge beyond doubt."""
_COST_OF_PASSING = 0.15
"""Of leaving one plain pulse outside the path, where lying on one gains 1."""
_COST_OF_SLOPE = 0.6
"""Of the largest step allowed from one row to the next."""


def water_level(power: Floats, floor: Floats, pulse: int) -> Floats:
    """The logarithm of the power before each place. `pulse` is a pulse's length, in places."""
    # The mean of the logarithm is hardly lifted by a stray pulse in the water.
    level = np.maximum(power, floor)
    before = np.cumsum(np.log(level, out=level), axis=1, out=level)
    before /= np.arange(1, power.shape[1] + 1, dtype=np.float32)
    before[:, : 4 * pulse] = before[:, : 4 * pulse][:, -1:]
    return np.asarray(before)


def edge_strength(power: Floats, water: Floats) -> Floats:
    """From 0 to 1: how far each place stands above a `water_level`."""
    low, high = math.log(_NOISE_RATIO), math.log(_PLAIN_RATIO)
    above = np.log(power + np.float32(1e-30))
    above -= water
    above -= low
    above /= high - low
    return np.asarray(above.clip(0, 1, out=above), np.float32)


def first_edge(strength: Floats, pulse: int, steps: Doubles, *, closed: bool) -> Places:
    """`steps` is how many places the path may move on its way to each row from the one before."""
    # Running on past both ends makes a closed path meet itself.
    extra = len(strength) // 4 if closed else 0
    rows = np.arange(-extra, len(strength) + extra) % len(strength)
    most = np.clip(np.ceil(steps[rows]), 0, strength.shape[1] - 1).astype(np.intp)
    gain = _gain(np.ascontiguousarray(strength), np.float32(_COST_OF_PASSING / pulse))
    return _best_path(gain, rows, most)[extra : extra + len(strength)]


def crests(power: Floats, onsets: Places, pulse: int) -> Doubles:
    """The top of the pulse that starts at each row's onset, to a fraction of a place."""
    rows, last = np.arange(len(power)), power.shape[1] - 2
    ahead = np.clip(onsets[:, None] + np.arange(pulse + 1), 1, last)
    top = ahead[rows, np.take_along_axis(power, ahead, axis=1).argmax(axis=1)]
    before, at, after = (power[rows, top + n].astype(float) for n in (-1, 0, 1))
    bend = 2 * at - before - after
    offset = np.divide(after - before, 2 * bend, out=np.zeros_like(bend), where=bend > 0)
    return np.asarray(top + np.clip(offset, -1, 1))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _gain(strength: Floats, cost: np.float32) -> Floats:
    """Of lying on each place, less the cost of the pulses that it leaves outside."""
    gain = np.empty(strength.shape, np.float32)
    for row in range(len(strength)):
        passed = np.float32(0)
        for place in range(strength.shape[1]):
            passed += max(np.float32(2) * strength[row, place] - np.float32(1), np.float32(0))
            gain[row, place] = strength[row, place] - cost * passed
    return gain


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _best_path(gain: Floats, order: Places, steps: Places) -> Places:
    """By dynamic programming: the place in each row, in `order`, that gains most in all."""
    rows, places, margin = len(order), gain.shape[1], 0
    for step in steps:
        margin = max(margin, step)
    total = np.empty((rows, places), np.float32)
    above = np.full(places + 2 * margin, np.float32(-1e30))
    for row in range(rows):
        best, own, most = total[row], gain[order[row]], steps[row] if row else 0
        for place in range(places):
            best[place] = above[np.uint64(margin + place)] if row else 0
        for step in range(1, most + 1):
            cost = np.float32(_COST_OF_SLOPE * (step / most) ** 2)
            left, right = above[margin - step :], above[margin + step :]
            for place in range(places):
                gained = max(left[place], right[place]) - cost - best[place]
                best[place] += max(gained, np.float32(0))  # A plain max makes a slow, masked store.
        for place in range(places):
            best[place] += own[place]
            above[np.uint64(margin + place)] = best[place]
    path = np.empty(rows, np.intp)
    path[-1] = total[-1].argmax()
    for row in range(rows - 1, 0, -1):
        most, here, highest = max(steps[row], 1), path[row], -1e30
        for place in range(max(here - most, 0), min(here + most + 1, places)):
            value = total[row - 1, place] - _COST_OF_SLOPE * ((place - here) / most) ** 2
            if value > highest:
                path[row - 1], highest = place, value
    return path
