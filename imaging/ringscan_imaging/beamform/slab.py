"""A run of slices that share a medium, focused along z and back-projected together.

A flat element averages the sound over its height, so slices that lie closer than that differ only
smoothly. A few smooth shapes along z then hold them all. Back-projection is linear, so where that
saves lanes it is done on the shapes, and the slices are put together from their images.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ringscan_imaging.beamform.backprojection import empty_stack, padded_lanes, project_stack
from ringscan_imaging.beamform.elevation import Aperture
from ringscan_imaging.beamform.medium import Medium
from ringscan_imaging.geometry import Doubles, Elements, Floats, Grid
from ringscan_imaging.signals.filtering import SAMPLES_PER_PERIOD
from ringscan_imaging.threads import THREADS, in_threads

_SPARE_SHAPES = 2
"""Beyond two for each period of the finest detail. A slab's ends need them."""
_WIDEST_GAP = 0.3
"""Of the finest detail. Frames that lie further apart leave steps between the slices."""
_STEEPEST_PERIODS = 0.1
"""Of the highest frequency. Where a body narrows so fast that one slice's traces are shifted by
more than this against the next one's, they no longer differ smoothly."""


class SlabProjector:
    """Each slab is made in the memory of the one before, which is quicker than fresh memory."""

    def __init__(
        self, apertures: Sequence[Aperture], elements: Elements, grid: Grid, *, plain: bool = False
    ) -> None:
        self._apertures, self._elements, self._grid, self._plain = apertures, elements, grid, plain
        self._timebase, self._detail_mm = apertures[0].timebase, apertures[0].beam.detail_mm
        self._gap_mm = max(np.diff(one.z_mm).max(initial=0) for one in apertures)
        self._stack = np.empty((0, 0, 0), np.float32)
        self._images = np.empty((0, grid.rows, grid.columns), np.float32)

    def images(
        self,
        z_mm: Doubles,
        medium: Medium,
        lateness_s: Doubles | None = None,
        progress: Callable[[float], None] = lambda _: None,
    ) -> Iterator[Floats]:
        """Each aperture's `[z, y, x]`, which holds only until the next is asked for."""
        colours = len(self._apertures)
        lanes = padded_lanes(colours * self._shapes_needed(z_mm, lateness_s))
        each = min(len(z_mm), lanes // colours)
        shapes = _smoothest(len(z_mm), each) if each < len(z_mm) else None
        self._make_room(lanes, colours * each + (0 if shapes is None else len(z_mm)))
        projected, slices = np.split(self._images, [colours * each])
        for n, aperture in enumerate(self._apertures):
            aperture.focus(z_mm, lateness_s, self._stack, n * each, shapes)
        setting = len(projected), self._timebase, self._elements, medium, self._grid
        project_stack(self._stack, *setting, progress=progress, plain=self._plain, out=projected)
        for own in np.split(projected, colours):
            yield own if shapes is None else _put_together(own, shapes, slices[: len(z_mm)])

    def _shapes_needed(self, z_mm: Doubles, lateness_s: Doubles | None) -> int:
        if len(z_mm) < 2 or self._gap_mm >= _WIDEST_GAP * self._detail_mm:
            return len(z_mm)
        if lateness_s is not None:
            step_s = np.sqrt(np.square(np.diff(lateness_s, axis=0)).mean(axis=1)).max()
            if step_s * self._timebase.rate_hz / SAMPLES_PER_PERIOD > _STEEPEST_PERIODS:
                return len(z_mm)
        periods = len(z_mm) * (z_mm[1] - z_mm[0]) / self._detail_mm
        return min(math.ceil(2 * periods) + _SPARE_SHAPES, len(z_mm))

    def _make_room(self, lanes: int, images: int) -> None:
        if self._stack.shape[2] != lanes:
            self._stack = empty_stack(len(self._elements.x_mm), self._timebase.samples, lanes)
        if len(self._images) < images:
            self._images = np.empty((images, *self._images.shape[1:]), np.float32)


def _smoothest(slices: int, count: int) -> Floats:
    """Slepian's sequences `[shape, z]`, for the widest band that so many can hold."""
    apart = np.subtract.outer(range(slices), range(slices))
    vectors = np.linalg.eigh(np.sinc(apart * (count - _SPARE_SHAPES) / slices))[1]
    return np.ascontiguousarray(vectors.T[-count:], np.float32)


def _put_together(images: Floats, shapes: Floats, slices: Floats) -> Floats:
    # Row by row, which stays in the cache and is too little for BLAS to start threads of its own.
    def rows(first: int) -> None:
        own, out = (one[:, first::THREADS].swapaxes(0, 1) for one in (images, slices))
        np.matmul(shapes.T, own, out=out)

    in_threads(rows, range(THREADS))
    return slices
