"""Notes and corrections, kept inside a finished scan. One process at a time may add them."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from ringscan_storage.files import make_folder, replace_file, sync_folders
from ringscan_storage.layout import ANNOTATIONS, ScanError
from ringscan_storage.metadata import (
    ATTRIBUTES_CHECKSUM,
    Document,
    attributes_checksum,
    read_root,
    write_root,
)
from ringscan_storage.remarks import Correction, Identity, Note

Entry = TypeVar("Entry", Note, Correction)

_NOTES = Path(ANNOTATIONS, "notes.json")
_CORRECTIONS = Path(ANNOTATIONS, "corrections.json")
_NOTE_LIST, _CORRECTION_LIST = TypeAdapter(list[Note]), TypeAdapter(list[Correction])
_TIMES_CORRECTED = "times_corrected"


def read_notes(scan: str | os.PathLike[str]) -> list[Note]:
    """Oldest first."""
    return _read(Path(scan, _NOTES), _NOTE_LIST)


def read_corrections(scan: str | os.PathLike[str]) -> list[Correction]:
    """Oldest first. One that a crash kept from reaching the attributes never happened."""
    applied = read_root(Path(scan))["attributes"].get(_TIMES_CORRECTED, 0)
    return _read(Path(scan, _CORRECTIONS), _CORRECTION_LIST)[:applied]


def add_note(scan: str | os.PathLike[str], author: str, text: str) -> Note:
    """Durable on return."""
    _finished_root(Path(scan))
    note = Note(time_utc=datetime.now(UTC), author=author, text=text)
    _write(Path(scan, _NOTES), _NOTE_LIST, [*read_notes(scan), note])
    return note


def correct(scan: str | os.PathLike[str], new: Identity, author: str, reason: str) -> Correction:
    """Sets the attributes `subject` and `side`. `plan` stays as it was run. Durable on return."""
    scan = Path(scan)
    root = _finished_root(scan)
    attributes = root["attributes"]
    if attributes.get(ATTRIBUTES_CHECKSUM) != attributes_checksum(attributes):
        # A new checksum would vouch for the damage.
        raise ScanError(f"The attributes of {scan} fail their checksum: damaged, or edited.")
    old = Identity(subject=attributes.get("subject"), side=attributes.get("side"))
    correction = Correction(
        time_utc=datetime.now(UTC), author=author, reason=reason, old=old, new=new
    )
    history = [*read_corrections(scan), correction]
    # The old value is on the disk before the new one replaces it.
    _write(scan / _CORRECTIONS, _CORRECTION_LIST, history)
    members = (root.get("consolidated_metadata") or {}).get("metadata")
    write_root(scan, {**attributes, **new.model_dump(), _TIMES_CORRECTED: len(history)}, members)
    return correction


def _finished_root(scan: Path) -> Document:
    root = read_root(scan)
    if root["attributes"].get("outcome") is None:
        raise ScanError(f"{scan} is not finished. Wait, or start the service to recover it.")
    return root


def _read(path: Path, entries: TypeAdapter[list[Entry]]) -> list[Entry]:
    try:
        return entries.validate_json(path.read_bytes())
    except FileNotFoundError:
        return []
    except ValidationError as error:
        raise ScanError(f"{path} is damaged: {error.errors()[0]['msg']}.") from error


def _write(path: Path, entries: TypeAdapter[list[Entry]], values: list[Entry]) -> None:
    make_folder(path.parent)
    sync_folders([path.parent.parent])
    replace_file(path, entries.dump_json(values, indent=1))
