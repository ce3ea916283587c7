"""Sends each snapshot to every listener, encoded once, and never waits for any of them."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager

from fastapi.sse import format_sse_event
from pydantic import BaseModel

from ringscan_api.limits import MAX_EVENTS_BEHIND, MAX_LISTENERS
from ringscan_api.problems import ProblemError


class Broadcaster:
    def __init__(self) -> None:
        self._listeners: set[asyncio.Queue[bytes]] = set()

    def publish(self, snapshot: BaseModel) -> None:
        if not self._listeners:
            return
        event = _encode(snapshot)
        for listener in list(self._listeners):
            if listener.full():
                self._listeners.remove(listener)
            else:
                listener.put_nowait(event)

    @contextmanager
    def listening(
        self, first: BaseModel, allowed: Callable[[], bool]
    ) -> Iterator[AsyncIterator[bytes]]:
        """The stream ends when its reader falls behind or is no longer `allowed`."""
        if len(self._listeners) >= MAX_LISTENERS:
            raise ProblemError(
                "too-many-listeners",
                f"{MAX_LISTENERS} event streams are open, which is the limit.",
                "Close one, or poll GET /api/v1/snapshot.",
            )
        listener: asyncio.Queue[bytes] = asyncio.Queue(MAX_EVENTS_BEHIND)
        listener.put_nowait(_encode(first))
        self._listeners.add(listener)
        try:
            yield self._stream(listener, allowed)
        finally:
            self._listeners.discard(listener)

    async def _stream(
        self, listener: asyncio.Queue[bytes], allowed: Callable[[], bool]
    ) -> AsyncIterator[bytes]:
        while listener in self._listeners:
            event = await listener.get()
            if not allowed():
                return
            yield event


def _encode(snapshot: BaseModel) -> bytes:
    return format_sse_event(data_str=snapshot.model_dump_json())
