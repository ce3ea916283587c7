"""Reads a scan, finished or still being written. A frame is given whole, or refused by number."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringscan_storage import chunks, journal
from ringscan_storage.arrays import StoredArray
from ringscan_storage.layout import (
    ELEMENT_COLUMNS,
    FRAME_COLUMNS,
    SIGNAL,
    SIGNAL_CHECKSUMS,
    SKIN_PULSE_COLUMNS,
    SKIN_PULSES,
    FrameLabels,
    ScanError,
    SkinPulse,
)
from ringscan_storage.metadata import read_root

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

    def read_frame(self, index: int) -> NDArray[Any]:
        """A new array, `[element, sample]`. Raises ScanError if the frame is missing or damaged."""
        if not 0 <= index < self.frames:
            raise IndexError(f"There is no frame {index}: {self.path} has {self.frames} frames.")
        return _read_signal(self.path, self._signal, int(index), self.signal_crc32c)


def read_attributes(path: str | os.PathLike[str]) -> dict[str, Any]:
    attributes: dict[str, Any] = read_root(Path(path))["attributes"]
    return attributes


def open_scan(path: str | os.PathLike[str]) -> Scan:
    """An unfinished scan, whose `outcome` is None, shows the frames stored at this moment."""
    path = Path(path)
    # The journal comes first: it is removed only after the outcome has been written.
    try:
        records = journal.read_records(path)
    except (FileNotFoundError, NotADirectoryError):
        records = None
    attributes = read_attributes(path)
    signal = StoredArray.open(path / SIGNAL, 3)
    columns: dict[str, Any] = {SIGNAL_CHECKSUMS: None}
    if records is not None and attributes.get("outcome") is None:
        in_place = records[records["frame"] == np.arange(len(records))]
        columns |= {name: in_place[name].copy() for name in FRAME_COLUMNS}
        attributes["frames"] = len(in_place)
    else:
        for name in FRAME_COLUMNS:
            if name != SIGNAL_CHECKSUMS or (signal.native and (path / name).exists()):
                columns[name] = _read_column(path / name, signal.shape[0], "frames")
    for name in ELEMENT_COLUMNS:
        columns[name] = _read_column(path / name, signal.shape[1], "elements")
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
    signal = _read_signal(path, StoredArray.open(path / SIGNAL, 3), record.frame, None)
    return Frame(record.frame, signal, record.labels)


def read_skin_pulses(path: str | os.PathLike[str]) -> list[SkinPulse] | None:
    """None if they are not known, as for a recovered or an imported scan."""
    group = Path(path) / SKIN_PULSES
    if not group.exists():
        return None
    columns = [StoredArray.open(group / name, 1).read_column() for name in SKIN_PULSE_COLUMNS]
    if len({len(column) for column in columns}) > 1:
        raise ScanError(f"The arrays in {group} differ in length.")
    return [SkinPulse(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def _read_column(folder: Path, length: int, of: str) -> NDArray[Any]:
    stored = StoredArray.open(folder, 1)
    if stored.shape[0] != length:
        raise ScanError(f"{folder} has {stored.shape[0]} values, but the signal has {length} {of}.")
    return stored.read_column()


def _read_signal(
    scan: Path, signal: StoredArray, frame: int, checksums: NDArray[np.uint32] | None
) -> NDArray[Any]:
    what = f"Frame {frame}"
    if not signal.native:
        return signal.read_with_zarr(frame, what)
    chunk = chunks.read_chunk(chunks.frame_path(scan, frame), what)
    crc32c = chunks.stored_checksum(chunk)
    if checksums is not None and checksums[frame] != crc32c and crc32c in checksums:
        owner = np.flatnonzero(checksums == crc32c)[0]
        raise ScanError(f"{what} of {scan} holds the data of frame {owner}.")
    return chunks.decode_frame(chunk, signal.shape[1:], signal.dtype, what)


def _last_frame(scan: Scan) -> Frame | None:
    if not scan.frames:
        return None
    labels = {n: getattr(scan, n)[-1].item() for n in FRAME_COLUMNS if n != SIGNAL_CHECKSUMS}
    worst_mm = scan.attributes.get("z_uncertainty_mm")
    labels["z_uncertainty_mm"] = math.nan if worst_mm is None else worst_mm
    return Frame(scan.frames - 1, scan.read_frame(scan.frames - 1), FrameLabels(**labels))
