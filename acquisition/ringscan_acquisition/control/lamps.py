"""The lasers' lamps. They warm up once and keep running between scans, with Q-switches off."""

import math
from typing import Literal

from ringscan_acquisition.control.expected import Expected
from ringscan_acquisition.control.hardware import Hardware
from ringscan_acquisition.control.loop import Loop
from ringscan_acquisition.control.worker import wait_for, wait_for_all
from ringscan_acquisition.rig import Rig
from ringscan_drivers.runtime import Runtime


class Lamps:
    def __init__(
        self, rig: Rig, runtime: Runtime, loop: Loop, hardware: Hardware, expected: Expected
    ) -> None:
        self._warmup_s = max(laser.warmup_s for laser in rig.lasers)
        self._runtime = runtime
        self._loop = loop
        self._hardware = hardware
        self._expected = expected
        self._warm_at_s = math.inf
        self._starting = False

    @property
    def on(self) -> bool:
        return self._expected.lamps_on is True

    @property
    def warm_in_s(self) -> float | None:
        return max(self._warm_at_s - self._runtime.now_s(), 0) if self.on else None

    @property
    def state(self) -> Literal["off", "warming", "warm", "unknown"]:
        if self.on or self._starting:
            return "warm" if self.warm_in_s == 0 else "warming"
        # An externally triggered lamp flashes for as long as the generator runs.
        stopped = self._expected.lamps_on is False and self._expected.generator_running is False
        return "off" if stopped else "unknown"

    def start(self) -> None:
        """Returns once they flash, which is before they are warm."""
        self._starting = True
        try:
            self._start()
        finally:
            self._starting = False

    def _start(self) -> None:
        was_on, expected = self.on, self._expected
        if not was_on:
            expected.lamps_on = None
            starts = [laser.do(lambda it: it.start_lamp()) for laser in self._hardware.lasers]
            wait_for_all(self._loop, *starts)
        if not expected.generator_running:
            expected.generator_running = None
            wait_for(self._loop, self._hardware.generator.do(lambda it: it.run_lamps()))
            expected.generator_running = True
        if not was_on:
            expected.lamps_on, self._warm_at_s = True, self._runtime.now_s() + self._warmup_s

    def resume(self) -> None:
        """Making safe stops every trigger. This restarts the lamps' own, and does not wait."""

        def resumed(_: None) -> None:
            if self.on:
                self._expected.generator_running = True

        self._expected.generator_running = None
        self._hardware.generator.do(lambda it: it.run_lamps(), resumed)
