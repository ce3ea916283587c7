"""The labels of a scan that is still being written: one fixed-size, checksummed record a frame.

A frame counts as stored once its record follows its chunk. The fixed size lets a reader go straight
to the newest record, and keeps one damaged record from hiding those after it.
"""

import os
import struct
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringscan_storage.chunks import is_intact, sealed
from ringscan_storage.layout import JOURNAL, FrameLabels

_LABELS = [field.name for field in fields(FrameLabels)]
_PACKED = struct.Struct("<qIq6d")
_ROW = np.dtype(
    [("frame", "<i8"), ("signal_crc32c", "<u4"), ("pulse_index", "<i8")]
    + [(name, "<f8") for name in _LABELS[1:]]
)
RECORD_BYTES = _PACKED.size + 4

Records = NDArray[Any]
"""A structured array with `frame`, `signal_crc32c` and the fields of FrameLabels."""


class Record(NamedTuple):
    frame: int
    signal_crc32c: int
    labels: FrameLabels


def write_record(scan: Path, record: Record) -> None:
    labels = (getattr(record.labels, name) for name in _LABELS)
    content = sealed(_PACKED.pack(record.frame, record.signal_crc32c, *labels))
    with (scan / JOURNAL).open("r+b") as journal:
        journal.seek(record.frame * RECORD_BYTES)  # Over what a failed write left, if anything.
        journal.write(content)


def read_records(scan: Path) -> Records:
    """Every whole record, in order."""
    return np.frombuffer(b"".join(_whole_records(scan)), _ROW)


def newest_record(scan: Path) -> Record | None:
    with (scan / JOURNAL).open("rb", buffering=0) as journal:
        for frame in reversed(range(journal.seek(0, os.SEEK_END) // RECORD_BYTES)):
            journal.seek(frame * RECORD_BYTES)
            if is_intact(content := journal.read(RECORD_BYTES)):
                return _unpacked(content)
    return None


def records_from(scan: Path, first: int) -> list[Record]:
    return [_unpacked(content) for content in _whole_records(scan, first)]


def _unpacked(content: bytes) -> Record:
    frame, crc32c, *labels = _PACKED.unpack_from(content)
    return Record(frame, crc32c, FrameLabels(*labels))


def _whole_records(scan: Path, first: int = 0) -> Iterator[bytes]:
    with (scan / JOURNAL).open("rb") as journal:
        journal.seek(first * RECORD_BYTES)
        while len(content := journal.read(RECORD_BYTES)) == RECORD_BYTES:
            if is_intact(content):
                yield content[:-4]
