"""How late sound is along each chord of the body, from how opposite parts of the ring disagree.

Two opposite parts of the ring see the same edges. If the delays are too short, each puts an edge
too far from itself, so their two images slide apart along the chord that joins them. They slide by
the error summed over that whole chord, wherever on it the edge lies.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ringscan_imaging.beamform.medium import Slowness
from ringscan_imaging.beamform.rays import Fans, trace
from ringscan_imaging.focus.chord_kernel import (
    SEGMENT,
    beamform_chords,
    correlate_sides,
    smooth_ridges,
)
from ringscan_imaging.geometry import Doubles, Elements, Flags, Floats, Grid, Outline
from ringscan_imaging.signals.filtering import Timebase, low_passed
from ringscan_imaging.threads import in_threads

DIRECTIONS = 40
CHORDS = 64
"""In each direction, evenly across the square in which the body's speeds are held."""
ANGLES = np.pi * np.arange(DIRECTIONS) / DIRECTIONS
_HALF_APERTURE_DEG = 14
_FEWEST_ELEMENTS = 6
"""In an aperture. A sparse ring gets a wider one."""
_WIDEST_DEG = 25
_OF_MEDIAN_ENERGY = 0.1
"""Segments count alike, however bright, down to this share of the median one."""
_OF_LONGEST_CHORD = 0.03
_MOST_CORRELATION = 0.9


@dataclass(frozen=True, eq=False)
class Band:
    """The traces of the usable elements, without the waves much shorter than `wavelength_mm`."""

    traces: Floats
    first_sample: float
    samples_per_mm: float
    wavelength_mm: float

    @classmethod
    def of(cls, term: Floats, timebase: Timebase, water_m_s: float, wavelength_mm: float) -> Self:
        traces, low = low_passed(term, timebase, 1e3 * water_m_s / wavelength_mm)
        traces /= max(float(np.abs(traces).max()), 1e-30)
        if low.samples <= SEGMENT:  # The kernel reads a whole segment, even of a silent element.
            traces = np.pad(traces, ((0, 0), (0, SEGMENT + 1 - low.samples)))
        return cls(traces, low.first_s * low.rate_hz, 1e-3 * low.rate_hz / water_m_s, wavelength_mm)


@dataclass(frozen=True, eq=False)
class Comparison:
    match: Floats
    """`[direction, chord, lag]`: the two sides' products, with no lag at the middle."""
    energy: Floats
    """`[direction, chord]`: what a perfect match would be."""
    band: Band

    @property
    def agreement(self) -> float:
        """The correlation of opposite sides with the delays as they are: 1 at best."""
        at_no_lag = self.match[..., self.match.shape[2] // 2]
        return float(at_no_lag.sum() / max(self.energy.sum(), 1e-30))

    def lateness(self, blur: float, stiffness: float) -> tuple[Floats, Floats]:
        """Each chord's missing path in mm, and a weight that grows with how sure that is.

        `blur` is in chords. `stiffness` is the cost of a jump of one wavelength between two.
        """
        match = ndimage.gaussian_filter1d(self.match, blur, axis=1)
        energy = ndimage.gaussian_filter1d(self.energy, blur, axis=1)
        match /= (energy + _OF_LONGEST_CHORD * energy.max() + 1e-30)[..., None]
        per_mm, reach = self.band.samples_per_mm, match.shape[2] // 2
        ridges = np.empty(energy.shape, np.intp)
        smooth_ridges(match, stiffness / (per_mm * self.band.wavelength_mm) ** 2, ridges)
        ridges = ridges.clip(1, 2 * reach - 1)
        around = np.take_along_axis(match, ridges[..., None] + np.arange(-1, 2), axis=2)
        before, crest, after = np.moveaxis(around, 2, 0)
        fraction = 0.5 * (before - after) / np.minimum(before - 2 * crest + after, -1e-6)
        missing_mm = (ridges - reach + fraction.clip(-1, 1)) / per_mm
        explained = crest.clip(0, _MOST_CORRELATION) ** 2
        return missing_mm.astype(np.float32), explained / (1 - explained)


class Chords:
    """The chords through one outline, and the usable elements at their ends."""

    def __init__(self, outline: Outline, grid: Grid, elements: Elements, threads: int) -> None:
        self._outline, self._threads = outline, threads
        self._side_mm = grid.columns * grid.pixel_mm
        self._x_mm, self._y_mm = elements.x_mm[elements.usable], elements.y_mm[elements.usable]
        self._places = self._x_mm - outline.x_mm + 1j * (self._y_mm - outline.y_mm)
        self._offsets_mm: Doubles = ((np.arange(CHORDS) + 0.5) / CHORDS - 0.5) * self._side_mm
        pitch_deg = np.median(np.diff(np.sort(np.angle(self._places, deg=True))))
        half_deg = min(max(_HALF_APERTURE_DEG, _FEWEST_ELEMENTS * pitch_deg / 2), _WIDEST_DEG)
        self._aperture = math.tan(math.radians(half_deg))
        self._ends = [self._ends_along(angle) for angle in ANGLES]
        self._fans: Fans | None = None
        self._inside: dict[float, Flags] = {}

    def compare(self, band: Band, slowness: Slowness, reach: float) -> Comparison:
        """With the delays of `slowness`, for lags of up to `reach` wavelengths."""
        fans = self._fans = trace(slowness, self._x_mm, self._y_mm, self._threads, self._fans)
        inside = self._segments_inside(band.samples_per_mm)
        lags = 2 * max(math.ceil(reach * band.wavelength_mm * band.samples_per_mm), 1) + 1
        match, energy = np.zeros((*inside.shape, lags), "f"), np.zeros(inside.shape, "f")
        offsets_mm = self._offsets_mm.astype(np.float32)

        def compare(n: int) -> None:
            body = self._outline
            turn = math.cos(ANGLES[n]), math.sin(ANGLES[n]), body.x_mm, body.y_mm
            scales = np.array([band.first_sample, band.samples_per_mm, self._aperture, *turn], "f")
            lines = np.zeros((2, *inside[n].shape, SEGMENT), np.float32)
            for (facing, own), line in zip(self._ends[n], lines, strict=True):
                rays = fans.extra_mm, fans.frames.take(facing, axis=1)
                beamform_chords(
                    band.traces, facing, own, *rays, scales, offsets_mm, inside[n], line
                )
            correlate_sides(lines[0], lines[1], inside[n], match[n], energy[n])

        in_threads(compare, range(DIRECTIONS), threads=self._threads)
        heard = energy[energy > 0]
        floor = _OF_MEDIAN_ENERGY * np.median(heard) if heard.size else 1
        gain = 1 / (ndimage.uniform_filter(energy, (1, 3, 3)).clip(0) + np.float32(floor))
        return Comparison(np.einsum("dcs,dcsl->dcl", gain, match), (gain * energy).sum(2), band)

    def _ends_along(self, angle: float) -> list[tuple[NDArray[np.uint32], Floats]]:
        """At each end of the chords: the elements in order across them, and where they lie."""
        places = self._places * np.exp(-1j * angle)
        order = np.argsort(places.imag).astype(np.uint32)
        ends = [order[side * places.real[order] > 0] for side in (1, -1)]
        return [(end, np.array([places.real[end], places.imag[end]], np.float32)) for end in ends]

    def _segments_inside(self, samples_per_mm: float) -> Flags:
        if samples_per_mm not in self._inside:
            segment_mm, body = SEGMENT / samples_per_mm, self._outline
            count = int(self._side_mm / segment_mm) + 1
            along_mm = (np.arange(count) + 0.5 - count / 2) * segment_mm
            turns = np.exp(1j * ANGLES)[:, None, None]
            points = ((along_mm + 1j * self._offsets_mm[:, None]) * turns).astype(np.complex64)
            depth_mm = body.depth_mm(body.x_mm + points.real, body.y_mm + points.imag)
            self._inside[samples_per_mm] = depth_mm > -self._side_mm / CHORDS
        return self._inside[samples_per_mm]


def share_seen_from_both_ends(elements: Elements) -> float:
    """Of all directions: 1 for a ring, a half for an arc of 270°, and 0 for one of 180° or less."""
    angles = np.arctan2(elements.y_mm, elements.x_mm)[elements.usable]
    reach = math.cos(math.radians(_HALF_APERTURE_DEG / 2))
    along = np.cos(angles - ANGLES[:, None])
    return float(((along.max(axis=1) > reach) & (along.min(axis=1) < -reach)).mean())
