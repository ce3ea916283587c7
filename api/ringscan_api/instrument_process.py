"""One instrument process. Threads serve its pipes, so that a full pipe never blocks the loop."""

import asyncio
import contextlib
import logging
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import IO

from pydantic import ValidationError

from ringscan_acquisition.messages import (
    API_SILENT_STATUS,
    FROM_INSTRUMENT,
    SILENCE_S,
    Heartbeat,
    Reply,
    ToInstrument,
    Update,
)
from ringscan_drivers.children import python_module, start_child
from ringscan_drivers.priority import HIGH_NICE, raise_priority

logger = logging.getLogger(__name__)

_LOADING_S = 60.0
_DYING_S = 0.3


class InstrumentProcess:
    def __init__(self, receive: Callable[["InstrumentProcess", Reply | Update], None]) -> None:
        self.loaded = False
        self.age_s = 0.0
        self.silent_s = 0.0
        self.exit_status: int | None = None
        """Set only after its last message has been delivered."""
        self._heard = False
        self._receive = receive
        self._loop = asyncio.get_running_loop()
        self._outbox: SimpleQueue[ToInstrument | None] = SimpleQueue()
        self._process = start_child(python_module("ringscan_acquisition.instrument"))
        for serve, pipe in ((self._read, self._process.stdout), (self._write, self._process.stdin)):
            threading.Thread(target=serve, args=(pipe,), name="pipe", daemon=True).start()
        threading.Thread(target=self._raise_priority, daemon=True).start()

    def send(self, message: ToInstrument) -> None:
        self._outbox.put(message)

    def beat(self) -> None:
        if self._outbox.empty():
            self.send(Heartbeat())

    def count_time(self, elapsed_s: float) -> None:
        self.age_s += elapsed_s
        heard, self._heard = self._heard, False
        self.silent_s = 0 if heard else self.silent_s + elapsed_s

    def failure(self) -> str | None:
        """A sentence on what became of it, or None while it is well."""
        if self.exit_status == API_SILENT_STATUS:
            return (
                f"The API process froze for over {SILENCE_S:g} s, so the instrument process made "
                "the rig safe and ended."
            )
        if self.exit_status is not None:
            return f"The instrument process ended unexpectedly (exit status {self.exit_status})."
        limit_s = SILENCE_S if self.loaded else _LOADING_S
        if self.silent_s >= limit_s:
            return f"The instrument process was silent for {limit_s:g} s, and was ended."
        return None

    def kill(self) -> None:
        self._process.kill()
        self._outbox.put(None)

    async def wait_for_its_ports(self) -> None:
        """After `kill`. A process stuck in the kernel may never go, and the light cannot wait."""
        deadline_s = self._loop.time() + _DYING_S
        while self.exit_status is None and self._loop.time() < deadline_s:
            await asyncio.sleep(0.005)

    def _raise_priority(self) -> None:
        if not raise_priority(self._process.pid):
            logger.warning(
                "This user may not raise the instrument's priority, so busy programs can make a "
                "scan fail. Allow the user a nice value of %d.",
                HIGH_NICE,
            )

    def _read(self, pipe: IO[bytes]) -> None:
        # The loop refuses calls once it has closed, and by then nobody is listening.
        with pipe, contextlib.suppress(RuntimeError):
            for line in pipe:
                try:
                    message = FROM_INSTRUMENT.validate_json(line)
                except ValidationError:
                    logger.warning("The instrument process printed %r.", line[:200])
                    continue
                # Noted here and not on the loop, so that a busy loop is not taken for silence.
                self._heard = True
                self._loop.call_soon_threadsafe(self._deliver, message)
            self._loop.call_soon_threadsafe(setattr, self, "exit_status", self._process.wait())

    def _deliver(self, message: Reply | Update | Heartbeat) -> None:
        if not self.loaded:
            self.loaded, self.silent_s = True, 0
        if not isinstance(message, Heartbeat):
            self._receive(self, message)

    def _write(self, pipe: IO[bytes]) -> None:
        # A broken pipe means that the process has ended, which the reader reports.
        with contextlib.suppress(OSError), pipe:
            while (message := self._outbox.get()) is not None:
                pipe.write(message.model_dump_json().encode() + b"\n")
                pipe.flush()
