"""How a scan ends on disk. The writer and recovery share these steps, and each can be repeated."""

import math
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ringscan_storage import chunks
from ringscan_storage.array_documents import signal_document
from ringscan_storage.arrays import StoredArray, column_checksums, write_columns
from ringscan_storage.files import (
    make_folder,
    rename,
    replace_file,
    sync_folders,
    sync_under,
    write_file,
)
from ringscan_storage.journal import Records, read_records
from ringscan_storage.layout import (
    COLUMN_CHECKSUMS,
    ELEMENT_COLUMNS,
    FRAME_COLUMNS,
    JOURNAL,
    METADATA,
    SIGNAL,
    SKIN_PULSE_COLUMNS,
    SKIN_PULSES,
    UNLABELLED,
    SkinPulse,
)
from ringscan_storage.metadata import (
    Document,
    encoded,
    group_document,
    read_document,
    write_root,
)


def salvage_frames(scan: Path) -> Records:
    """Keep each frame whose chunk and record are both whole, close the gaps, and sync them."""
    records = read_records(scan)
    unclaimed = _whole_chunks(scan)
    kept: list[int] = []
    sources: list[int] = []
    for row, (frame, crc32c) in enumerate(records[["frame", "signal_crc32c"]].tolist()):
        # A salvage that was itself cut short may have moved the chunk to its new place already.
        for source in (frame, len(kept)):
            if unclaimed.get(source) == crc32c:
                del unclaimed[source]
                kept.append(row)
                sources.append(source)
                break

    for frame in unclaimed:  # Data that cannot be labelled is set aside, never deleted.
        make_folder(scan / UNLABELLED)
        _move(scan, chunks.frame_path(scan, frame), scan / UNLABELLED / str(frame))
    for frame, source in enumerate(sources):
        if source != frame:
            _move(scan, chunks.frame_path(scan, source), chunks.place_for_frame(scan, frame))
    sync_under(scan, [chunks.frame_path(scan, frame) for frame in range(len(kept))])
    return records[kept]


def close_scan(
    scan: Path,
    records: Records,
    attributes: Mapping[str, Any],
    skin_pulses: Sequence[SkinPulse] | None,
) -> None:
    """The records' chunks are durable already. `attributes` holds the outcome, which goes last."""
    for frame in chunks.frames_with_a_folder(scan):
        if frame >= len(records):
            shutil.rmtree(chunks.frame_folder(scan, frame))
    sync_folders([chunks.frames_folder(scan)])

    labels = {name: records[name] for name in FRAME_COLUMNS}
    members, written = write_columns(scan, FRAME_COLUMNS, "frame", labels)
    members |= {name: read_document(scan / name) for name in ELEMENT_COLUMNS}
    if (scan / SKIN_PULSES).exists():
        shutil.rmtree(scan / SKIN_PULSES)
    if skin_pulses is not None:
        members |= _write_skin_pulses(scan / SKIN_PULSES, skin_pulses, written)
    sync_under(scan, written)
    checksums = column_checksums(scan, members)

    signal = StoredArray.open(scan / SIGNAL, 3)
    members[SIGNAL] = signal_document([len(records), *signal.shape[1:]], signal.dtype)
    replace_file(scan / SIGNAL / METADATA, encoded(members[SIGNAL]))

    z_uncertainty_mm = float(records["z_uncertainty_mm"].max()) if len(records) else math.nan
    if "z_mm" in (attributes.get("declared") or ()):  # Nothing bounds a height that is unproved.
        z_uncertainty_mm = math.nan
    totals = {
        "frames": len(records),
        "z_uncertainty_mm": z_uncertainty_mm,
        COLUMN_CHECKSUMS: checksums,
    }
    write_root(scan, {**attributes, **totals}, members)
    with suppress(OSError):  # The outcome stands, and nothing reads a finished scan's journal.
        (scan / JOURNAL).unlink()


def _whole_chunks(scan: Path) -> dict[int, int]:
    checksums = {}
    for frame in chunks.frames_with_a_folder(scan):
        # Any other error may pass, so it ends the salvage before a frame is given up.
        with suppress(FileNotFoundError):
            chunk = chunks.frame_path(scan, frame).read_bytes()
            if chunks.is_intact(chunk):
                checksums[frame] = chunks.stored_checksum(chunk)
    return checksums


def _move(scan: Path, source: Path, target: Path) -> None:
    rename(source, target)
    sync_under(scan, [target])  # Before the next move can take the place that this one left.


def _write_skin_pulses(
    group: Path, pulses: Sequence[SkinPulse], written: list[Path]
) -> dict[str, Document]:
    make_folder(group)
    write_file(group / METADATA, encoded(group_document({})))
    values = {name: [getattr(pulse, name) for pulse in pulses] for name in SKIN_PULSE_COLUMNS}
    documents, files = write_columns(group, SKIN_PULSE_COLUMNS, "pulse", values)
    written += [group / METADATA, *files]
    members = {f"{SKIN_PULSES}/{name}": document for name, document in documents.items()}
    return {SKIN_PULSES: group_document({}, members={}), **members}
