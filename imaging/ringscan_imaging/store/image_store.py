"""A reconstruction on disk: OME-Zarr 0.5, one chunk a slice, and the record of how it was made."""

import math
import os
import shutil
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from PIL import Image

from ringscan_imaging.errors import ImagingError
from ringscan_imaging.geometry import Doubles, Floats
from ringscan_imaging.pictures.drawing import GREY, coloured, field_marks, upright
from ringscan_imaging.pictures.views import colour_name
from ringscan_imaging.store import slices
from ringscan_imaging.store.gallery import labels_of
from ringscan_imaging.store.record import Axes, Record
from ringscan_imaging.store.speed_store import read_speeds
from ringscan_imaging.store.stored import IMAGE
from ringscan_storage.metadata import read_document
from ringscan_storage.notebook import summary_html

if TYPE_CHECKING:
    import xarray

_SMALLEST_PICTURE_PX = 512
_SPARE_BYTES = 2 * 10**9
"""Left free, so that a reconstruction cannot take the room that the next scan needs."""
_CHANNEL_COLOURS = ("FF9900", "00AAFF", "00FF66", "FF33CC")
_AXES = [
    {"name": "t", "type": "time", "unit": "second"},
    {"name": "c", "type": "channel"},
    *({"name": name, "type": "space", "unit": "millimeter"} for name in "zyx"),
]


def create_image(folder: Path, axes: Axes) -> None:
    """The array of a new image, which has no record until `seal_image`."""
    needed, free = 4 * math.prod(axes.shape), shutil.disk_usage(folder).free
    if needed + min(needed, _SPARE_BYTES) > free:
        raise ImagingError(
            f"The image takes {needed / 1e9:.2f} GB, and {folder.parent} has {free / 1e9:.2f} GB "
            "free, which leaves too little. Free some space, or choose a larger --pixel-mm."
        )
    sizes = dict(zip("tczyx", axes.shape, strict=True))
    slices.describe_array(folder / IMAGE, sizes, [1, 1, 1, *axes.shape[3:]])


def seal_image(folder: Path, record: Record) -> None:
    axes = record.axes
    transformations = [
        {"type": "scale", "scale": list(axes.step)},
        {"type": "translation", "translation": list(axes.origin)},
    ]
    scales: dict[str, Any] = {
        "axes": _AXES,
        "datasets": [{"path": "0", "coordinateTransformations": transformations}],
    }
    name = record.source.name + (" (SIMULATED)" if record.source.simulated else "")
    ome = {"version": "0.5", "multiscales": [{"name": name, **scales}], "omero": _display(record)}
    slices.describe_group(folder / IMAGE, {"ome": ome, "ringscan": record.model_dump(mode="json")})


def _display(record: Record) -> dict[str, Any]:
    """How viewers name and window the wavelengths when they open the image."""
    whites, mark = record.white_levels, " (SIMULATED)" * record.source.simulated
    colours = cycle(_CHANNEL_COLOURS if len(whites) > 1 else ["FFFFFF"])
    channels = [
        {
            "label": colour_name(nm) + mark,
            "color": colour,
            "active": True,
            "window": {"start": 0.0, "end": white, "min": -white, "max": 4 * white},
        }
        for nm, white, colour in zip(record.axes.wavelengths_nm, whites, colours, strict=False)
    ]
    shown = {"defaultT": 0, "defaultZ": record.axes.shape[2] // 2, "model": "color"}
    return {"channels": channels, "rdefs": shown}


class Reconstruction:
    """A finished reconstruction, opened by the folder that holds its image and pictures."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        try:
            attributes = read_document(self.folder / IMAGE)["attributes"]
            self.record = Record.model_validate(attributes["ringscan"])
            read_document(self.folder / IMAGE / "0")  # Without it, no viewer could open the image.
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ImagingError(f"{self.folder} holds no finished reconstruction.") from error

    @classmethod
    def if_there(cls, folder: str | os.PathLike[str]) -> Self | None:
        try:
            return cls(folder)
        except ImagingError:
            return None

    def __repr__(self) -> str:
        source, mark = self.record.source, ", SIMULATED" * self.record.source.simulated
        return f"<Reconstruction {source.name}{mark}: {self.record.checks.summary}>"

    def _repr_html_(self) -> str:
        record, source = self.record, self.record.source
        rows = {
            "Subject": source.subject,
            "Side": source.side,
            "Verdict": record.checks.summary,
            "Remedy": " ".join(record.checks.remedies) or None,
            "Speed of sound": record.acoustics.summary,
            "Shape (t, c, z, y, x)": record.axes.shape,
            "Folder": self.folder,
            "Warnings": " ".join(record.warnings) or None,
        }
        return summary_html(
            source.name, rows.items(), self.pictures[:1], simulated=source.simulated
        )

    @property
    def image(self) -> "xarray.DataArray":
        """Lazy, over `time_s`, `wavelength_nm`, `z_mm`, `y_mm` and `x_mm`. Damage raises."""
        from ringscan_imaging.store.labelled import labelled_image  # xarray is slow to load.

        return labelled_image(self.record, self.read_slice)

    @property
    def pictures(self) -> list[Path]:
        """The first is the one to show."""
        return [self.folder / name for name in self.record.pictures]

    def coordinates(self, axis: str) -> Doubles:
        """Of `t` in seconds, or of `z`, `y` or `x` in mm."""
        return self.record.axes.coordinates(axis)

    def read_slice(self, *, t: int = 0, c: int = 0, z: int = 0) -> Floats:
        """`[y, x]`, with y rising with the row. It is NaN at a time with no usable frame."""
        for name, index, size in zip("tcz", (t, c, z), self.record.axes.shape, strict=False):
            if not 0 <= index < size:
                raise IndexError(f"{name} is {index}, and must be from 0 to {size - 1}.")
        return slices.read_slice(self.folder, (t, c, z), self.record.axes.grid)

    def read_speeds(self) -> Floats | None:
        """The map of sound speed, `[z, y, x]` in m/s over the image's field, if one was used."""
        return read_speeds(self.folder, self.record)

    def slice_picture(
        self, *, t: int = 0, c: int = 0, z: int = 0, black: float = 0, white: float = 1
    ) -> Image.Image:
        """Upright and grey. The window is in shares of the wavelength's white level."""
        if not -math.inf < black < white < math.inf:
            raise ValueError(f"The window is {black:g} to {white:g}: white must lie above black.")
        shares = self.read_slice(t=t, c=c, z=z) / np.float32(self.record.white_levels[c])
        grid = self.record.axes.grid
        side_px = max(grid.columns, _SMALLEST_PICTURE_PX)
        labels, field_mm = (
            labels_of(self.record.source, self.record.checks),
            grid.columns * grid.pixel_mm,
        )
        marks = field_marks(labels, field_mm, side_px, max(side_px / 1024, 0.7))
        return upright(coloured((shares - black) / (white - black), GREY), side_px, marks)

    def is_whole(self) -> bool:
        """Whether every slice and picture is still there, at a plausible size."""
        record = self.record
        slice_bytes = 4 * record.axes.shape[3] * record.axes.shape[4] + 4
        chunks = (self.folder / IMAGE / "0" / "c").glob("*/*/*/0/0")
        whole = sum(chunk.stat().st_size == slice_bytes for chunk in chunks)
        return whole == np.prod(record.axes.shape[:3]) and all(
            picture.is_file() and picture.stat().st_size for picture in self.pictures
        )
