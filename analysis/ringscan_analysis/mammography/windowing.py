"""The paper's window, its down-sizing and its ten grey levels."""

import math
from dataclasses import dataclass

import numpy as np

from ringscan_analysis.common.shape import Mask
from ringscan_analysis.common.texture.levels import Levels, equal_count_levels
from ringscan_analysis.errors import AnalysisError
from ringscan_analysis.mammography.breast import Pixels, resized
from ringscan_analysis.mammography.choices import Window

LEVEL_COUNT = 10
_DROPPED_SHARE = 0.25


@dataclass(frozen=True)
class Windowed:
    image: Pixels
    """1 at the densest pixel, falling to 0 at the window's bound. 0 outside `kept`."""
    kept: Mask
    """The breast, less the pixels beyond the bound, which the paper calls background."""

    def levels(self, factor: int) -> Levels:
        """Equally filled grey levels of the image, once it is down-sized by `factor`."""
        shape = tuple(math.ceil(side / factor) for side in self.image.shape)
        kept = resized(self.kept, shape)
        if np.count_nonzero(kept) < LEVEL_COUNT:
            raise AnalysisError(
                f"Too little of the breast is left to measure once it is down-sized by {factor}. "
                "A marker or clip may have set the window: give a mask without it."
            )
        return equal_count_levels(resized(self.image, shape), kept, LEVEL_COUNT)


def apply_window(brightness: Pixels, breast: Mask, window: Window) -> Windowed:
    values = brightness[breast]
    darkest, brightest = values.min(), values.max()
    if window is Window.RANGE:
        bound = darkest + _DROPPED_SHARE * (brightest - darkest)
    else:
        bound = np.float32(np.quantile(values, _DROPPED_SHARE))
    if not bound < brightest:
        raise AnalysisError("The breast is of one brightness, so it has no texture.")
    kept = breast & (brightness > bound)
    return Windowed(np.where(kept, (brightness - bound) / (brightest - bound), np.float32(0)), kept)
