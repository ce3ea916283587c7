"""The door through which a scan is read, finished or still being written.

Attributes, labels and frames are checked against the scan's own checksums. A frame is given whole,
or refused by number.
"""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringscan_storage import chunks, journal
from ringscan_storage.arrays import ENCODING, StoredArray
from ringscan_storage.crc import checksum
from ringscan_storage.history_files import REPAIR, scan_id
from ringscan_storage.layout import (
    COLUMN_CHECKSUMS,
    ELEMENT_COLUMNS,
    FRAME_COLUMNS,
    SIGNAL,
    SIGNAL_CHECKSUMS,
    SKIN_PULSE_COLUMNS,
    SKIN_PULSES,
    DamagedScan,
    FrameLabels,
    ScanError,
    SkinPulse,
)
from ringscan_storage.metadata import Document, read_document
from ringscan_storage.remarks import Identity
from ringscan_storage.truth import checked_root, current_attributes

__all__ = [
    "Frame",
    "Scan",
    "ScanError",
    "newest_frame",
    "open_scan",
    "read_attributes",
    "read_skin_pulses",
    "recorded_frame",
]


@dataclass(frozen=True, eq=False)
class Frame:
    index: int
    signal: NDArray[Any]
    labels: FrameLabels


@dataclass(frozen=True, eq=False)
class Scan:
    """Holds no file open, so threads may share it and it can be pickled."""

    path: Path
    attributes: dict[str, Any]
    pulse_index: NDArray[np.int64]
    time_s: NDArray[np.float64]
    wavelength_nm: NDArray[np.float64]
    z_mm: NDArray[np.float64]
    energy_mj: NDArray[np.float64]
    fluence_mj_cm2: NDArray[np.float64]
    element_x_mm: NDArray[np.float64]
    element_y_mm: NDArray[np.float64]
    signal_crc32c: NDArray[np.uint32] | None
    _signal: StoredArray = field(repr=False)

    @property
    def id(self) -> str:
        return scan_id(self.attributes)

    @property
    def identity(self) -> Identity:
        """Subject, side, visit and position, as last corrected."""
        return Identity.of(self.attributes)

    @property
    def frames(self) -> int:
        return len(self.pulse_index)

    @property
    def elements(self) -> int:
        return self._signal.shape[1]

    @property
    def samples(self) -> int:
        return self._signal.shape[2]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._signal.dtype

    def read_frame(self, index: int, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """The frame, as `[element, sample]`. Raises ScanError if it is missing or damaged.

        It is a new array, unless `out` is given. Fresh memory can cost more than the reading.
        """
        if not 0 <= index < self.frames:
            raise IndexError(f"There is no frame {index}: {self.path} has {self.frames} frames.")
        recorded = None if self.signal_crc32c is None else int(self.signal_crc32c[index])
        return _read_signal(self.path, self._signal, int(index), recorded, self.signal_crc32c, out)

    def check_frame(self, index: int) -> None:
        """Raises ScanError as `read_frame` would, at a fraction of its cost."""
        if self.signal_crc32c is None or not self._signal.native:
            self.read_frame(index)
        else:
            _checked_chunk(self.path, index, int(self.signal_crc32c[index]), self.signal_crc32c)


def read_attributes(path: str | os.PathLike[str]) -> dict[str, Any]:
    """With the labels as last corrected. Raises ScanError if the scan is damaged or withdrawn."""
    return current_attributes(Path(path), checked_root(Path(path))["attributes"])


def open_scan(path: str | os.PathLike[str]) -> Scan:
    """An unfinished scan, whose `outcome` is None, shows the frames stored at this moment."""
    path = Path(path)
    # The journal comes first: it is removed only after the outcome has been written.
    try:
        records = journal.read_records(path)
    except (FileNotFoundError, NotADirectoryError):
        records = None
    root = checked_root(path)
    attributes = current_attributes(path, root["attributes"])
    signal = StoredArray.open(path / SIGNAL, 3)
    if not signal.native:
        _require_saved_again(path, root)
    recorded = attributes.get(COLUMN_CHECKSUMS, {}) if signal.native else {}
    columns: dict[str, Any] = {SIGNAL_CHECKSUMS: None}
    if records is not None and attributes.get("outcome") is None:
        in_place = records[records["frame"] == np.arange(len(records))]
        columns |= {name: in_place[name].copy() for name in FRAME_COLUMNS}
        attributes["frames"] = len(in_place)
    else:
        for name in FRAME_COLUMNS:
            if name != SIGNAL_CHECKSUMS or name in recorded:
                columns[name] = _read_column(path / name, signal.shape[0], "frames")
    for name in ELEMENT_COLUMNS:
        columns[name] = _read_column(path / name, signal.shape[1], "elements")
    _require_as_recorded(path, columns, recorded)
    return Scan(path, attributes, _signal=signal, **columns)


def newest_frame(path: str | os.PathLike[str]) -> Frame | None:
    """The last frame stored so far, or None if there is none yet."""
    path = Path(path)
    try:
        record = journal.newest_record(path)
    except (FileNotFoundError, NotADirectoryError):
        return _last_frame(open_scan(path))
    return None if record is None else recorded_frame(path, record)


def recorded_frame(path: Path, record: journal.Record) -> Frame:
    """A frame of a running scan, by its record in the journal."""
    stored = StoredArray.open(path / SIGNAL, 3)
    signal = _read_signal(path, stored, record.frame, record.signal_crc32c, None)
    return Frame(record.frame, signal, record.labels)


def read_skin_pulses(path: str | os.PathLike[str]) -> list[SkinPulse] | None:
    """None if they are not known, as for a recovered or an imported scan."""
    return checked_skin_pulses(Path(path), read_attributes(path).get(COLUMN_CHECKSUMS, {}))


def checked_skin_pulses(scan: Path, recorded: Mapping[str, int]) -> list[SkinPulse] | None:
    if not (scan / SKIN_PULSES).exists():
        return None
    names = [f"{SKIN_PULSES}/{name}" for name in SKIN_PULSE_COLUMNS]
    columns = {name: StoredArray.open(scan / name, 1).read_column() for name in names}
    if len({len(column) for column in columns.values()}) > 1:
        raise ScanError(f"The arrays in {scan / SKIN_PULSES} differ in length.")
    _require_as_recorded(scan, columns, recorded)
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [SkinPulse(*row) for row in rows]


def _require_as_recorded(
    scan: Path, columns: Mapping[str, NDArray[Any]], recorded: Mapping[str, int]
) -> None:
    for name in columns.keys() & recorded.keys():
        if checksum(columns[name].tobytes()) != recorded[name]:
            raise DamagedScan(f"{name} of {scan} is not the data that was recorded. {REPAIR}")


def _require_saved_again(scan: Path, root: Document) -> None:
    """One wrong bit in the signal's metadata must not pass for another tool's encoding."""
    copy = ((root.get("consolidated_metadata") or {}).get("metadata") or {}).get(SIGNAL)
    own = read_document(scan / SIGNAL)
    if copy and any(own.get(key) != copy.get(key) for key in ENCODING):
        raise DamagedScan(f"The metadata of the signal in {scan} is damaged. {REPAIR}")


def _read_column(folder: Path, length: int, of: str) -> NDArray[Any]:
    stored = StoredArray.open(folder, 1)
    if stored.shape[0] != length:
        raise ScanError(f"{folder} has {stored.shape[0]} values, but the signal has {length} {of}.")
    return stored.read_column()


def _read_signal(
    scan: Path,
    signal: StoredArray,
    frame: int,
    recorded: int | None,
    all_recorded: NDArray[np.uint32] | None,
    out: NDArray[Any] | None = None,
) -> NDArray[Any]:
    what, shape = f"Frame {frame}", signal.shape[1:]
    if out is None:
        out = np.empty(shape, signal.dtype)
    elif (out.shape, out.dtype) != (shape, signal.dtype) or not out.flags.carray:
        raise ValueError(f"`out` must be a writable, contiguous {shape} array of {signal.dtype}.")
    if signal.native:
        chunks.decode_frame(_checked_chunk(scan, frame, recorded, all_recorded), out, what)
    else:
        out[...] = signal.read_with_zarr(frame, what)
    return out


def _checked_chunk(
    scan: Path, frame: int, recorded: int | None, all_recorded: NDArray[np.uint32] | None
) -> bytes:
    chunk = chunks.read_chunk(chunks.frame_path(scan, frame), f"Frame {frame}")
    if recorded is not None:
        chunks.require_recorded(chunk, recorded, all_recorded, f"Frame {frame} of {scan}")
    return chunk


def _last_frame(scan: Scan) -> Frame | None:
    if not scan.frames:
        return None
    labels = {n: getattr(scan, n)[-1].item() for n in FRAME_COLUMNS if n != SIGNAL_CHECKSUMS}
    worst_mm = scan.attributes.get("z_uncertainty_mm")
    labels["z_uncertainty_mm"] = math.nan if worst_mm is None else worst_mm
    return Frame(scan.frames - 1, scan.read_frame(scan.frames - 1), FrameLabels(**labels))
