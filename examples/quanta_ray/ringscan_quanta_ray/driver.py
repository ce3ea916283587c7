"""A Quanta-Ray with lamp and Q-switch triggered externally, and its watchdog always on.

Any command feeds the watchdog, and the service asks for `status` four times a second. The driver
has no timer of its own, which would keep the laser of a hung program alive.
"""

import re
from dataclasses import replace

from pydantic import Field

from ringscan_drivers.channel import Channel, Dialect, matching
from ringscan_drivers.errors import DeviceError
from ringscan_drivers.links import LinkOpener
from ringscan_drivers.roles import LaserStatus
from ringscan_drivers.runtime import Runtime
from ringscan_drivers.settings import LaserSettings, Table

_DIALECT = Dialect(
    request_end="\r",
    reply=re.compile(rb"([^\r\n]*)\r?\n"),
    probe="*IDN?",
    probe_reply=re.compile(r"^[ -~]+(,[ -~]+){3}$"),
)
_CONTACTOR, _SIMMER = 1 << 8, 1 << 9
_FAULTS = {
    13: "15 V supply",
    14: "cover",
    15: "interlock chain",
    16: "remote panel",
    17: "208 V supply",
    18: "CDRH enable",
    19: "laser ID",
    20: "coolant level",
    21: "interlock",
}
_CONTACTOR_TIMEOUT_S = 2.0


class Options(Table):
    watchdog_s: int = Field(5, ge=3, le=110)
    """The laser turns itself off after this long with no command. It cannot be disabled."""


class QuantaRayLaser:
    def __init__(self, settings: LaserSettings, open_link: LinkOpener, runtime: Runtime) -> None:
        self._watchdog_s = settings.read_options(Options).watchdog_s
        port = replace(settings.port("serial", 9600), stop_bits=2)
        self._channel = Channel(port, _DIALECT, open_link, runtime)
        self._runtime = runtime

    def connect(self) -> str:
        self._channel.open()
        self._channel.send("ECH 0")
        self.disarm()
        self._channel.send(f"WATC {self._watchdog_s}")
        return self._channel.probe()

    def disconnect(self) -> None:
        self._channel.close()

    def start_lamp(self) -> None:
        self.disarm()
        if faults := self.status().open_interlocks:
            raise DeviceError(f"cannot start ({', '.join(faults)})", "Check its interlocks.")
        # The watchdog again, since a power cut may have cleared it.
        for command in (f"WATC {self._watchdog_s}", "LAMP EXT", "ON"):
            self._channel.send(command)
        self._wait_for_contactor(closed=True)
        self.disarm()  # No source says which settings outlast ON.
        self._channel.send("LAMP EXT")

    def arm(self) -> None:
        if not self._status_word() & _SIMMER:
            raise DeviceError("is not simmering", "Start it, and give it a warmup_s of 20 or more.")
        # In this order: REP with the internal Q-switch would give light on every flash.
        self._set_q_switch("EXT")
        self._set_q_switch("REP")

    def disarm(self) -> None:
        # No source says that SING blocks an external trigger, so the trigger is taken away too.
        self._set_q_switch("SING")
        self._set_q_switch("NORM")

    def stop(self) -> None:
        self._channel.send("QSW SING")
        self._channel.send("OFF")
        self._wait_for_contactor(closed=False)
        self.disarm()

    def status(self) -> LaserStatus:
        word = self._status_word()
        faults = tuple(name for bit, name in _FAULTS.items() if word >> bit & 1)
        return LaserStatus(faults, lamp_on=bool(word & _CONTACTOR))

    def _set_q_switch(self, setting: str) -> None:
        # The reply's wording is not documented. One that does not name the setting is an error.
        self._channel.send(f"QSW {setting}")
        found = self._channel.ask("QSW?", matching(r"[A-Za-z][\w ,.=:]*"))[0]
        if setting not in found.upper():
            raise DeviceError(f"answers {found!r} after QSW {setting}", "Turn its key switch off.")

    def _status_word(self) -> int:
        return int(self._channel.ask("*STB?", matching(r" *\d{1,10} *"))[0])

    def _wait_for_contactor(self, *, closed: bool) -> None:
        deadline_s = self._runtime.now_s() + _CONTACTOR_TIMEOUT_S
        while bool(self._status_word() & _CONTACTOR) != closed:
            if self._runtime.now_s() > deadline_s:
                raise DeviceError(
                    f"did not turn {'on' if closed else 'off'}",
                    "Check its key switch, and that its remote panel gives the computer control.",
                )
            self._runtime.sleep(0.1)
