"""Measures of a mask's outline, in pixels. Multiply by the pixel size for millimetres."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.special import ellipe
from skimage import measure

from ringscan_analysis.errors import AnalysisError

Mask = NDArray[np.bool_]


def largest_part(mask: Mask) -> Mask:
    """The largest 8-connected part of a mask, with its holes filled."""
    parts, count = ndimage.label(mask, np.ones((3, 3)))
    if not count:
        raise AnalysisError("The mask is empty.")
    largest = parts == 1 + np.bincount(parts[mask] - 1).argmax()
    # binary_fill_holes gives the same, but floods the outside by one pixel in each pass.
    gaps, _ = ndimage.label(np.pad(~largest, 1, constant_values=True))
    return np.asarray(gaps[1:-1, 1:-1] != gaps[0, 0])


class Shape:
    """All the true pixels of a mask as one region. Each measure is computed when first asked for.

    Points are (row, column). "The ellipse" has the region's own second moments.
    """

    def __init__(self, mask: Mask) -> None:
        if not mask.any():
            raise AnalysisError("The mask is empty.")
        self.mask = mask
        self._region: Any = measure.regionprops(mask.astype(np.uint8))[0]

    @property
    def area_px(self) -> float:
        return float(self._region.area)

    @property
    def centroid(self) -> tuple[float, float]:
        row, column = self._region.centroid
        return float(row), float(column)

    @property
    def box(self) -> tuple[int, int, int, int]:
        """Top, left, bottom and right. The last two lie one past the region."""
        top, left, bottom, right = map(int, self._region.bbox)
        return top, left, bottom, right

    @property
    def extent(self) -> float:
        """The share of the bounding box that the region fills."""
        return float(self._region.extent)

    @property
    def equivalent_diameter_px(self) -> float:
        return float(self._region.equivalent_diameter_area)

    @property
    def major_axis_px(self) -> float:
        return float(self._region.axis_major_length)

    @property
    def minor_axis_px(self) -> float:
        return float(self._region.axis_minor_length)

    @property
    def orientation_rad(self) -> float:
        """The major axis runs along (cos, sin) of this angle, in (row, column)."""
        return float(self._region.orientation)

    @property
    def ellipse_area_px(self) -> float:
        return np.pi * self.major_axis_px * self.minor_axis_px / 4

    @property
    def ellipse_perimeter_px(self) -> float:
        return float(2 * self.major_axis_px * ellipe(self._region.eccentricity**2))

    @property
    def perimeter_px(self) -> float:
        """The path through the border pixels. It gives a disc a circularity of about 0.9."""
        return float(self._region.perimeter)

    @property
    def circularity(self) -> float:
        return 4 * np.pi * self.area_px / self.perimeter_px**2

    @property
    def convex_area_px(self) -> float:
        return float(self._region.area_convex)

    @property
    def solidity(self) -> float:
        return self.area_px / self.convex_area_px

    @cached_property
    def feret_diameter_px(self) -> float:
        """The greatest distance across the region, as callipers would measure it."""
        return float(self._region.feret_diameter_max)

    @property
    def vertical_chord_px(self) -> int:
        """The most pixels that any one column holds."""
        return int(self._region.image.sum(axis=0).max())

    @property
    def horizontal_chord_px(self) -> int:
        return int(self._region.image.sum(axis=1).max())

    @cached_property
    def hull(self) -> Mask:
        """The convex hull, as a mask of the same size."""
        hull = np.zeros_like(self.mask)
        hull[self._region.slice] = self._region.image_convex
        return hull

    @cached_property
    def border(self) -> Mask:
        """The region's own pixels that touch the outside by an edge."""
        border = np.zeros_like(self.mask)
        border[self._region.slice] = self._region.image & ~ndimage.binary_erosion(
            self._region.image
        )
        return border

    @cached_property
    def radii_px(self) -> NDArray[np.float64]:
        """The distance from the centroid to each border pixel."""
        return np.asarray(np.linalg.norm(np.argwhere(self.border) - self.centroid, axis=1))

    @cached_property
    def outline(self) -> NDArray[np.float64]:
        """The longest contour, in order, between the pixels. Its last point repeats its first."""
        contours = measure.find_contours(np.pad(self._region.image, 1), 0.5, fully_connected="high")
        return np.asarray(max(contours, key=len) + np.array(self.box[:2]) - 1, np.float64)
