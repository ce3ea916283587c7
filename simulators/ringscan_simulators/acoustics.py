"""What each element hears of the phantom, worked out once for a grid of ring heights.

A source at in-plane distance d and height dz is heard after sqrt(d² + dz²). So on an axis of
squared distance, raising the ring only shifts each layer of sources, by dz², whatever their d. The
sum over layers and over an element's height is then one small matrix product for each frequency
of that axis, where summing source by source would take minutes.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ringscan_simulators.pulse import LEAD_WIDTHS, RINGING_WIDTHS, causal_pulse, n_wave
from ringscan_simulators.rays import typical_tissue_mm
from ringscan_simulators.scene import HEIGHTS_MM, Z_STEP_MM, Floats, Scene
from ringscan_simulators.sources import WAVELENGTHS_NM, sources_of
from ringscan_simulators.table_cache import kept_on_disk

_FARTHEST_DZ_MM = 25.0
_ELEMENTS_AT_ONCE = 8
_SAMPLES_AT_ONCE = 100
_THREADS = 2


@dataclass(frozen=True)
class Responses:
    scene: Scene
    tables: dict[int, NDArray[np.int16]]
    """For each wavelength: ring height, element, sample."""
    scales: dict[int, Floats]
    """For each wavelength and element, the factor that brings the loudest table to a peak of 1."""


@lru_cache(maxsize=3)
@kept_on_disk
def responses(scene: Scene) -> Responses:
    # SciPy is a third of the start of a bench that finds its tables on disk.
    from scipy import fft
    from threadpoolctl import threadpool_limits

    (points_mm, strengths, _), paths_to = sources_of(scene)
    z_mm = points_mm[:, 2].astype(np.float64)
    if isinstance(scene.phantom, str):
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

    shape = (len(HEIGHTS_MM), scene.elements, scene.samples)
    tables = {nm: np.empty(shape, np.int16) for nm in WAVELENGTHS_NM}
    scales = {nm: np.empty(scene.elements, np.float32) for nm in WAVELENGTHS_NM}

    def fill(first: int) -> None:
        some = slice(first, first + _ELEMENTS_AT_ONCE)
        path_mm, gain = paths_to(scene.element_xy_mm[some])
        loudness = strengths if gain is None else strengths[:, None] * gain
        heard = _histograms(
            path_mm**2 / np.float32(bin_mm2), layer, loudness, len(layer_z_mm), bins
        )
        spectra = elevation @ fft.rfft(heard, axis=0)
        by_distance = fft.irfft(spectra, bins, axis=0, overwrite_x=True).reshape(bins, -1)
        signals = np.empty((by_distance.shape[1], scene.samples), np.float32)
        for samples, distances, matrix in pulses:
            np.matmul(by_distance[distances].T, matrix, out=signals[:, samples])
        by_wavelength = signals.reshape(len(HEIGHTS_MM), len(WAVELENGTHS_NM), -1, scene.samples)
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
    dz_mm, where = np.unique(np.abs(HEIGHTS_MM[:, None] - layer_z_mm), return_inverse=True)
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
    ringing = RINGING_WIDTHS if scene.causal else LEAD_WIDTHS
    band = []
    for first in range(0, scene.samples, _SAMPLES_AT_ONCE):
        samples = slice(first, first + _SAMPLES_AT_ONCE)
        heard_mm = scene.water_mm_s * time_s[samples]
        ends_mm = max(heard_mm[0] - ringing * width_mm, 1), heard_mm[-1] + LEAD_WIDTHS * width_mm
        near = slice(*np.searchsorted(distance_mm, ends_mm))
        source_mm = distance_mm[near, None]
        lead = (source_mm - heard_mm) / width_mm
        if scene.causal:
            pulses: NDArray[np.floating] = causal_pulse(
                scene, lead, typical_tissue_mm(scene, source_mm)
            )
        else:
            pulses = n_wave(np.clip(lead, -8, 8))
        band.append((samples, near, (pulses / source_mm).astype(np.float32)))
    return band
