"""An image's slices on disk. Each is one Zarr chunk: little-endian float32, and then its CRC-32C.

zarr-python takes several times as long, and on one thread only.
"""

from pathlib import Path

import numpy as np

from ringscan_imaging.errors import ImagingError
from ringscan_imaging.geometry import Floats, Grid
from ringscan_imaging.store.stored import IMAGE
from ringscan_storage.chunks import content_of, is_intact, seal_for
from ringscan_storage.files import write_file

Place = tuple[int, int, int]
"""A slice's t, c and z."""


def write_slice(folder: Path, place: Place, values: Floats) -> None:
    path, content = _path(folder, place), np.ascontiguousarray(values, "<f4")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_file(path, content.data, seal_for(content), private=False)  # Its folder decides that.


def read_slice(folder: Path, place: Place, grid: Grid) -> Floats:
    try:
        chunk = np.fromfile(_path(folder, place), np.uint8)
    except FileNotFoundError:
        raise ImagingError(f"A slice in {folder} is missing. Reconstruct the scan again.") from None
    content = content_of(chunk)
    if len(content) != 4 * grid.rows * grid.columns or not is_intact(chunk):
        raise ImagingError(f"A slice in {folder} is damaged: it fails its checksum.")
    return content.view("<f4").reshape(grid.rows, grid.columns)


def _path(folder: Path, place: Place) -> Path:
    return folder.joinpath(IMAGE, "0", "c", *map(str, place), "0", "0")
