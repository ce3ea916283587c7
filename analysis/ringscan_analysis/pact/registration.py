"""Lines up two images of one breast's vessels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from ringscan_analysis.errors import AnalysisError
from ringscan_analysis.pact.projection import Floats

_WORKING_MM = 0.5
_MAX_TURN_DEG = 30
_TURN_STEP_DEG = 2
_PATTERN_MM = 4
_STIFFNESS_MM = 7
_ITERATIONS = 6
_DAMPING = 0.1


@dataclass(frozen=True, eq=False)
class Registration:
    source_px: Floats
    """`[2, row, column]`: the row and column in the later image of each pixel of the first."""
    turn_deg: float
    """How far anticlockwise the later image is turned."""
    correlation: float
    """Of the vessel patterns after registration."""

    def warp(self, later: Floats) -> Floats:
        """Onto the first image's pixels, with NaN where the later one has none."""
        return ndimage.map_coordinates(later, self.source_px, order=1, cval=np.nan)


def vessel_pattern(image: Floats, pixel_mm: float, blur_mm: float) -> Floats:
    """Faint vessels count nearly as much as bright ones, and a breast's outline hardly at all."""
    lifted = np.sqrt(np.maximum(image, 0))
    fine, coarse = (ndimage.gaussian_filter(lifted, mm / pixel_mm) for mm in (blur_mm, _PATTERN_MM))
    return np.asarray(fine - coarse, np.float32)


def resampled(image: Floats, pixel_mm: float, to_mm: float) -> Floats:
    """Pixel 0 stays where it is."""
    step = to_mm / pixel_mm
    smooth = ndimage.gaussian_filter(image, np.sqrt(max(step**2 - 1, 0)) / 2)
    shape = tuple(int((size - 1) / step) + 1 for size in image.shape)
    return ndimage.affine_transform(smooth, np.eye(2) * step, output_shape=shape, order=1)


class ShiftFinder:
    """The best shift of any image of one shape against a fixed one, by cross-correlation."""

    def __init__(self, fixed: Floats, moving_shape: tuple[int, ...]) -> None:
        self._fixed_shape = np.array(fixed.shape)
        self._shape = [fft.next_fast_len(int(n), True) for n in self._fixed_shape + moving_shape]
        self._spectrum = fft.rfft2(fixed / (np.linalg.norm(fixed) or 1), self._shape)

    def __call__(self, moving: Floats) -> tuple[float, NDArray[np.intp]]:
        """The correlation, and the row and column of the fixed image at `moving[0, 0]`."""
        scores = fft.irfft2(self._spectrum * fft.rfft2(moving, self._shape).conj(), self._shape)
        peak = np.array(np.unravel_index(scores.argmax(), scores.shape))
        shift = np.where(peak < self._fixed_shape, peak, peak - self._shape)
        return float(scores.max() / (np.linalg.norm(moving) or 1)), shift


def register(first: Floats, later: Floats, pixel_mm: float) -> Registration:
    """Any shift and a turn of up to 30°, then a deformation too smooth to hide a lesion."""
    working_mm = max(_WORKING_MM, pixel_mm)
    fixed, moving = (resampled(image, pixel_mm, working_mm) for image in (first, later))
    if min(np.ptp(fixed), np.ptp(moving)) == 0 or min(*fixed.shape, *moving.shape) < 8:
        raise AnalysisError("An image is blank, or too small to register.")
    turn_deg, matrix, offset = _best_rigid(fixed, moving, working_mm)

    def to_moving(points: Floats) -> Floats:
        return np.asarray(np.tensordot(matrix, points, 1) + offset[:, None, None], np.float32)

    grid = np.indices(fixed.shape, np.float32)
    field = _deformation(
        fixed, ndimage.map_coordinates(moving, to_moving(grid), order=1), working_mm
    )
    warped = ndimage.map_coordinates(moving, to_moving(grid + field), order=1)
    a, b = (vessel_pattern(image, working_mm, _WORKING_MM) for image in (fixed, warped))
    correlation = float((a * b).sum() / (np.linalg.norm(a) * np.linalg.norm(b) or 1))

    step = np.float32(working_mm / pixel_mm)
    points = np.indices(first.shape, np.float32) / step
    points += [ndimage.map_coordinates(part, points, order=1, mode="nearest") for part in field]
    return Registration(to_moving(points) * step, turn_deg, correlation)


def _best_rigid(
    fixed: Floats, moving: Floats, pixel_mm: float
) -> tuple[float, NDArray[np.float64], NDArray[np.float64]]:
    """The turn, and the matrix and offset that take a fixed pixel to a moving one."""
    fixed, moving = (vessel_pattern(image, pixel_mm, 1.2) for image in (fixed, moving))
    find_shift, centre = ShiftFinder(fixed, moving.shape), (np.array(moving.shape) - 1) / 2
    candidates = []
    for turn_deg in range(-_MAX_TURN_DEG, _MAX_TURN_DEG + 1, _TURN_STEP_DEG):
        cos, sin = np.cos(np.radians(turn_deg)), np.sin(np.radians(turn_deg))
        matrix = np.array([[cos, -sin], [sin, cos]])
        offset = centre - matrix @ centre
        score, shift = find_shift(ndimage.affine_transform(moving, matrix, offset, order=1))
        candidates.append((score, (float(turn_deg), matrix, offset - matrix @ shift)))
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _deformation(fixed: Floats, moving: Floats, pixel_mm: float) -> Floats:
    """`[2, row, column]`, in pixels: Lucas and Kanade's flow, from blurred to sharp.

    Each step is a least-squares shift over a wide window, so vessels carry the empty tissue between
    them along. The gradient is the first visit's, so a vessel that is new pulls little.
    """
    grid = np.indices(fixed.shape, np.float32)
    field = np.zeros_like(grid)

    def pooled(values: Floats) -> Floats:
        return ndimage.gaussian_filter(values, _STIFFNESS_MM / pixel_mm, truncate=3)

    for blur_mm in (2, 1.2, 0.7):
        patterns = [vessel_pattern(image, pixel_mm, blur_mm) for image in (fixed, moving)]
        target, source = (pattern / (pattern.std() or 1) for pattern in patterns)
        down, across = np.gradient(target)
        yy, xy, xx = pooled(down * down), pooled(down * across), pooled(across * across)
        damping = _DAMPING * (yy + xx).mean()
        yy, xx = yy + damping, xx + damping
        for _ in range(_ITERATIONS):
            error = target - ndimage.map_coordinates(source, grid + field, order=1)
            y, x = pooled(down * error), pooled(across * error)
            field += np.stack([xx * y - xy * x, yy * x - xy * y]) / (yy * xx - xy * xy)
    return field
