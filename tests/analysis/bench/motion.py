"""Stacks of a drawn texture whose motion is known exactly."""

import numpy as np
from scipy import ndimage

PIXEL_MM, RATE_HZ, BREATH_HZ, STRAIN = 0.5, 10, 0.43, 0.02
ROD_MM, ROD_RADIUS_MM = 10 + 9j, 9
"""x to the right of the image's centre, and y up."""


def stack(frames=45, ratio=0.5, strain=STRAIN, sway_mm=0, noise=0.05, side=104):
    rng = np.random.default_rng(0)
    margin = 30
    texture = ndimage.gaussian_filter(rng.standard_normal((side + 2 * margin,) * 2), 1)
    texture = ndimage.spline_filter(texture / texture.std())
    middle = (side - 1) / 2
    rows, columns = np.indices((side, side))
    seen_mm = (columns - middle + 1j * (middle - rows)) * PIXEL_MM
    images = []
    for n in range(frames):
        breath, rest_mm = np.sin(2 * np.pi * BREATH_HZ * n / RATE_HZ), seen_mm
        for _ in range(3):
            held = (ROD_RADIUS_MM / np.maximum(abs(rest_mm - ROD_MM), ROD_RADIUS_MM)) ** 2
            move_mm = strain * (rest_mm - (1 - ratio) * held * (rest_mm - ROD_MM)) + sway_mm
            rest_mm = seen_mm - breath * move_mm
        at = np.array([-rest_mm.imag, rest_mm.real]) / PIXEL_MM + middle + margin
        image = ndimage.map_coordinates(texture, at, prefilter=False)
        images.append(image + noise * rng.standard_normal(image.shape))
    return np.array(images, np.float32)
