"""What each element hears of the phantom, worked out once for a grid of ring heights.

A source at in-plane distance d and height dz is heard after sqrt(d² + dz²). So on an axis of
squared distance, raising the ring only shifts each layer of sources, by dz², whatever their d. The
sum over layers and over an element's height is then one small matrix product for each frequency
of that axis, where summing source by source would take minutes.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from threadpoolctl import threadpool_limits

from ringscan_simulators import phantom
from ringscan_simulators.lesions import breast_vessels
from ringscan_simulators.settings import (
    HOME_Z_MM,
    TRAVEL_MM,
    BenchSettings,
    Gel,
    HiddenErrors,
    Lesion,
    PointTarget,
)

Floats = NDArray[np.float32]

Z_STEP_MM = 1.25
WAVELENGTHS_NM = (1064, 755)
_HEIGHTS_MM = HOME_Z_MM + Z_STEP_MM * np.arange(round(TRAVEL_MM / Z_STEP_MM) + 1)
_FARTHEST_DZ_MM = 25.0
_ELEMENTS_AT_ONCE = 8
_SAMPLES_AT_ONCE = 100
_THREADS = 2


def water_speed_m_s(celsius: float) -> float:
    """Del Grosso and Mader's fit for pure water."""
    terms = (1402.38754, 5.03711129, -5.80852166e-2, 3.34198834e-4, -1.47800417e-6, 3.14643091e-9)
    return sum(term * celsius**power for power, term in enumerate(terms))


def n_wave(lead: NDArray[np.floating]) -> NDArray[np.floating]:
    """The pressure from a Gaussian ball, `lead` of its widths before its centre is heard."""
    return np.asarray(lead * np.exp(0.5 - lead * lead / 2))


@dataclass(frozen=True)
class Scene:
    """The settings that shape the signals. Benches that agree on these share their tables."""

    phantom: Literal["vessels"] | tuple[PointTarget, ...] | Gel
    phantom_seed: int
    lesions: tuple[Lesion, ...]
    elements: int
    ring_radius_mm: float
    element_height_mm: float
    centre_frequency_hz: float
    samples: int
    sample_rate_hz: float
    first_sample_s: float
    water_mm_s: float
    tissue_mm_s: float
    hidden: HiddenErrors

    @staticmethod
    def of(settings: BenchSettings) -> "Scene":
        water_m_s = settings.water_speed_m_s or water_speed_m_s(settings.water_c)
        return Scene(
            settings.phantom,
            settings.phantom_seed,
            settings.lesions,
            settings.elements,
            settings.ring_diameter_mm / 2 + settings.hidden.radius_mm,
            settings.element_height_mm,
            settings.centre_frequency_hz,
            settings.samples,
            settings.sample_rate_hz,
            settings.first_sample_us / 1e6 + settings.hidden.time_offset_us / 1e6,
            1000 * water_m_s,
            1000 * (water_m_s if settings.open_water else settings.tissue_speed_m_s),
            settings.hidden,
        )

    @property
    def pulse_width_mm(self) -> float:
        """Of the Gaussian ball whose spectrum peaks at the centre frequency."""
        return self.water_mm_s / (math.tau * self.centre_frequency_hz)

    @cached_property
    def element_xy_mm(self) -> NDArray[np.complex128]:
        """Where the element on each channel truly is, as x + iy."""
        hidden = self.hidden
        turns = np.array(hidden.elements or range(self.elements)) / self.elements
        angle = math.radians(hidden.first_element_deg) + math.tau * (
            -turns if hidden.mirrored else turns
        )
        radius_mm = self.ring_radius_mm + hidden.oval_mm * np.cos(2 * angle)
        return np.asarray(radius_mm * np.exp(1j * angle), np.complex128)


@dataclass(frozen=True)
class Responses:
    scene: Scene
    tables: dict[int, NDArray[np.int16]]
    """For each wavelength: ring height, element, sample."""
    scales: dict[int, Floats]
    """For each wavelength and element, the factor that brings the loudest table to a peak of 1."""


@lru_cache(maxsize=3)
def responses(scene: Scene) -> Responses:
    points_mm, strengths = _sources(scene)
    z_mm = points_mm[:, 2].astype(np.float64)
    if scene.phantom == "vessels":
        z_mm = Z_STEP_MM * np.rint(z_mm / Z_STEP_MM)
    layer_z_mm, layer = np.unique(z_mm, return_inverse=True)

    bin_mm2 = scene.ring_radius_mm * scene.pulse_width_mm
    farthest_mm = (scene.ring_radius_mm + np.hypot(*points_mm[:, :2].T).max()) * max(
        1, scene.water_mm_s / scene.tissue_mm_s
    )
    reach_mm2 = farthest_mm**2 + (_FARTHEST_DZ_MM + scene.element_height_mm) ** 2
    bins = fft.next_fast_len(int(reach_mm2 / bin_mm2) + 2, real=True)
    elevation = _elevation(scene, layer_z_mm, math.tau * fft.rfftfreq(bins, bin_mm2))
    pulses = pulse_band(scene, np.sqrt(bin_mm2 * np.arange(bins)))

    shape = (len(_HEIGHTS_MM), scene.elements, scene.samples)
    tables = {nm: np.empty(shape, np.int16) for nm in WAVELENGTHS_NM}
    scales = {nm: np.empty(scene.elements, np.float32) for nm in WAVELENGTHS_NM}

    def fill(first: int) -> None:
        some = slice(first, first + _ELEMENTS_AT_ONCE)
        place = paths_mm(scene, points_mm, scene.element_xy_mm[some]) ** 2 / np.float32(bin_mm2)
        heard = _histograms(place, layer, strengths, len(layer_z_mm), bins)
        spectra = elevation @ fft.rfft(heard, axis=0)
        by_distance = fft.irfft(spectra, bins, axis=0, overwrite_x=True).reshape(bins, -1)
        signals = np.empty((by_distance.shape[1], scene.samples), np.float32)
        for samples, distances, matrix in pulses:
            np.matmul(by_distance[distances].T, matrix, out=signals[:, samples])
        by_wavelength = signals.reshape(len(_HEIGHTS_MM), len(WAVELENGTHS_NM), -1, scene.samples)
        for n, nm in enumerate(WAVELENGTHS_NM):
            signal = by_wavelength[:, n]
            scales[nm][some] = peak = max(signal.max(), -signal.min(), np.float32(1e-20))
            np.multiply(signal, 32000 / peak, out=tables[nm][:, some], casting="unsafe")

    # BLAS's own threads wait for one another after each of these small products, which takes
    # several times as long once the cores are busy.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(fill, range(0, scene.elements, _ELEMENTS_AT_ONCE)))
    loudest = max(scale.max() for scale in scales.values())
    return Responses(scene, tables, {nm: scales[nm] / loudest / 32000 for nm in WAVELENGTHS_NM})


def _sources(scene: Scene) -> tuple[Floats, Floats]:
    """Points, and their strength at each wavelength."""
    if isinstance(scene.phantom, tuple):
        points = [(target.x_mm, target.y_mm, target.z_mm) for target in scene.phantom]
        strength = [target.strength for target in scene.phantom]
        return np.array(points, np.float32), np.array([strength, strength], np.float32)
    return ribbons(breast_vessels(scene.phantom_seed, scene.lesions))


def ribbons(vessels: phantom.Vessels) -> tuple[Floats, Floats]:
    """Each vessel as strands of sources, brightest in the middle."""
    across_mm = phantom.STEP_MM * np.arange(-6, 7)
    width_mm = 0.6 * vessels.radius_mm
    point, strand = np.nonzero(np.abs(across_mm) < 2.6 * width_mm[:, None])
    offset_mm, heading = across_mm[strand], vessels.heading_rad[point]
    points_mm = vessels.points_mm[point]
    points_mm[:, 0] -= offset_mm * np.sin(heading)
    points_mm[:, 1] += offset_mm * np.cos(heading)
    profile = np.exp(-((offset_mm / width_mm[point]) ** 2) / 2) * width_mm[point] ** 1.3
    strengths = [profile * vessels.brightness(nm)[point] for nm in WAVELENGTHS_NM]
    return points_mm.astype(np.float32), np.array(strengths, np.float32)


def paths_mm(
    scene: Scene, points_mm: Floats, elements_mm: NDArray[np.complex128], strain: float = 0
) -> Floats:
    """For each element and source, the length of water that takes as long as the straight ray."""
    centre_mm = complex(*phantom.CENTRE_MM) * (1 + strain)
    x_mm, y_mm = points_mm[:, 0] - centre_mm.real, points_mm[:, 1] - centre_mm.imag
    elements_mm = elements_mm[:, None] - centre_mm
    dx_mm = elements_mm.real.astype(np.float32) - x_mm
    dy_mm = elements_mm.imag.astype(np.float32) - y_mm
    distance_mm = np.sqrt(dx_mm * dx_mm + dy_mm * dy_mm)
    nearest_mm = -(x_mm * dx_mm + y_mm * dy_mm) / distance_mm
    inside_mm2 = (phantom.outline_radius_mm(points_mm[:, 2]) * (1 + strain)).astype(np.float32) ** 2
    inside_mm2 -= x_mm * x_mm + y_mm * y_mm
    half_chord_mm = np.sqrt(np.maximum(nearest_mm * nearest_mm + inside_mm2, 0))
    tissue_mm = np.maximum(nearest_mm + half_chord_mm, 0) - np.maximum(
        nearest_mm - half_chord_mm, 0
    )
    return np.asarray(distance_mm + tissue_mm * (scene.water_mm_s / scene.tissue_mm_s - 1))


def _histograms(
    place: Floats, layer: NDArray[np.intp], strengths: Floats, layers: int, bins: int
) -> Floats:
    """Source strength by squared distance, layer, and wavelength with element."""
    heard = np.zeros((bins, layers, len(strengths), len(place)), np.float32)
    lower = place.astype(np.intp)
    beyond = place - lower.astype(np.float32)
    stride = heard[0].size
    index = lower * stride + layer * heard[0, 0].size + np.arange(len(place))[:, None]
    flat = heard.reshape(-1)
    for n, strength in enumerate(strengths):
        farther = beyond * strength
        np.add.at(flat[n * len(place) :], index.ravel(), (strength - farther).ravel())
        np.add.at(flat[n * len(place) + stride :], index.ravel(), farther.ravel())
    return heard.reshape(bins, layers, -1)


def _elevation(
    scene: Scene, layer_z_mm: NDArray[np.floating], frequency: NDArray[np.floating]
) -> NDArray[np.complex64]:
    """For each frequency, ring height and layer: the shift by dz², averaged over a flat element."""
    dz_mm, where = np.unique(np.abs(_HEIGHTS_MM[:, None] - layer_z_mm), return_inverse=True)
    strips = 16
    strip_mm = scene.element_height_mm / strips
    total = np.zeros((len(frequency), len(dz_mm)), np.complex128)
    for height_mm in strip_mm * (np.arange(strips) - (strips - 1) / 2):
        phase_per_mm = frequency[:, None] * (dz_mm + height_mm)
        smear = np.sinc(phase_per_mm * strip_mm / np.pi)
        total += smear * np.exp(-1j * phase_per_mm * (dz_mm + height_mm))
    total *= np.clip((_FARTHEST_DZ_MM - dz_mm) / 10, 0, 1) / strips
    return np.ascontiguousarray(total.astype(np.complex64)[:, where])


def pulse_band(
    scene: Scene, distance_mm: NDArray[np.floating]
) -> list[tuple[slice, slice, Floats]]:
    """The band of the matrix that turns strength by distance into pressure by sample."""
    time_s = scene.first_sample_s + np.arange(scene.samples) / scene.sample_rate_hz
    width_mm = scene.pulse_width_mm
    band = []
    for first in range(0, scene.samples, _SAMPLES_AT_ONCE):
        samples = slice(first, first + _SAMPLES_AT_ONCE)
        heard_mm = scene.water_mm_s * time_s[samples]
        ends_mm = max(heard_mm[0] - 5 * width_mm, 1), heard_mm[-1] + 5 * width_mm
        near = slice(*np.searchsorted(distance_mm, ends_mm))
        source_mm = distance_mm[near, None]
        matrix = n_wave(np.clip((source_mm - heard_mm) / width_mm, -8, 8)) / source_mm
        band.append((samples, near, matrix.astype(np.float32)))
    return band
