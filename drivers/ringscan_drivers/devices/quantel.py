"""Quantel / Big Sky BSS laser power supply, with lamp and Q-switch triggered externally."""

import re

from ringscan_drivers.channel import Channel, Dialect
from ringscan_drivers.errors import DeviceError
from ringscan_drivers.links import LinkOpener
from ringscan_drivers.roles import LaserStatus
from ringscan_drivers.runtime import Runtime
from ringscan_drivers.settings import LaserSettings

# A reply is CR LF and then 15 characters, with nothing after them.
_DIALECT = Dialect(
    request_end="\r\n",
    reply=re.compile(rb"\r\n([^\r\n]{15})"),
    probe=">SN",
    probe_reply=re.compile(r"(?i)^s/number +\d+"),
    # The manual prints these with 12 to 14 characters, and a unit may send them so.
    short_reply=re.compile(
        rb"\r\n(shutt\. at run [01]|I/O connector|tp CG < [ \d]{2,3} [dF]|IF(?: [01]{2}){4})\Z"
    ),
)
_REFUSAL = re.compile(
    r"water flow|water level|(lamp|aux|I/O) connector|switch cabinet|tp CG <.*"
    r"|wait for QS|shutter closed|time out QS|interlock QS"
)
_INTERLOCKS = {
    "IF": {
        0: "coolant flow",
        2: "coolant level",
        3: "lamp head connector",
        4: "auxiliary connector",
        5: "external interlock",
        6: "cover",
    },
    "IF2": {2: "capacitor charge", 3: "simmer", 5: "coolant too cold"},
}
_FLOW_TIMEOUT_S = 3.5


class QuantelLaser:
    def __init__(self, settings: LaserSettings, open_link: LinkOpener, runtime: Runtime) -> None:
        self._channel = Channel(settings.port("serial", 9600), _DIALECT, open_link, runtime)
        self._runtime = runtime

    def connect(self) -> str:
        self._channel.open()
        self._channel.send(">ECH1")  # With replies off, commands would still run, unseen.
        serial_number = self._channel.probe().split()[-1]
        self._ask("R0", "shutter closed")
        firmware = self._ask("X", r"[ -~]+")[0]
        self._start_coolant()
        return f"Quantel BSS, s/n {serial_number}, {firmware}"

    def disconnect(self) -> None:
        self._channel.close()

    def start_lamp(self) -> None:
        self.stop()  # The supply takes these settings only while it is stopped.
        self._ask("LPM1", r"LP synch : +1")
        self._ask("QSM2", r"QS mode : +2")
        self._ask("QOF0", r"QS at run +0")
        self._ask("ROF0", r"shutt\. at run +0")
        self._ask("A", r"fire ext( +e)?")
        if not self.status().lamp_on:
            raise DeviceError("did not start its lamp", "Check its key switch and interlocks.")

    def arm(self) -> None:
        self._ask("R1", "shutter opened")
        self._ask("PQ", r"fire ext +qs ?e")

    def disarm(self) -> None:
        # The status word cannot show an external Q-switch's state, so the shutter is the proof.
        self._channel.send_if_out_of_step(">R0")
        self._ask("R0", "shutter closed")
        self._ask("SQ", r"(fire (auto|ext)|standby|simmer)( +e)?")
        self._ask("R", "shutter closed")

    def stop(self) -> None:
        try:
            self.disarm()
        finally:  # A shutter that will not close is all the more reason to stop the lamp.
            self._channel.send_if_out_of_step(">S")
            self._ask("S", r"standby( +e)?")
        if self._status_word()[1]:
            raise DeviceError("did not stop its lamp", "Turn its key switch off.")

    def status(self) -> LaserStatus:
        interlocked, lamp_on = self._status_word()
        return LaserStatus(self._open_interlocks() if interlocked else (), lamp_on)

    def _status_word(self) -> tuple[bool, bool]:
        word = self._ask("WOR", r"I ([01]) \w ([0-6]) \w \d Q \d")
        return word[1] == "1", int(word[2]) % 4 != 0

    def _open_interlocks(self) -> tuple[str, ...]:
        found: list[str] = []
        for command, names in _INTERLOCKS.items():
            # The supply answers with the sample from the previous read, so the first is stale.
            for _ in range(2):
                reply = self._ask(command, r"IF[12. ]?((?: [01]{2}){4})")
            bits = reply[1].replace(" ", "")
            found += [name for bit, name in names.items() if bits[bit] == "1"]
        return tuple(found) or ("interlock",)

    def _start_coolant(self) -> None:
        if self._ask("P", r"CG pump +([01])")[1] == "1":
            return
        self._ask("P1", r"CG pump +1")
        # Until the coolant flows, its interlock is open. If it stays open, `status` says so.
        deadline_s = self._runtime.now_s() + _FLOW_TIMEOUT_S
        while self._status_word()[0] and self._runtime.now_s() < deadline_s:
            self._runtime.sleep(0.2)

    def _ask(self, command: str, expected: str) -> re.Match[str]:
        def parse(reply: str) -> re.Match[str] | None:
            text = reply.strip()
            match = re.fullmatch(expected, text)
            if match is None and _REFUSAL.fullmatch(text):
                raise DeviceError(
                    f"refused {command} with {text!r}",
                    "Check its coolant, covers and interlocks, and let it warm up.",
                )
            return match

        return self._channel.ask(f">{command}", parse)
