"""Neighbouring elements, merged into one listener for a tile of pixels.

Across a tile, the delays of neighbours drift apart by only a few samples. So their sum is worked
out along a few beams from their middle, which differ in delay by less than two samples do. A pixel
then reads the two beams beside it, in place of all the elements. Lengths are in samples of water.
"""

import numpy as np
from numba import njit

from ringscan_imaging.beamform.blocks import block_sum
from ringscan_imaging.beamform.patch import (
    AHEAD,
    AXIS_X,
    AXIS_Y,
    CHANNEL_GROUP,
    EARLIEST,
    FLAT,
    LAST_BEAM,
    LATEST,
    NORMAL_X,
    NORMAL_Y,
    PATCH,
    PATCH_PIXELS,
    PER_SINE,
    START,
    STRIDE,
    X,
    Y,
)
from ringscan_imaging.beamform.tile import Delays, Tile, compiled_within, look_up
from ringscan_imaging.geometry import Floats

_BEAM_STEP = np.float32(0.7)
"""The most by which an element's delay changes from one beam to the next."""
_WIDEST = np.float32(0.15)
"""Of a group's half length over its range. Nearer wavefronts curve too much within a block."""
_NARROWEST = 1e-6
"""In sine. A tile that looks narrower is lost in rounding."""
_MIDWAY_GAIN = np.float32(0.6)
"""Interpolation weakens a trace most when it is read midway between samples, so such an element
counts for more. This is half the square of a typical frequency, in radians per sample."""
_BLOCK = 32
"""Samples of a beam that share their delays."""
_AT_ONCE = 64
"""Values that are summed together. The last of a beam run on into a gap that is left for them."""
_sum_blocks = block_sum(_AT_ONCE)
_MOST_BEAMS = 64
_LONGEST = 1024
"""The most samples of one element that a tile's beams may need."""
BEYOND_THE_PIXELS = _MOST_BEAMS * _AT_ONCE
"""One listener's beams hold as many samples as the tile has pixels, and at most this many more."""
SPARE_SAMPLES = CHANNEL_GROUP * _LONGEST + _AT_ONCE
_ZERO, _HALF, _ONE, _FAR = (np.float32(value) for value in (0, 0.5, 1, 1e30))
_A_HAIR = np.float32(1e-3)


@njit(inline="always")  # Each level of calls is optimised again, which slows the first start.
def merge(
    traces: Floats,
    elements: Floats,
    first_element: int,
    delays: Delays,
    tile: Tile,
    listener: Floats,
    corners: Floats,
    beams: Floats,
    start: int,
    spare: Floats,
) -> int:
    """Makes a `listener` and its `corners`, and its beams from sample `start` of `beams` on.

    `traces` is a group's `[channel, sample, lane]`. It returns how many samples the beams take, or
    0 where the elements lie too far apart, or the pixels do, for merging to be right and quicker.
    """
    middle, width = _place(elements, tile, listener)
    if middle < 0:
        return 0
    look_up(delays, first_element + middle, tile.x, tile.y, corners)
    blocks = _aim(listener, width, tile, corners, traces.shape[1], traces.shape[2], start)
    if not blocks.size:
        return 0
    taps = _taps(elements, first_element, middle, delays, listener, blocks)
    if not _form(traces, elements, listener, blocks, taps, beams, spare):
        return 0
    return int((listener[LAST_BEAM] + _ONE) * listener[STRIDE])


@compiled_within
def _place(elements: Floats, tile: Tile, listener: Floats) -> tuple[int, np.float32]:
    """Puts the listener amid the working elements, facing the tile.

    Returns the element nearest to it, or -1 if they are spread too far, and the most by which one
    lies to the side.
    """
    listener.fill(0)
    working = _ZERO
    for own in elements:
        counts = _ONE if works(own) else _ZERO
        working += counts
        for field in (X, Y, NORMAL_X, NORMAL_Y, FLAT):
            listener[field] += counts * own[field]
    listener[X], listener[Y] = listener[X] / working, listener[Y] / working
    x = _HALF * (tile.x[0] + tile.x[-1]) - listener[X]
    y = _HALF * (tile.y[0] + tile.y[-1]) - listener[Y]
    wide, high = _HALF * (tile.x[-1] - tile.x[0]), _HALF * (tile.y[-1] - tile.y[0])
    distance, nearest = _length(x, y), _length(max(abs(x) - wide, _ZERO), max(abs(y) - high, _ZERO))
    listener[AXIS_X], listener[AXIS_Y] = x / distance, y / distance
    middle, least, reach, width = -1, _FAR, _ZERO, _ZERO
    for k in range(CHANNEL_GROUP):
        if works(elements[k]):
            away = _length(elements[k, X] - listener[X], elements[k, Y] - listener[Y])
            middle, least = (k, away) if away < least else (middle, least)
            reach = max(reach, away)
            width = max(width, abs(_aside(listener, elements[k, X], elements[k, Y])))
    # The last keeps a wavefront within half a sample of straight, across a patch.
    far_enough = (
        reach < _WIDEST * nearest
        and _length(wide, high) < _HALF * distance
        and (PATCH * tile.pixel) ** 2 < 2 * nearest
    )
    return middle if far_enough else -1, width


@compiled_within
def _aim(
    listener: Floats,
    width: np.float32,
    tile: Tile,
    corners: Floats,
    samples: int,
    lanes: int,
    start: int,
) -> Floats:
    """Spreads the listener's beams over the tile, and cuts them into blocks, if that is a gain.

    A column of the result is a block's middle x and y, its first sample, its length, and its place
    among the beams.
    """
    heard, sines = np.empty(len(corners), np.float32), np.empty(len(corners), np.float32)
    first, last, lowest, highest = _FAR, -_FAR, _ONE, -_ONE
    x, y, axis_x, axis_y = listener[X], listener[Y], listener[AXIS_X], listener[AXIS_Y]
    for n in range(len(corners)):
        dx, dy = tile.x[n] - x, tile.y[n] - y
        away = _length(dx, dy)
        heard[n], sines[n] = away + corners[n], (axis_x * dy - axis_y * dx) / away
    for n in range(len(corners)):
        first, last = min(first, heard[n]), max(last, heard[n])
        lowest, highest = min(lowest, sines[n]), max(highest, sines[n])
    first, gaps = np.floor(first) - _ONE, np.floor((highest - lowest) * width / _BEAM_STEP) + _ONE
    length = np.ceil(last - first) + _ONE + _ONE
    fits = gaps < _MOST_BEAMS and (gaps + _ONE) * length < tile.rows * tile.columns * PATCH_PIXELS
    if not (fits and -length < first < samples and highest - lowest > _NARROWEST):
        return np.empty((0, 0), np.float32)
    per_sine = (gaps - _A_HAIR - _A_HAIR) / (highest - lowest)
    ahead, stride = _A_HAIR - lowest * per_sine, length + np.float32(-(-_AT_ONCE // lanes))
    listener[PER_SINE], listener[AHEAD], listener[LAST_BEAM] = per_sine, ahead, gaps
    listener[START], listener[STRIDE] = start - first, stride
    listener[EARLIEST], listener[LATEST] = max(first, _ZERO), min(first + length, samples) - _ONE

    # A beam is needed only as far as the patches beside it reach.
    lows, ends = np.empty(int(gaps) + 1, np.float32), np.empty(int(gaps) + 1, np.float32)
    lows.fill(first + length)
    ends.fill(first)
    across = tile.columns + 1
    for i in range(tile.rows):
        for corner in range(i * across, (i + 1) * across - 1):
            low, high = _extremes(heard, corner, across)
            left, right = _extremes(sines, corner, across)
            for beam in range(int(ahead + left * per_sine), int(ahead + right * per_sine) + 2):
                lows[beam], ends[beam] = min(lows[beam], low), max(ends[beam], high)

    blocks, count = np.empty((5, len(lows) * (int(length) // _BLOCK + 1)), np.float32), 0
    for block in range(int(first), int(first + length), _BLOCK):
        for beam in range(len(lows)):
            low = max(np.float32(block), np.floor(lows[beam] - _HALF))
            end = min(np.float32(block + _BLOCK), np.floor(ends[beam] + _HALF) + _ONE + _ONE)
            if low < end:
                sine = (np.float32(beam) - ahead) / per_sine
                cosine = np.sqrt(_ONE - sine * sine)
                away = _HALF * (low + end) - corners[tile.rows // 2 * across + across // 2]
                blocks[0, count] = x + away * (axis_x * cosine - axis_y * sine)
                blocks[1, count] = y + away * (axis_y * cosine + axis_x * sine)
                blocks[2, count], blocks[3, count] = low, end - low
                blocks[4, count] = listener[START] + np.float32(beam) * stride + low
                count += 1
    return blocks[:, :count].copy()


@compiled_within
def _taps(
    elements: Floats,
    first_element: int,
    middle: int,
    delays: Delays,
    listener: Floats,
    blocks: Floats,
) -> Floats:
    """`[element, row, block]`: the sample at which a block starts, and the element's share."""
    x, y, count = blocks[0], blocks[1], blocks.shape[1]
    taps = np.empty((CHANNEL_GROUP, 2, count), np.float32)
    origin, total = np.empty(count, np.float32), np.empty(count, np.float32)
    for k in range(CHANNEL_GROUP):
        look_up(delays, first_element + k, x, y, taps[k, 0])
    for n in range(count):
        away = _length(x[n] - listener[X], y[n] - listener[Y])
        origin[n], total[n] = blocks[2, n] - away - taps[middle, 0, n], np.float32(1e-30)
    for k in range(CHANNEL_GROUP):
        own, starts, weights = elements[k], taps[k, 0], taps[k, 1]
        own_x, own_y, nx, ny, flat = own[X], own[Y], own[NORMAL_X], own[NORMAL_Y], own[FLAT]
        for n in range(count):
            dx, dy = x[n] - own_x, y[n] - own_y
            away = _length(dx, dy)
            starts[n] += origin[n] + away
            weights[n] = max(nx * dx + ny * dy, _ZERO) / (away * away * away + _A_HAIR) + flat
            between = starts[n] - np.floor(starts[n])
            weights[n] *= _ONE + _MIDWAY_GAIN * between * (_ONE - between)
        for n in range(count):
            total[n] += weights[n]
    for k in range(CHANNEL_GROUP):
        for n in range(count):
            taps[k, 1, n] /= total[n]
    return taps


@compiled_within
def _form(
    traces: Floats,
    elements: Floats,
    listener: Floats,
    blocks: Floats,
    taps: Floats,
    beams: Floats,
    spare: Floats,
) -> bool:
    """Sums the blocks, from a copy in `spare` of what they need. False if that is too much."""
    lanes, count, used, summed = traces.shape[2], blocks.shape[1], 0, 0
    at = np.empty((count, CHANNEL_GROUP), np.uint32)
    early = np.empty((count, CHANNEL_GROUP), np.float32)
    late = np.empty((count, CHANNEL_GROUP), np.float32)
    for k in range(CHANNEL_GROUP):
        if not works(elements[k]):
            continue
        first, last = _FAR, -_FAR
        for n in range(count):
            first, last = min(first, taps[k, 0, n]), max(last, taps[k, 0, n] + blocks[3, n])
        low, end = int(np.floor(first)), int(np.floor(last)) + 2
        if not 0 < end - low <= _LONGEST:
            return False
        step = _aside(listener, elements[k, X], elements[k, Y]) / listener[PER_SINE]
        _sharpen(traces[k], low, end, step, spare[used * lanes :])
        for n in range(count):
            whole = np.floor(taps[k, 0, n])
            at[n, summed] = (used + np.int32(whole) - low) * lanes
            late[n, summed] = taps[k, 1, n] * (taps[k, 0, n] - whole)
            early[n, summed] = taps[k, 1, n] - late[n, summed]
        used, summed = used + end - low, summed + 1
    for n in range(count):
        line, size = beams[int(blocks[4, n]) * lanes :], int(blocks[3, n]) * lanes
        _sum_blocks(line, spare, at[n], early[n], late[n], 0, summed, _ONE, lanes, size)
    return True


@compiled_within
def _sharpen(trace: Floats, low: int, end: int, step: np.float32, result: Floats) -> None:
    """Samples `low` up to `end` of `[sample, lane]`, with silence beyond the trace's ends.

    It makes up for two more linear interpolations: between samples, and between beams that lie
    `step` samples apart. The taps are the series of 1 / sinc², with its third term in its second.
    """
    samples, lanes = trace.shape
    first = min(max(low, 2), end)
    last = max(min(end, samples - 2), first)
    result[: (first - low) * lanes].fill(0)
    result[(last - low) * lanes : (end - low) * lanes].fill(0)
    second, fourth = np.float32((1 + step * step) / 12), np.float32(0.016 + 0.024 * step * step)
    middle, near = np.float32(1 + 2 * second + 6 * fourth), np.float32(second + 4 * fourth)
    heard, inner = trace.ravel()[(first - 2) * lanes :], result[(first - low) * lanes :]
    a, b, c, d = heard[lanes:], heard[2 * lanes :], heard[3 * lanes :], heard[4 * lanes :]
    for n in range(np.uint64((last - first) * lanes)):
        inner[n] = middle * b[n] - near * (a[n] + c[n]) + fourth * (heard[n] + d[n])


@compiled_within
def works(listener: Floats) -> bool:
    return bool(listener[NORMAL_X] != 0 or listener[NORMAL_Y] != 0 or listener[FLAT] != 0)


@compiled_within
def _aside(listener: Floats, x: np.float32, y: np.float32) -> np.float32:
    return np.float32(listener[AXIS_X] * (y - listener[Y]) - listener[AXIS_Y] * (x - listener[X]))


@compiled_within
def _length(x: np.float32, y: np.float32) -> np.float32:
    return np.float32(np.sqrt(x * x + y * y))


@compiled_within
def _extremes(values: Floats, corner: int, across: int) -> tuple[np.float32, np.float32]:
    """Over the patch that starts at this corner."""
    one, above, below = np.uint64(1), np.uint64(corner), np.uint64(corner + across)
    a, b, c, d = values[above], values[above + one], values[below], values[below + one]
    return min(min(a, b), min(c, d)), max(max(a, b), max(c, d))
