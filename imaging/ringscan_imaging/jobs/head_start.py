"""Work on a scan while it is taken, so that little is left after its last pulse.

It runs the code of the quick look and of the reconstruction on a forecast of the finished scan, and
only fills a `Memory`. It writes nothing, and decides nothing about their results.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ringscan_imaging.assemble.volume import Sweep
from ringscan_imaging.checks.scan import survey, working_elements
from ringscan_imaging.checks.sweep import Track
from ringscan_imaging.focus.acoustics import Acoustics, fit_maps_ahead
from ringscan_imaging.focus.boundary import outline_at_rest
from ringscan_imaging.geometry import Elements
from ringscan_imaging.jobs.pace import Pace
from ringscan_imaging.jobs.quick_look import look_at
from ringscan_imaging.jobs.sketch import QUICKLY, quick_sweep, sketched_slices
from ringscan_imaging.progress import Progress, Step, no_progress
from ringscan_imaging.settings import Settings
from ringscan_imaging.signals.forecast import Forecast, NotYet
from ringscan_imaging.signals.memory import MOST_BYTES, Memory
from ringscan_imaging.signals.source import Source
from ringscan_imaging.threads import sparingly

_ROUND_S = 0.3
"""So often, the verdict's work takes up the newest frames, ahead of all work for the image."""
_ROUND_S_PER_FRAME = 0.0005
"""A long scan's forecast takes longer, and is made less often."""
_POLL_S = 0.02
_MOST_BYTES_FOR_THE_IMAGE = 0.6 * MOST_BYTES


class _Over(Exception):
    """The last frame is stored, or no more will be."""


class HeadStart:
    """Until the last frame it keeps to one thread, and stands still while the writer is behind.

    `settings` are those of the reconstruction that will follow, if one will. The work for that
    also stands still while the preview is late.
    """

    def __init__(
        self,
        scan: Path,
        memory: Memory,
        settings: Settings | None,
        under_way: Callable[[], bool],
        preview_is_late: Callable[[], bool],
        *,
        now_s: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._scan, self._memory, self._settings = scan, memory, settings
        self._under_way, self._preview_is_late = under_way, preview_is_late
        self._now_s, self._sleep, self._pace = now_s, sleep, Pace(scan, now_s)
        self._frames_planned = Source(scan).facts.frames_planned or 0
        self._round_s = max(_ROUND_S, _ROUND_S_PER_FRAME * self._frames_planned)
        self._next_round_s = -math.inf
        self._news: tuple[Source, Elements] | None = None
        """The newest forecast of a sweep, until the work for the image takes it up."""

    def run(self, progress: Progress = no_progress) -> None:
        """`progress` hears only of the work after the last frame."""
        with suppress(_Over):
            while True:
                with suppress(NotYet), sparingly(self._give_way_to_all):
                    self._give_way_to_all()
                    self._work_for_the_image()
                self._sleep(_POLL_S)
        # While the scan is being saved. No frame can be lost now, so every core may work.
        source = Source(self._scan, self._memory)
        saving = source.scan.frames == self._frames_planned and source.facts.outcome is None
        if saving and source.kind == "volume":
            look_at(source, progress)

    def _give_way_to_the_writer(self) -> None:
        while True:
            behind = self._pace.writer_is_behind()
            if self._pace.frames == self._frames_planned or not self._under_way():
                raise _Over
            if not behind:
                return
            self._sleep(_POLL_S)

    def _give_way_to_all(self) -> None:
        while True:
            self._give_way_to_the_writer()
            if self._now_s() >= self._next_round_s and self._memory.size_bytes < MOST_BYTES:
                with suppress(NotYet), sparingly(self._give_way_to_the_writer):
                    self._work_for_the_verdict()
                self._next_round_s = self._now_s() + self._round_s
            if self._memory.size_bytes > _MOST_BYTES_FOR_THE_IMAGE:
                raise NotYet
            if not self._preview_is_late():
                return
            self._sleep(_POLL_S)

    def _work_for_the_verdict(self) -> None:
        source = Forecast(self._scan, self._memory)
        if not source.colours or not (channels := survey(source)).usable.any():
            return
        elements = working_elements(source, channels)
        if source.kind == "timelapse":
            outline_at_rest(source, elements, source.water_m_s())
            return
        self._news, sweep = (source, elements), quick_sweep(source, elements)
        Track.of(source, channels.usable)
        sketched_slices(sweep, _prepared(sweep, QUICKLY), Step(no_progress, "", 0, 1))

    def _work_for_the_image(self) -> None:
        if self._news and (settings := self._settings):
            (source, elements), self._news = self._news, None
            band = source.filter_for(settings.pixel_mm, settings)
            sweep = Sweep(source, source.colours, elements, band)
            with suppress(NotYet):
                _prepared(sweep, settings)
            fit_maps_ahead(sweep, settings)


def _prepared(sweep: Sweep, settings: Settings) -> Acoustics:
    for heights in sweep.heights:
        heights.read_ahead()
    return sweep.acoustics(settings)
