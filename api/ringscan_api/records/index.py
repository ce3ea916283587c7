"""The list of scans. It names each scan's folder within the data folder, which may be moved.

A scan that `ringscan archive` has moved out is named by its whole path.
"""

import json
import sqlite3
from datetime import UTC, date
from pathlib import Path
from typing import TYPE_CHECKING

from ringscan_acquisition.phases import Phase
from ringscan_acquisition.status import ScanStatus
from ringscan_api.documents import ListedScan, Page
from ringscan_api.records.database import Database

if TYPE_CHECKING:
    from ringscan_api.console_documents import Subject

_UPSERT = """
INSERT INTO scans
    (id, folder, done, subject, visit, started_utc, purpose, outcome, copies, document)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT (id) DO UPDATE SET folder = excluded.folder, stamp = NULL, done = excluded.done,
    subject = excluded.subject, visit = excluded.visit, purpose = excluded.purpose,
    outcome = excluded.outcome,
    copies = excluded.copies + json_array_length(archived), document = excluded.document
"""
# An alignment burst is stored as a scan, but is no part of a study.
_PURPOSE_IS_NOT = "purpose != ?"
# These two read only the index of subjects, and not the scans' much larger rows.
_SEARCH = """position IN (
    SELECT position FROM scans INDEXED BY scans_by_subject WHERE instr(casefold(subject), ?))"""
_SUBJECTS = """(
    SELECT subject, max(position) AS position FROM scans INDEXED BY scans_by_subject
    GROUP BY subject)"""
_VISITS = f"""
SELECT subject, visit, count(*) AS scans, max(started_utc) AS last_utc FROM scans
WHERE subject IN (SELECT value FROM json_each(?)) AND {_PURPOSE_IS_NOT}
    AND (copies OR json_extract(document, '$.started'))
GROUP BY subject, visit ORDER BY max(position) DESC
"""


class ScanIndex:
    def __init__(self, database: Database, data_dir: Path) -> None:
        self._database = database
        self.data_dir = data_dir

    def put(self, scan: ScanStatus) -> None:
        path = Path(scan.path)
        self._database.write(
            _UPSERT,
            (
                scan.id,
                path.name if path.parent == self.data_dir else str(path),
                scan.phase is Phase.DONE,
                scan.plan.subject,
                scan.plan.visit,
                scan.started_utc.astimezone(UTC).isoformat(),
                scan.plan.purpose,
                scan.outcome,
                1 if scan.frames else None,
                scan.model_dump_json(include=set(ScanStatus.model_fields)),
            ),
        )

    async def get(self, scan_id: str) -> ScanStatus | None:
        rows = await self._database.read("SELECT * FROM listed WHERE id = ?", (scan_id,))
        return self._scan(rows[0]) if rows else None

    async def page(
        self,
        limit: int,
        cursor: str | None = None,
        *,
        subject: str | None = None,
        visit: str | None = None,
        day: date | None = None,
        search: str | None = None,
    ) -> Page[ScanStatus]:
        local_day = day.isoformat() if day else None
        filters = {
            _PURPOSE_IS_NOT: "alignment",
            "subject = ?": subject,
            _SEARCH: search and search.casefold(),
            # Most scans are of a first visit. The plus makes SQLite use the other filter's index.
            "+visit = ?" if subject or day or search else "visit = ?": visit,
            "started_utc >= strftime('%Y-%m-%dT%H:%M:%S', ?, 'utc')": local_day,
            "started_utc < strftime('%Y-%m-%dT%H:%M:%S', ?, '+1 day', 'utc')": local_day,
        }
        rows, following = await self._database.page("listed", filters, limit, cursor)
        return Page[ScanStatus](items=[self._scan(row) for row in rows], next=following)

    async def subjects(self, limit: int, cursor: str | None, search: str | None) -> "Page[Subject]":
        from ringscan_api.console_documents import Subject, Visit  # The commands need none.

        filters = {"instr(casefold(subject), ?)": search and search.casefold()}
        rows, following = await self._database.page(_SUBJECTS, filters, limit, cursor)
        visits: dict[str, list[Visit]] = {row["subject"]: [] for row in rows}
        for row in await self._database.read(_VISITS, (json.dumps(list(visits)), "alignment")):
            visits[row["subject"]].append(Visit.model_validate(dict(row)))
        subjects = [
            Subject(
                subject=subject,
                scans=sum(visit.scans for visit in theirs),
                last_utc=theirs[0].last_utc,
                visits=theirs,
            )
            for subject, theirs in visits.items()
            if theirs  # Or it has only bursts, or was corrected between the two reads.
        ]
        return Page[Subject](items=subjects, next=following)

    async def outcomes(self) -> dict[str, int]:
        """How many scans have ended in each way."""
        query = "SELECT outcome, count(*) FROM scans WHERE outcome IS NOT NULL GROUP BY outcome"
        return {row[0]: row[1] for row in await self._database.read(query)}

    async def where(self, condition: str) -> list[ScanStatus]:
        rows = await self._database.read(f"SELECT * FROM listed WHERE {condition}")
        return [self._scan(row) for row in rows]

    def ids_of(self, subject: str) -> list[str]:
        rows = self._database.query("SELECT id FROM scans WHERE subject = ?", (subject,))
        return [row["id"] for row in rows]

    def find(self, scan_id: str) -> ScanStatus | None:
        """As `get`, but it blocks."""
        rows = self._database.query("SELECT * FROM listed WHERE id = ?", (scan_id,))
        return self._scan(rows[0]) if rows else None

    def _scan(self, row: sqlite3.Row) -> ScanStatus:
        place = {"path": str(self.data_dir / row["folder"]), "damage": row["damage"]}
        return ListedScan.model_validate_json(row["document"]).model_copy(update=place)
