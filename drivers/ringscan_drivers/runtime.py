"""Time, threads and mailboxes. Instrument code gets them only from here, so that the same code
runs on the real clock and, repeatably, on the simulators' virtual one."""

import queue
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Generic, Protocol, TypeVar

T = TypeVar("T")


class Mailbox(Protocol[T]):
    """An unbounded first-in, first-out queue between threads."""

    def put(self, item: T) -> None:
        """Never blocks."""

    def get(self, timeout_s: float) -> T | None:
        """The oldest item, or None if none comes in time. A time-out of 0 or less never waits."""


class Runtime(Protocol):
    def now_s(self) -> float:
        """Monotonic time. Every interval and deadline uses this."""

    def now_utc(self) -> datetime:
        """The wall clock, which may jump: for labels and calendar dates only."""

    def sleep(self, duration_s: float) -> None: ...

    def spawn(self, name: str, target: Callable[[], None]) -> None:
        """Run `target` on a thread of its own, which does not keep the process alive."""

    def mailbox(self) -> Mailbox[Any]: ...


class RealRuntime:
    def now_s(self) -> float:
        # time.monotonic() ticks only every 16 ms on Windows before Python 3.13.
        return time.perf_counter()

    def now_utc(self) -> datetime:
        return datetime.now(UTC)

    def sleep(self, duration_s: float) -> None:
        time.sleep(max(duration_s, 0.0))

    def spawn(self, name: str, target: Callable[[], None]) -> None:
        threading.Thread(name=name, target=target, daemon=True).start()

    def mailbox(self) -> Mailbox[Any]:
        return _QueueMailbox()


class _QueueMailbox(Generic[T]):
    def __init__(self) -> None:
        self._queue: queue.Queue[T] = queue.Queue()

    def put(self, item: T) -> None:
        self._queue.put(item)

    def get(self, timeout_s: float) -> T | None:
        try:
            return self._queue.get(timeout=max(timeout_s, 0.0))
        except queue.Empty:
            return None
