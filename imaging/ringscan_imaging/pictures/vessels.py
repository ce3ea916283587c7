"""From a volume to its vessels, seen along z.

Each slice is made up for the light's decay, filtered for ridges, thresholded and cleaned. Each
pixel then keeps its brightest voxel, and that voxel's z.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage

from ringscan_imaging.blur import blurred, gaussian_taps
from ringscan_imaging.geometry import Doubles, Flags, Floats, Grid, Outline
from ringscan_imaging.pictures.depth import Box, depth_around
from ringscan_imaging.pictures.frangi import vesselness
from ringscan_imaging.signals.filtering import NOMINAL_SPEED_M_S
from ringscan_imaging.threads import in_threads, in_turn

ReadSlice = Callable[[int], Floats]
Places = tuple[NDArray[np.intp], NDArray[np.intp]]
"""Rows and columns."""

MAX_GAIN = 10
"""Deeper than this allows, compensation would lift only noise."""
SKIN_MM = 1.2
_SIGMAS_MM = (0.2, 0.35, 0.6)
_BREAST_RADIUS_MM = 30
"""The lengths here are for a body at least this wide, and shrink in step with a smaller one."""
_FINEST_SIGMA_WAVELENGTHS = 0.45
_CONTRAST = 0.06
"""Frangi's c, as a share of the white level."""
_THRESHOLD_FLOOR = 0.04
_OVER_CLUTTER = 2.5
_MEDIAN_PER_SIGMA = 0.6745
_BESIDE_SKINS = 6
"""How far beyond a small body its clutter is judged, in widths of its skin."""
_CLEAR = 0.25
_THRESHOLD_WINDOW_MM = 5
_SMALLEST_MM2 = 0.7
_MEDIAN_PIXELS, _MEDIANS_AT_ONCE = 8, 2000
_RATIO_SMOOTHING_MM = 0.5


@dataclass(frozen=True, eq=False)
class Projection:
    """Images `[y, x]`."""

    amplitude: Floats
    """The maximum along z after depth compensation, with nothing filtered out."""
    vessels: Floats
    """The same for the segmented vessels alone, and 0 elsewhere."""
    brightest: NDArray[np.intp]
    """The slice that each vessel pixel came from."""
    z_mm: Floats
    """Of each vessel pixel, median-filtered. NaN elsewhere."""


@dataclass(frozen=True)
class Scale:
    """How large vessels are expected to look."""

    pixel_mm: float
    size: float
    """The body's, over a breast's."""
    wavelength_mm: float
    """The shortest that both the band and the pixels hold."""

    @property
    def sigmas_px(self) -> list[float]:
        finest_mm = _FINEST_SIGMA_WAVELENGTHS * self.wavelength_mm
        sigmas_mm = [max(self.size * sigma_mm, finest_mm) for sigma_mm in _SIGMAS_MM]
        sigmas_mm[-1] = max(sigmas_mm[-1], 1.5 * finest_mm)
        return sorted({sigma_mm / self.pixel_mm for sigma_mm in sigmas_mm})

    @property
    def skin_mm(self) -> float:
        return max(self.size * SKIN_MM, self.wavelength_mm)


def white_level(image: Floats) -> float:
    """A value that only the brightest few pixels pass. Always positive."""
    return max(float(np.quantile(image, 0.999)), 0.1 * float(image.max()), 1e-30)


def project_vessels(
    read: ReadSlice,
    z_mm: Doubles,
    outlines: Sequence[Outline | None],
    grid: Grid,
    white: float,
    light_depth_mm: float,
    done: Callable[[], None] = lambda: None,
    *,
    cutoff_mhz: float = math.inf,
) -> Projection:
    """`white` is the whole volume's, so that a slice of noise alone stays empty."""
    radius_mm = max((one.mean_radius_mm for one in outlines if one), default=_BREAST_RADIUS_MM)
    scale = Scale(
        grid.pixel_mm,
        size=min(radius_mm / _BREAST_RADIUS_MM, 1),
        wavelength_mm=max(1e-3 * NOMINAL_SPEED_M_S / cutoff_mhz, 2 * grid.pixel_mm),
    )

    def enhanced(n: int) -> tuple[Floats, Box, Floats, NDArray[np.intp], Floats]:
        """The slice, the box around its body, its compensated image, and its vessels' pixels."""
        whole, outline = read(n), outlines[n]
        box, depth_mm = depth_around(
            outline, grid, _BESIDE_SKINS * scale.skin_mm * (scale.size < 1)
        )
        image, within = whole[box], depth_mm > (scale.skin_mm if outline else -1)
        compensated = np.clip(depth_mm, 0, math.log(MAX_GAIN) * light_depth_mm)
        compensated *= np.float32(1 / light_depth_mm)
        np.exp(compensated, out=compensated)
        compensated *= image
        clutter = _clutter(image, depth_mm, within, scale)
        (rows, columns), ridges = segment(compensated, white, scale, image, clutter, within)
        found = compensated[rows, columns] * ridges
        pixels = (rows + box[0].start) * grid.columns + columns + box[1].start
        return whole, box, compensated, pixels, found

    amplitude, vessels = np.zeros((2, grid.rows, grid.columns), np.float32)
    brightest = np.zeros(vessels.shape, np.intp)
    for n, (whole, box, image, pixels, found) in enumerate(in_turn(enhanced, range(len(z_mm)))):
        np.maximum(amplitude, whole, out=amplitude)
        np.maximum(amplitude[box], image, out=amplitude[box])
        brighter = found > vessels.take(pixels)
        vessels.put(pixels[brighter], found[brighter])
        brightest.put(pixels[brighter], n)
        done()
    depth_mm = _median_within(np.where(vessels > 0, z_mm[brightest], np.nan).astype(np.float32))
    return Projection(amplitude, vessels, brightest, depth_mm)


def _clutter(image: Floats, depth_mm: Floats, within: Flags, scale: Scale) -> float:
    """The level of noise and streaks, which swing both ways and fill most of a slice.

    A small body is so full of detail that only the water beside it shows them alone.
    """
    some = np.s_[:: max(image.size // 25_000, 1) | 1]
    values, depths_mm = np.abs(image.flat[some]), depth_mm.ravel()[some]
    beside = (
        (-_BESIDE_SKINS * scale.skin_mm < depths_mm)
        & (depths_mm < -2 * scale.skin_mm)
        & (scale.size < 1)
    )
    levels = [np.median(values[part]) for part in (within.ravel()[some], beside) if part.any()]
    return float(min(levels, default=0)) / _MEDIAN_PER_SIGMA


def segment(
    compensated: Floats, white: float, scale: Scale, image: Floats, clutter: float, within: Flags
) -> tuple[Places, Floats]:
    """The pixels of one slice's vessels, and their vesselness.

    They must stand out of the `clutter` in the `image` as it was before compensation. A small
    body's vessels are a pixel or two wide and would fall to pieces, so they are followed further.
    """
    if not within.any():
        return (np.empty(0, np.intp), np.empty(0, np.intp)), np.empty(0, np.float32)
    pixel_mm = scale.pixel_mm / scale.size  # As if the body were a breast.
    ridges = vesselness(compensated, scale.sigmas_px, _CONTRAST * white)
    mask = image > np.float32(_OVER_CLUTTER * max(scale.size, 0.4) * clutter)
    mask &= within
    _keep_crests(ridges, max(round(_THRESHOLD_WINDOW_MM / pixel_mm), 5), mask)
    pixels = np.divmod(np.flatnonzero(mask), mask.shape[1])
    piece, ridges = ndimage.label(mask, np.ones((3, 3)))[0][pixels], ridges[pixels]
    large = np.bincount(piece) >= max(_SMALLEST_MM2 / pixel_mm**2, 4)
    # A ring of few elements leaves long, faint streaks. A vessel is clear somewhere along it.
    clear = np.bincount(piece, (ridges > _CLEAR) & (image[pixels] > _OVER_CLUTTER * clutter)) > 0
    kept = (large & clear)[piece]
    return (pixels[0][kept], pixels[1][kept]), ridges[kept]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _keep_crests(ridges: Floats, window: int, mask: Flags) -> None:
    """Leaves in the mask what stands clear above the mean of the window around it."""
    (rows, columns), before = ridges.shape, window // 2
    down, after = np.zeros(columns, np.float32), window - before
    for row in range(1 - after, rows):
        for other, sign in ((row + after - 1, np.float32(1)), (row - before - 1, np.float32(-1))):
            if 0 <= other < rows:
                for n in range(columns):
                    down[n] += sign * ridges[other, n]
        for column in range(columns if row >= 0 else 0):
            if mask[row, column]:
                first, end = max(column - before, 0), min(column + after, columns)
                count = (end - first) * (min(row + after, rows) - max(row - before, 0))
                nearby = down[first:end].sum() / count
                mask[row, column] = ridges[row, column] > nearby + _THRESHOLD_FLOOR


def amplitude_ratio(above: ReadSlice, below: ReadSlice, where: Projection, grid: Grid) -> Floats:
    """Of two wavelengths, at the voxels that `where` shows. NaN off the vessels."""
    on_vessel = where.vessels > 0
    sums = np.zeros((2, grid.rows, grid.columns), np.float32)
    pixels = np.flatnonzero(on_vessel)
    slices, flat = where.brightest.ravel()[pixels], sums.reshape(2, -1)

    def pick(n: int) -> None:
        here = pixels[slices == n]
        flat[:, here] = above(n).take(here), below(n).take(here)

    in_threads(pick, np.unique(slices).tolist())
    over, under = (blurred(one, gaussian_taps(_RATIO_SMOOTHING_MM / grid.pixel_mm)) for one in sums)
    ratio = np.divide(over, under, out=np.full_like(over, np.nan), where=on_vessel & (under > 0))
    return np.asarray(ratio)


def _median_within(values: Floats) -> Floats:
    """Over the pixels that are not NaN: the background would outvote a thin vessel."""
    half, result = _MEDIAN_PIXELS // 2, values.copy()
    padded = np.pad(values, (half, half - 1), constant_values=np.nan)
    windows = sliding_window_view(padded, (_MEDIAN_PIXELS, _MEDIAN_PIXELS))
    known = np.argwhere(~np.isnan(values))
    for some in np.array_split(known, len(known) // _MEDIANS_AT_ONCE + 1):
        ordered = np.sort(windows[*some.T].reshape(-1, _MEDIAN_PIXELS**2))  # NaN sorts last.
        middle = np.count_nonzero(~np.isnan(ordered), axis=1) // 2
        result[*some.T] = ordered[np.arange(len(ordered)), middle]
    return result
