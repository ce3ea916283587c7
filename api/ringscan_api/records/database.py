"""The SQLite file, used from one thread so that the event loop never waits for the disk."""

import asyncio
import logging
import sqlite3
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ringscan_api.problems import ProblemError
from ringscan_api.startup_error import StartupError

logger = logging.getLogger(__name__)

FILE_NAME = "records.sqlite"
_PATIENCE_S = 5.0
_RETRY_S = 1.0
_LOCK_WAIT_S = 0.25
_MAX_BACKLOG = 100_000

# Rows are ordered by their key and never by a time, which a step of the wall clock would upset.
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
BEGIN;
CREATE TABLE IF NOT EXISTS scans (
    position INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, folder TEXT NOT NULL,
    modified_ns INTEGER, done INTEGER NOT NULL, subject TEXT NOT NULL, visit TEXT NOT NULL,
    started_utc TEXT NOT NULL, document TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS scans_by_subject ON scans (subject);
CREATE INDEX IF NOT EXISTS scans_by_visit ON scans (visit);
CREATE INDEX IF NOT EXISTS scans_by_start ON scans (started_utc);
CREATE TABLE IF NOT EXISTS results (scan_id TEXT PRIMARY KEY, document TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS audit (
    position INTEGER PRIMARY KEY AUTOINCREMENT, time_utc TEXT NOT NULL, action TEXT NOT NULL,
    actor TEXT, scan_id TEXT, detail TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS audit_by_action ON audit (action);
CREATE INDEX IF NOT EXISTS audit_by_actor ON audit (actor);
CREATE INDEX IF NOT EXISTS audit_by_scan ON audit (scan_id);
CREATE TRIGGER IF NOT EXISTS audit_is_not_updated BEFORE UPDATE ON audit
    BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER IF NOT EXISTS audit_is_not_deleted BEFORE DELETE ON audit
    BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER IF NOT EXISTS audit_is_not_replaced BEFORE INSERT ON audit
    WHEN EXISTS (SELECT 1 FROM audit WHERE position = NEW.position)
    BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TABLE IF NOT EXISTS tokens (
    name TEXT PRIMARY KEY, role TEXT NOT NULL, sha256 TEXT NOT NULL, created_utc TEXT NOT NULL);
COMMIT;
"""

Parameters = Sequence[object]


class Database:
    """Writes join a backlog and return at once. What cannot be written stays there for a retry."""

    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / FILE_NAME
        try:
            self._connection = sqlite3.connect(self._path, _LOCK_WAIT_S, check_same_thread=False)
            self._connection.executescript(_SCHEMA)
        except sqlite3.Error as error:
            raise StartupError(
                f"{self._path} cannot be opened: {error}. Check the disk. If the file is damaged, "
                "move it aside and keep it, since it holds the audit log; the list of scans will "
                "be rebuilt."
            ) from error
        self._connection.row_factory = sqlite3.Row
        # SQLite's own `lower` knows only ASCII.
        self._connection.create_function("casefold", 1, str.casefold, deterministic=True)
        self._thread = ThreadPoolExecutor(1, "records")
        self._backlog: deque[tuple[str, Parameters]] = deque()
        self._commit_due = False
        self._failure: str | None = None
        self._loop = asyncio.get_running_loop()

    def write(self, statement: str, parameters: Parameters) -> None:
        if self._failure and len(self._backlog) >= _MAX_BACKLOG:
            logger.error("A record was lost, as %s cannot be written.", self._path)
            return
        self._backlog.append((statement, parameters))
        if not self._commit_due:
            self._commit_due = True
            self._thread.submit(self._commit)

    async def flush(self) -> None:
        """Return once every write so far is on the disk. Raise ProblemError if it is not."""
        try:
            async with asyncio.timeout(_PATIENCE_S):
                failure = await self._loop.run_in_executor(self._thread, self._commit)
        except TimeoutError:
            failure = f"the disk did not answer in {_PATIENCE_S:g} s"
        if failure:
            raise self._unavailable("written", failure)

    async def read(self, query: str, parameters: Parameters = ()) -> list[sqlite3.Row]:
        """Sees every earlier write that succeeded."""
        try:
            async with asyncio.timeout(_PATIENCE_S):
                return await self._loop.run_in_executor(
                    self._thread, lambda: self._connection.execute(query, parameters).fetchall()
                )
        except (sqlite3.Error, TimeoutError) as error:
            raise self._unavailable("read", str(error) or "the disk did not answer") from error

    async def page(
        self, table: str, filters: Mapping[str, object], limit: int, cursor: str | None
    ) -> tuple[list[sqlite3.Row], str | None]:
        """The newest rows that match, and the next cursor.

        `filters` maps each SQL condition to its parameter, or to None if it does not apply.
        """
        given = {condition: value for condition, value in filters.items() if value is not None}
        if cursor is not None:
            given["position < ?"] = int(cursor)
        rows = await self.read(
            f"SELECT * FROM {table} WHERE {' AND '.join(given) or 'TRUE'} "
            "ORDER BY position DESC LIMIT ?",
            (*given.values(), limit + 1),
        )
        return rows[:limit], str(rows[limit - 1]["position"]) if len(rows) > limit else None

    async def keep_retrying(self) -> None:
        while True:
            await asyncio.sleep(_RETRY_S)
            if self._failure:
                await self._loop.run_in_executor(self._thread, self._commit)

    def close(self) -> None:
        if self._thread.submit(self._commit).result():
            logger.error("%d records could not be written to %s.", len(self._backlog), self._path)
        self._thread.shutdown()
        self._connection.close()

    def _commit(self) -> str | None:
        self._commit_due = False
        batch = self._backlog.copy()
        try:
            if batch:
                self._path.stat()  # SQLite would go on writing to a file that has been deleted.
            with self._connection:
                for statement, parameters in batch:
                    self._connection.execute(statement, parameters)
        except (sqlite3.Error, OSError) as error:
            if self._failure is None:
                logger.error("%s cannot be written: %s", self._path, error)
            self._failure = str(error)
        else:
            for _ in batch:
                self._backlog.popleft()
            self._failure = None
        return self._failure

    def _unavailable(self, verb: str, why: str) -> ProblemError:
        return ProblemError(
            "records-unavailable",
            f"{FILE_NAME}, which holds the audit log, cannot be {verb}: {why}.",
            "Free some space on the data disk, and close any program that has the file open. "
            "If the file was removed, restart the service.",
        )
