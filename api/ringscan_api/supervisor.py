"""Keeps one instrument process in charge of the rig, and a loaded spare ready to take over."""

import asyncio
import itertools
import logging
import time
from collections.abc import Callable

from ringscan_acquisition.messages import (
    API_SILENT_STATUS,
    HEARTBEAT_S,
    SILENCE_S,
    Command,
    Refusal,
    Reply,
    Request,
    RigCommand,
    TakeOver,
    Update,
)
from ringscan_acquisition.status import Snapshot
from ringscan_api.instrument_process import InstrumentProcess
from ringscan_api.problems import ProblemError
from ringscan_api.startup_error import StartupError

logger = logging.getLogger(__name__)

LATE_S = SILENCE_S / 2
_LONGEST_TICK_S = 0.25
"""A tick counts for no more than this, so that a pause of this process is not a death of theirs."""
_REPLY_S = 30.0
_STOP_REPLY_S = 10.0
_TRIES = 3
_SETTLED_S = 60.0
_CLEAN_ENDS = (0, API_SILENT_STATUS)

_LOST = Refusal(
    kind="in-fault",
    cause="The instrument process was lost, and another is taking over.",
    remedy="Wait until the rig has finished starting, then reset.",
)


class _Backoff:
    """The first failures are answered at once. More in a row wait ever longer."""

    def __init__(self) -> None:
        self.failures = 0
        self._due_s = 0.0

    def note_failure(self, lived_s: float) -> None:
        self.failures = 1 if lived_s > _SETTLED_S else self.failures + 1
        wait_s = 0 if self.failures < _TRIES else 2 ** min(self.failures - _TRIES, 5)
        self._due_s = time.monotonic() + wait_s

    def due(self) -> bool:
        return time.monotonic() >= self._due_s


class Supervisor:
    def __init__(
        self,
        take_over: TakeOver,
        *,
        on_update: Callable[[Snapshot], None],
        on_late: Callable[[], None],
        on_loss: Callable[[str], None],
    ) -> None:
        self._take_over = take_over
        self._on_update, self._on_late, self._on_loss = on_update, on_late, on_loss
        self._active: InstrumentProcess | None = None
        self._spare: InstrumentProcess | None = None
        self._active_backoff, self._spare_backoff = _Backoff(), _Backoff()
        self._request_ids = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[Refusal | None]] = {}
        self._unanswered_stops: dict[int, Request] = {}
        self._crash: str | None = None
        self._beat_s = 0.0
        self._late = False
        self._ever_started = False
        self._closing = False

    async def run(self) -> None:
        """Returns after `close`, once an instrument has made the rig dark, saved and exited."""
        try:
            while await self._replace_the_failed():
                self.beat()
                before_s = time.monotonic()
                await asyncio.sleep(HEARTBEAT_S)
                self._count_time(min(time.monotonic() - before_s, _LONGEST_TICK_S))
        finally:
            if self._spare:
                self._spare.kill()
                await self._spare.wait_for_its_ports()

    def close(self) -> None:
        self._closing = True
        self._send_exit()

    def beat(self) -> None:
        """Call only from the event loop: a loop that is stuck cannot serve a Stop, so the
        heartbeat must cease with it. Each request calls this too, as a flood delays the ticks."""
        if time.monotonic() - self._beat_s >= HEARTBEAT_S / 2:
            self._beat_s = time.monotonic()
            for process in filter(None, (self._active, self._spare)):
                process.beat()

    def send(self, command: Command) -> "asyncio.Task[None]":
        """The command is on its way on return. Await the result: a refusal is a ProblemError."""
        if self._closing and command.action not in ("stop", "abort"):
            raise ProblemError("stopping", "The service is shutting down.", "Start it again.")
        request = Request(id=next(self._request_ids), command=command)
        reply = self._waiting[request.id] = asyncio.get_running_loop().create_future()
        if command.action == "stop":
            self._unanswered_stops[request.id] = request
        if self._active:
            self._active.send(request)
        elif command.action != "stop":
            reply.set_result(_LOST)
        return asyncio.create_task(self._answer(request, reply))

    async def _answer(self, request: Request, reply: asyncio.Future[Refusal | None]) -> None:
        action = request.command.action
        patience_s = _STOP_REPLY_S if action in ("stop", "abort") else _REPLY_S
        try:
            refusal = await asyncio.wait_for(reply, patience_s)
        except TimeoutError:
            raise ProblemError(
                "no-answer",
                f"The instrument process did not confirm the {action} in {patience_s:g} s.",
                "If light may be on, use the rig's emergency stop button. Then read the "
                "service's log.",
            ) from None
        finally:
            del self._waiting[request.id]
        if refusal:
            raise ProblemError(refusal.kind, refusal.cause, refusal.remedy)

    def _receive(self, sender: InstrumentProcess, message: Reply | Update) -> None:
        if sender is not self._active:
            return
        if isinstance(message, Reply):
            self._unanswered_stops.pop(message.request_id, None)
            self._resolve(message.request_id, message.refusal)
            return
        rig = message.snapshot.rig
        self._late = False
        if not rig.starting:
            self._ever_started, self._crash = True, None
            # Light needs a reset after each crash, so backing off never delays ending it.
            if rig.state != "fault":
                self._active_backoff.failures = 0
        self._on_update(message.snapshot)

    def _resolve(self, request_id: int, refusal: Refusal | None) -> None:
        reply = self._waiting.get(request_id)
        if reply and not reply.done():
            reply.set_result(refusal)

    def _count_time(self, elapsed_s: float) -> None:
        for process in filter(None, (self._active, self._spare)):
            process.count_time(elapsed_s)
        if self._active and self._active.loaded and self._active.silent_s >= LATE_S:
            if not self._late and self._spare and self._spare.silent_s >= LATE_S * 0.7:
                # Whatever froze one has frozen both. A new spare needs the time left to load.
                self._spare.kill()
                self._spare = None
            self._late = True
            self._on_late()

    async def _replace_the_failed(self) -> bool:
        if self._closing and self._active and self._active.exit_status in _CLEAN_ENDS:
            self._active.kill()
            return False
        if self._spare and self._spare.failure():
            self._spare.kill()
            self._spare_backoff.note_failure(self._spare.age_s)
            self._spare = None
        if self._active and (cause := self._active.failure()):
            await self._drop_active(self._active, cause)
        if self._active is None:
            self._give_up_if_hopeless()
            if self._active_backoff.due():
                self._hand_over()
        if self._spare is None and self._spare_backoff.due() and not self._closing:
            self._spare = InstrumentProcess(self._receive)
        return True

    async def _drop_active(self, failed: InstrumentProcess, cause: str) -> None:
        failed.kill()
        logger.error(cause)
        self._active = None
        self._active_backoff.note_failure(failed.age_s)
        self._crash = self._crash or cause
        self._on_loss(cause)
        for request_id in self._waiting.keys() - self._unanswered_stops.keys():
            self._resolve(request_id, _LOST)
        await failed.wait_for_its_ports()

    def _give_up_if_hopeless(self) -> None:
        if self._active_backoff.failures >= _TRIES and (self._closing or not self._ever_started):
            raise StartupError(
                f"{self._crash} Its successors failed too, so the rig is not confirmed dark. "
                "Check it by hand, and look for the cause in the log above."
            )

    def _hand_over(self) -> None:
        self._active, self._spare = self._spare or InstrumentProcess(self._receive), None
        self._active.age_s = 0
        self._late = False
        self._active.send(self._take_over.model_copy(update={"crash": self._crash}))
        for stop in self._unanswered_stops.values():
            self._active.send(stop)
        if self._closing:
            self._send_exit()

    def _send_exit(self) -> None:
        if self._active:
            command = RigCommand(action="exit", operator="service")
            self._active.send(Request(id=next(self._request_ids), command=command))
