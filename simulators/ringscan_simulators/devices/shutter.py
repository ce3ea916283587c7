"""A Thorlabs SC10 controller and its blade."""

import math
from collections.abc import Callable

from ringscan_simulators.devices.wire import WireDevice
from ringscan_simulators.settings import BenchSettings
from ringscan_simulators.timeline import Timeline

_BLADE_S = 0.010
_MANUAL, _AUTO, _SINGLE, _REPEAT, _GATE = range(1, 6)
_NOT_DEFINED = "Command error CMD_NOT_DEFINED"
_ARGUMENT_INVALID = "Command error CMD_ARG_INVALID"
_SETTINGS = {
    "mode": (_MANUAL, range(1, 6)),
    "open": (100, range(1, 1_000_000)),
    "shut": (100, range(1, 1_000_000)),
    "rep": (1, range(1, 100)),
    "trig": (0, range(2)),
    "xto": (0, range(2)),
    "baud": (0, range(2)),
}


class Shutter(WireDevice):
    request_end = b"\r"

    def __init__(self, name: str, timeline: Timeline, settings: BenchSettings) -> None:
        self.blade_open = False
        self._absorbed_j = 0.0
        self._enabled = self._driven = False
        self._timer = 0
        """Counts timers, so that a cancelled one is ignored."""
        super().__init__(name, timeline, settings)

    def power_up(self) -> None:
        self._values = {name: default for name, (default, _) in _SETTINGS.items()}
        self.byte_s = 10 / 9600
        self._fail_next = self.settings.shutter_fails_first_command
        self._opened_s = self._openings_left = 0.0
        self._disable()

    def faults_changed(self) -> None:
        super().faults_changed()
        if "interlock_open" in self.faults:
            self._disable()
        if "shutter_stuck_closed" in self.faults:
            self.blade_open = False
        self._drive(self._driven)

    def lets_through(self, energy_mj: float) -> bool:
        if self.blade_open:
            return True
        self._absorbed_j += energy_mj / 1000
        rating_j = self.settings.shutter_blade_rating_j
        return rating_j is not None and self._absorbed_j > rating_j

    def answer(self, request: str) -> str:
        failed, self._fail_next = self._fail_next, False
        value = _NOT_DEFINED if failed else self._run(request)
        return f"{request}\r> " if value is None else f"{request}\r{value}\r> "

    def _run(self, request: str) -> str | int | None:
        match request:
            case "":
                return None
            case "id?" | "*idn?":
                return "THORLABS SC10 VERSION 1.07"
            case "ens":
                self._toggle()
                return None
            case "ens?":
                return int(self._enabled)
            case "closed?":
                return int(not self.blade_open)
            case "interlock?":
                return int("interlock_open" in self.faults)
        if request.endswith("?"):
            return self._values.get(request[:-1], _NOT_DEFINED)
        name, equals, argument = request.partition("=")
        if not equals or name not in _SETTINGS:
            return _NOT_DEFINED
        if not (
            argument.isdecimal() and len(argument) <= 6 and int(argument) in _SETTINGS[name][1]
        ):
            return _ARGUMENT_INVALID
        self._values[name] = int(argument)
        self.byte_s = 10 / (115200 if self._values["baud"] else 9600)
        if name == "open" and self._timed_opening and self.settings.shutter_time_alters_opening:
            self._set_timer(self._opened_s + int(argument) / 1000, self._end_opening)
        return None

    @property
    def _timed_opening(self) -> bool:
        return self._driven and self._openings_left > 0

    def _toggle(self) -> None:
        mode = self._values["mode"]
        if self._enabled:
            if self._timed_opening and not self.settings.shutter_toggle_ends_opening:
                self._enabled, self._openings_left = False, 1
            else:
                self._disable()
        elif "interlock_open" not in self.faults:
            self._enabled = True
            if mode == _MANUAL:
                self._drive(True)
            # Nothing is wired to the trigger input.
            elif mode != _GATE and not self._values["trig"]:
                openings = {_AUTO: math.inf, _SINGLE: 1, _REPEAT: self._values["rep"]}
                self._openings_left = openings[mode]
                self._begin_opening()

    def _disable(self) -> None:
        self._enabled, self._openings_left = False, 0
        self._timer += 1
        self._drive(False)

    def _begin_opening(self) -> None:
        self._opened_s = self.timeline.now_s()
        self._drive(True)
        self._set_timer(self._opened_s + self._values["open"] / 1000, self._end_opening)

    def _end_opening(self) -> None:
        self._drive(False)
        self._openings_left -= 1
        if self._openings_left > 0:
            shut_s = self._values["shut"] / 1000
            self._set_timer(self.timeline.now_s() + shut_s, self._begin_opening)
        elif self.settings.shutter_disables_after_opening:
            self._enabled = False

    def _set_timer(self, time_s: float, event: Callable[[], None]) -> None:
        self._timer += 1
        timer = self._timer
        self.timeline.call_at(time_s, lambda: event() if timer == self._timer else None)

    def _drive(self, driven: bool) -> None:
        def arrive() -> None:
            if ("shutter_stuck_closed" if driven else "shutter_stuck_open") not in self.faults:
                self.blade_open = driven

        self._driven = driven
        self.timeline.call_at(self.timeline.now_s() + _BLADE_S, arrive)
