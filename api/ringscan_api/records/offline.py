"""The records, for a command that holds the data folder while no service runs."""

import asyncio
import getpass
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from ringscan_api.claims import claim_data_folder
from ringscan_api.documents import Action
from ringscan_api.records.audit import AuditLog
from ringscan_api.records.database import Database


class Row(NamedTuple):
    id: str
    path: Path
    subject: str


class OfflineRecords:
    """Each change is on the disk when its call returns, or raises ProblemError."""

    def __init__(self, data_dir: Path, database: Database, runner: asyncio.Runner) -> None:
        self.data_dir = data_dir
        self._database, self._run = database, runner.run

    def rows(self) -> list[Row]:
        rows = self._run(self._database.read("SELECT id, folder, subject FROM scans"))
        return [Row(row["id"], self.data_dir / row["folder"], row["subject"]) for row in rows]

    def audit(self, action: Action, scan_id: str | None = None, **detail: object) -> None:
        AuditLog(self._database).append(action, getpass.getuser(), scan_id, **detail)
        self._run(self._database.flush())

    def relocate(self, scan_id: str, old: Path, new: Path) -> None:
        """The scan stays listed, and is read from its new place whenever that can be reached."""
        self._database.write(
            "UPDATE scans SET folder = ? WHERE id = ? AND folder = ?",
            (str(new), scan_id, str(old.relative_to(self.data_dir))),
        )
        self._run(self._database.flush())

    def forget(self, scan_ids: Iterable[str]) -> None:
        for scan_id in scan_ids:
            self._database.write("DELETE FROM results WHERE scan_id = ?", (scan_id,))
            self._database.write("DELETE FROM scans WHERE id = ?", (scan_id,))
        self._run(self._database.flush())


@contextmanager
def offline_records(data_dir: Path) -> Iterator[OfflineRecords]:
    """Raises StartupError if a service is using the folder. None can start meanwhile."""

    async def connect() -> Database:
        return Database(data_dir)

    with (
        claim_data_folder(data_dir),
        asyncio.Runner() as runner,
        closing(runner.run(connect())) as database,
    ):
        yield OfflineRecords(data_dir, database, runner)
