"""An outlined mass on an ultrasound image: what both ultrasound methods measure."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ringscan_analysis.common.cases import Case
from ringscan_analysis.common.images import Image, read_mask
from ringscan_analysis.common.shape import Mask, Shape, largest_part
from ringscan_analysis.errors import AnalysisError

BAND_PX = 5
"""The width of the margin, on each side of the outline."""
LEAST_CHROMA = 30
"""A pixel is coloured if its channels differ by more. Less would count a tinted grey scale."""
_LEAST_WIDTH_PX = 5
_LEAST_PEAK = 32  # Of 255. Twelve bits saved as sixteen reach 16.


@dataclass(frozen=True)
class Mass:
    image: Image
    mask: Mask
    """One part, without holes."""
    notes: list[str] = field(default_factory=list)
    """What a reader of the measures should know. Whatever measures the mass adds to it."""

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.mask)

    @cached_property
    def grey(self) -> NDArray[np.float32]:
        """From 0 to 255."""
        return self.image.grey_255()

    @cached_property
    def _chromatic(self) -> Mask:
        if self.image.pixels.ndim == 2:
            return np.zeros_like(self.mask)
        red, green, blue = np.moveaxis(self.image.pixels, 2, 0)
        high, low = (
            np.maximum(np.maximum(red, green), blue),
            np.minimum(np.minimum(red, green), blue),
        )
        return np.asarray(high - low > LEAST_CHROMA)

    @cached_property
    def tinted(self) -> bool:
        """As by a sepia map: hardly any bright pixel is grey. Dark ones are too dark to show it."""
        bright = self.grey >= np.percentile(self.grey, 90)
        return bool(self._chromatic[bright].mean() > 0.9 and self._chromatic.mean() > 0.3)

    @cached_property
    def colour(self) -> Mask:
        """Flow, and coloured marks. In a tinted image, none can be told."""
        return np.zeros_like(self.mask) if self.tinted else self._chromatic

    @cached_property
    def tissue(self) -> Mask:
        """Where brightness is an echo: inside the field of view, and clear of any colour."""
        lit = largest_part((self.grey > 0) | self.mask)
        # Between each row's outermost echoes, so that a black shadow still counts.
        in_view = (
            np.logical_or.accumulate(lit, 1) & np.logical_or.accumulate(lit[:, ::-1], 1)[:, ::-1]
        )
        return np.asarray(in_view & ~ndimage.maximum_filter(self.colour, 3))

    @cached_property
    def depth_px(self) -> NDArray[np.float64]:
        """The distance from the outline: positive inside, negative outside. Far out it is -inf."""
        top, left, bottom, right = self.shape.box
        reach = 4 * BAND_PX
        near = np.s_[max(top - reach, 0) : bottom + reach, max(left - reach, 0) : right + reach]
        depth = np.full(self.mask.shape, -np.inf)
        inside = ndimage.distance_transform_edt(self.mask[near])
        depth[near] = np.subtract(inside, ndimage.distance_transform_edt(~self.mask[near]))
        return depth

    @cached_property
    def interior(self) -> Mask:
        return self.mask & self.tissue

    @cached_property
    def inner_band(self) -> Mask:
        return self.interior & (self.depth_px <= BAND_PX)

    @cached_property
    def outer_band(self) -> Mask:
        return self.tissue & ~self.mask & (self.depth_px >= -BAND_PX)

    def mean(self, region: Mask) -> float:
        """The mean brightness of the region's tissue. NaN if it has none."""
        values = self.grey[region & self.tissue]
        return float(values.mean(dtype=np.float64)) if values.size else np.nan

    def angles_rad(self, region: Mask) -> NDArray[np.float64]:
        """Of each pixel about the centroid, from 0 (right) through π/2 (down) to 2π."""
        down, right = (np.argwhere(region) - self.shape.centroid).T
        return np.asarray(np.arctan2(down, right) % (2 * np.pi))


def outlined(image: Image, painted: Mask) -> Mass:
    mass = Mass(image, largest_part(painted))
    corners = mass.mask[np.ix_([0, -1], [0, -1])]
    if mass.mask.mean() > 0.95 or corners.sum() > 2:
        raise AnalysisError(
            "The mask covers the whole image, or its background. Paint the mass alone, on black."
        )
    if mass.grey.max() < _LEAST_PEAK:
        raise AnalysisError(
            f"The brightest pixel is {image.grey().max():g} of {image.white:g}: too dark to "
            "measure. Export the image as the scanner shows it, with 8 bits."
        )
    if mass.shape.minor_axis_px < _LEAST_WIDTH_PX:
        raise AnalysisError(
            f"The mass is under {_LEAST_WIDTH_PX} pixels wide: too small to measure."
        )
    if (left_out := np.count_nonzero(painted & ~mass.mask) / painted.sum()) > 0.01:
        mass.notes.append(
            f"The mask has several parts. The largest was measured, and {left_out:.0%} of the "
            "mask left out. Give each mass its own row."
        )
    if mass.tinted:
        mass.notes.append("The whole image is tinted, so it counts as grey-scale.")
    if mass.mask[[0, -1]].any() or mass.mask[:, [0, -1]].any():
        mass.notes.append("The mass reaches the edge of the image.")
    return mass


def read_mass(case: Case) -> Mass:
    assert case.mask is not None
    with case.naming_line():
        image = case.read()
        return outlined(image, read_mask(case.mask, image.shape))


def ratio(above: float, below: float) -> float:
    """NaN where it is undefined."""
    return float(above / below) if below else np.nan
