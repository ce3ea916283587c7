"""Where a scan's data has gone. Each export leaves an entry in the scan, which travels with it."""

import getpass
import uuid
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError

from ringscan_storage.files import make_folder, replace_file, sync_folders
from ringscan_storage.layout import ANNOTATIONS, ScanError
from ringscan_storage.metadata import attributes_checksum

EXPORTS = Path(ANNOTATIONS, "exports")


class Copy(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: str
    """`archive`, or the format of an export."""
    path: str
    scan_id: str
    subject: str | None
    """As the copy is labelled. The scan may have been corrected since."""
    times_corrected: int
    time_utc: AwareDatetime
    user: str

    @classmethod
    def now(cls, kind: str, path: Path, scan: Path, attributes: Mapping[str, Any]) -> Self:
        return cls(
            kind=kind,
            path=str(path.resolve()),
            scan_id=scan_id(scan, attributes),
            subject=attributes.get("subject"),
            times_corrected=attributes.get("times_corrected", 0),
            time_utc=datetime.now(UTC),
            user=getpass.getuser(),
        )


def scan_id(scan: Path, attributes: Mapping[str, Any]) -> str:
    """A rig names each folder by its id, which serves when the attributes cannot be read."""
    if not attributes:
        return scan.name.partition(".zarr")[0]
    return str(attributes.get("id") or f"unnamed-{attributes_checksum(attributes):08x}")


def prepare_export_log(scan: Path) -> None:
    make_folder(scan / ANNOTATIONS)
    make_folder(scan / EXPORTS)
    sync_folders([scan, scan / ANNOTATIONS])


def log_export(scan: Path, export: Copy) -> None:
    """One file an entry, so that exports at the same time need no lock."""
    replace_file(scan / EXPORTS / f"{uuid.uuid4().hex}.json", export.model_dump_json().encode())


def read_exports(scan: Path) -> list[Copy]:
    """Oldest first."""
    exports = []
    for path in (scan / EXPORTS).glob("*.json"):
        try:
            exports.append(Copy.model_validate_json(path.read_bytes()))
        except ValidationError as error:
            raise ScanError(
                f"{path}, the record of an export, is damaged. Note what it says, and remove it."
            ) from error
    return sorted(exports, key=lambda export: export.time_utc)
