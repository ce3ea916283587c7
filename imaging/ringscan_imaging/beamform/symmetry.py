"""The turns and mirrorings of the grid that map the ring and the body onto themselves."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ringscan_imaging.beamform.medium import Medium
from ringscan_imaging.geometry import Elements, Floats, Grid

Turn = tuple[bool, int, int]
"""Whether x and y are swapped, and then the sign of x and the sign of y."""
Partners = NDArray[np.intp]

_TURNS = [(swap, sx, sy) for swap in (False, True) for sx in (1, -1) for sy in (1, -1)]
_SAME_PLACE_MM = 1e-3
_SKEW = np.exp(1j) * np.array([1, 1j])
"""Makes a place complex, with the jump in its angle away from the axes, where elements lie."""
_ROWS_AT_ONCE = 32


def symmetries_of(elements: Elements, medium: Medium, grid: Grid) -> list[tuple[Turn, Partners]]:
    """Each symmetry that holds, with the element that it puts in each element's place."""
    of_ring = _of_ring(np.column_stack([elements.x_mm, elements.y_mm]).tobytes())
    body = medium.outline if medium.extra else None
    lopsided = (
        grid.rows != grid.columns
        or (grid.centre_x_mm, grid.centre_y_mm) != (0, 0)
        or medium.speed_map
        or (body and (body.x_mm, body.y_mm, np.ptp(body.radii_mm)) != (0, 0, 0))
    )
    return of_ring[:1] if lopsided else of_ring


@lru_cache(maxsize=4)
def _of_ring(places_mm: bytes) -> list[tuple[Turn, Partners]]:
    places = np.frombuffer(places_mm).reshape(-1, 2)
    found, by_angle = [(_TURNS[0], np.arange(len(places)))], np.angle(places @ _SKEW).argsort()
    for swap, sx, sy in _TURNS[1:]:
        moved = (places[:, ::-1] if swap else places) * (sx, sy)
        partners = np.empty_like(by_angle)
        partners[np.angle(moved @ _SKEW).argsort()] = by_angle
        if np.abs(moved - places[partners]).max() < _SAME_PLACE_MM:
            found.append(((swap, sx, sy), partners))
    return found


def unturned(images: list[Floats], turns: list[Turn]) -> Floats:
    """The sum of the images, each turned back."""
    # Transposing is the slow part, so the images that need it are summed first.
    total, swapped = np.zeros_like(images[0]), np.zeros_like(images[0])
    for image, (swap, sx, sy) in zip(images, turns, strict=True):
        if swap:
            swapped += image[::sx, ::sy]
        else:
            total += image[::sy, ::sx]
    if any(swap for swap, _, _ in turns):
        for top in range(0, len(swapped), _ROWS_AT_ONCE):
            total[:, top : top + _ROWS_AT_ONCE] += swapped[top : top + _ROWS_AT_ONCE].T
    return total
