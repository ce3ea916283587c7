"""One wavelength's frames of a sweep, averaged over each millimetre of travel and filtered."""

from collections.abc import Callable

import numpy as np

from ringscan_imaging.beamform.elevation import Aperture, Beam
from ringscan_imaging.geometry import Doubles, Floats
from ringscan_imaging.signals.filtering import TraceFilter
from ringscan_imaging.signals.source import Colour, Indices, Source, spread_out
from ringscan_imaging.threads import in_threads

SLICE_MM = 1.0


class Heights:
    """Each height is read when it is first needed, from at most `most` of its frames."""

    def __init__(self, source: Source, colour: Colour, band: TraceFilter, most: int | None) -> None:
        self._source, self._band = source, band
        ring, self._beam = source.facts.rig.ring, Beam()
        if ring.element_height_mm and ring.centre_frequency_mhz:
            self._beam = Beam.of(
                ring.element_height_mm, ring.centre_frequency_mhz, source.elements.radius_mm
            )
        levels = np.rint(source.scan.z_mm[colour.frames] / SLICE_MM)
        groups = [colour.frames[levels == level] for level in np.unique(levels)]
        self._groups = [spread_out(frames, most or len(frames)) for frames in groups]
        self._z_mm = np.array([source.scan.z_mm[frames].mean() for frames in self._groups])
        shape = len(groups), source.scan.elements, band.timebase.samples
        self._terms, self._unread = np.empty(shape, np.float32), np.ones(len(groups), bool)

    def near(self, z_mm: Doubles, share: float) -> slice:
        """The heights within this share of the cone at the ring's centre, or else the nearest."""
        away_mm = np.abs(self._z_mm[:, None] - z_mm)
        cone_mm = self._beam.cone * self._source.elements.radius_mm
        reach_mm = np.maximum(share * cone_mm, away_mm.min(0))
        rows = np.flatnonzero((away_mm <= reach_mm).any(axis=1))
        return slice(rows[0], rows[-1] + 1)

    def frames(self, rows: slice = slice(None)) -> Indices:
        return np.concatenate(self._groups[rows])

    def aperture(
        self, rows: slice = slice(None), progress: Callable[[float], None] = lambda _: None
    ) -> Aperture:
        """`progress` is told each share that has been read."""

        def read(row: int) -> None:
            self._terms[row], self._unread[row] = self._term(self._groups[row]), False

        unread = np.arange(len(self._groups))[rows][self._unread[rows]]
        in_threads(read, unread.tolist(), lambda: progress(1 / len(unread)))
        pulses = np.array([len(frames) for frames in self._groups[rows]], float)
        return Aperture(
            self._terms[rows], self._z_mm[rows], pulses, self._band.timebase, self._beam
        )

    def read_ahead(self) -> None:
        """Into the source's memory, each height whose frames are all stored."""
        whole = [one for one in self._groups if len(self._source.stored(one)) == len(one)]
        in_threads(self._term, whole)

    def _term(self, frames: Indices) -> Floats:
        source, band = self._source, self._band
        return source.remembered(
            ("term", band), frames, lambda: band.term(source.read_mean(frames))
        )
