"""Each scan's verdict and jobs. All are in memory too, so that a snapshot never meets the disk."""

from collections.abc import Callable
from functools import cache

from ringscan_acquisition.status import ScanStatus
from ringscan_api.documents import Results, Scan
from ringscan_api.records.database import Database

_NOTHING = Results()


class ResultsTable:
    def __init__(self, database: Database, on_change: Callable[[str], None]) -> None:
        self._database = database
        self._on_change = on_change
        self.by_scan: dict[str, Results] = {}

    async def load(self) -> None:
        parse = cache(Results.model_validate_json)  # Nearly all are alike, and share one object.
        rows = await self._database.read("SELECT * FROM results ORDER BY scan_id")
        self.by_scan = {row["scan_id"]: parse(row["document"]) for row in rows}

    def get(self, scan_id: str) -> Results:
        return self.by_scan.get(scan_id, _NOTHING)

    def added_to(self, scan: ScanStatus) -> Scan:
        return Scan.model_construct(**{**dict(scan), **dict(self.get(scan.id))})

    def update(self, scan_id: str, changes: dict[str, object], *, durably: bool = True) -> None:
        results = self.by_scan[scan_id] = self.get(scan_id).model_copy(update=changes)
        if durably:
            self._database.write(
                "INSERT OR REPLACE INTO results VALUES (?, ?)", (scan_id, results.model_dump_json())
            )
            self._on_change(scan_id)
