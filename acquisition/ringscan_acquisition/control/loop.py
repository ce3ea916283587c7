"""The sequencer's thread. Other threads only post to it, so its state needs no locks.

Procedures are straight-line code. Whenever one waits, the loop serves commands and observations,
and the first trouble is raised from that wait.
"""

import math
from collections.abc import Callable

from ringscan_acquisition.trouble import Trouble, internal_error
from ringscan_drivers.runtime import Mailbox, Runtime

TICK_S = 0.05

Event = Callable[[], None]


class Loop:
    def __init__(
        self,
        runtime: Runtime,
        *,
        on_tick: Event,
        on_step: Event,
        on_trouble: Callable[[Trouble], None],
    ) -> None:
        self._runtime = runtime
        self._inbox: Mailbox[Event] = runtime.mailbox()
        self._on_tick, self._on_step, self._on_trouble = on_tick, on_step, on_trouble
        self._tick_due_s = 0.0
        self.interruption: Trouble | None = None

    def post(self, event: Event) -> None:
        """Any thread may call this."""
        self._inbox.put(event)

    def until(self, condition: Callable[[], object], timeout_s: float = math.inf) -> bool:
        """False on a time-out. Raises the interruption, even if the condition holds."""
        met = self.despite_trouble_until(lambda: self.interruption or condition(), timeout_s)
        if self.interruption:
            raise self.interruption
        return met

    def sleep(self, duration_s: float) -> None:
        self.until(lambda: False, duration_s)

    def despite_trouble_until(
        self, condition: Callable[[], object], timeout_s: float = math.inf
    ) -> bool:
        deadline_s = self._runtime.now_s() + timeout_s
        while True:
            self._on_step()
            if condition():
                return True
            now_s = self._runtime.now_s()
            event = self._inbox.get(min(self._tick_due_s, deadline_s) - now_s)
            if event is not None:
                self._run(event)
            now_s = self._runtime.now_s()
            # After a pause, what is already in the inbox is heard before anything is called late.
            grace_s = 0 if event is None else TICK_S
            if now_s >= self._tick_due_s + grace_s:
                self._tick_due_s = now_s + TICK_S
                self._run(self._on_tick)
            if now_s >= deadline_s + grace_s:
                return bool(condition())

    def _run(self, event: Event) -> None:
        try:
            event()
        except Trouble as trouble:
            self._on_trouble(trouble)
        except Exception as error:  # noqa: BLE001  A bug must end the light, not this thread.
            self._on_trouble(internal_error(error))
