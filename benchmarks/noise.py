"""Full-size frames that compress as a rig's do."""

import numpy as np
from scipy.signal import butter, sosfilt

ELEMENTS, SAMPLES = 512, 4000


def noise_frames():
    """12-bit noise in the transducers' band. There are too many to stay in the CPU's cache."""
    rng = np.random.default_rng(0)
    band = butter(2, [1.1e6, 3.4e6], "bandpass", fs=40e6, output="sos")
    for _ in range(16):
        noise = sosfilt(band, rng.standard_normal((ELEMENTS, SAMPLES)))
        yield np.round(noise * 100 / noise.std()).astype(np.int16)
