"""A sweep of the ring along z, reconstructed in 3D, one slab of slices at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ringscan_imaging.assemble.heights import SLICE_MM, Heights
from ringscan_imaging.assemble.sample import Sample
from ringscan_imaging.beamform.backprojection import empty_stack
from ringscan_imaging.beamform.elevation import Aperture
from ringscan_imaging.beamform.patch import LANE_COUNTS
from ringscan_imaging.beamform.slab import SlabProjector
from ringscan_imaging.errors import ImagingError
from ringscan_imaging.focus import boundary
from ringscan_imaging.focus.acoustics import Acoustics, choose_acoustics
from ringscan_imaging.focus.sound_speed import autofocus
from ringscan_imaging.geometry import Doubles, Elements, Floats, Grid, Outline
from ringscan_imaging.progress import Step
from ringscan_imaging.settings import Settings
from ringscan_imaging.signals.filtering import TraceFilter
from ringscan_imaging.signals.source import Colour, Indices, Source, spread_out

MAX_SLICES = 400
_SLAB_SLICES = 16
"""They share one outline, and with it their delays."""
_MAP_SLICES = 8
"""They share one map. Little more than that can be told apart along z."""
_AUTOFOCUS_SLICES = 8
_MAP_CONE, _AUTOFOCUS_CONE, _SKETCH_CONE = 0.8, 0.5, 0.5
"""The share of the cone along z that they sum, so that none needs the sweep to have ended. With
these, each is as good as with all of it. With half, a map is measurably worse."""
_SAMPLES = 3


class Sweep:
    """A volume scan's filtered traces, at each height and wavelength."""

    def __init__(
        self,
        source: Source,
        colours: list[Colour],
        elements: Elements,
        band: TraceFilter,
        frames_per_slice: int | None = None,
    ) -> None:
        self.source, self.elements, self.band = source, elements, band
        levels = np.rint(source.scan.z_mm[np.concatenate([c.frames for c in colours])] / SLICE_MM)
        if np.ptp(levels) >= MAX_SLICES:
            raise ImagingError(
                f"{source.scan.path} spans {np.ptp(levels) * SLICE_MM:g} mm along z, "
                f"and must span less than {MAX_SLICES * SLICE_MM:g} mm."
            )
        self.z_mm: Doubles = np.arange(levels.min(), levels.max() + 1) * SLICE_MM
        self._colours = colours
        self.heights = [Heights(source, colour, band, frames_per_slice) for colour in colours]
        self._main = self.heights[colours.index(source.main_colour)]

    def read(self, step: Step) -> None:
        """All frames at once, which is quicker than to read each as it is needed."""
        for heights in self.heights:
            heights.aperture(progress=partial(_advance, step, 1 / len(self.heights)))

    @property
    def map_slabs(self) -> list[slice]:
        return self._runs(_MAP_SLICES)

    @property
    def plain_slabs(self) -> list[slice]:
        """Where there is no map."""
        return self._runs(_SLAB_SLICES)

    def acoustics(self, settings: Settings, step: Step | None = None) -> Acoustics:
        return choose_acoustics(self, settings, step)

    def samples(self, acoustics: Acoustics) -> list[Sample]:
        """A few of the main wavelength's widest slices, each from the middle of a map's slab.

        With no body it is the loudest slice, since the others may hold only a target's shadow.
        """
        middles = [(slab.start + slab.stop) // 2 for slab in self.map_slabs]
        aperture, timebase = self._main.aperture(), self.band.timebase
        if bodies := {z: body for z in middles if (body := acoustics.outlines[z])}:
            chosen = spread_out(_widest(bodies), _SAMPLES).tolist()
        else:
            chosen = [max(range(len(self.z_mm)), key=lambda z: self._loudness(aperture, z))]
        return [
            Sample(self._term(aperture, z), timebase, acoustics.medium(slice(z, z + 1)))
            for z in chosen
        ]

    def slabs(
        self, acoustics: Acoustics, grid: Grid, step: Step
    ) -> Iterator[tuple[int, slice, Floats]]:
        """A wavelength's index, a place along z, and images `[z, y, x]` that the next overwrite."""
        slabs = self.map_slabs if acoustics.has_map else self.plain_slabs
        apertures = [heights.aperture() for heights in self.heights]
        projector = SlabProjector(apertures, self.elements, grid, plain=self.band.plain)
        for slices in slabs:
            progress = partial(_advance, step, len(self.z_mm[slices]) / len(self.z_mm))
            for c, images in enumerate(self._images(projector, slices, acoustics, progress)):
                yield c, slices, images

    def sketch(self, slices: slice, acoustics: Acoustics, grid: Grid) -> Floats:
        """The main wavelength's images `[z, y, x]`, from the heights near them alone."""
        z_mm, outlines = self.z_mm[slices], acoustics.outlines[slices]
        rows = self._main.near(z_mm, _SKETCH_CONE)

        def work() -> Floats:
            apertures = [self._main.aperture(rows)]
            projector = SlabProjector(apertures, self.elements, grid, plain=self.band.plain)
            return next(self._images(projector, slices, acoustics))

        medium, usable = acoustics.medium(slices), self.elements.usable
        what = "sketch", self.band, z_mm, outlines, medium, usable, grid
        return self.source.remembered(what, self._main.frames(rows), work)

    def _images(
        self,
        projector: SlabProjector,
        slices: slice,
        acoustics: Acoustics,
        progress: Callable[[float], None] = lambda _: None,
    ) -> Iterator[Floats]:
        medium, outlines = acoustics.medium(slices), acoustics.outlines[slices]
        lateness_s = np.array([medium.lateness_s(own, self.elements) for own in outlines])
        return projector.images(self.z_mm[slices], medium, lateness_s, progress)

    def term_for_map(self, z: int) -> Floats:
        rows = [heights.near(self.z_mm[z : z + 1], _MAP_CONE) for heights in self.heights]
        frames = [heights.frames(own) for heights, own in zip(self.heights, rows, strict=True)]

        def work() -> Floats:
            terms = [self._term(self.heights[c].aperture(own), z) for c, own in enumerate(rows)]
            # Each counts by its own pulses' energy, so a weak laser adds little noise.
            near = [replace(colour, frames=frames[c]) for c, colour in enumerate(self._colours)]
            return np.asarray(np.average(terms, 0, list(map(self.source.light, near))), np.float32)

        what = "term for a map", self.band, self.z_mm[z]
        return self.source.remembered(what, np.concatenate(frames), work)

    def _term(self, aperture: Aperture, z: int) -> Floats:
        lane = np.empty((*aperture.terms.shape[1:], 1), np.float32)
        aperture.focus(self.z_mm[z : z + 1], None, lane, 0)
        return lane[..., 0]

    def _loudness(self, aperture: Aperture, z: int) -> float:
        return float(self._term(aperture, z)[self.elements.usable].std())

    def _runs(self, most: int) -> list[slice]:
        """All slices, in even runs that fit the kernel's lanes."""
        most = max(min(most, max(LANE_COUNTS) // len(self.heights)), 1)
        runs = np.array_split(range(len(self.z_mm)), -(-len(self.z_mm) // most))
        return [slice(int(run[0]), int(run[-1]) + 1) for run in runs]

    def outlines(self, water_m_s: float) -> list[Outline | None]:
        return boundary.outlines_along_z(self.source, self.elements, self.z_mm, water_m_s)

    def autofocus(self, water_m_s: float, outlines: list[Outline | None]) -> float | None:
        # The widest sections hold the longest paths through tissue, and so tell its speed best.
        bodies = {n: outline for n, outline in enumerate(outlines) if outline}
        chosen = spread_out(_widest(bodies), _AUTOFOCUS_SLICES)
        z_mm, widest, timebase = self.z_mm[chosen], [bodies[n] for n in chosen], self.band.timebase
        rows = self._main.near(z_mm, _AUTOFOCUS_CONE)

        def work() -> float | None:
            stack = empty_stack(len(self.elements.x_mm), timebase.samples, len(chosen))
            self._main.aperture(rows).focus(z_mm, None, stack, 0)
            return autofocus(stack, widest, timebase, self.elements, water_m_s)

        what = "autofocus", self.band, z_mm, widest, self.elements.usable, water_m_s
        return self.source.remembered(what, self._main.frames(rows), work)


def _widest(bodies: dict[int, Outline]) -> Indices:
    widest_mm = max(body.mean_radius_mm for body in bodies.values())
    return np.array([z for z, body in bodies.items() if body.mean_radius_mm >= 0.85 * widest_mm])


def _advance(step: Step, slab_share: float, share: float) -> None:
    step.advance(slab_share * share)
