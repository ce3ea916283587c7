"""The five features of the histology paper that need no ratings."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ringscan_analysis.common.mass import Mass, ratio
from ringscan_analysis.common.shape import Mask
from ringscan_analysis.common.texture.glcm import cooccurrence
from ringscan_analysis.common.texture.levels import DIRECTIONS, equal_width_levels

MEANINGS = {
    "depth_width_ratio": "The longest vertical chord over the longest horizontal one (D/W3).",
    "margin_gradient": "The mean Sobel gradient on the sharpest quarter of the outline (Indis4).",
    "homogeneity": "The angular second moment inside the mass, at 32 levels (HomoEchoes4).",
    "internal_echo": "The brightness of the mass over that of the fat beside it (InEchoes3).",
    "posterior_echo": "The brightness below the mass, less that on either side (PostEchoes3).",
}
_LEVELS = 32
_LEAST_BOX_PX = 20


class Box(NamedTuple):
    """It may reach beyond the image."""

    left: int
    top: int
    right: int
    bottom: int


class Boxes(NamedTuple):
    fat: tuple[Box, Box]
    posterior: Box
    beside_posterior: tuple[Box, Box]


def boxes_around(mass: Mass) -> Boxes:
    top, left, bottom, right = mass.shape.box
    depth, width = mass.shape.vertical_chord_px, mass.shape.horizontal_chord_px

    def on_both_sides(start: int, across: int) -> tuple[Box, Box]:
        end = start + depth
        return Box(left - across, start, left, end), Box(right, start, right + across, end)

    across = round(0.8 * width)
    start = round(mass.shape.centroid[1] - (across - 1) / 2)
    return Boxes(
        on_both_sides((top + bottom - depth) // 2, round(width / 3)),
        Box(start, bottom, start + across, bottom + depth),
        on_both_sides(bottom, across),
    )


def echo_features(mass: Mass) -> dict[str, float]:
    boxes = boxes_around(mass)
    posterior = _brightness(mass, "below", boxes.posterior)
    return {
        "depth_width_ratio": mass.shape.vertical_chord_px / mass.shape.horizontal_chord_px,
        "margin_gradient": max(quarter_gradients(mass), default=np.nan),
        "homogeneity": _homogeneity(mass),
        "internal_echo": ratio(mass.mean(mass.mask), _brightness(mass, "beside", *boxes.fat)),
        "posterior_echo": posterior - _brightness(mass, "below", *boxes.beside_posterior),
    }


def quarters(mass: Mass, region: Mask) -> NDArray[np.intp]:
    """For each of the region's pixels: 0 right, 1 bottom, 2 left or 3 top."""
    return (mass.angles_rad(region) / (np.pi / 2) + 0.5).astype(np.intp) % 4


def quarter_gradients(mass: Mass) -> list[float]:
    """The mean on each quarter of the outline that can be seen."""
    outline = mass.shape.border & mass.tissue
    gradient = np.hypot(*(ndimage.sobel(mass.grey, axis)[outline] for axis in (0, 1)))
    quarter = quarters(mass, outline)
    return [float(gradient[quarter == which].mean()) for which in np.unique(quarter)]


def _homogeneity(mass: Mass) -> float:
    top, left, bottom, right = mass.shape.box
    grey, inside = mass.grey[top:bottom, left:right], mass.interior[top:bottom, left:right]
    levels = equal_width_levels(grey, inside, _LEVELS, min(0, float(grey.min())), 256)
    counts = [cooccurrence(levels, _LEVELS, [offset]) for offset in DIRECTIONS.values()]
    if not all(matrix.any() for matrix in counts):
        return np.nan
    return float((np.mean([matrix / matrix.sum() for matrix in counts], axis=0) ** 2).sum())


def _brightness(mass: Mass, where: str, *boxes: Box) -> float:
    """The mean over the boxes that hold tissue."""
    means = []
    for left, top, right, bottom in boxes:
        window = np.s_[max(top, 0) : bottom, max(left, 0) : right]
        values = mass.grey[window][mass.tissue[window]]
        if values.size >= min(_LEAST_BOX_PX, (right - left) * (bottom - top)):
            means.append(values.mean(dtype=np.float64))
        note = f"Over half of a box {where} the mass is out of view or under colour."
        if values.size < (right - left) * (bottom - top) / 2 and note not in mass.notes:
            mass.notes.append(note)
    return float(np.mean(means)) if means else np.nan
