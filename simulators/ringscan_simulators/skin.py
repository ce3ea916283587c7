"""The skin's signal. It is taken as an upright wall at the ring's height, which each element hears
from its nearest point and from its farthest.

It is worked out for each frame, since a blend of two heights' tables would hold two skins.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ringscan_simulators import phantom
from ringscan_simulators.breast import Breast
from ringscan_simulators.pulse import LEAD_WIDTHS, RINGING_WIDTHS, causal_pulse, n_wave
from ringscan_simulators.rays import trace, typical_tissue_mm
from ringscan_simulators.scene import HEIGHTS_MM, Z_STEP_MM, Capture, Floats, Scene, Shot
from ringscan_simulators.table_cache import kept_on_disk

Echoes = tuple[NDArray[np.intp], NDArray[np.floating]]
"""Samples and their heights, by element, near or far side, and sample of the pulse."""

_ABSORPTION = {1064: 1.0, 755: 2.5}
_ROUND_WIDTH_MM = 0.3
_ROUND_FAR_SIDE = 0.3
_OUTLINE_POINTS = 360


def skin_pulses(scene: Scene, shot: Shot, capture: Capture) -> tuple[NDArray[np.intp], Floats]:
    """For each element, places in the flattened frame and their heights."""
    index, pulses = (_of_breast if scene.has_gland else _of_round)(scene, shot, capture)
    pulses = pulses * _ABSORPTION[shot.wavelength_nm] * ((index >= 0) & (index < capture.samples))
    index = index.clip(0, capture.samples - 1)
    index += capture.samples * np.arange(scene.elements)[:, None, None]
    return index.reshape(scene.elements, -1), pulses.reshape(scene.elements, -1).astype(np.float32)


def _of_round(scene: Scene, shot: Shot, capture: Capture) -> Echoes:
    radius_mm = float(phantom.outline_radius_mm(shot.z_mm)) * (1 + shot.strain)
    centre_mm = complex(*phantom.CENTRE_MM) * (1 + shot.strain) + complex(*shot.shift_mm)
    near_mm = np.abs(scene.element_xy_mm - centre_mm) - radius_mm
    path_mm = near_mm[:, None] + (0, 2 * radius_mm * scene.water_mm_s / scene.tissue_mm_s)
    width_mm = max(_ROUND_WIDTH_MM, scene.pulse_width_mm)
    index, lead = _samples_about(scene, capture, path_mm, width_mm, before=4, after=4)
    return index, n_wave(lead) * np.array([[1], [_ROUND_FAR_SIDE]], np.float32)


def _of_breast(scene: Scene, shot: Shot, capture: Capture) -> Echoes:
    row = float(np.clip((shot.z_mm - HEIGHTS_MM[0]) / Z_STEP_MM, 0, len(HEIGHTS_MM) - 1.001))
    below, above = _breast_arrivals(scene)[int(row) : int(row) + 2]
    path_mm, height = below + (above - below) * (row % 1)
    path_mm += shot.strain * (path_mm - scene.ring_radius_mm)
    path_mm -= scene.towards_elements_mm(shot.shift_mm)[:, None]
    width_mm = scene.pulse_width_mm
    index, lead = _samples_about(scene, capture, path_mm, width_mm, LEAD_WIDTHS, RINGING_WIDTHS)
    tissue_mm = typical_tissue_mm(scene, path_mm)[..., None]
    sides = [causal_pulse(scene, lead[:, n], tissue_mm[:, n], (1j, -1j)[n]) for n in (0, 1)]
    return index, np.stack(sides, axis=1) * height[..., None]


def _samples_about(
    scene: Scene,
    capture: Capture,
    path_mm: NDArray[np.floating],
    width_mm: float,
    before: int,
    after: int,
) -> Echoes:
    """The samples within so many widths of each arrival, and by how many widths each leads it."""
    arrival_s = path_mm[..., None] / scene.water_mm_s - capture.first_sample_s
    arrival = arrival_s * capture.sample_rate_hz
    width = width_mm / scene.water_mm_s * capture.sample_rate_hz
    index = arrival.astype(np.intp) + np.arange(-int(before * width) - 1, int(after * width) + 2)
    return index, ((arrival - index) / width).astype(np.float32)


@lru_cache(maxsize=3)
@kept_on_disk
def _breast_arrivals(scene: Scene) -> NDArray[np.float64]:
    """By ring height: the path and the pulse's height, by element and near or far side."""
    breast = Breast(scene.phantom_seed)
    z_mm, angle_rad = np.meshgrid(
        HEIGHTS_MM, math.tau * np.arange(_OUTLINE_POINTS) / _OUTLINE_POINTS, indexing="ij"
    )
    skin_mm = breast.outline_mm(z_mm, angle_rad)
    strength = (breast.light(skin_mm) * np.abs(np.gradient(skin_mm, axis=1))).astype(np.float32)
    rays = trace(scene, skin_mm.ravel(), z_mm.ravel())
    arrivals = np.empty((len(HEIGHTS_MM), 2, scene.elements, 2))
    for n, element_mm in enumerate(scene.element_xy_mm[:, None]):
        late_mm, gain = (values.reshape(skin_mm.shape) for values in rays.to(element_mm))
        path_mm = np.abs(skin_mm - element_mm).astype(np.float32) + late_mm
        ends_mm = np.array([path_mm.min(axis=1), path_mm.max(axis=1)])
        # The skin that is heard at once is what lies within a pulse's width of the extreme.
        at_once = np.maximum(1 - np.abs(path_mm - ends_mm[..., None]) / scene.pulse_width_mm, 0)
        arrivals[:, 0, n] = ends_mm.T
        arrivals[:, 1, n] = ((at_once * (strength * gain)).sum(axis=2) / ends_mm).T
    arrivals[:, 1] /= np.median(arrivals[:, 1, :, 0])
    return arrivals
