"""The inner loop of back-projection.

Traces are laid out `[channel, sample, lane]`. A lane is a slice of a volume, a frame of a
time-lapse or a mirror image of the ring: anything that shares its delays with the other lanes. So
each delay is computed once and then serves whole SIMD registers of contiguous samples, and the
loop needs no gather. The kernel releases the GIL, and callers bring the threads: Numba's own
would double the compile time, and its default pool aborts when two threads enter it.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ringscan_imaging.beamform.beams import BEYOND_THE_PIXELS, SPARE_SAMPLES, merge, works
from ringscan_imaging.beamform.patch import (
    CHANNEL_GROUP,
    LISTENER_FIELDS,
    PATCH,
    PATCH_PIXELS,
    TRACE_ENTRIES,
    add_traces,
    fill_for_beams,
    fill_for_elements,
)
from ringscan_imaging.beamform.tile import Delays, Tile, compiled_within, look_up
from ringscan_imaging.geometry import Floats

BUILT_FROM = "0bd43d71"
"""Numba compiles again only when this file changes, so it names the code that it takes in."""
_MERGED_AT_ONCE = CHANNEL_GROUP // 2
_ALIGNMENT_BYTES = 64


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no register's load straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + _ALIGNMENT_BYTES // 4, np.float32)
    start = -spare.ctypes.data % _ALIGNMENT_BYTES // 4
    return spare[start : start + size].reshape(shape)


class Room(NamedTuple):
    """What one thread works in. It stays finite, since a weight of zero may meet any of it."""

    sums: Floats
    weights: Floats
    table: Floats
    at: NDArray[np.uint32]
    """The table, as integers."""
    beams: Floats
    spare: Floats

    @classmethod
    def for_tiles(cls, largest: Tile, lanes: int) -> Self:
        patches = largest.rows * largest.columns
        table = aligned_zeros(CHANNEL_GROUP * TRACE_ENTRIES)
        return cls(
            aligned_zeros(patches, PATCH_PIXELS * lanes),
            aligned_zeros(patches, PATCH_PIXELS),
            table,
            table.view(np.uint32),
            aligned_zeros(_MERGED_AT_ONCE * (patches * PATCH_PIXELS + BEYOND_THE_PIXELS) * lanes),
            aligned_zeros(SPARE_SAMPLES * lanes),
        )


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def project_tile(
    traces: Floats,
    elements: Floats,
    delays: Delays,
    tile: Tile,
    room: Room,
    images: Floats,
    coverage: Floats,
    averaged: bool,
) -> None:
    """Fill a tile with the sum of the weights, and with the traces' weighted sums, or their means.

    `images` is `[lane, y, x]`, and may have fewer lanes than `traces`. `elements` is `[channel,
    field]`, with the fields of a listener.
    """
    zero = int(np.intp(0))  # For a plain 0, Numba would compile what it is passed to once more.
    lanes, waiting, used = traces.shape[2], zero, zero
    merged = np.empty((_MERGED_AT_ONCE, LISTENER_FIELDS), np.float32)
    merged_corners = np.empty((_MERGED_AT_ONCE, len(tile.x)), np.float32)
    corners = np.empty((CHANNEL_GROUP, len(tile.x)), np.float32)
    room.sums.fill(0)
    room.weights.fill(0)
    for first in range(0, len(elements), CHANNEL_GROUP):
        own, heard = elements[first : first + CHANNEL_GROUP], traces[first : first + CHANNEL_GROUP]
        if _any_works(own):
            listener, around = merged[waiting], merged_corners[waiting]
            size = merge(
                heard, own, first, delays, tile, listener, around, room.beams, used, room.spare
            )
            waiting, used = waiting + (size > 0), used + size
            if not size:
                for k in range(CHANNEL_GROUP):
                    look_up(delays, first + k, tile.x, tile.y, corners[k])
                _add(heard.ravel(), lanes, own, corners, tile, room)
        if waiting == _MERGED_AT_ONCE or (waiting and first + CHANNEL_GROUP == len(elements)):
            merged[waiting:].ravel().fill(0)
            merged_corners[waiting:].ravel().fill(0)
            _add(room.beams, lanes, merged, merged_corners, tile, room)
            waiting = used = zero
    weights = room.weights.ravel()
    _lay_out(weights, zero, zero + 1, weights, zero > 0, coverage, tile)
    for n in range(len(weights)):
        weights[n] = np.float32(1) / weights[n] if weights[n] > 0 else np.float32(0)
    # One lane at a time: images lie a power of two apart, and would evict each other.
    for lane in range(len(images)):
        _lay_out(room.sums.ravel(), lane, lanes, weights, averaged, images[lane], tile)


@compiled_within
def _any_works(listeners: Floats) -> bool:
    found = False
    for k in range(len(listeners)):
        found |= works(listeners[k])
    return found


@compiled_within
def _add(
    traces: Floats, lanes: int, listeners: Floats, corners: Floats, tile: Tile, room: Room
) -> None:
    table, at, across = room.table, room.at, tile.columns + 1
    for patch in range(tile.rows * tile.columns):
        corner, weights = patch + patch // tile.columns, room.weights[patch]
        layout = corner, across, len(tile.x), lanes
        place = tile.x[corner], tile.y[corner], tile.pixel
        if len(listeners) == CHANNEL_GROUP:
            fill_for_elements(table, weights, listeners, corners, layout, place)
        else:
            fill_for_beams(table, weights, listeners, corners, layout, place)
        add_traces(room.sums[patch], traces, table, at, lanes)  # type: ignore[call-arg]


@compiled_within
def _lay_out(
    values: Floats, which: int, each: int, scales: Floats, scaled: bool, image: Floats, tile: Tile
) -> None:
    """One of the `each` values that a pixel has in a tile's patches."""
    patch, rows, columns = np.uint64(PATCH), image.shape[0] - tile.top, image.shape[1] - tile.left
    for row in range(min(tile.rows * PATCH, rows)):
        start = np.uint64(row // PATCH * tile.columns * PATCH_PIXELS + row % PATCH * PATCH)
        for column in range(np.uint64(min(tile.columns * PATCH, columns))):
            pixel = start + column // patch * np.uint64(PATCH_PIXELS) + column % patch
            value = values[pixel * np.uint64(each) + np.uint64(which)]
            image[np.uint64(tile.top + row), np.uint64(tile.left) + column] = (
                value * scales[pixel] if scaled else value
            )
