"""Drawn projections whose vessels and lesions are known."""

import numpy as np
from scipy import ndimage
from skimage.draw import line


def stroke(image, start, end, width=3, value=1.0):
    """A bar of one amplitude between two (x, y) points."""
    drawn = np.zeros(image.shape, bool)
    drawn[line(start[1], start[0], end[1], end[0])] = True
    image[ndimage.maximum_filter(drawn, width)] = value
    return image


def breast(seed, size=320, pixel_mm=0.2, lesion=None, noise=0.01, vessels=22):
    """Winding vessels in a disc. `lesion` is a tangle: x, y, long axis and short axis, in mm."""
    rng, lines = np.random.default_rng(seed), np.zeros((size, size), np.float32)
    middle_mm, step_mm = size * pixel_mm / 2, pixel_mm / 2
    radius_mm = 0.92 * middle_mm

    def wander(rng, start, length_mm, bend, value, inside):
        steps = round(length_mm / step_mm)
        turns = ndimage.gaussian_filter1d(rng.normal(0, bend * step_mm**0.5, steps), 1 / step_mm)
        path = start + step_mm * np.cumsum(np.exp(1j * (rng.uniform(0, 7) + np.cumsum(turns))))
        path = path[inside(path)] / pixel_mm
        np.maximum.at(lines, (path.imag.astype(int), path.real.astype(int)), value)

    def in_disc(rng):
        return np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())

    centre = middle_mm * (1 + 1j)
    for _ in range(vessels):
        start, value = centre + radius_mm * in_disc(rng), rng.uniform(0.4, 1)
        wander(rng, start, radius_mm * 1.2, 0.12, value, lambda z: abs(z - centre) < radius_mm)
    if lesion:
        x, y, long_mm, short_mm = lesion

        def in_lesion(z):
            return np.hypot((z.real - x) / long_mm, (z.imag - y) / short_mm) < 0.5

        for _ in range(round(long_mm * short_mm / 2.5)):
            point = in_disc(rng) / 2
            start = complex(x + long_mm * point.real, y + short_mm * point.imag)
            wander(rng, start, 3, 0.9, rng.uniform(0.5, 1), in_lesion)
    image = ndimage.gaussian_filter(lines, max(0.17 / pixel_mm, 0.6))
    return (image / image.max() + abs(rng.normal(0, noise, image.shape))).astype(np.float32)
