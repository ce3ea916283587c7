"""The frame around every picture: title, marks, orientation, scale bar and colour bar."""

import io
import textwrap
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import png  # type: ignore[import-untyped]
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ringscan_imaging.verdict import ScanChecks

Pixels = NDArray[np.uint8]

PAPER, INK, FAINT, AMBER = (13, 15, 20), (236, 238, 242), (150, 157, 170), (255, 190, 60)
RULE = (52, 57, 68)
_DESIGN_SIDE = 1024
"""The lengths in this module are for a picture this wide, and scale with it."""
_LEFT, _TOP, _RIGHT, _BOTTOM = 28, 108, 132, 52
_LETTER_WIDTH = 10


def _colour_map(*stops: tuple[int, int, int]) -> Pixels:
    at = np.linspace(0, len(stops) - 1, 256)
    channels = [np.interp(at, range(len(stops)), channel) for channel in np.transpose(stops)]
    return np.column_stack(channels).round().astype(np.uint8)


GREY = _colour_map((0, 0, 0), (255, 255, 255))
HOT = _colour_map((0, 0, 0), (112, 14, 24), (214, 62, 22), (252, 164, 44), (255, 250, 214))
# Every colour here is bright, since the amplitude darkens it.
DEPTH = _colour_map(
    (110, 110, 255), (30, 176, 255), (40, 232, 190), (170, 244, 70), (255, 200, 40), (255, 84, 64)
)
RATIO = _colour_map(
    (255, 140, 30), (255, 205, 140), (240, 240, 240), (160, 190, 255), (130, 110, 255)
)


@dataclass(frozen=True)
class Labels:
    """What a picture says about its scan."""

    subject: str | None
    side: str | None
    simulated: bool
    incomplete: bool = False
    checks: ScanChecks | None = None

    @property
    def doubt(self) -> str:
        """The verdict as one word in capitals, unless it is good."""
        return self.checks.verdict.upper() if self.checks and self.checks.failed else ""


@dataclass(frozen=True)
class ColourBar:
    colours: Pixels
    low: float
    high: float
    title: str
    ends: tuple[str, str] = ("", "")
    """Words for the low and the high end."""


class Figure:
    """Drawn once, then filled with any number of images of the same field."""

    def __init__(
        self, title: str, labels: Labels, field_mm: float, bar: ColourBar, side_px: int = 1024
    ) -> None:
        self._side, self._scale = side_px, side_px / _DESIGN_SIDE
        # Small pictures get larger lettering than their share.
        self._unit = max(self._scale, 0.68)
        left, top, right, bottom = (round(n * self._unit) for n in (_LEFT, _TOP, _RIGHT, _BOTTOM))
        self.corner = (left, top)
        reasons, line_px = _reasons(labels, (side_px + right) / self._unit), round(26 * self._unit)
        height = top + side_px + bottom
        extra = len(reasons) * line_px + line_px // 2 if reasons else 0
        self._page = Image.new("RGB", (left + side_px + right, height + extra), PAPER)
        for n, line in enumerate(reasons):
            at = (left, height + n * line_px)
            ImageDraw.Draw(self._page).text(at, line, AMBER, lettering(19 * self._unit))
        self._draw_heading(title, labels)
        self._draw_colour_bar(bar)
        self.marks = field_marks(labels, field_mm, side_px, self._unit)

    def render(self, rgb: Pixels, note: str = "") -> Image.Image:
        """`rgb` is `[y, x, 3]`, with y rising with the row."""
        page, (left, top) = self._page.copy(), self.corner
        page.paste(upright(rgb, self._side, self.marks), self.corner)
        frame = left - 1, top - 1, left + self._side, top + self._side
        ImageDraw.Draw(page).rectangle(frame, outline=RULE)
        self.write_note(page, note, (left, top + self._side))
        return page

    def write_note(self, page: Image.Image, note: str, below: tuple[int, int]) -> None:
        """`below` is where the image's lower left corner lies on `page`."""
        at = below[0], below[1] + 26 * self._unit
        ImageDraw.Draw(page).text(at, note, FAINT, lettering(17 * self._unit), anchor="lm")

    def _draw_heading(self, title: str, labels: Labels) -> None:
        draw, unit, (left, top) = ImageDraw.Draw(self._page), self._unit, self.corner
        draw.text((left, 52 * unit), title, INK, lettering(30 * unit), anchor="ls")
        right = self._page.width - left
        at = (right, top + self._side + 26 * unit)
        draw.text(at, "Research use only", FAINT, lettering(17 * unit), anchor="rm")
        for word in (
            "SIMULATED" * labels.simulated,
            "INCOMPLETE" * labels.incomplete or labels.doubt,
        ):
            if word:
                font = lettering(19 * unit)
                width = font.getlength(word) + 24 * unit
                draw.rounded_rectangle(
                    (right - width, 24 * unit, right, 58 * unit), 5 * unit, AMBER
                )
                draw.text((right - width / 2, 41 * unit), word, "black", font, anchor="mm")
                right -= round(width + 10 * unit)
        # The side comes first, so that a long pseudonym cannot push it off the page.
        facts = [f"{labels.side.capitalize()} breast, seen from the front"] if labels.side else []
        facts += [labels.subject] if labels.subject else []
        draw.text((left, 86 * unit), "  ·  ".join(facts), FAINT, lettering(20 * unit), anchor="ls")

    def _draw_colour_bar(self, bar: ColourBar) -> None:
        draw, unit = ImageDraw.Draw(self._page), self._unit
        left, height = round(self.corner[0] + self._side + 22 * unit), round(0.6 * self._side)
        top, width = self.corner[1] + (self._side - height) // 2, round(18 * unit)
        strip = Image.fromarray(bar.colours[::-1, None].copy()).resize((width, height))
        self._page.paste(strip, (left, top))
        draw.rectangle((left - 1, top - 1, left + width, top + height), outline=RULE)
        small = lettering(17 * unit)
        span = bar.high - bar.low or 1
        step = round_down(span / 3.5)
        for tick in step * np.arange(np.ceil(bar.low / step - 1e-6), bar.high / step + 1e-6):
            y = top + (height - 1) * (1 - (tick - bar.low) / span)
            draw.line((left + width, y, left + width + 5 * unit, y), FAINT)
            draw.text((left + width + 9 * unit, y), f"{tick + 0:.4g}", INK, small, anchor="lm")
        draw.text((left, top + height + 16 * unit), bar.ends[0], FAINT, small, anchor="la")
        draw.text((left, top - 16 * unit), bar.ends[1], FAINT, small, anchor="ld")
        caption = Image.new("RGB", (height, round(26 * unit)), PAPER)
        ImageDraw.Draw(caption).text((height / 2, 13 * unit), bar.title, FAINT, small, anchor="mm")
        self._page.paste(
            caption.rotate(90, expand=True), (self._page.width - round(36 * unit), top)
        )


def _reasons(labels: Labels, width: float) -> list[str]:
    if not labels.checks or not labels.checks.failed:
        return []
    summary = labels.checks.summary
    return textwrap.wrap(f"{summary[0].upper()}{summary[1:]}.", int(width / _LETTER_WIDTH))


def field_marks(labels: Labels, field_mm: float, side_px: int, unit: float) -> Image.Image:
    """What lies on the image itself, and so survives cropping: orientation, scale and marks."""
    marks = Image.new("RGBA", (side_px, side_px))
    draw, font, edge, middle = ImageDraw.Draw(marks), lettering(19 * unit), 14 * unit, side_px / 2
    words = ("Head", "Feet", "R", "L") if labels.side else ("+y", "-y", "-x", "+x")
    far = side_px - edge
    places = (
        ((middle, edge), "mt"),
        ((middle, far), "mb"),
        ((edge, middle), "lm"),
        ((far, middle), "rm"),
    )
    for word, (at, anchor) in zip(words, places, strict=True):
        draw.text(at, word, INK, font, anchor=anchor, stroke_width=1, stroke_fill="black")
    length_mm = round_down(field_mm / 4)
    left, base = 2 * edge, side_px - 2 * edge
    right = left + length_mm / field_mm * side_px
    draw.rectangle((round(left), base - 4 * unit, round(right) - 1, base), INK)
    draw.text(
        ((left + right) / 2, base - 12 * unit),
        f"{length_mm:g} mm",
        INK,
        font,
        anchor="ms",
        stroke_width=1,
        stroke_fill="black",
    )
    if labels.simulated:
        draw.text((side_px - 2 * edge, base), "SIMULATED", AMBER, lettering(16 * unit), anchor="rs")
    draw.text(
        (side_px - 2 * edge, edge),
        labels.doubt,
        AMBER,
        lettering(16 * unit),
        anchor="ra",
        stroke_width=1,
        stroke_fill="black",
    )
    return marks


def upright(rgb: Pixels, side_px: int, marks: Image.Image) -> Image.Image:
    """As one faces the patient: her head at the top, and her left on the right."""
    image = Image.fromarray(rgb[::-1].copy()).resize((side_px, side_px), Image.Resampling.BICUBIC)
    image.paste(marks, mask=marks)
    return image


def coloured(shares: NDArray[np.floating], colours: Pixels) -> Pixels:
    """0 is the first colour and 1 the last. NaN is the first."""
    return np.asarray(colours.take(levels_of(shares), axis=0))


def levels_of(shares: NDArray[np.floating]) -> Pixels:
    levels = np.clip(shares, 0, 1)
    levels[np.isnan(levels)] = 0
    levels *= 255
    levels += 0.5
    return np.asarray(levels, np.uint8)


def encoded(image: Image.Image, kind: Literal["png", "jpeg"] = "png") -> bytes:
    buffer = io.BytesIO()
    if kind == "jpeg":
        image.save(buffer, kind, quality=88)
    else:  # Pillow tries filters on every row, which doubles the time and enlarges noisy pictures.
        rows = np.asarray(image.convert("RGB")).reshape(image.height, -1)
        writer = png.Writer(*image.size, greyscale=False, compression=2)
        writer.write_packed(buffer, (row.data for row in rows))
    return buffer.getvalue()


@cache
def lettering(size: float) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(round(size))


def round_down(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    decade = 10 ** np.floor(np.log10(value))
    return float(decade * max(n for n in (1, 2, 5) if n * decade <= value * (1 + 1e-9)))
