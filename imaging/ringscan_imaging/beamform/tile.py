"""What the parts of the back-projection kernel share. Lengths are in samples of water."""

from collections.abc import Callable
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numba import njit

from ringscan_imaging.beamform.patch import PATCH
from ringscan_imaging.beamform.rays import extra_paths_to
from ringscan_imaging.geometry import Doubles, Floats, Grid

Function = TypeVar("Function", bound=Callable[..., object])


def compiled_within(function: Function) -> Function:
    """For what only a kernel calls. It is kept with the kernel, and has no entry from Python."""
    no_entry: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, njit(fastmath=True, error_model="numpy", **no_entry)(function))


class Tile(NamedTuple):
    """A rectangle of patches."""

    x: Floats
    y: Floats
    """Of its patches' corners, row by row."""
    pixel: np.float32
    rows: int
    columns: int
    top: int
    left: int
    """Of its first pixel, in the image."""


@lru_cache(maxsize=4)
def tiles_of(grid: Grid, per_mm: float, most_patches: int) -> list[Tile]:
    """They are all about one size, and none is larger than the first."""

    def spans(axis_mm: Doubles) -> list[tuple[int, Floats]]:
        patches = -(-len(axis_mm) // PATCH)
        corners = per_mm * (axis_mm[0] + grid.pixel_mm * PATCH * np.arange(patches + 1))
        side = -(-patches // -(-patches // most_patches))
        return [
            (first * PATCH, corners[first : first + side + 1].astype(np.float32))
            for first in range(0, patches, side)
        ]

    pixel = np.float32(per_mm * grid.pixel_mm)
    return [
        Tile(np.tile(x, len(y)), y.repeat(len(x)), pixel, len(y) - 1, len(x) - 1, top, left)
        for (top, y), (left, x) in product(spans(grid.y_mm), spans(grid.x_mm))
    ]


class Delays(NamedTuple):
    """What is added to a range, to give the sample that is heard from there."""

    fans: Floats
    frames: Floats
    """Those of `rays.Fans`, for places in samples. They are empty in plain water."""
    gain: np.float32
    """Samples for each mm in the fans."""
    first: np.float32
    """The number of the traces' first sample, counted from the pulse."""


@compiled_within
def look_up(delays: Delays, element: int, x: Floats, y: Floats, found: Floats) -> None:
    """From each point to one element."""
    traced = element < len(delays.fans)
    if traced:
        extra_paths_to(delays.fans, delays.frames, element, x, y, found)
    for n in range(len(found)):
        found[n] = (delays.gain * found[n] if traced else np.float32(0)) - delays.first
