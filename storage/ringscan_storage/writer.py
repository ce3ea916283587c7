"""Writes a scan while it runs, so that a crash at any moment leaves its frames recoverable."""

import errno
import math
import os
import shutil
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ringscan_storage import chunks, journal
from ringscan_storage.array_documents import signal_document
from ringscan_storage.arrays import write_columns
from ringscan_storage.closing import close_scan, salvage_frames
from ringscan_storage.files import (
    make_folder,
    rename,
    start_write_back,
    sync_files,
    sync_folders,
    sync_under,
    write_file,
)
from ringscan_storage.layout import (
    CREATING,
    ELEMENT_COLUMNS,
    FORMAT_VERSION,
    JOURNAL,
    METADATA,
    OUTCOMES,
    RESERVE,
    SIGNAL,
    FrameLabels,
    ScanError,
    SkinPulse,
)
from ringscan_storage.metadata import encoded, write_root

SYNC_EVERY_S = 0.2
"""While frames stream. What is left for `finish` delays the outcome."""
_SYNC_SOONER_BYTES = 32_000_000
"""Frames that come faster than this in `SYNC_EVERY_S` need a drive that never stands idle."""

# What `finish` writes: some 50 files and folders, the attributes, and each pulse's labels.
_RESERVE_BYTES = 320_000
_RESERVE_BYTES_PER_FRAME = 100


class ScanWriter:
    """One thread appends, updates and finishes. Another may call `sync` at any time."""

    def __init__(
        self,
        path: Path,
        frames_planned: int,
        frame_shape: tuple[int, int],
        dtype: np.dtype[Any],
        attributes: Mapping[str, Any],
    ) -> None:
        self.path = path
        self.frames_planned = frames_planned
        self._frame_shape = frame_shape
        self._dtype = dtype
        self._attributes = dict(attributes)
        self._frames = self._frames_synced = 0
        self._sync_error: OSError | None = None
        self._syncing = threading.Lock()  # `append` never takes it.
        self._ending = self._finished = False
        self._frame_bytes = math.prod(frame_shape) * dtype.itemsize
        chunks.keep_memory_for_frames(self._frame_bytes)

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        *,
        frames_planned: int,
        samples: int,
        element_x_mm: ArrayLike,
        element_y_mm: ArrayLike,
        attributes: Mapping[str, Any],
        dtype: DTypeLike = np.int16,
    ) -> Self:
        """The folder appears whole and durable, or not at all."""
        path = Path(path)
        x_mm, y_mm = np.asarray(element_x_mm, float), np.asarray(element_y_mm, float)
        stored_type = np.dtype(dtype).newbyteorder("<")
        if x_mm.ndim != 1 or x_mm.shape != y_mm.shape or not x_mm.size or samples < 1:
            raise ScanError("A scan needs at least one sample, and an x and a y for each element.")
        if stored_type.kind not in "iuf":
            raise ScanError(f"A signal must be of real numbers, not {stored_type}.")
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, "A scan is never overwritten", str(path))

        writer = cls(path, int(frames_planned), (len(x_mm), int(samples)), stored_type, attributes)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = path.with_name(path.name + CREATING)
        draft.mkdir(mode=0o700)
        try:
            writer._lay_out(draft, {"element_x_mm": x_mm, "element_y_mm": y_mm})
            rename(draft, path)
        except BaseException:
            shutil.rmtree(draft, ignore_errors=True)
            raise
        sync_folders([path.parent])
        return writer

    @property
    def frames(self) -> int:
        return self._frames

    def update_attributes(self, attributes: Mapping[str, Any]) -> None:
        self._require_open()
        self._attributes.update(attributes)
        write_root(self.path, self._root_attributes(None))

    def append(self, signal: NDArray[Any], labels: FrameLabels) -> None:
        """Store one frame, `signal[element, sample]`. If this raises, the frame is not stored."""
        self._require_open()
        if signal.shape != self._frame_shape or not np.can_cast(signal.dtype, self._dtype):
            raise ScanError(
                f"A frame is {signal.shape} of {signal.dtype}; this scan holds "
                f"{self._frame_shape} of {self._dtype}."
            )
        if self._frames >= self.frames_planned:
            raise ScanError(f"All {self.frames_planned} planned frames are already stored.")
        contiguous = np.ascontiguousarray(signal, self._dtype)
        crc32c = chunks.write_frame(self.path, self._frames, contiguous)
        journal.write_record(self.path, journal.Record(self._frames, crc32c, labels))
        self._frames += 1

    def sync_is_due(self, since_last_s: float) -> bool:
        waiting_bytes = (self._frames - self._frames_synced) * self._frame_bytes
        return since_last_s >= SYNC_EVERY_S or waiting_bytes >= _SYNC_SOONER_BYTES

    def sync(self) -> None:
        """Make every frame appended so far durable. Does nothing once the scan is ending."""
        with self._syncing:
            if not self._ending:
                self._sync_new_frames()

    def finish(
        self, outcome: str, attributes: Mapping[str, Any], skin_pulses: Sequence[SkinPulse] | None
    ) -> None:
        """End the scan, durably. If this raises, it may be called again with another outcome."""
        if self._finished:
            raise ScanError(f"{self.path} is finished, and cannot be changed.")
        if outcome not in OUTCOMES:
            raise ScanError(f"The outcome is {outcome!r}; it must be one of {', '.join(OUTCOMES)}.")
        with self._syncing:
            self._ending = True
        (self.path / RESERVE).unlink(missing_ok=True)
        records = self._durable_records()
        if outcome == "completed":
            self._require_complete(records)
        self._attributes.update(attributes)
        close_scan(self.path, records, self._root_attributes(outcome), skin_pulses)
        self._frames = len(records)
        self._finished = True

    def _lay_out(self, folder: Path, positions: Mapping[str, ArrayLike]) -> None:
        _, written = write_columns(folder, ELEMENT_COLUMNS, "element", positions)
        make_folder(folder / SIGNAL)
        make_folder(chunks.frames_folder(folder))
        # No frames until the end, so that no other reader shows fill values as data.
        signal = signal_document([0, *self._frame_shape], self._dtype)
        write_file(folder / SIGNAL / METADATA, encoded(signal))
        write_file(folder / JOURNAL)
        sync_under(folder, [*written, folder / SIGNAL / METADATA, folder / JOURNAL])
        sync_folders([chunks.frames_folder(folder)])
        write_root(folder, self._root_attributes(None))
        size = _RESERVE_BYTES + _RESERVE_BYTES_PER_FRAME * self.frames_planned
        size += (folder / METADATA).stat().st_size
        write_file(folder / RESERVE, os.urandom(size))  # A compressing disk would not keep zeros.

    def _root_attributes(self, outcome: str | None) -> dict[str, Any]:
        return self._attributes | {
            "format_version": FORMAT_VERSION,
            "outcome": outcome,
            "frames": self._frames,
            "frames_planned": self.frames_planned,
            "z_uncertainty_mm": None,
        }

    def _sync_new_frames(self) -> None:
        new = range(self._frames_synced, self._frames)
        if not new:
            return
        try:
            files = self._chunk_paths(new)
            start_write_back(files)
            sync_under(chunks.frames_folder(self.path), files)
            # Here and not in `append`, which must never wait for the drive.
            start_write_back(self._chunk_paths(range(new.stop, self._frames)))
            sync_files([self.path / JOURNAL])
        except OSError as error:
            # A second fsync may succeed although the data never reached the disk.
            self._sync_error = error
            raise
        self._frames_synced = new.stop

    def _chunk_paths(self, frames: range) -> list[Path]:
        return [chunks.frame_path(self.path, frame) for frame in frames]

    def _durable_records(self) -> journal.Records:
        if self._sync_error is None:
            try:
                self._sync_new_frames()
            except OSError:  # Kept in _sync_error, which rules out `completed`.
                return salvage_frames(self.path)
            records = journal.read_records(self.path)[: self._frames]
            if np.array_equal(records["frame"], np.arange(self._frames)):
                return records
        return salvage_frames(self.path)

    def _require_complete(self, records: journal.Records) -> None:
        if self._sync_error is not None:
            raise ScanError(f"The scan is not complete: the disk failed: {self._sync_error}.")
        if len(records) != self.frames_planned:
            raise ScanError(
                f"The scan is not complete: it has {len(records)} of {self.frames_planned} frames."
            )
        wrong = np.flatnonzero(records["pulse_index"] != np.arange(len(records)))
        if wrong.size:
            raise ScanError(
                f"The scan is not complete: frame {wrong[0]} is of pulse "
                f"{records['pulse_index'][wrong[0]]}."
            )

    def _require_open(self) -> None:
        if self._ending:
            raise ScanError(f"{self.path} has ended, and cannot be changed.")
