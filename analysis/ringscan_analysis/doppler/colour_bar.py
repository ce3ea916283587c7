"""Finds an image's colour bar, and reads from it the velocity that each colour stands for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from ringscan_analysis.common.mass import LEAST_CHROMA
from ringscan_analysis.common.shape import Mask
from ringscan_analysis.errors import AnalysisError

LEVELS = 100
"""In each direction, from no flow to the end of the bar."""
_FARTHEST_COLOUR = 60
_LEAST_WIDTH_PX = 4
_LEAST_LENGTH_PX = 30
_RAGGED_PX = 3  # JPEG blurs the edges of colour.


class BarBox(NamedTuple):
    """Its first and last columns and rows, counted from 0."""

    left: int
    top: int
    right: int
    bottom: int

    def window(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom + 1), slice(self.left, self.right + 1)


@dataclass(frozen=True)
class Scale:
    colours: NDArray[np.float64]
    velocities_cm_s: NDArray[np.float64]

    def shows_direction(self) -> bool:
        """A bar that runs both ways is warm on one side and cool on the other. Power is not."""
        warmth = self.colours[:, 0] - self.colours[:, 2]
        towards, away = warmth[self.velocities_cm_s > 0], warmth[self.velocities_cm_s < 0]
        return not (towards.size and away.size) or bool(np.median(towards) * np.median(away) < 0)

    def velocity_cm_s(self, colours: NDArray[np.uint8]) -> NDArray[np.float64]:
        """That of the nearest colour on the bar. NaN for a colour unlike any, such as a mark's."""
        distance, nearest = KDTree(self.colours).query(colours)
        return np.where(distance <= _FARTHEST_COLOUR, self.velocities_cm_s[nearest], np.nan)


def read_scale(rgb: NDArray[np.uint8], box: BarBox, top_cm_s: float, bottom_cm_s: float) -> Scale:
    """The velocity is linear along the bar. A level bar has its "top" on the right."""
    rows, columns = rgb.shape[:2]
    if not (0 <= box.left <= box.right < columns and 0 <= box.top <= box.bottom < rows):
        raise AnalysisError(
            f"The colour bar at {', '.join(map(str, box))} (left, top, right, bottom) is not "
            f"within the image, which is {columns} x {rows} pixels."
        )
    bar = rgb[box.window()]
    along = np.median(bar, axis=1)[::-1] if len(bar) >= bar.shape[1] else np.median(bar, axis=0)
    if np.mean(np.ptp(along, axis=1) > LEAST_CHROMA) < 0.5:
        raise AnalysisError(f"There is no colour bar at {', '.join(map(str, box))}: it is grey.")
    of_pixels = bottom_cm_s + (np.arange(len(along)) + 0.5) / len(along) * (top_cm_s - bottom_cm_s)
    shares = (np.arange(LEVELS) + 0.5) / LEVELS
    levels = np.concatenate([end * shares for end in (bottom_cm_s, top_cm_s) if end])
    colours = np.column_stack([np.interp(levels, of_pixels, channel) for channel in along.T])
    return Scale(colours, levels)


def find_bars(rgb: NDArray[np.uint8], colour: Mask) -> list[BarBox]:
    """Upright, solid strips whose colour changes along them and not across them."""
    wide = ndimage.binary_opening(colour, np.ones((1, _LEAST_WIDTH_PX), bool))
    strips: list[BarBox] = []
    for rows, columns in ndimage.find_objects(ndimage.label(wide)[0]):
        piece = BarBox(columns.start, rows.start, columns.stop - 1, rows.stop - 1)
        if wide[piece.window()].mean() < 0.75 or piece.bottom - piece.top < 2 * _RAGGED_PX:
            continue
        # A black baseline parts the two directions.
        above = [at for at, strip in enumerate(strips) if _continues(strip, piece)]
        if above:
            strips[above[0]] = strips[above[0]]._replace(bottom=piece.bottom)
        else:
            strips.append(piece)
    return [_trimmed(rgb, strip) for strip in strips if _is_bar(rgb[strip.window()])]


def _continues(strip: BarBox, piece: BarBox) -> bool:
    in_line = max(abs(strip.left - piece.left), abs(strip.right - piece.right)) <= _RAGGED_PX
    longer = max(strip.bottom - strip.top, piece.bottom - piece.top)
    return in_line and 0 < piece.top - strip.bottom <= longer


def _is_bar(strip: NDArray[np.uint8]) -> bool:
    length, width = strip.shape[:2]
    if length < max(_LEAST_LENGTH_PX, 2 * width):
        return False
    along = np.median(strip, axis=1, keepdims=True)
    return bool(np.median(abs(strip - along).max(axis=2)) < 12 and np.ptp(along, axis=0).max() > 60)


def _trimmed(rgb: NDArray[np.uint8], box: BarBox) -> BarBox:
    """Without the rows at each end into which JPEG has only smeared the bar's colour."""
    brightness = np.median(rgb[box.window()].max(axis=2), axis=1)

    def smeared(from_end: NDArray[np.float64]) -> int:
        return int(np.argmax(from_end[: _RAGGED_PX + 1] >= 0.6 * from_end[_RAGGED_PX]))

    top, bottom = box.top + smeared(brightness), box.bottom - smeared(brightness[::-1])
    return box._replace(top=top, bottom=bottom)
