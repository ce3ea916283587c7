"""The histology paper's measures of shape, F1 to F14. Its F15 is the margin gradient."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import ConvexHull
from skimage.transform import hough_line, hough_line_peaks

from ringscan_analysis.common.shape import Mask, Shape

MEANINGS = {
    "area_px": "The area of the mass (F1).",
    "filling_rate": "The area over the product of the two longest chords (F2).",
    "line_count": "Straight stretches of at least a tenth of the outline, by Hough (F3).",
    "concavity_count": "Bays between the outline and its convex hull, 2 pixels deep or more (F4).",
    "concave_area_px": "The area of those bays (F5).",
    "concavity_depth_px": "The depth of the deepest bay (F6).",
    "circularity": "4π times the area, over the perimeter squared (F7).",
    "irregularity": "The perimeter squared, over the area (F8).",
    "protuberance_count": "Places where the outline bulges by over 0.6 rad (F9).",
    "rectangle_ratio": "The short side over the long, of the smallest enclosing rectangle (F10).",
    "radius_ratio": "The least radius over the greatest (F11).",
    "perimeter_to_area_per_px": "The perimeter over the area (F12).",
    "ellipse_perimeter_ratio": "The perimeter over that of the best-fit ellipse (F13).",
    "ellipse_area_ratio": "The area over that of the best-fit ellipse (F14).",
}
IN_MM = {
    "area_px": ("area_mm2", 2),
    "concave_area_px": ("concave_area_mm2", 2),
    "concavity_depth_px": ("concavity_depth_mm", 1),
    "perimeter_to_area_per_px": ("perimeter_to_area_per_mm", -1),
}
"""The measures that depend on the zoom: their names in millimetres, and the power of length."""

_LEAST_BAY_DEPTH_PX = 2
_LEAST_TURN_RAD = 0.6
_CHORDS = 40
_POINTS_PER_CHORD = 10


def outline_features(shape: Shape, pixel_mm: float | None) -> dict[str, float]:
    area, perimeter = shape.area_px, shape.perimeter_px
    bays, depths_px = concavities(shape)
    features = {
        "area_px": area,
        "filling_rate": area / (shape.vertical_chord_px * shape.horizontal_chord_px),
        "line_count": _line_count(shape),
        "concavity_count": len(depths_px),
        "concave_area_px": int(bays.sum()),
        "concavity_depth_px": max(depths_px, default=0),
        "circularity": shape.circularity,
        "irregularity": perimeter**2 / area,
        "protuberance_count": len(protuberances(shape)),
        "rectangle_ratio": _rectangle_ratio(shape),
        "radius_ratio": float(shape.radii_px.min() / shape.radii_px.max()),
        "perimeter_to_area_per_px": perimeter / area,
        "ellipse_perimeter_ratio": perimeter / shape.ellipse_perimeter_px,
        "ellipse_area_ratio": area / shape.ellipse_area_px,
    }
    if pixel_mm:
        features |= {mm: features[px] * pixel_mm**power for px, (mm, power) in IN_MM.items()}
    return features


def concavities(shape: Shape) -> tuple[Mask, list[float]]:
    """The bays as one mask, and the depth of each."""
    top, left, bottom, right = shape.box
    window = np.s_[top:bottom, left:right]
    hull = shape.hull[window]
    depth = np.asarray(ndimage.distance_transform_edt(np.pad(hull, 1)))[1:-1, 1:-1]
    parts, count = ndimage.label(hull & ~shape.mask[window])
    deepest = np.zeros(count + 1)
    np.maximum.at(deepest, parts[parts > 0], depth[parts > 0])
    counted = deepest >= _LEAST_BAY_DEPTH_PX
    bays = np.zeros_like(shape.mask)
    bays[window] = counted[parts]
    return bays, deepest[counted].tolist()


def protuberances(shape: Shape) -> NDArray[np.float64]:
    """The (row, column) of each convex peak in the turn between neighbouring chords."""
    outline = shape.outline[:, 1] + 1j * shape.outline[:, 0]
    along = np.concatenate([[0], np.cumsum(abs(np.diff(outline)))])
    count = _CHORDS * _POINTS_PER_CHORD
    points = np.interp(np.linspace(0, along[-1], count, endpoint=False), along, outline)
    ahead = np.roll(points, -_POINTS_PER_CHORD) - points
    turn = np.angle(ahead * np.roll(ahead, _POINTS_PER_CHORD).conj())
    turn *= np.sign(turn.sum())  # Convex is positive, whichever way the outline runs.
    # From the least turn, so that no bulge lies across the seam.
    points, turn = (np.roll(values, -int(turn.argmin())) for values in (points, turn))
    # A bulge lasts until the turn has halved, or the pixels' steps would split it.
    bulges = ndimage.find_objects(ndimage.label(turn > _LEAST_TURN_RAD / 2)[0])
    tips = np.array(
        [points[b][turn[b].argmax()] for b in bulges if turn[b].max() > _LEAST_TURN_RAD]
    )
    return np.column_stack([tips.imag, tips.real])


def _line_count(shape: Shape) -> int:
    top, left, bottom, right = shape.box
    votes = hough_line(shape.border[top:bottom, left:right])
    return len(hough_line_peaks(*votes, threshold=shape.perimeter_px / 10)[0])


def _rectangle_ratio(shape: Shape) -> float:
    """The smallest rectangle has a side along an edge of the hull."""
    corners = shape.outline[ConvexHull(shape.outline).vertices] @ np.array([1j, 1])
    edges = np.roll(corners, 1) - corners
    turned = corners / (edges / abs(edges))[:, None]
    sides = np.column_stack([np.ptp(turned.real, axis=1), np.ptp(turned.imag, axis=1)])
    smallest = sides[sides.prod(axis=1).argmin()]
    return float(smallest.min() / smallest.max())
