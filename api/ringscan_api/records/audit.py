"""The append-only log of who did what, and of what became of it."""

import csv
import io
import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ringscan_api.documents import Action, AuditEntry, Page
from ringscan_api.problems import ProblemError
from ringscan_api.records import chain
from ringscan_api.records.chain import NewEntry
from ringscan_api.records.database import Database
from ringscan_api.records.opening import FILE_NAME, reading
from ringscan_api.study_documents import AuditCheck
from ringscan_storage.cell_text import as_text, csv_bytes

if TYPE_CHECKING:
    import asyncio

_DENIAL_INTERVAL_S = 60.0


class AuditLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._denials: Counter[str] = Counter()
        self._last_peer: str | None = None
        self._denials_due: asyncio.TimerHandle | None = None

    def append(
        self, action: Action, actor: str | None = None, scan_id: str | None = None, **detail: object
    ) -> None:
        """Never waits and never fails. Follow it with `flush` where the entry must be on disk."""
        self._database.log(NewEntry.now(action, actor, scan_id, detail))

    async def flush(self) -> None:
        await self._database.flush()

    def count_denial(self, kind: str, peer: str | None) -> None:
        """Anyone can cause these, so they share one entry a minute and cannot fill the disk."""
        self._denials[kind] += 1
        self._last_peer = peer
        if self._denials_due is None:
            self.append_denials()

    def append_denials(self) -> None:
        self._denials_due = None
        if self._denials:
            self.append("access_denied", counts=dict(self._denials), last_peer=self._last_peer)
            self._denials.clear()
            import asyncio  # Slow to import, and the commands have no event loop.

            loop = asyncio.get_running_loop()
            self._denials_due = loop.call_later(_DENIAL_INTERVAL_S, self.append_denials)

    async def page(
        self,
        limit: int,
        cursor: str | None = None,
        *,
        action: Action | None = None,
        actor: str | None = None,
        scan_id: str | None = None,
    ) -> Page[AuditEntry]:
        filters = {"action = ?": action, "actor = ?": actor, "scan_id = ?": scan_id}
        rows, following = await self._database.page("audit", filters, limit, cursor)
        entries = [
            AuditEntry.model_validate(
                {**row, "id": row["position"], "detail": json.loads(row["detail"])}
            )
            for row in rows
        ]
        return Page[AuditEntry](items=entries, next=following)


def check_audit_log(data_dir: Path) -> AuditCheck:
    """Reads all of it, so it blocks."""
    head = chain.read_head(data_dir)  # First, since the log may grow meanwhile.
    with _reading_log(data_dir) as connection:
        return chain.check(connection, head)


def audit_csv(data_dir: Path) -> bytes:
    """Oldest first. It blocks."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)  # So that no semicolon splits a cell.
    writer.writerow(("id", "time_utc", "action", "actor", "scan_id", "detail", "sha256"))
    query = "SELECT * FROM audit LEFT JOIN audit_chain USING (position) ORDER BY position"
    with _reading_log(data_dir) as connection:
        for position, time_utc, *cells in connection.execute(query):
            writer.writerow((position, time_utc, *map(as_text, cells)))
    return csv_bytes(text.getvalue())


@contextmanager
def _reading_log(data_dir: Path) -> Iterator[sqlite3.Connection]:
    try:
        with reading(data_dir / FILE_NAME) as connection:
            yield connection
    except sqlite3.Error as error:
        cause = f"{data_dir / FILE_NAME}, which holds the audit log, cannot be read: {error}."
        remedy = "`ringscan restore --records` brings it back from an archive."
        raise ProblemError("records-unavailable", cause, remedy) from error
