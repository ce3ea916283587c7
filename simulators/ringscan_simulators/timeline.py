"""The bench's time: a list of things that will happen."""

import heapq
import itertools
from collections.abc import Callable
from typing import Protocol


class Timeline(Protocol):
    def now_s(self) -> float:
        """During an event, the time for which it was scheduled."""

    def call_at(self, time_s: float, event: Callable[[], None]) -> None:
        """Events of equal time happen in the order in which they were scheduled."""


class SteppedTimeline:
    """Follows an outside clock. However late it is stepped, each event sees its own time."""

    def __init__(self, start_s: float) -> None:
        self._now_s = start_s
        self._events: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()

    def now_s(self) -> float:
        return self._now_s

    def call_at(self, time_s: float, event: Callable[[], None]) -> None:
        heapq.heappush(self._events, (max(time_s, self._now_s), next(self._order), event))

    def next_event_s(self) -> float | None:
        return self._events[0][0] if self._events else None

    def step_to(self, time_s: float) -> None:
        while self._events and self._events[0][0] <= time_s:
            self._now_s, _, event = heapq.heappop(self._events)
            event()
        self._now_s = time_s
