"""Ends the scans that a crash left unfinished. Run it only while nothing writes to the folder."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ringscan_storage.closing import close_scan, salvage_frames
from ringscan_storage.layout import CREATING, JOURNAL, RESERVE
from ringscan_storage.reader import read_attributes


@dataclass(frozen=True)
class Recovery:
    path: Path
    frames: int
    error: str | None
    """Why the scan could not be recovered. It stays unfinished, and is tried again next time."""


def recover_scans(data_dir: str | os.PathLike[str]) -> list[Recovery]:
    recoveries = []
    for path in sorted(_candidates(data_dir)):
        try:
            if path.name.endswith(CREATING):
                shutil.rmtree(path)  # It never became a scan, so it holds no frame.
            elif read_attributes(path).get("outcome") is None:
                recoveries.append(Recovery(path, _recover(path), None))
        except OSError as error:
            recoveries.append(Recovery(path, 0, str(error)))
    return recoveries


def _candidates(data_dir: str | os.PathLike[str]) -> Iterator[Path]:
    """One look-up for each scan: only an unfinished one has a journal."""
    for parent, folders, _ in os.walk(data_dir):
        for name in folders:
            if name.endswith(f".zarr{CREATING}") or (
                name.endswith(".zarr") and os.path.lexists(f"{parent}/{name}/{JOURNAL}")
            ):
                yield Path(parent, name)
        folders[:] = [name for name in folders if not name.endswith((".zarr", CREATING))]


def _recover(scan: Path) -> int:
    attributes = read_attributes(scan)
    (scan / RESERVE).unlink(missing_ok=True)
    records = salvage_frames(scan)
    reason = (
        f"The service or the computer stopped during this scan. {len(records)} of "
        f"{attributes.get('frames_planned')} frames were recovered. Repeat the scan."
    )
    close_scan(scan, records, attributes | {"outcome": "interrupted", "reason": reason}, None)
    return len(records)
