"""The zarr.json documents of a scan's arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ringscan_storage.chunks import BLOSC_LEVEL
from ringscan_storage.layout import Column
from ringscan_storage.metadata import Document


def signal_document(shape: Sequence[int], dtype: np.dtype[Any]) -> Document:
    blosc = {
        "typesize": dtype.itemsize,
        "cname": "lz4",
        "clevel": BLOSC_LEVEL,
        "shuffle": "bitshuffle",
        "blocksize": 0,
    }
    return array_document(
        dict(zip(("frame", "element", "sample"), shape, strict=True)),
        [1, *shape[1:]],
        dtype,
        {"units": "1", "long_name": "raw signal"},
        [{"name": "blosc", "configuration": blosc}],
    )


def column_document(column: Column, dimension: str, length: int) -> Document:
    attributes = {"units": column.units, "long_name": column.long_name}
    chunk_shape = [max(length, 1)]
    return array_document({dimension: length}, chunk_shape, np.dtype(column.dtype), attributes, [])


def array_document(
    sizes: Mapping[str, int],
    chunk_shape: list[int],
    dtype: np.dtype[Any],
    attributes: Mapping[str, str],
    compressors: list[Document],
) -> Document:
    as_bytes: Document = {"name": "bytes"}
    if dtype.itemsize > 1:
        as_bytes["configuration"] = {"endian": "little"}
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": list(sizes.values()),
        "dimension_names": list(sizes),
        "data_type": dtype.name,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunk_shape}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
        "fill_value": _fill_value(dtype),
        "codecs": [as_bytes, *compressors, {"name": "crc32c"}],
        "attributes": dict(attributes),
    }


def _fill_value(dtype: np.dtype[Any]) -> int | str:
    """What other readers give for a missing chunk, so the least likely to pass for data."""
    if dtype.kind == "b":
        return False
    if dtype.kind == "f":
        return "NaN"
    return int(np.iinfo(dtype).min if dtype.kind == "i" else np.iinfo(dtype).max)
