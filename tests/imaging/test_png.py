import io

import numpy as np
import pytest
from PIL import Image

from ringscan_imaging.pictures.drawing import encoded


@pytest.mark.parametrize("shape", [(1, 1, 3), (7, 300, 3), (300, 7, 3)])
def test_a_png_is_sound_and_holds_every_pixel(shape):
    pixels = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    png = encoded(Image.fromarray(pixels))

    Image.open(io.BytesIO(png)).verify()
    assert np.array_equal(Image.open(io.BytesIO(png)), pixels)
