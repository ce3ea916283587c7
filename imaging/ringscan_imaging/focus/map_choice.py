"""Whether a section gets a map of sound speed. The simpler model wins unless the map is better."""

from enum import Enum

import numpy as np
from scipy import ndimage

from ringscan_imaging.beamform.backprojection import project_stack, stack_of
from ringscan_imaging.beamform.medium import Medium
from ringscan_imaging.focus.chords import share_seen_from_both_ends
from ringscan_imaging.focus.speed_map import Fit, fit_map
from ringscan_imaging.geometry import Elements, Floats, Grid, Outline
from ringscan_imaging.signals.filtering import Timebase, low_passed, pixel_cutoff_hz

_MIN_ELEMENTS = 96
_MIN_SEEN_FROM_BOTH_ENDS = 0.4
_MIN_RADIUS_MM, _MIN_ROUNDNESS = 2, 0.15
_PLAUSIBLE_M_S = 1370, 1680
_MIN_AGREEMENT, _SURE_AGREEMENT = 0.12, 0.2
"""A map can be fitted to mere noise, but opposite sides then agree to only about 0.06."""
_MIN_GAIN, _MIN_GAIN_IF_UNSURE = 1.05, 1.4
"""In sharpness, which the fit did not aim at. A fit to noise gains about 1.1."""
_PIXELS_ACROSS = 320
_NEIGHBOURHOOD = 0.06
"""Of the body's width. Over this, the light is about even."""


class NoMap(Enum):
    """The later a reason stands here, the nearer a map came to being used."""

    TOO_THIN = "the outline is too small or too thin for one"
    UNSUPPORTED = "opposite parts of the ring see too little in common"
    IMPLAUSIBLE = "it would need speeds that no tissue has: check the water's speed and time zero"
    NO_SHARPER = "a map made the image no sharper"


def unfit_for_a_map(elements: Elements) -> str | None:
    """Why no data from these elements could support one, if that is so."""
    if elements.usable.sum() < _MIN_ELEMENTS:
        return f"a map needs at least {_MIN_ELEMENTS} working elements"
    if share_seen_from_both_ends(elements) < _MIN_SEEN_FROM_BOTH_ENDS:
        return "too few elements of this arc lie opposite others"
    return None


def plausible_map(
    term: Floats,
    timebase: Timebase,
    elements: Elements,
    outline: Outline,
    water_m_s: float,
    guess_m_s: float,
    threads: int,
) -> Fit | NoMap:
    """For one section's filtered traces. The body's mean speed must be within 7 % of the guess."""
    if min(outline.radii_mm) < max(_MIN_RADIUS_MM, _MIN_ROUNDNESS * max(outline.radii_mm)):
        return NoMap.TOO_THIN
    guess = Medium(water_m_s, guess_m_s, outline)
    fit = fit_map(term, timebase, elements, outline, water_m_s, guess.extra, threads)
    if fit.agreement < _MIN_AGREEMENT:
        return NoMap.UNSUPPORTED
    if not _PLAUSIBLE_M_S[0] < fit.medium.mean_m_s < _PLAUSIBLE_M_S[1]:
        return NoMap.IMPLAUSIBLE
    return fit


def if_sharper(
    fit: Fit,
    term: Floats,
    timebase: Timebase,
    elements: Elements,
    outline: Outline,
    tissue_m_s: float | None,
    threads: int,
) -> Fit | NoMap:
    """`tissue_m_s` is the one speed that the map must improve on."""
    media = [Medium(fit.medium.water_m_s, tissue_m_s, outline), fit.medium]
    plain, mapped = _sharpness(term, timebase, elements, outline, media, threads)
    if fit.agreement < _SURE_AGREEMENT and mapped <= _MIN_GAIN_IF_UNSURE * plain:
        return NoMap.UNSUPPORTED
    return fit if mapped > _MIN_GAIN * plain else NoMap.NO_SHARPER


def _sharpness(
    term: Floats,
    timebase: Timebase,
    elements: Elements,
    outline: Outline,
    media: list[Medium],
    threads: int,
) -> list[float]:
    """With each medium: how far the body's features stand out from what lies around them."""
    pixel_mm = 2 * max(outline.radii_mm) / _PIXELS_ACROSS
    grid = Grid(pixel_mm, _PIXELS_ACROSS, _PIXELS_ACROSS, outline.x_mm, outline.y_mm)
    low, timebase = low_passed(term, timebase, pixel_cutoff_hz(pixel_mm))
    stack = stack_of([low / max(np.abs(low).max(), 1e-30)])
    # The skin is left out: its nearest elements see it through water alone.
    inside = outline.relative_radius(grid.x_mm, grid.y_mm[:, None]) < 0.95
    images = [
        project_stack(stack, 1, timebase, elements, medium, grid, threads=threads)[0]
        for medium in media
    ]
    powers = np.square(np.multiply(images, inside), dtype=float)
    around = ndimage.uniform_filter(powers.mean(axis=0), round(2 * _NEIGHBOURHOOD * _PIXELS_ACROSS))
    return [float(np.square(power / (around + around.mean() + 1e-300)).sum()) for power in powers]
