"""The append-only log of who did what, and of what became of it."""

import asyncio
import json
from collections import Counter
from datetime import UTC, datetime

from pydantic_core import to_json

from ringscan_api.documents import Action, AuditEntry, Page
from ringscan_api.records.database import Database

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
        self._database.write(
            "INSERT INTO audit (time_utc, action, actor, scan_id, detail) VALUES (?, ?, ?, ?, ?)",
            (datetime.now(UTC).isoformat(), action, actor, scan_id, to_json(detail).decode()),
        )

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
