"""Checks every checksum and count of a scan, going on past each fault. It changes nothing."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringscan_storage import chunks
from ringscan_storage.arrays import StoredArray, column_checksums
from ringscan_storage.counts import Problem, count_problems
from ringscan_storage.history_files import list_problems, scan_id, sealed_history
from ringscan_storage.layout import (
    COLUMN_CHECKSUMS,
    ELEMENT_COLUMNS,
    FRAME_COLUMNS,
    METADATA,
    OUTCOMES,
    SIGNAL,
    SIGNAL_CHECKSUMS,
    SKIN_PULSE_COLUMNS,
    SKIN_PULSES,
    ScanError,
    SkinPulse,
    UnknownFormat,
)
from ringscan_storage.metadata import (
    ATTRIBUTES_CHECKSUM,
    Document,
    attributes_checksum,
    group_document,
    read_document,
    read_root,
)
from ringscan_storage.reader import checked_skin_pulses, open_scan
from ringscan_storage.truth import require_not_withdrawn, whole_history

__all__ = ["Problem", "Verification", "verify_scan"]

Progress = Callable[[int, int], None]
"""Called with the frames checked so far, and their total."""

_COLUMNS = (*FRAME_COLUMNS, *ELEMENT_COLUMNS)
_SKIN_COLUMNS = tuple(f"{SKIN_PULSES}/{name}" for name in SKIN_PULSE_COLUMNS)
_MAX_MISSING = 100_000


@dataclass
class Verification:
    path: Path
    attributes: dict[str, Any] = field(default_factory=dict)
    frames: int = 0
    labels: dict[str, NDArray[Any]] = field(default_factory=dict)
    """The per-frame arrays that could be read."""
    skin_pulses: list[SkinPulse] | None = None
    problems: list[Problem] = field(default_factory=list)
    behind: bool = False
    """The copy is sound, but its own files lack a correction that its study knows of."""


def verify_scan(path: str | os.PathLike[str], progress: Progress | None = None) -> Verification:
    """Raises UnknownFormat for what is not a scan. Damage is reported, not raised."""
    found = Verification(Path(path))
    root = None
    try:
        root = read_root(found.path)
    except UnknownFormat:
        raise
    except ScanError as error:
        found.problems.append(Problem(str(error)))
    if root:
        found.attributes = root["attributes"]
        found.problems += _attribute_problems(found.attributes)
        if not found.problems:
            _check_history(found)

    try:
        signal = StoredArray.open(found.path / SIGNAL, 3)
        if root and found.attributes.get("outcome") is None:
            scan = open_scan(found.path)
            found.frames = scan.frames
            found.labels = {name: getattr(scan, name) for name in FRAME_COLUMNS}
        else:
            _check_finished(found, signal, root)
        if not signal.native:
            raise ScanError("The signal is not encoded as ringscan writes it: no frame is checked.")
        found.problems += _frame_problems(found, signal, progress)
    except OSError as error:
        found.problems.append(Problem(str(error)))
    return found


def _attribute_problems(attributes: dict[str, Any]) -> Iterator[Problem]:
    if attributes.get(ATTRIBUTES_CHECKSUM) != attributes_checksum(attributes):
        yield Problem(f"The attributes in {METADATA} fail their checksum: damaged, or edited.")
    if started := attributes.get("started_utc"):
        try:
            datetime.fromisoformat(started)
        except (ValueError, TypeError):
            yield Problem("The attribute `started_utc` is not a time.")
    outcome = attributes.get("outcome")
    if outcome is None:
        yield Problem(
            "The scan is unfinished. If it is not running, start the service, which recovers it."
        )
    elif outcome not in OUTCOMES:
        yield Problem(f"The outcome is {outcome!r}, which is none of {', '.join(OUTCOMES)}.")


def _check_history(found: Verification) -> None:
    try:
        history = whole_history(found.path, found.attributes)
        require_not_withdrawn(found.path, history)
        found.behind = history.applied_to(found.attributes) != found.attributes
        if own := sealed_history(found.path, scan_id(found.attributes)):
            found.problems += map(Problem, list_problems(found.path, own))
    except ScanError as error:
        found.problems.append(Problem(str(error)))


def _check_finished(found: Verification, signal: StoredArray, root: Document | None) -> None:
    found.frames, elements, _ = signal.shape
    found.labels = _read_columns(found, list(FRAME_COLUMNS), found.frames, "frame")
    _read_columns(found, list(ELEMENT_COLUMNS), elements, "element")
    try:
        found.skin_pulses = checked_skin_pulses(found.path, {})
    except ScanError as error:
        found.problems.append(Problem(f"In {SKIN_PULSES}: {error}"))
    if root:
        found.problems += count_problems(found.attributes, found.frames, found.labels)
        found.problems += _consolidated_problems(found.path, root)
        found.problems += _replaced_columns(found.path, found.attributes.get(COLUMN_CHECKSUMS))
    found.problems += _stray_chunks(found.path, found.frames)


def _read_columns(
    found: Verification, names: list[str], length: int, dimension: str
) -> dict[str, NDArray[Any]]:
    columns = {}
    for name in names:
        try:
            stored = StoredArray.open(found.path / name, 1)
            if not stored.native:
                found.problems.append(Problem(f"{name} is not encoded as ringscan writes it."))
            if stored.shape[0] != length:
                first = min(length, stored.shape[0])
                message = (
                    f"The signal has {length} {dimension}s, but {name} has {stored.shape[0]} "
                    f"values: they disagree from {dimension} {first} on."
                )
                found.problems.append(Problem(message, first if dimension == "frame" else None))
            columns[name] = stored.read_column()
        except ScanError as error:
            found.problems.append(Problem(str(error)))
    return columns


def _consolidated_problems(scan: Path, root: Document) -> Iterator[Problem]:
    """An array's metadata has no checksum, but it is stored twice."""
    consolidated = root.get("consolidated_metadata")
    copies = consolidated.get("metadata") if isinstance(consolidated, dict) else None
    if not isinstance(copies, dict) or root != group_document(root["attributes"], copies):
        yield Problem(f"The consolidated metadata in {METADATA} is missing or damaged.")
        return
    names = [SIGNAL, *_COLUMNS]
    if SKIN_PULSES in copies or (scan / SKIN_PULSES).exists():
        names += [SKIN_PULSES, *_SKIN_COLUMNS]
    for name in names:
        try:
            if _essentials(read_document(scan / name)) != _essentials(copies.get(name)):
                yield Problem(f"{name}/{METADATA} differs from its copy in the scan's {METADATA}.")
        except ScanError as error:
            yield Problem(str(error))


def _essentials(document: object) -> object:
    if not isinstance(document, dict):
        return document
    empty = {
        "storage_transformers": [],  # zarr-python adds this when it saves metadata again.
        "consolidated_metadata": group_document({}, members={})["consolidated_metadata"],
    }
    return empty | document


def _replaced_columns(scan: Path, recorded: object) -> Iterator[Problem]:
    if not isinstance(recorded, dict):
        yield Problem(f"The attribute `{COLUMN_CHECKSUMS}` is missing or damaged.")
        return
    for name, crc32c in column_checksums(scan, [*_COLUMNS, *_SKIN_COLUMNS]).items():
        if crc32c != recorded.get(name):
            yield Problem(f"{name} is not the data that was recorded: its chunk was replaced.")


def _stray_chunks(scan: Path, frames: int) -> Iterator[Problem]:
    present = chunks.frames_with_a_folder(scan) if chunks.frames_folder(scan).is_dir() else []
    for frame in present:
        if frame >= frames and (path := chunks.frame_path(scan, frame)).exists():
            message = f"Frame {frame} is stray: {path} lies past the scan's {frames} frames."
            yield Problem(message, frame)


def _frame_problems(
    found: Verification, signal: StoredArray, progress: Progress | None
) -> Iterator[Problem]:
    # A damaged shape may claim billions of frames.
    present = len(chunks.frames_with_a_folder(found.path)) if found.frames > _MAX_MISSING else 0
    if found.frames > present + _MAX_MISSING:
        raise ScanError(f"The signal claims {found.frames} frames, and has chunks for {present}.")
    recorded = found.labels.get(SIGNAL_CHECKSUMS, np.empty(0))
    decoded = np.empty(signal.shape[1:], signal.dtype)
    for frame in range(found.frames):
        what = f"Frame {frame}"
        try:
            chunk = chunks.read_chunk(chunks.frame_path(found.path, frame), what)
            if frame < len(recorded):
                chunks.require_recorded(chunk, recorded[frame], recorded, what)
            chunks.decode_frame(chunk, decoded, what)
        except ScanError as error:
            yield Problem(str(error), frame)
        if progress:
            progress(frame + 1, found.frames)
