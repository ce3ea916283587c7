"""A rough mask of a lesion: feature enhancement, Gabor filters and K-means."""

import math

import numpy as np
from scipy import fft, ndimage
from skimage.filters import gabor_kernel
from sklearn.cluster import KMeans

from ringscan_analysis.pact.projection import Floats, Mask

_WAVELENGTHS_MM = (0.6, 1.2, 2.4)
_SHORTEST_WAVE_PX = 2.5
_ORIENTATIONS_DEG = (0, 45, 90, 135)
_SMOOTHING_MM = 0.75
_CLOSING_MM = 1.0
_OPENING_MM = 1.5
_FITTED_PIXELS = 40_000


def rough_mask(enhanced: Floats, within: Mask, pixel_mm: float, boxed: Mask | None) -> Mask | None:
    """The strongest part of the brighter of two clusters. None if cleaning leaves nothing.

    The pixels `within` are clustered. Where a user has `boxed` the lesion, every part in the box
    counts, since a sparse lesion falls into several.
    """
    values = enhanced[within]
    if values.size < 2 or values.min() == values.max():
        return None
    rows, columns = np.nonzero(within)
    textures = gabor_magnitudes(enhanced * within, pixel_mm)
    channels = np.stack([values, *(t[within] for t in textures), columns, rows], 1, dtype="f4")
    # Unscaled, x and y alone would decide.
    channels -= channels.mean(axis=0, dtype=np.float64)
    channels /= np.maximum(channels.std(axis=0, dtype=np.float64), 1e-30)
    fitted = channels[:: math.ceil(len(channels) / _FITTED_PIXELS) | 1]
    # Random starts can split the breast into halves. These start from dark and bright instead.
    strength = channels[:, 1:-2].mean(axis=1)
    starts = np.stack([np.zeros_like(channels[0]), channels[strength.argmax()]])
    clusters = KMeans(2, init=starts, n_init=1).fit(fitted).predict(channels).astype(bool)
    if clusters.all() or not clusters.any():
        return None
    mask = np.zeros_like(within)
    mask[within] = clusters == (values[clusters].mean() > values[~clusters].mean())
    mask = _cleaned(mask, pixel_mm) & within & (True if boxed is None else boxed)
    parts, count = ndimage.label(mask, np.ones((3, 3)))
    if not count:
        return None
    if boxed is not None:
        return mask
    # By area alone, a faint web of crossing vessels would outweigh a small, dense lesion.
    return np.asarray(parts == 1 + np.bincount(parts[mask] - 1, enhanced[mask] ** 2).argmax())


def gabor_magnitudes(image: Floats, pixel_mm: float) -> list[Floats]:
    """Smoothed, for three wavelengths at four orientations."""
    # Coarse pixels cannot hold the shortest wave, so all three grow together.
    stretch = max(_SHORTEST_WAVE_PX * pixel_mm / _WAVELENGTHS_MM[0], 1)
    kernels = [
        gabor_kernel(pixel_mm / (wavelength_mm * stretch), np.radians(angle), dtype=np.complex64)
        for wavelength_mm in _WAVELENGTHS_MM
        for angle in _ORIENTATIONS_DEG
    ]
    margin = max(max(kernel.shape) for kernel in kernels)
    shape = [fft.next_fast_len(size + margin) for size in image.shape]
    spectrum, magnitudes = fft.fft2(image, shape), []
    for kernel in kernels:
        top, left = (size // 2 for size in kernel.shape)
        response = fft.ifft2(spectrum * fft.fft2(kernel, shape))
        magnitude = abs(response[top : top + image.shape[0], left : left + image.shape[1]])
        magnitudes.append(ndimage.gaussian_filter(magnitude, _SMOOTHING_MM / pixel_mm))
    return magnitudes


def _cleaned(mask: Mask, pixel_mm: float) -> Mask:
    """Closes the gaps between a lesion's vessels, then cuts off single vessels."""

    def grown(region: Mask, by_mm: float) -> Mask:
        if not region.any():
            return region
        return np.asarray(ndimage.distance_transform_edt(~region) * pixel_mm <= by_mm)

    closed = ndimage.binary_fill_holes(~grown(~grown(mask, _CLOSING_MM), _CLOSING_MM))
    return grown(~grown(~closed, _OPENING_MM), _OPENING_MM)
