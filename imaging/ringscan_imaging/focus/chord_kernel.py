"""The inner loops that compare what opposite parts of the ring see along a set of chords."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ringscan_imaging.beamform.blocks import block_sum
from ringscan_imaging.beamform.rays import extra_paths_mm
from ringscan_imaging.geometry import Flags, Floats

BUILT_FROM = "dcdd3044"
"""Numba compiles again only when this file changes, so it names the code that it takes in."""
SEGMENT = 32
"""Samples along a chord that share one delay, so that an element's trace is added as a block."""
_MOST_JUMP = 8
_REGISTER = 8
_sum_blocks = block_sum(SEGMENT)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def beamform_chords(
    traces: Floats,
    facing: NDArray[np.uint32],
    places: Floats,
    fans: Floats,
    frames: Floats,
    scales: Floats,
    offsets_mm: Floats,
    inside: Flags,
    lines: Floats,
) -> None:
    """What the elements at one end of parallel chords see along each, as `lines[chord, segment]`.

    `places` is `[along or across, element]`, for the elements `facing`, sorted across the chords.
    Their `frames` are in the same order. `scales` is the first sample's number, the samples per mm,
    the tangent of half the aperture, the cosine and sine of the chords' direction, and the x and y
    of their centre. A segment's samples run away from the elements.
    """
    zero, one, half, tiny = np.float32(0), np.float32(1), np.float32(0.5), np.float32(1e-6)
    per_mm, aperture, cos, sin = scales[1], scales[2], scales[3], scales[4]
    first, last = (
        scales[0] + half * np.float32(SEGMENT - 1),
        np.float32(traces.shape[1] - SEGMENT - 1),
    )
    chords, segments = inside.shape
    count, length, along, across = len(facing), np.uint32(traces.shape[1]), places[0], places[1]
    starts, spare = np.empty(count, np.uint32), np.empty((3, count), np.float32)
    early, late = np.empty(count, np.float32), np.empty(count, np.float32)
    extra_mm = np.empty(count, np.float32)
    for segment in range(segments):
        middle_mm = (
            (np.float32(segment) + half - half * np.float32(segments))
            * np.float32(SEGMENT)
            / per_mm
        )
        reach_mm = aperture * np.abs(middle_mm - along)
        low = high = 0
        for chord in range(chords):
            if not inside[chord, segment]:
                continue
            offset_mm = offsets_mm[chord]
            while low < count and across[low] + reach_mm[low] <= offset_mm:
                low += 1
            while high < count and across[high] - reach_mm[high] < offset_mm:
                high += 1
            # Whole registers' worth. The elements that this adds lie too far aside to count.
            end = min(high + (low - high) % _REGISTER, count)
            x_mm = scales[5] + middle_mm * cos - offset_mm * sin
            y_mm = scales[6] + middle_mm * sin + offset_mm * cos
            extra_paths_mm(fans, facing, frames, low, end, x_mm, y_mm, extra_mm, spare)
            used = tiny
            for k in range(np.uint64(low), np.uint64(end)):
                u, v = middle_mm - along[k], offset_mm - across[k]
                sample = (np.sqrt(u * u + v * v) + extra_mm[k]) * per_mm - first
                weight = max(one - v * v / (reach_mm[k] * reach_mm[k] + tiny), zero)
                recorded = (sample >= zero) & (sample < last)
                weight, sample = (weight, sample) if recorded else (zero, zero)
                whole = np.floor(sample)
                starts[k], share = facing[k] * length + np.int32(whole), weight * (sample - whole)
                early[k], late[k] = weight - share, share
                used += weight
            line = lines[chord, segment]
            _sum_blocks(line, traces, starts, early, late, low, high, one / used, 1, SEGMENT)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def correlate_sides(
    one: Floats, other: Floats, inside: Flags, match: Floats, energy: Floats
) -> None:
    """Of the lines `[chord, segment, sample]` from both ends, of which `one` runs backwards.

    `energy` is `[chord, segment]`. `match` has a third axis for the lag, with no lag at its middle.
    """
    chords, segments, lags = match.shape
    reach = lags // 2
    lines = np.zeros((2, segments * SEGMENT + 2 * reach), np.float32)
    for chord in range(chords):
        for segment in range(segments):
            start = np.uint64(reach + segment * SEGMENT)
            for n in range(SEGMENT):
                lines[0, start + np.uint64(n)] = one[chord, segment, SEGMENT - 1 - n]
            for n in range(SEGMENT):
                lines[1, start + np.uint64(n)] = other[chord, segment, n]
        for segment in range(segments):
            if inside[chord, segment]:
                at = reach + segment * SEGMENT
                for lag in range(lags):
                    back = (lag - reach) // 2
                    ahead = lag - reach - back
                    match[chord, segment, lag] = _dot(lines, 0, at - back, 1, at + ahead)
                energy[chord, segment] = np.sqrt(
                    _dot(lines, 0, at, 0, at) * _dot(lines, 1, at, 1, at)
                )


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _dot(lines: Floats, one: int, one_start: int, other: int, other_start: int) -> np.float32:
    total = np.float32(0)
    for n in range(SEGMENT):
        total += lines[one, np.uint64(one_start + n)] * lines[other, np.uint64(other_start + n)]
    return total


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def smooth_ridges(match: Floats, stiffness: float, ridges: NDArray[np.intp]) -> None:
    """For each of `[direction, chord, lag]`, the lags with the best match less their jumps' cost.

    A lone chord may match best a whole period off. Its neighbours keep it on the right crest.
    """
    directions, chords, lags = match.shape
    best, came_from = np.zeros((chords, lags), np.float32), np.zeros((chords, lags), np.intp)
    for direction in range(directions):
        for chord in range(chords):
            for lag in range(lags):
                most = 0.0 if chord == 0 else -1e30
                for before in range(max(lag - _MOST_JUMP, 0), min(lag + _MOST_JUMP + 1, lags)):
                    score = best[chord - 1, before] - stiffness * (before - lag) ** 2
                    if chord and score > most:
                        most, came_from[chord, lag] = score, before
                best[chord, lag] = most + match[direction, chord, lag]
        lag = 0
        for other in range(lags):
            lag = other if best[chords - 1, other] > best[chords - 1, lag] else lag
        for chord in range(chords - 1, -1, -1):
            ridges[direction, chord] = lag
            lag = came_from[chord, lag]
