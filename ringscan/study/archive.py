"""Copies scans out of the data folder, and frees their space only once the copy is proven."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ringscan.study.holdings import FoundScan, StudyError, erase, survey
from ringscan.study.mirror import mirror
from ringscan.study.register import ARCHIVE, Register
from ringscan_api.records.offline import OfflineRecords
from ringscan_storage.copies import Copy, read_exports


@dataclass(frozen=True)
class Selection:
    names: Sequence[str] = ()
    """Ids or folders. With none, every scan."""
    subject: str | None = None
    before: date | None = None

    def takes(self, scan: FoundScan) -> bool:
        if self.names and not any(_is_called(scan, name) for name in self.names):
            return False
        if self.subject is not None and scan.attributes.get("subject") != self.subject:
            return False
        started = scan.attributes.get("started_utc")
        day = datetime.fromisoformat(started).astimezone().date() if started else date.max
        return self.before is None or day < self.before


class Archived(BaseModel):
    scan: Path
    status: Literal["copied", "freed", "failed"]
    archive: Path | None = None
    error: str | None = None


def archive(
    records: OfflineRecords,
    destination: Path,
    selection: Selection,
    progress: Callable[[float, str], None],
    *,
    free: bool,
) -> Iterator[Archived]:
    """A scan that fails stays as it is, and does not stop the rest."""
    data_dir, destination = records.data_dir, destination.resolve()
    if destination.is_relative_to(data_dir):
        raise StudyError(f"{destination} is inside the data folder. An archive must lie elsewhere.")
    register, holdings = Register.of(data_dir), survey([data_dir])
    # A folder that a link leads to is not this data folder's to move.
    here = [s for s in holdings.scans if s.path.resolve() == s.path and not s.is_draft]
    for name in selection.names:
        if not any(_is_called(scan, name) for scan in here):
            raise StudyError(f"There is no scan {name} in {data_dir}.")
    for folder in holdings.remains:
        erase(folder)
    scans = [scan for scan in here if selection.takes(scan)]
    for n, scan in enumerate(scans):
        target = destination / scan.path.relative_to(data_dir)

        def show(share: float, n: int = n) -> None:
            progress((n + share) / len(scans), scans[n].path.name)

        try:
            _archive_one(records, register, scan, target, show, free)
        except (StudyError, OSError) as error:
            yield Archived(scan=scan.path, status="failed", error=str(error))
        else:
            yield Archived(scan=scan.path, status="freed" if free else "copied", archive=target)


def _archive_one(
    records: OfflineRecords,
    register: Register,
    scan: FoundScan,
    target: Path,
    progress: Callable[[float], None],
    free: bool,
) -> None:
    if scan.unfinished:
        raise StudyError("It is unfinished. Start the service, which recovers it.")
    if scan.problem:
        raise StudyError(scan.problem)
    if target.resolve().is_relative_to(records.data_dir):
        raise StudyError(f"{target} leads back into the data folder.")
    exports = read_exports(scan.path)
    mirror(scan, target, progress)
    register.add([*exports, Copy.now(ARCHIVE, target, scan.path, scan.attributes)])
    register.save(records.data_dir)
    records.audit("archived", scan.id, to=str(target), free=free)
    if free:
        records.relocate(scan.id, scan.path, target)
        erase(scan.path)


def _is_called(scan: FoundScan, name: str) -> bool:
    return name in (scan.id, scan.path.name) or Path(name).resolve() == scan.path
