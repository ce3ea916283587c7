"""Finds the breast in a mammogram. The paper gives no method."""

from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from scipy import ndimage
from skimage.filters import threshold_otsu

from ringscan_analysis.common.shape import Mask, Shape, largest_part
from ringscan_analysis.errors import AnalysisError

Pixels = NDArray[np.float32]

_THUMBNAIL_PX = 512
# Shares of the way from the air's brightness to that of dense tissue.
_SKIN_SHARE, _RAW_SKIN_SHARE, _FOG_SHARE = 0.04, 0.1, 0.12
_OPENING_SHARE = 0.04  # Of the longer side: wider than labels and the fog along a film's edge.
_EDGE_SHARE = 0.03


def resized(image: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """A mask takes the nearest pixel. Anything else is bicubic and anti-aliased, as in MATLAB."""
    if image.shape == shape:
        return image
    method = PIL.Image.Resampling.NEAREST if image.dtype == bool else PIL.Image.Resampling.BICUBIC
    return np.asarray(PIL.Image.fromarray(image).resize((shape[1], shape[0]), method))


def thumbnail(image: NDArray[Any]) -> NDArray[Any]:
    scale = min(_THUMBNAIL_PX / max(image.shape), 1)
    return resized(image, tuple(max(round(scale * side), 1) for side in image.shape))


def air_is_bright(image: Pixels) -> bool:
    """Whether dense tissue is dark, as in a detector's raw counts."""
    small = thumbnail(image)
    return bool(_air(small) > np.percentile(small, [5, 95]).mean())


def find_breast(brightness: Pixels, *, raw: bool = False) -> Mask:
    """The largest broad part that is brighter than the air, less labels and film edges."""
    small = thumbnail(brightness)
    air = _air(small)
    contrast = np.percentile(small, 98) - air
    # Fog brightens whole rows or columns. In raw counts the air varies, but the skin is steep.
    darkest = np.maximum(*(np.percentile(small, 10, axis, keepdims=True) for axis in (0, 1)))
    fog = np.minimum(darkest - air, _FOG_SHARE * contrast)
    skin = air + fog + (_RAW_SKIN_SHARE if raw else _SKIN_SHARE) * contrast
    radius = max(round(_OPENING_SHARE * max(small.shape)), 1)
    # Mirrored, so that the opening leaves the corners at the chest wall alone.
    tissue = np.pad(small > skin, 2 * radius, mode="symmetric")
    inner = np.s_[2 * radius : -2 * radius, 2 * radius : -2 * radius]
    core = (np.asarray(ndimage.distance_transform_edt(tissue)) > radius)[inner]
    if contrast <= 0 or air_is_bright(small) or not core.any():
        raise AnalysisError("No breast was found. Give a mask of it.")
    near = np.asarray(ndimage.distance_transform_edt(~largest_part(core))) <= radius + 2
    breast = largest_part(near & tissue[inner])
    shape = Shape(breast)
    if shape.solidity < 0.7 or sum(edge.mean() > 0.5 for edge in _edges(breast, 0)) > 2:
        raise AnalysisError("No breast-shaped region was found. Give a mask of the breast.")
    breast &= ~_film_edges(small)
    smooth = ndimage.gaussian_filter(breast.astype(np.float32), 1)
    return np.asarray(resized(smooth, brightness.shape) > 0.5)


def chest_wall_left(image: NDArray[Any], breast: Mask) -> NDArray[Any]:
    """Mirrors or turns the image so that the edge where the breast is cut off is on the left."""
    top, left, bottom, right = Shape(thumbnail(breast)).box
    cropped = thumbnail(breast)[top:bottom, left:right]
    edge = int(np.argmax([edge.sum() for edge in _edges(cropped, _EDGE_SHARE)]))
    return np.ascontiguousarray((image, image[:, ::-1], image.T, image[::-1].T)[edge])


def _edges(image: NDArray[Any], inset_share: float) -> list[NDArray[Any]]:
    """The left, right, top and bottom lines."""
    rows, columns = (int(inset_share * side) for side in image.shape)
    return [image[:, columns], image[:, -1 - columns], image[rows], image[-1 - rows]]


def _air(small: Pixels) -> float:
    """The value of the flattest edge."""
    edges = _edges(small, 2 * _EDGE_SHARE)
    return float(np.median(min(edges, key=lambda edge: np.ptp(np.percentile(edge, [25, 75])))))


def _film_edges(small: Pixels) -> Mask:
    """Thin lines at the border that are bright from end to end. One would set the window."""
    bright = small > threshold_otsu(small)
    film_edges = np.zeros(small.shape, bool)
    for turns in range(4):
        limit = int(_EDGE_SHARE * np.rot90(bright, turns).shape[0])
        lines = np.flatnonzero(np.rot90(bright, turns)[: limit + 1].mean(axis=1) > 0.85)
        if lines.size and lines[-1] < limit:  # If it goes deeper, it is tissue.
            np.rot90(film_edges, turns)[: lines[-1] + 3] = True
    return film_edges
