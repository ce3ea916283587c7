"""How much later than through water alone sound reaches each element, from any point.

Each element has a fan of rays that covers the body, with a table of the extra path along them. The
table is smooth, so it is much coarser than an image, and serves any grid and any number of lanes.
It is filled by marching the eikonal equation outwards from the element, which bends the rays.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy import ndimage

from ringscan_imaging.beamform.medium import Slowness
from ringscan_imaging.geometry import Doubles, Floats
from ringscan_imaging.threads import THREADS, in_threads

_WIDEST_SINE = 0.98
_ELEMENTS_AT_ONCE = 64
_FINER = 2
"""The cells are split, so that a ray can take the nearest and need not interpolate."""
_BENDING = np.float32(0.7)
"""Of what the eikonal equation says. It gives the first arrival, but a wave is too long to take
every short cut, and most of it comes later. Full-wave sections focus best near this share."""


class Fans(NamedTuple):
    extra_mm: Floats
    """`[element, step along the ray, ray]`: the extra path, in mm of water."""
    frames: Floats
    """`[row, element]`: its x and y; the unit vector across its fan, over the step in sine between
    its rays; the range of its first step; and the steps in each mm."""
    scale: float = 1
    """A factor for the extra paths. To first order, they grow as the slowness does."""


def trace(
    slowness: Slowness | None,
    x_mm: Doubles | Floats,
    y_mm: Doubles | Floats,
    threads: int = THREADS,
    spent: Fans | None = None,
) -> Fans:
    """The fans of the elements at `x_mm`, `y_mm`. In plain water there are none.

    They overwrite `spent` ones of the same shape, which is quicker than fresh memory.
    """
    if slowness is None:
        return Fans(np.empty((0, 2, 2), np.float32), np.empty((6, 0), np.float32))
    grid = slowness.grid
    cells, radius_mm = grid.columns, grid.columns * grid.pixel_mm / 2
    place = (x_mm - grid.centre_x_mm + 1j * (y_mm - grid.centre_y_mm)) / grid.pixel_mm
    distance_mm = np.maximum(np.abs(place) * grid.pixel_mm, grid.pixel_mm)
    axis = -np.exp(1j * np.angle(place))
    sine_step = 2 * np.minimum(radius_mm / distance_mm, _WIDEST_SINE) / (cells - 1)
    first_mm = np.maximum(distance_mm - radius_mm, 0)
    across = 1j * axis / sine_step
    per_mm = np.full(len(x_mm), 1 / grid.pixel_mm)
    frames = np.array([x_mm, y_mm, across.real, across.imag, first_mm, per_mm], np.float32)
    start = place + (cells - 1) / 2 * (1 + 1j)
    starts = np.column_stack(
        [start.real, start.imag, axis.real, axis.imag, sine_step, first_mm / grid.pixel_mm]
    ).astype(np.float32)
    # Neither _march nor those who read the fans check any bounds.
    if not (np.isfinite(starts).all() and (np.abs(slowness.extra) < 2).all()):
        raise ValueError("a position or a speed is NaN, or far out of range")
    extra_mm = spent.extra_mm if spent else np.empty((len(x_mm), cells + 1, cells), np.float32)
    extra = ndimage.zoom(slowness.extra, _FINER, np.float32, 1, mode="nearest", grid_mode=True)
    cell_mm = np.float32(grid.pixel_mm)

    def march(first: int) -> None:
        some = slice(first, first + _ELEMENTS_AT_ONCE)
        _march(extra, cell_mm, starts[some], extra_mm[some])

    in_threads(march, range(0, len(x_mm), _ELEMENTS_AT_ONCE), threads=threads)
    return Fans(extra_mm, frames)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def extra_paths_mm(
    fans: Floats,
    chosen: NDArray[np.uint32],
    frames: Floats,
    first: int,
    end: int,
    x_mm: np.float32,
    y_mm: np.float32,
    found: Floats,
    spare: Floats,
) -> None:
    """From one point to `chosen[first:end]`. `frames` and `found` are in the order of `chosen`.

    Beyond a fan's edge, the edge's value holds. `spare` is three rows to work in.
    """
    steps, rays = fans.shape[1:]
    cells, flat = spare[0].view(np.uint32), fans.ravel()
    # Two loops, so that the first is SIMD, and the second waits for many loads at once.
    for e in range(np.uint64(first), np.uint64(end)):
        frame = frames[0, e], frames[1, e], frames[2, e], frames[3, e], frames[4, e], frames[5, e]
        cells[e], spare[1, e], spare[2, e] = _cell(frame, x_mm, y_mm, steps, rays)
    for e in range(np.uint64(first), np.uint64(end)):
        at = np.uint64(chosen[e]) * np.uint64(steps * rays) + np.uint64(cells[e])
        found[e] = _between(flat, at, rays, spare[1, e], spare[2, e])


@njit(nogil=True, fastmath=True, error_model="numpy", inline="always")
def extra_paths_to(
    fans: Floats, frames: Floats, e: int, x_mm: Floats, y_mm: Floats, found: Floats
) -> None:
    """The same from many points, to element `e`."""
    steps, rays = fans.shape[1:]
    frame = frames[0, e], frames[1, e], frames[2, e], frames[3, e], frames[4, e], frames[5, e]
    cells, shares = np.empty(len(found), np.uint32), np.empty(len(found), np.float32)
    flat = fans[e].ravel()
    for n in range(len(found)):
        cells[n], found[n], shares[n] = _cell(frame, x_mm[n], y_mm[n], steps, rays)
    for n in range(len(found)):
        found[n] = _between(flat, np.uint64(cells[n]), rays, found[n], shares[n])


@njit(nogil=True, fastmath=True, error_model="numpy", inline="always")
def _cell(
    frame: tuple[np.float32, ...], x_mm: np.float32, y_mm: np.float32, steps: int, rays: int
) -> tuple[np.int32, np.float32, np.float32]:
    """Of one fan: the cell that holds a point, and how far along and across it the point lies."""
    zero, inset, middle = np.float32(0), np.float32(1.001), np.float32((rays - 1) / 2)
    dx, dy = x_mm - frame[0], y_mm - frame[1]
    range_mm = np.sqrt(dx * dx + dy * dy + np.float32(1e-12))
    step = min(max((range_mm - frame[4]) * frame[5], zero), np.float32(steps) - inset)
    ray = (frame[2] * dx + frame[3] * dy) / range_mm + middle
    ray = min(max(ray, zero), np.float32(rays) - inset)
    i, j = np.floor(step), np.floor(ray)
    return np.int32(i * np.float32(rays) + j), step - i, ray - j


@njit(nogil=True, fastmath=True, error_model="numpy", inline="always")
def _between(
    flat: Floats, at: np.uint64, rays: int, along: np.float32, across: np.float32
) -> np.float32:
    one, onward = np.uint64(1), at + np.uint64(rays)
    near = flat[at] + across * (flat[at + one] - flat[at])
    far = flat[onward] + across * (flat[onward + one] - flat[onward])
    return np.float32(near + along * (far - near))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _march(extra: Floats, cell_mm: np.float32, starts: Floats, fans: Floats) -> None:
    """Lengths are in cells. A row of `starts` is the element's place among them, its fan's axis,
    the step in sine between rays, and the first range."""
    zero, half, one = np.float32(0), np.float32(0.5), np.float32(1)
    steps, rays = fans.shape[1:]
    dx, dy = np.empty(rays, np.float32), np.empty(rays, np.float32)
    per_cell, met = np.empty(rays, np.float32), np.empty(rays, np.float32)
    path, cell = np.empty(rays + 2, np.float32), np.empty(rays, np.uint32)
    fine, last, flat = np.float32(_FINER), np.float32(len(extra) - 1), extra.ravel()
    for e in range(len(starts)):
        x, y, ax, ay, sine_step, first = starts[e]
        for j in range(rays):
            sine = (np.float32(j) - half * np.float32(rays - 1)) * sine_step
            cosine = np.sqrt(one - sine * sine)
            dx[j], dy[j] = ax * cosine - ay * sine, ay * cosine + ax * sine
            per_cell[j] = cosine / sine_step
            path[j + 1] = fans[e, 0, j] = zero
        for i in range(1, steps):
            reach = first + np.float32(i) - half
            for j in range(rays):
                row = min(max(fine * (y + half + reach * dy[j]), zero), last)
                column = min(max(fine * (x + half + reach * dx[j]), zero), last)
                cell[j] = np.int32(row) * np.int32(len(extra)) + np.int32(column)
            for j in range(rays):
                met[j] = flat[cell[j]]
            path[0], path[rays + 1] = path[1], path[rays]
            for j in range(rays):
                # A wavefront that is tilted against the ray gains on it: it comes from the side
                # that is ahead, and by no more than that side leads.
                lead = max(max(path[j + 1] - path[j], path[j + 1] - path[j + 2]), zero)
                tilt = lead * per_cell[j] / reach
                met[j] -= half * min(_BENDING * tilt * tilt, lead)
            for j in range(rays):
                path[j + 1] += met[j]
                fans[e, i, j] = path[j + 1] * cell_mm
