"""The Doppler paper's nine grey-scale features."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from skimage.morphology import skeletonize

from ringscan_analysis.common.mass import BAND_PX, Mass, ratio
from ringscan_analysis.common.shape import Mask

MEANINGS = {
    "angular_interior": "The mean over the s.d. of the brightness of 72 sectors of the mass (AVI).",
    "angular_margin": "The same, in the 5 pixels inside the outline (AVM).",
    "brightness_difference": "The 5 pixels outside the outline, less the 5 inside (BD).",
    "margin_sharpness_percent": "The sectors in which those two differ, at p < 0.05 (MS).",
    "axis_ratio": "The long axis of the best-fit ellipse over the short (AR).",
    "box_depth_width_ratio": "The height of the bounding box over its width (DWR).",
    "radius_variation": "The s.d. of the radius over its mean (RV).",
    "skeleton_ratio": "The pixels of the skeleton over the perimeter of the ellipse (ENS).",
    "tortuosity": "The perimeter over that of the ellipse (T).",
}
PRINTED_MEANINGS = {
    "angular_interior_cv": "The s.d. over the mean, as the paper prints AVI. No model takes it.",
    "angular_margin_cv": "The same for AVM.",
}
SECTORS = 72


class _Sectors(NamedTuple):
    pixels: NDArray[np.float64]
    mean: NDArray[np.float64]
    squares: NDArray[np.float64]
    """The sum of the squared deviations."""


def grey_features(mass: Mass) -> dict[str, float]:
    shape = mass.shape
    top, left, bottom, right = shape.box
    return {
        "angular_interior": _evenness(_sectors(mass, mass.interior)),
        "angular_margin": _evenness(_sectors(mass, mass.inner_band)),
        "brightness_difference": mass.mean(mass.outer_band) - mass.mean(mass.inner_band),
        "margin_sharpness_percent": sharpness_percent(mass),
        "axis_ratio": shape.major_axis_px / shape.minor_axis_px,
        "box_depth_width_ratio": (bottom - top) / (right - left),
        "radius_variation": float(shape.radii_px.std() / shape.radii_px.mean()),
        "skeleton_ratio": int(skeleton(mass).sum()) / shape.ellipse_perimeter_px,
        "tortuosity": shape.perimeter_px / shape.ellipse_perimeter_px,
    }


def as_printed(features: dict[str, float]) -> dict[str, float]:
    """The paper's formulas give these, but its values are those of their reciprocals."""
    return {name: ratio(1, features[name.removesuffix("_cv")]) for name in PRINTED_MEANINGS}


def sharpness_percent(mass: Mass) -> float:
    """Of the sectors whose margin is not mostly under colour."""
    band = abs(mass.depth_px) <= BAND_PX
    sector = sector_of(mass, band)
    hidden = np.bincount(sector, mass.colour[band], SECTORS)
    seen = hidden <= np.bincount(sector, minlength=SECTORS) / 2
    return ratio(100 * sharp_sectors(mass)[seen].sum(), seen.sum())


def sharp_sectors(mass: Mass) -> Mask:
    """By a two-sided, pooled t-test between the bands. A sector too small to test is not sharp."""
    inner, outer = _sectors(mass, mass.inner_band), _sectors(mass, mass.outer_band)
    freedom = inner.pixels + outer.pixels - 2
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = (inner.squares + outer.squares) / freedom * (1 / inner.pixels + 1 / outer.pixels)
        t = abs(outer.mean - inner.mean) / np.sqrt(variance)
    return np.asarray(2 * stats.t.sf(t, freedom) < 0.05)


def sector_of(mass: Mass, region: Mask) -> NDArray[np.intp]:
    return (mass.angles_rad(region) * SECTORS / (2 * np.pi)).astype(np.intp) % SECTORS


def skeleton(mass: Mass) -> Mask:
    top, left, bottom, right = mass.shape.box
    found = np.zeros_like(mass.mask)
    found[top:bottom, left:right] = skeletonize(mass.mask[top:bottom, left:right])
    return found


def _sectors(mass: Mass, region: Mask) -> _Sectors:
    sector, values = sector_of(mass, region), mass.grey[region]
    count = np.bincount(sector, minlength=SECTORS).astype(np.float64)
    mean = np.bincount(sector, values, SECTORS) / np.where(count, count, np.nan)
    squares = np.bincount(sector, (values - mean[sector]) ** 2, SECTORS)
    return _Sectors(count, mean, squares.astype(np.float64))


def _evenness(sectors: _Sectors) -> float:
    means = sectors.mean[sectors.pixels > 0]
    return ratio(means.mean(), means.std()) if means.size else np.nan
