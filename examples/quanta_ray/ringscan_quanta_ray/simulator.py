"""A Quanta-Ray supply in the place of the bench's Quantel one. No real laser has checked it.

The wording of the replies to `*IDN?` and `QSW?` is made up, since no public source gives it.
"""

import math
from functools import partial

from ringscan_simulators.bench import Bench
from ringscan_simulators.devices.wire import WireDevice


class QuantaRaySupply(WireDevice):
    request_end = b"\r"
    byte_s = 11 / 9600

    def __init__(
        self, bench: Bench, *, power_up_s: float = 15, single_blocks_external: bool = False
    ) -> None:
        self.head = bench.lasers[0]
        self._power_up_s = power_up_s
        self._single_blocks_external = single_blocks_external
        self._requests = 0
        super().__init__(self.head.name, bench.timeline, bench.settings)
        self.faults = self.head.faults
        self.head.after_flash = self._after_flash
        bench.replace(self)

    @property
    def on(self) -> bool:
        return self._simmers_from_s < math.inf

    def power_up(self) -> None:
        self._simmers_from_s = math.inf
        self._lamp, self._mode, self._shots = "FIX", "NORM", "REP"
        self._watchdog_s = 0
        self._drive_head()

    def faults_changed(self) -> None:
        super().faults_changed()
        self._drive_head()

    def answer(self, request: str) -> str:
        reply = ""
        match request.upper().split():
            case ["*IDN?"]:
                reply = "Spectra-Physics,Quanta-Ray,SIMULATED,0\n"
            case ["*STB?"]:
                fault = "interlock_open" in self.faults
                reply = f"{1 << 23 | fault << 15 | self.head.lamp_enabled << 9 | self.on << 8}\n"
            case ["QSW?"]:
                reply = f"{self._mode} {self._shots}\n"
            case ["ON"] if not self.on:
                self._simmers_from_s = self.timeline.now_s() + self._power_up_s
                self.timeline.call_at(self._simmers_from_s, self._drive_head)
            case ["OFF"]:
                self._simmers_from_s = math.inf
            case ["LAMP", "FIX" | "EXT" | "INH" as source]:
                self._lamp = source
            case ["QSW", "NORM" | "EXT" as mode]:
                self._mode = mode
            case ["QSW", "SING" | "REP" as shots]:
                self._shots = shots
            case ["WATC", seconds] if seconds.isdecimal() and int(seconds) <= 110:
                self._watchdog_s = int(seconds)
        self._requests += 1
        if self._watchdog_s:
            due_s = self.timeline.now_s() + self._watchdog_s
            self.timeline.call_at(due_s, partial(self._turn_off_if_last, self._requests))
        self._drive_head()
        return reply

    def _turn_off_if_last(self, request: int) -> None:
        if request == self._requests:
            self._simmers_from_s = math.inf
            self._drive_head()

    def _drive_head(self) -> None:
        if "interlock_open" in self.faults:
            self._simmers_from_s = math.inf
        blocked = self._shots == "SING" and self._single_blocks_external
        self.head.lamp_enabled = self.timeline.now_s() >= self._simmers_from_s
        self.head.external_lamp = self._lamp == "EXT"
        self.head.external_q_switch = self._mode == "EXT" and not blocked
        self.head.shutter_open = True

    def _after_flash(self) -> None:
        if (self._mode, self._shots) == ("NORM", "REP"):
            due_s = self.timeline.now_s() + self.head.design.q_switch_delay_us / 1e6
            self.timeline.call_at(due_s, self.head.q_switch)
