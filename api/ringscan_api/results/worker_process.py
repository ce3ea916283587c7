"""One imaging process. Threads serve its pipes, so that a full pipe never blocks the loop."""

import asyncio
import contextlib
import itertools
import pickle
import subprocess
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import IO

from ringscan_api.results.messages import (
    Advanced,
    Call,
    Cancel,
    Ended,
    FromWorker,
    Order,
    Ready,
    Scanning,
    ToWorker,
)
from ringscan_drivers.children import python_module, start_child
from ringscan_drivers.priority import lower_priority, lower_session_priority
from ringscan_imaging.errors import ImagingError

GIVE_WAY_S = 2.0
"""To obey a cancel, or be killed. No countdown is shorter."""
_SILENCE_S = 120.0
_DYING_S = 5.0


class WorkerLost(ImagingError):
    """The process ended, which says nothing yet about the order."""


class WorkerProcess:
    def __init__(self, scanning: Scanning) -> None:
        self.lost: str | None = None
        self._loop = asyncio.get_running_loop()
        self._settled = asyncio.Event()
        self._ids = itertools.count()
        self._replies: dict[int, asyncio.Queue[Advanced | Ended | None]] = {}
        self._outbox: SimpleQueue[ToWorker | None] = SimpleQueue()
        self._process = start_child(
            python_module("ringscan_api.results.worker"),
            {"OPENBLAS_NUM_THREADS": "1"},  # Its idle threads spin.
        )
        lower_priority(self._process.pid)
        self.note_scanning(scanning)
        for serve, pipe in ((self._read, self._process.stdout), (self._write, self._process.stdin)):
            threading.Thread(target=serve, args=(pipe,), name="imaging pipe", daemon=True).start()

    def note_scanning(self, scanning: Scanning) -> None:
        self._outbox.put(scanning)

    async def call(self, order: Order, progress: Callable[[float, str], None]) -> object:
        """Raises ImagingError. If it is cancelled, the work has ceased by the time it returns."""
        if not self._settled.is_set():
            progress(0, "Loading the imaging code")
            await self._settled.wait()
        call_id = next(self._ids)
        self._replies[call_id] = asyncio.Queue()
        self._outbox.put(Call(call_id, order))
        try:
            ended = await self._follow(call_id, progress)
        except asyncio.CancelledError:
            await self._cancel(call_id)
            raise
        finally:
            del self._replies[call_id]
        if ended.error:
            raise ImagingError(ended.error)
        return ended.answer

    def kill(self, why: str) -> None:
        self._process.kill()
        self._lose(why)

    def close(self) -> None:
        self.kill("The service is shutting down.")
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_DYING_S)

    async def _follow(self, call_id: int, progress: Callable[[float, str], None]) -> Ended:
        while not self.lost:
            try:
                async with asyncio.timeout(_SILENCE_S):
                    reply = await self._replies[call_id].get()
            except TimeoutError:
                self.kill(f"The imaging process was silent for {_SILENCE_S:g} s, and was ended.")
                break
            if isinstance(reply, Ended):
                return reply
            if reply:
                progress(reply.share, reply.step)
        raise WorkerLost(self.lost)

    async def _cancel(self, call_id: int) -> None:
        self._outbox.put(Cancel(call_id))
        try:
            async with asyncio.timeout(GIVE_WAY_S):
                await self._follow(call_id, lambda *_: None)
        except (TimeoutError, WorkerLost, asyncio.CancelledError):
            self.kill("The imaging process was slow to give way, and was ended.")

    def _deliver(self, message: FromWorker) -> None:
        if isinstance(message, Ready):
            self._settled.set()
        elif message.id in self._replies:
            self._replies[message.id].put_nowait(message)

    def _lose(self, why: str) -> None:
        self.lost = self.lost or why
        self._settled.set()
        self._outbox.put(None)
        for replies in self._replies.values():
            replies.put_nowait(None)

    def _read(self, pipe: IO[bytes]) -> None:
        # The loop refuses calls once it has closed, and by then nobody is listening.
        with pipe, contextlib.suppress(RuntimeError):
            with contextlib.suppress(EOFError, pickle.UnpicklingError):
                while True:
                    self._loop.call_soon_threadsafe(self._deliver, pickle.load(pipe))
            why = f"The imaging process ended unexpectedly (exit status {self._process.wait()})."
            self._loop.call_soon_threadsafe(self._lose, why)

    def _write(self, pipe: IO[bytes]) -> None:
        # A broken pipe means that the process has ended, which the reader reports.
        with contextlib.suppress(OSError), pipe:
            lowered = False
            while (message := self._outbox.get()) is not None:
                pipe.write(pickle.dumps(message))
                pipe.flush()
                if isinstance(message, Scanning) and bool(message.scan) != lowered:
                    lowered = not lowered
                    if self._process.poll() is None:
                        lower_session_priority(self._process.pid, lowered)
