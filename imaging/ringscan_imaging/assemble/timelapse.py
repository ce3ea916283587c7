"""Frames at one height, each reconstructed alone, a batch at a time."""

from collections.abc import Iterator

import numpy as np

from ringscan_imaging.assemble.sample import Sample
from ringscan_imaging.beamform.backprojection import project_frame, project_stack, stack_of
from ringscan_imaging.beamform.patch import LANE_COUNTS
from ringscan_imaging.errors import ImagingError
from ringscan_imaging.focus import boundary
from ringscan_imaging.focus.acoustics import Acoustics, choose_acoustics
from ringscan_imaging.focus.sound_speed import autofocus
from ringscan_imaging.geometry import Elements, Floats, Grid, Outline
from ringscan_imaging.progress import Step
from ringscan_imaging.settings import Settings
from ringscan_imaging.signals.filtering import TraceFilter
from ringscan_imaging.signals.source import Indices, Source, spread_out
from ringscan_imaging.threads import in_threads

BATCH = max(LANE_COUNTS)
_SAMPLE_FRAMES = 8
_MAP_FRAMES = 6
_MOST_STEPS_PER_FRAME = 20


def timeline(source: Source) -> tuple[float, float, list[list[int | None]]]:
    """The first time, the step, and each wavelength's frame at each step.

    The wavelength with the most frames sets the steps. Each other one shows its nearest frame, so
    a slower laser's frames repeat. A frame that was dropped leaves its steps empty.
    """
    time_s = source.scan.time_s
    fired = [np.union1d(colour.frames, colour.dropped) for colour in source.colours]
    fired = [frames[np.isfinite(time_s[frames])] for frames in fired]
    if any((np.diff(time_s[frames]) <= 0).any() for frames in fired):
        raise ImagingError(
            f"Frames of one wavelength in {source.scan.path} have the same time. Import it again "
            "with --frame-rate-hz, or with each frame's own time_s."
        )
    clock_s = time_s[max(fired, key=len)]
    step_s = float(np.median(np.diff(clock_s))) if len(clock_s) > 1 else 1.0
    if np.ptp(clock_s) > _MOST_STEPS_PER_FRAME * len(clock_s) * step_s:
        raise ImagingError(
            f"The frames of {source.scan.path} are mostly {step_s:g} s apart, with a gap of "
            f"{np.diff(clock_s).max():g} s. A time-lapse needs even steps: import each run alone."
        )
    steps_s = clock_s[0] + step_s * np.arange(round(np.ptp(clock_s) / step_s) + 1)
    shown = []
    for colour, frames in zip(source.colours, fired, strict=True):
        own_s = time_s[frames]
        nearest = np.searchsorted((own_s[1:] + own_s[:-1]) / 2, steps_s)
        period_s = np.median(np.diff(own_s)) if len(own_s) > 1 else np.inf
        valid = np.isin(frames[nearest], colour.frames)
        valid &= np.abs(own_s[nearest] - steps_s) < 0.9 * period_s
        shown.append([int(f) if ok else None for f, ok in zip(frames[nearest], valid, strict=True)])
    return float(clock_s[0]), round(step_s, 9), shown


class Sections:
    """One outline and one map serve all frames, so that neither can mimic motion."""

    def __init__(self, source: Source, elements: Elements, band: TraceFilter) -> None:
        self.source, self.elements, self.band = source, elements, band

    @property
    def map_slabs(self) -> list[slice]:
        return [slice(0, 1)]

    def acoustics(self, settings: Settings, step: Step | None = None) -> Acoustics:
        return choose_acoustics(self, settings, step)

    def samples(self, acoustics: Acoustics) -> list[Sample]:
        """The main wavelength's middle frame."""
        (term,) = self._terms(spread_out(self.source.main_colour.frames, 1))
        return [Sample(term, self.band.timebase, acoustics.medium())]

    def outlines(self, water_m_s: float) -> list[Outline | None]:
        return [boundary.outline_at_rest(self.source, self.elements, water_m_s)]

    def term_for_map(self, _z: int, /) -> Floats:
        # Frames that follow each other, since breathing would blur a longer mean.
        source, means = self.source, []
        for colour in source.colours:
            first = max((len(colour.frames) - _MAP_FRAMES) // 2, 0)
            means.append(source.read_mean(colour.frames[first : first + _MAP_FRAMES]))
        light = [source.light(colour) for colour in source.colours]
        return self.band.term(np.average(means, axis=0, weights=light))

    def autofocus(self, water_m_s: float, outlines: list[Outline | None]) -> float | None:
        terms = self._terms(spread_out(self.source.main_colour.frames, _SAMPLE_FRAMES))
        bodies = [outline for outline in outlines if outline] * len(terms)
        return autofocus(stack_of(terms), bodies, self.band.timebase, self.elements, water_m_s)

    def images(
        self, frames: Indices, acoustics: Acoustics, grid: Grid, step: Step, share: float = 1
    ) -> Iterator[tuple[Indices, Floats]]:
        """Batches of frames, with images `[frame, y, x]` that the next batch's overwrite."""
        elements, medium, plain = self.elements, acoustics.medium(), self.band.plain
        setting = self.band.timebase, elements, medium, grid
        if len(frames) == 1:
            yield frames, project_frame(self._terms(frames)[0], *setting, plain=plain)[None]
            step.advance(share)
            return
        terms = stack = None
        images = np.empty((min(BATCH, len(frames)), grid.rows, grid.columns), np.float32)
        for first in range(0, len(frames), BATCH):
            batch = frames[first : first + BATCH]
            terms = self._terms(batch, terms)
            stack = stack_of(terms, stack if len(batch) == BATCH else None)
            project_stack(stack, len(batch), *setting, plain=plain, out=images[: len(batch)])
            step.advance(share * len(batch) / len(frames))
            yield batch, images[: len(batch)]

    def _terms(self, frames: Indices, spent: Floats | None = None) -> Floats:
        """`[frame, channel, sample]`. They overwrite `spent` ones, of at least as many frames."""
        source, shape = self.source, (self.source.scan.elements, self.band.timebase.samples)
        terms = np.empty((len(frames), *shape), np.float32) if spent is None else spent

        def read(n: int) -> None:
            scale = source.scale(source.scan.energy_mj[frames[n]])
            terms[n] = self.band.term(source.read_counts(int(frames[n])), scale)

        in_threads(read, range(len(frames)))
        return terms[: len(frames)]
