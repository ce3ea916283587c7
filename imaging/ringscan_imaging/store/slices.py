"""An image's arrays on disk. A Zarr chunk is little-endian float32, and then its CRC-32C.

zarr-python takes several times as long, on one thread only, and is slow to import.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ringscan_imaging.errors import ImagingError
from ringscan_imaging.geometry import Floats, Grid
from ringscan_imaging.store.stored import IMAGE
from ringscan_storage.array_documents import array_document
from ringscan_storage.chunks import content_of, is_intact, seal_for
from ringscan_storage.files import write_file
from ringscan_storage.layout import METADATA
from ringscan_storage.metadata import group_document

Place = tuple[int, int, int]
"""A slice's t, c and z."""


def describe_array(group: Path, sizes: Mapping[str, int], chunk_shape: list[int]) -> None:
    """The group's one array, `0`. Noisy floats would shrink by a tenth, at ten times the cost."""
    document = array_document(sizes, chunk_shape, np.dtype(np.float32), {}, compressors=[])
    (group / "0").mkdir(parents=True)
    (group / "0" / METADATA).write_bytes(json.dumps(document).encode())


def describe_group(group: Path, attributes: Mapping[str, Any]) -> None:
    (group / METADATA).write_bytes(json.dumps(group_document(attributes), indent=2).encode())


def write_slice(folder: Path, place: Place, values: Floats) -> None:
    write_chunk(_path(folder, place), values)


def write_chunk(path: Path, values: Floats) -> None:
    content = np.ascontiguousarray(values, "<f4")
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
