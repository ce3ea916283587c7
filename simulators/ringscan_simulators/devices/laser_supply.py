"""The Quantel/Big Sky BSS power supply, in front of a laser head."""

import math
import re
from collections.abc import Callable
from functools import partial

from ringscan_simulators.devices.laser import LaserHead
from ringscan_simulators.devices.wire import WireDevice
from ringscan_simulators.settings import BenchSettings
from ringscan_simulators.timeline import Timeline

_SERIAL_NUMBER = "062"
_FLOW_DELAY_S = 2.0
_REQUEST = re.compile(r"(?:>|\$(\d{3}))(.*)\r", re.DOTALL | re.ASCII)
_COMMAND = re.compile(r"([A-Z]+)(\d{0,9})", re.ASCII)
_AFTER_BAD_COMMAND = {"nothing": "", "line_end": "\r\n", "stray_bytes": "\r\n?\x00\xff"}
_BURST, _EXTERNAL = 1, 2

_SETTINGS: dict[str, tuple[int, range, Callable[[int], str]]] = {
    "P": (1, range(2), "CG pump       {}".format),
    "LPM": (0, range(2), "LP synch :  {}".format),
    "F": (2000, range(1, 10_000), lambda value: f"freq.  {value / 100:5.2f} Hz"),
    "V": (1150, range(500, 1801), "voltage  {:4d} V".format),
    "ENE": (212, range(70, 231), lambda value: f"energy    {value / 10:4.1f}J"),
    "QSM": (0, range(3), "QS mode :   {}".format),
    "QSP": (1, range(1, 1000), "burst QS    {:3d}".format),
    "QSF": (1, range(1, 100), "cycle rate F/{:02d}".format),
    "QSW": (0, range(1000), "QS wait :   {:3d}".format),
    "W": (200, range(100, 1000), "delay    {:3d} uS".format),
    "QOF": (0, range(2), "QS at run     {}".format),
    "R": (0, range(2), lambda value: "shutter opened" if value else "shutter closed"),
    "ROF": (0, range(2), "shutt. at run {}".format),
    "ECH": (1, range(2), lambda _: "echo on"),
}
"""Command: power-up value, values taken, reply."""


class LaserSupply(WireDevice):
    byte_s = 10 / 9600

    def __init__(self, head: LaserHead, timeline: Timeline, settings: BenchSettings) -> None:
        self._head = head
        self._flashing = self._simmer = False
        self._lamp_starts = 0
        self._last_request_s = -math.inf
        self._user_zero = {"UC": 0, "UCQ": 0}
        super().__init__(head.name, timeline, settings)
        self.faults = head.faults
        head.after_flash = self._after_flash

    def power_up(self) -> None:
        self._values = {name: row[0] for name, row in _SETTINGS.items()}
        self._values["P"] = int(self.settings.laser_pump_on)
        self._flow_from_s = -math.inf
        self._samples = {"IF": "", "IF2": "", "IQ": ""}
        self._flashes_at_start = 0
        self._stop()
        self._drive_head()

    def faults_changed(self) -> None:
        super().faults_changed()
        self._drive_head()

    def answer(self, request: str) -> str:
        addressed = _REQUEST.fullmatch(request)
        if not addressed or addressed[1] not in (None, _SERIAL_NUMBER):
            return ""
        if watchdog_s := self.settings.laser_watchdog_s:
            self._last_request_s = now_s = self.timeline.now_s()
            self.timeline.call_at(now_s + watchdog_s, partial(self._stop_if_silent_since, now_s))
        text = self._run(addressed[2].upper())
        self._drive_head()
        if not self._values["ECH"]:
            return ""
        if text is None:
            return _AFTER_BAD_COMMAND[self.settings.laser_bad_command_reply]
        return f"\r\n{text:<15.15}"

    def _run(self, command: str) -> str | None:
        match command:
            case "WOR":
                return self._status()
            case "SN":
                return f"s/number    {_SERIAL_NUMBER}"
            case "X":
                return "SPECTRA-SY 3.68"
            case "CG":
                return "temp. CG 36 d"
            case "IF" | "IF1":
                return self._interlocks("IF", "IF1")
            case "IF2":
                return self._interlocks("IF2", "IF2")
            case "IQ":
                return self._interlocks("IQ", "IQS")
            case "C" | "CQ" | "UC" | "UCQ" | "UC0" | "UCQ0":
                return self._counter(command)
            case "A" | "M":
                return self._refusal() or self._start(flashing=command == "A")
            case "S":
                self._stop()
                return self._lamp_reply()
            case "PQ" | "OQ":
                return self._start_q_switch(once=command == "OQ")
            case "SQ":
                self._pulses_left = 0.0
                return self._lamp_reply()
        parts = _COMMAND.fullmatch(command)
        return self._setting(parts[1], parts[2]) if parts and parts[1] in _SETTINGS else None

    def _setting(self, name: str, argument: str) -> str:
        _, allowed, reply = _SETTINGS[name]
        locked = name in ("LPM", "QSM") and self._flashing
        if argument and int(argument) in allowed and not locked:
            if name == "P" and not self._values["P"]:
                self._flow_from_s = self.timeline.now_s() + _FLOW_DELAY_S
            self._values[name] = int(argument)
        return reply(self._values[name])

    def _counter(self, command: str) -> str:
        name = command.rstrip("0")
        label, count = ("QS", self._head.q_switches) if "Q" in name else ("LP", self._head.flashes)
        if command.endswith("0"):
            self._user_zero[name] = count
        if name in self._user_zero:
            return f"cu {label} {count - self._user_zero[name]:09d}"
        return f"ct {label} {count:09d}"

    def _status(self) -> str:
        lamp = 2 * self._flashing + 4 * self._values["LPM"]
        # An external Q-switch never reports that it runs.
        q_switch = 4 if self._values["QSM"] == _EXTERNAL else 2 * (self._pulses_left > 0)
        return f"I {bool(self._refusal()):d} F {lamp} S {self._simmer:d} Q {q_switch}"

    def _interlocks(self, group: str, label: str) -> str:
        live = {
            "IF": "a" * (not self._flowing()) + "f" * ("interlock_open" in self.faults),
            "IF2": "",
            "IQ": "a" * self._q_switch_must_wait() + "g" * (not self._values["R"]),
        }[group]
        # Each read returns the sample that the read before it took.
        stale, self._samples[group] = self._samples[group], live
        return "{} {:d}{:d} {:d}{:d} {:d}{:d} {:d}{:d}".format(
            label, *(bit in stale for bit in "abcdefgh")
        )

    def _flowing(self) -> bool:
        pumping = bool(self._values["P"]) and self.timeline.now_s() >= self._flow_from_s
        return pumping and "coolant_flow_lost" not in self.faults

    def _refusal(self) -> str | None:
        if not self._flowing():
            return "water flow"
        return "I/O connector" if "interlock_open" in self.faults else None

    def _q_switch_must_wait(self) -> bool:
        return self._flashing and self._head.flashes - self._flashes_at_start < self._values["QSW"]

    def _start(self, *, flashing: bool) -> str:
        if not flashing:
            self._stop()
        elif not self._flashing:
            self._flashing, self._flashes_at_start = True, self._head.flashes
            self._values["R"] |= self._values["ROF"]
            self._pulses_left = math.inf if self._values["QOF"] else 0.0
            if not self._values["LPM"]:
                self.timeline.call_at(0, partial(self._flash_internally, self._lamp_starts))
        self._simmer = True
        return self._lamp_reply()

    def _stop(self) -> None:
        self._flashing = self._simmer = False
        self._pulses_left = 0.0
        self._lamp_starts += 1

    def _stop_if_silent_since(self, time_s: float) -> None:
        if self._last_request_s == time_s:
            self._stop()
            self._drive_head()

    def _start_q_switch(self, *, once: bool) -> str:
        if self._refusal():
            return "interlock QS"
        if not self._flashing or self._q_switch_must_wait():
            return "wait for QS"
        if not self._values["R"]:
            return "shutter closed"
        burst = self._values["QSP"] if self._values["QSM"] == _BURST else math.inf
        self._pulses_left = 1 if once else burst
        return f"{self._lamp_state():<12}qs{self._external_mark()}"

    def _lamp_state(self) -> str:
        if self._flashing:
            return "fire ext" if self._values["LPM"] else "fire auto"
        return "simmer" if self._simmer else "standby"

    def _external_mark(self) -> str:
        return "e" if self._values["QSM"] == _EXTERNAL else ""

    def _lamp_reply(self) -> str:
        return f"{self._lamp_state():<13}{self._external_mark()}"

    def _drive_head(self) -> None:
        if self._refusal():
            self._stop()
            self._values["R"] = 0
        head = self._head
        head.lamp_enabled = self._flashing
        head.external_lamp = bool(self._values["LPM"])
        head.flash_period_s = (
            1 / head.design.rate_hz if head.external_lamp else 100 / self._values["F"]
        )
        head.external_q_switch = self._values["QSM"] == _EXTERNAL and self._pulses_left > 0
        head.shutter_open = bool(self._values["R"])

    def _flash_internally(self, start: int) -> None:
        if start == self._lamp_starts:
            self._head.flash()
            next_s = self.timeline.now_s() + self._head.flash_period_s
            self.timeline.call_at(next_s, partial(self._flash_internally, start))

    def _after_flash(self) -> None:
        external = self._values["QSM"] == _EXTERNAL
        self._head.external_q_switch = external and self._pulses_left > 0
        if self._pulses_left > 0 and (external or self._head.flashes % self._values["QSF"] == 0):
            self._pulses_left -= 1
            if not external:
                due_s = self.timeline.now_s() + self._values["W"] / 1e6
                self.timeline.call_at(due_s, self._head.q_switch)
