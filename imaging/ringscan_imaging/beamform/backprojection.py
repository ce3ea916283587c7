"""Universal back-projection in the ring's plane, through any medium.

Each pixel is the mean of the filtered traces at its times of flight, weighted by the solid angle of
each element. Elements that are unusable, or have no sample for the pixel, are left out of the mean.
In a `plain` projection, as in delay-and-sum, all elements weigh the same.
"""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from ringscan_imaging.beamform.kernel import Room, aligned_zeros, project_tile
from ringscan_imaging.beamform.medium import Medium
from ringscan_imaging.beamform.patch import (
    CHANNEL_GROUP,
    FLAT,
    LANE_COUNTS,
    LATEST,
    LISTENER_FIELDS,
    NORMAL_X,
    NORMAL_Y,
    PATCH,
    START,
    X,
    Y,
)
from ringscan_imaging.beamform.rays import Fans, trace
from ringscan_imaging.beamform.symmetry import symmetries_of, unturned
from ringscan_imaging.beamform.tile import Delays, Tile, tiles_of
from ringscan_imaging.geometry import Elements, Flags, Floats, Grid
from ringscan_imaging.signals.filtering import Timebase
from ringscan_imaging.threads import THREADS, in_threads

_FEWEST_USABLE = 0.8
"""Of the elements. With fewer, taking the others out again costs more than symmetry saves."""
_LEAST_COVERAGE = 0.25
"""Of a pixel's, once the unusable elements are taken out. Neighbours leave the mean together where
the record ends, so a smaller remainder may be mostly error."""
_LARGEST = 1e7
_TILE_RADII, _TILE_PATCHES = 0.3, (8, 22)
"""A tile's side. In a larger one less of the beams is wasted, but fewer elements lie far enough."""


def padded_lanes(lanes: int) -> int:
    """The fewest that the kernel takes, and that hold so many."""
    return next(count for count in LANE_COUNTS if count >= lanes)


def empty_stack(channels: int, samples: int, lanes: int) -> Floats:
    """Zeros `[channel, sample, lane]`, padded to what the kernel takes."""
    whole_groups = -(-channels // CHANNEL_GROUP) * CHANNEL_GROUP
    return aligned_zeros(whole_groups, samples, padded_lanes(lanes))


def stack_of(terms: Sequence[Floats] | Floats, spent: Floats | None = None) -> Floats:
    """Filtered frames, each `[channel, sample]`, as the lanes of one stack.

    It overwrites a `spent` stack of the same shape, which is quicker than fresh memory.
    """
    channels, samples = terms[0].shape
    stack = empty_stack(channels, samples, len(terms)) if spent is None else spent

    def fill(first: int) -> None:
        some = slice(first, first + CHANNEL_GROUP)
        lanes = np.array([term[some] for term in terms]).transpose(1, 2, 0)
        stack[first : first + len(lanes), :, : len(terms)] = lanes

    in_threads(fill, range(0, channels, CHANNEL_GROUP), threads=min(THREADS, len(terms)))
    return stack


def project_stack(
    stack: Floats,
    lanes: int,
    timebase: Timebase,
    elements: Elements,
    medium: Medium,
    grid: Grid,
    *,
    threads: int = THREADS,
    progress: Callable[[float], None] = lambda _: None,
    fans: Fans | None = None,
    plain: bool = False,
    out: Floats | None = None,
) -> Floats:
    """The images `[lane, y, x]` of a stack's first lanes. `progress` is told each share added.

    `fans` stand in for the medium's own, for a caller that tries them at many scales.
    """
    table, setting = _element_table(elements, elements.usable), (timebase, medium, grid, threads)
    return _sum(stack, lanes, table, *setting, plain, progress, fans, out=out)[0]


def project_frame(
    term: Floats,
    timebase: Timebase,
    elements: Elements,
    medium: Medium,
    grid: Grid,
    *,
    threads: int = THREADS,
    plain: bool = False,
) -> Floats:
    """The image `[y, x]` of one filtered frame.

    Where turning or mirroring the grid maps ring and body onto themselves, one delay serves up to
    eight elements, each for its own turned copy of the image.
    """

    def without_symmetry() -> Floats:
        stack, setting = stack_of([term]), (timebase, elements, medium, grid)
        return np.asarray(project_stack(stack, 1, *setting, threads=threads, plain=plain)[0])

    symmetries = symmetries_of(elements, medium, grid)
    if len(symmetries) == 1 or elements.usable.mean() < _FEWEST_USABLE:
        return without_symmetry()
    partners = np.array([partner for _, partner in symmetries])
    leaders = np.flatnonzero(partners.min(axis=0) == np.arange(len(term)))
    # An element on a mirror line is its own partner, and would count twice.
    shares = 1 / (partners[:, leaders] == leaders).sum(axis=0)
    stack = empty_stack(len(leaders), timebase.samples, len(symmetries))
    members = partners[:, leaders]
    heard = term[members]
    heard[~elements.usable[members]] = 0
    stack[: len(leaders), :, : len(symmetries)] = heard.transpose(1, 2, 0)
    table = _element_table(elements, 1)[leaders]
    table[:, 2:] *= shares[:, None]
    shared = timebase, medium, grid, threads, plain
    images, coverage = _sum(stack, len(symmetries), table, *shared, averaged=False)

    turns = [turn for turn, _ in symmetries]
    copies = list(images), [coverage] * len(turns)
    image, coverage = in_threads(lambda each: unturned(each, turns), copies, threads=threads)
    if not elements.usable.all():
        table = _element_table(elements, 1)[~elements.usable]
        silence = empty_stack(len(table), timebase.samples, 1)
        remaining = coverage - _sum(silence, 0, table, *shared)[1]
        if (remaining < _LEAST_COVERAGE * coverage).any():
            return without_symmetry()
        coverage = remaining
    return np.asarray(np.divide(image, coverage, out=image, where=coverage > 0))


@lru_cache(maxsize=2)
def _kept_fans(medium: Medium, places_mm: bytes, threads: int) -> Fans:
    """A preview and a time-lapse draw many frames through one medium."""
    x_mm, y_mm = np.frombuffer(places_mm, np.float32).reshape(-1, 2).T
    return trace(medium.slowness(), x_mm, y_mm, threads)


def _element_table(elements: Elements, weights: Flags | float) -> Floats:
    inward = weights / -np.hypot(elements.x_mm, elements.y_mm)
    columns = [elements.x_mm, elements.y_mm, elements.x_mm * inward, elements.y_mm * inward]
    return np.column_stack(columns).astype(np.float32)


def _listeners(table: Floats, channels: int, samples: int, per_mm: float, plain: bool) -> Floats:
    """As the kernel takes them: `[channel, field]`, in samples."""
    listeners = np.zeros((channels, LISTENER_FIELDS), np.float32)
    listeners[:, START] = np.arange(channels) % CHANNEL_GROUP * samples
    listeners[:, LATEST] = samples - 1
    listeners[: len(table), [X, Y]] = table[:, :2] * per_mm
    if plain:
        listeners[: len(table), FLAT] = np.hypot(table[:, 2], table[:, 3])
    else:
        listeners[: len(table), [NORMAL_X, NORMAL_Y]] = table[:, 2:] * per_mm**2
    return listeners


def _sum(
    stack: Floats,
    lanes: int,
    table: Floats,
    timebase: Timebase,
    medium: Medium,
    grid: Grid,
    threads: int,
    plain: bool,
    progress: Callable[[float], None] = lambda _: None,
    fans: Fans | None = None,
    averaged: bool = True,
    out: Floats | None = None,
) -> tuple[Floats, Floats]:
    # The kernel checks no bounds.
    if stack.shape[2] not in LANE_COUNTS or lanes > stack.shape[2] or stack.shape[1] < 2:
        raise ValueError(f"a stack of shape {stack.shape} did not come from empty_stack")
    if len(stack) % CHANNEL_GROUP or not 0 <= len(stack) - len(table) < CHANNEL_GROUP:
        raise ValueError(f"{len(stack)} channels do not fit {len(table)} elements")
    fans = fans or _kept_fans(medium, table[:, :2].tobytes(), threads)
    first, per_mm = timebase.first_s * timebase.rate_hz, 1e-3 * timebase.rate_hz / medium.water_m_s
    scales = np.array([per_mm, per_mm, 1, 1, per_mm, 1 / per_mm], np.float32)
    frames = fans.frames * scales[:, None]
    delays = Delays(fans.extra_mm, frames, np.float32(fans.scale * per_mm), np.float32(first))
    listeners = _listeners(table, len(stack), stack.shape[1], per_mm, plain)
    lengths = listeners, delays[2:], per_mm * grid.x_mm, per_mm * grid.y_mm
    if not all((np.abs(values) < _LARGEST).all() for values in lengths):
        raise ValueError("a position, a speed or a time is NaN, or far out of range")
    side_mm = _TILE_RADII * np.hypot(table[:, 0], table[:, 1]).max()
    tiles = tiles_of(grid, per_mm, int(np.clip(side_mm / (PATCH * grid.pixel_mm), *_TILE_PATCHES)))
    images = np.empty((lanes, grid.rows, grid.columns), np.float32) if out is None else out
    if images.shape != (lanes, grid.rows, grid.columns):
        raise ValueError(f"images of shape {images.shape} do not fit the lanes and the grid")
    coverage, own = np.empty((grid.rows, grid.columns), np.float32), threading.local()

    def project(tile: Tile) -> None:
        if not hasattr(own, "room"):
            own.room = Room.for_tiles(tiles[0], stack.shape[2])
        project_tile(stack, listeners, delays, tile, own.room, images, coverage, averaged)

    in_threads(project, tiles, lambda: progress(1 / len(tiles)), threads)
    return images, coverage
