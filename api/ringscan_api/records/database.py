"""The SQLite file, used from one thread so that the event loop never waits for the disk."""

import logging
import sqlite3
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from ringscan_api.problems import ProblemError
from ringscan_api.records import chain
from ringscan_api.records.opening import FILE_NAME, connect, found_full
from ringscan_api.records.room import MAKE_ROOM, Spill

logger = logging.getLogger(__name__)

_PATIENCE_S = 5.0
_RETRY_S = 1.0
_MAX_BACKLOG = 100_000

Parameters = Sequence[object]
Result = TypeVar("Result")


class Database:
    """Writes join a backlog and return at once. What cannot be written stays there for a retry.

    Coroutines are for the event loop. `query`, `commit` and `transact` block, and are for others.
    A command may have the file open beside the service. Only the service keeps a spill.
    """

    def __init__(self, data_dir: Path, *, serving: bool = False) -> None:
        self.path = data_dir / FILE_NAME
        self._connection = connect(data_dir)
        self._thread = ThreadPoolExecutor(1, "records")
        self._spill, self._serving = Spill(data_dir), serving
        self._backlog: deque[tuple[str, Parameters] | chain.NewEntry] = deque(self._spill.read())
        self._commit_due = False
        self.failure: ProblemError | None = None
        """Why the last write failed."""

    def write(self, statement: str, parameters: Parameters) -> None:
        self._add((statement, parameters))

    def log(self, entry: chain.NewEntry) -> None:
        self._add(entry)

    async def flush(self) -> None:
        """Return once every write so far is on the disk. Raise ProblemError if it is not."""
        try:
            failure = await _awaited(self._thread.submit(self._commit), _PATIENCE_S)
        except TimeoutError:
            failure = self._unavailable("written", f"the disk did not answer in {_PATIENCE_S:g} s")
        if failure:
            raise failure

    def commit(self) -> None:
        """As `flush`."""
        if failure := self._thread.submit(self._commit).result():
            raise failure

    def query(self, query: str, parameters: Parameters = ()) -> list[sqlite3.Row]:
        """As `read`."""
        try:
            return self._thread.submit(self._fetch, query, parameters).result()
        except sqlite3.Error as error:
            raise self._unavailable("read", str(error)) from error

    def transact(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        """Does the work in one transaction, after the backlog. It is not tried again."""
        self.commit()
        try:
            return self._thread.submit(self._transact, work).result()
        except (sqlite3.Error, OSError) as error:
            raise self._unwritable(error) from error

    def compact(self) -> None:
        """Leaves no trace of deleted text, in the file or in its write-ahead log."""
        self._thread.submit(self._spill.clear).result()
        self.query("VACUUM")
        if self.query("PRAGMA wal_checkpoint(TRUNCATE)")[0]["busy"]:
            raise self._unavailable("compacted", "another program is reading it")

    async def read(self, query: str, parameters: Parameters = ()) -> list[sqlite3.Row]:
        """Sees every earlier write that succeeded."""
        try:
            return await _awaited(self._thread.submit(self._fetch, query, parameters), _PATIENCE_S)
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
        import asyncio

        while True:
            await asyncio.sleep(_RETRY_S)
            if self.failure:
                await _awaited(self._thread.submit(self._commit), None)

    def close(self) -> None:
        if self._thread.submit(self._commit).result() and self._serving:
            logger.error("%s is behind. Its next user brings it up to date.", self.path)
        self._thread.shutdown()
        self._connection.close()

    def _add(self, item: tuple[str, Parameters] | chain.NewEntry) -> None:
        if self.failure and len(self._backlog) >= _MAX_BACKLOG:
            logger.error("A record was lost, as %s cannot be written.", self.path)
            return
        self._backlog.append(item)
        if not self._commit_due:
            self._commit_due = True
            self._thread.submit(self._commit)

    def _fetch(self, query: str, parameters: Parameters) -> list[sqlite3.Row]:
        return self._connection.execute(query, parameters).fetchall()

    def _transact(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        self.path.stat()  # SQLite would go on writing to a file that has been deleted.
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            result = work(self._connection)
            head = chain.head_of(self._connection)
        try:
            chain.write_head(self.path.parent, head)
        except OSError as error:  # The entries stand, so they must not be written again.
            logger.warning("The audit log's head cannot be noted: %s", error)
        return result

    def _commit(self) -> ProblemError | None:
        def write_all(connection: sqlite3.Connection) -> None:
            for item in batch:
                if isinstance(item, chain.NewEntry):
                    chain.append(connection, item)
                else:
                    connection.execute(*item)

        self._commit_due = False
        if not (batch := list(self._backlog.copy())):
            return None
        try:
            self._transact(write_all)
        except (sqlite3.Error, OSError) as error:
            known, self.failure = self.failure, self._unwritable(error)
            if self._serving and not known:
                logger.error("%s", self.failure.detail)
        else:
            for _ in batch:
                self._backlog.popleft()
            self.failure = None
        if self._serving:
            self._keep_spill([item for item in batch if isinstance(item, chain.NewEntry)])
        return self.failure

    def _keep_spill(self, entries: list[chain.NewEntry]) -> None:
        try:
            if not self.failure:
                self._spill.clear()
            elif new := [entry for entry in entries if entry.spilled_after is None]:
                after = chain.read_head(self.path.parent).position
                for entry in new:
                    entry.spilled_after = after
                self._spill.add(new)
        except OSError as error:
            logger.error("Audit entries wait in memory only: %s", error)

    def _unwritable(self, error: Exception) -> ProblemError:
        if found_full(self.path.parent, error):
            return ProblemError("disk-full", "The data disk is full.", MAKE_ROOM)
        return self._unavailable("written", str(error))

    def _unavailable(self, verb: str, why: str) -> ProblemError:
        return ProblemError(
            "records-unavailable",
            f"{FILE_NAME}, which holds the audit log, cannot be {verb}: {why}.",
            "Check the data disk, and close any program that has the file open. "
            "If the file was removed, restart the service.",
        )


async def _awaited(work: Future[Result], timeout_s: float | None) -> Result:
    import asyncio  # Slow to import, and the commands have no event loop.

    async with asyncio.timeout(timeout_s):
        return await asyncio.wrap_future(work)
