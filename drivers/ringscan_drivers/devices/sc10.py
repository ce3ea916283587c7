"""Thorlabs SC10 shutter controller, in single mode, so that its own timer ends every opening.

It has no open or close command, only a toggle. The toggle is never repeated on a missing reply:
the state is read again instead.
"""

import logging
import math
import re

from ringscan_drivers.channel import Channel, Dialect, Parser
from ringscan_drivers.errors import DeviceError, LinkError, Unanswered
from ringscan_drivers.links import LinkOpener
from ringscan_drivers.runtime import Runtime
from ringscan_drivers.settings import ShutterSettings

_DIALECT = Dialect(
    request_end="\r",
    reply=re.compile(rb"(?s)(.*?)> "),
    probe="id?",
    probe_reply=re.compile(r"id\?\r(?!.*CMD_)[ -~]+\r$"),
)
_SINGLE_MODE = 3
_MAX_OPEN_MS = 999_999
_BLADE_TIMEOUT_S = 0.1
_TIMER_MARGIN_S = 0.1
_LONGEST_TIMER_WAIT_S = 2.0
_REMEDY = "Check the shutter's blade, its cable and the controller's key and interlock."

log = logging.getLogger(__name__)


class Sc10Shutter:
    def __init__(self, settings: ShutterSettings, open_link: LinkOpener, runtime: Runtime) -> None:
        self._channel = Channel(settings.port("serial", 9600), _DIALECT, open_link, runtime)
        self._runtime = runtime
        self._timer_ends_s = -math.inf

    def connect(self) -> str:
        self._channel.open()
        return self._channel.probe().split("\r")[-2]

    def disconnect(self) -> None:
        self._channel.close()

    def open_for(self, duration_s: float) -> None:
        if not 0 < duration_s * 1000 <= _MAX_OPEN_MS:
            raise DeviceError(f"cannot time {duration_s:g} s", "Ask for a shorter scan.")
        if self.is_open():
            raise DeviceError("is open when it should be closed", _REMEDY)
        self._ensure("mode", _SINGLE_MODE)
        self._ensure("trig", 0)
        if self._get("ens"):  # It may stay enabled after a timed opening.
            self._disable()
        self._ensure("open", math.ceil(duration_s * 1000))
        self._toggle()
        self._timer_ends_s = self._channel.sent_s + duration_s
        if not self._wait_for_blade(is_open=True, timeout_s=_BLADE_TIMEOUT_S):
            raise DeviceError("did not open", _REMEDY)

    def close(self) -> float | None:
        seen_open_s = self._channel.sent_s if self.is_open() else None
        for _ in range(2):
            timer_left_s = self._timer_ends_s - self._runtime.now_s()
            if abs(timer_left_s) <= _TIMER_MARGIN_S:
                # A toggle now could land just after the timer, and open the shutter again.
                self._runtime.sleep(timer_left_s + _TIMER_MARGIN_S)
            elif self._get("ens"):  # Even if closed now: in another mode it would open again.
                self._disable()
            if self._wait_for_blade(is_open=False, timeout_s=_BLADE_TIMEOUT_S):
                break
        else:
            # Whether a toggle cuts a timed opening short is not documented.
            timer_left_s = self._timer_ends_s + _TIMER_MARGIN_S - self._runtime.now_s()
            wait_s = timer_left_s if timer_left_s <= _LONGEST_TIMER_WAIT_S else 0
            if not self._wait_for_blade(is_open=False, timeout_s=wait_s):
                raise DeviceError("did not close", f"Turn the lasers' keys off. {_REMEDY}")
        self._timer_ends_s = -math.inf
        return seen_open_s

    def is_open(self) -> bool:
        return not self._get("closed")

    def interlock_open(self) -> bool:
        return bool(self._get("interlock"))

    def _disable(self) -> None:
        # If the timer still runs out between the read and the toggle, the toggle starts a new
        # opening. At 1 ms, that ends before the blade can move.
        try:
            self._channel.ask("open=1", self._parser("open=1", ""))
        except LinkError:
            raise
        except DeviceError as error:  # The shortest time that it takes is not documented.
            log.warning("The shutter %s; it is closed without that precaution.", error)
        if self._get("ens"):
            self._toggle()

    def _toggle(self) -> None:
        try:
            self._channel.ask_once("ens", self._parser("ens", ""))
        except Unanswered as error:
            log.warning("The shutter %s; its sensor will show whether it moved.", error)

    def _wait_for_blade(self, *, is_open: bool, timeout_s: float) -> bool:
        deadline_s = self._runtime.now_s() + timeout_s
        while self.is_open() != is_open:
            if self._channel.sent_s > deadline_s:
                return False
        return True

    def _ensure(self, setting: str, value: int) -> None:
        if self._get(setting) != value:
            self._channel.ask(f"{setting}={value}", self._parser(f"{setting}={value}", ""))
            if (found := self._get(setting)) != value:
                raise DeviceError(f"holds {setting}={found} after being set to {value}", _REMEDY)

    def _get(self, setting: str) -> int:
        digits = r"\d{1,6}" if setting in ("mode", "open") else "[01]"
        return int(self._channel.ask(f"{setting}?", self._parser(f"{setting}?", rf"{digits}\r")))

    @staticmethod
    def _parser(command: str, value: str) -> Parser[str]:
        def parse(reply: str) -> str | None:
            echo, _, rest = reply.partition("\r")
            if echo != command:
                return None
            if "CMD_" in rest:
                raise DeviceError(f"refused {command!r} with {rest.strip()}", _REMEDY)
            return rest if re.fullmatch(value, rest) else None

        return parse
