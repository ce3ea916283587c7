"""A Zaber controller, in its ASCII protocol, driving a ball-screw slide."""

import itertools
import re
from dataclasses import dataclass

from ringscan_drivers.channel import Channel, Dialect
from ringscan_drivers.errors import DeviceError, LinkError
from ringscan_drivers.links import LinkOpener
from ringscan_drivers.roles import RESTING_SLIP_MM, StageReading
from ringscan_drivers.runtime import Runtime
from ringscan_drivers.settings import StageSettings, Table

_SPEED_UNITS_PER_STEP_S = 1.6384
_ACCELERATION_UNITS_PER_STEP_S2 = 1.6384 / 10_000
_PROBE_ID = 99
_REPLY = re.compile(
    r"@(?P<body>\d\d \d (?P<id>\d\d) (?P<flag>OK|RJ) (?P<status>IDLE|BUSY) (?P<warning>[A-Z-]{2})"
    r" (?P<data>[ -9;-~]+))(?::(?P<checksum>[0-9A-F]{2}))?"
)
_FAULTS = {
    "FD": "has its driver disabled",
    "FE": "has a limit sensor fault",
    "FH": "has its hardware stop pressed",
    "FM": "has an overheated motor",
    "FO": "has its driver turned off",
    "FQ": "has an encoder fault",
    "FS": "stalled",
    "FV": "has a supply voltage fault",
    "FZ": "has no active motor",
    "WL": "hit a limit sensor unexpectedly",
}
_NEED_ENABLING = ("FH", "FM", "FO", "FV")
"""These leave the motor's driver off after their cause has gone."""
_SLIP_MM = 0.9 * RESTING_SLIP_MM
"""Under the amount by which a move may miss, or a slip in between would never be homed away."""
_NOT_HOMED = ("WR", "WH")
_REMEDY = "Check that nothing blocks the ring, and check the controller's power and cables."


class Options(Table):
    encoder: bool = True


@dataclass(frozen=True)
class _Reply:
    moving: bool
    warning: str
    data: str


def _checksum(body: str) -> str:
    return f"{-sum(body.encode('ascii')) % 256:02X}"


class ZaberStage:
    def __init__(self, settings: StageSettings, open_link: LinkOpener, runtime: Runtime) -> None:
        self._settings = settings
        self.has_encoder = settings.read_options(Options).encoder
        self._moved_unpowered = False
        self._ids = itertools.cycle(range(_PROBE_ID))
        self._steps_per_mm = settings.steps_per_turn / settings.lead_mm  # Until it is connected.
        dialect = Dialect(
            request_end="\n",
            reply=re.compile(rb"([^\r\n]*)\r\n"),
            probe=self._request(_PROBE_ID, "get pos"),
            probe_reply=re.compile(rf"^@\d\d \d {_PROBE_ID} "),
            unasked=re.compile(r"[!#]"),
        )
        self._channel = Channel(settings.port("serial", 115200), dialect, open_link, runtime)

    def connect(self) -> str:
        settings = self._settings
        self._channel.open()
        resolution = int(self._ask("get resolution", r"[1-9]\d*").data)
        self._steps_per_mm = settings.steps_per_turn * resolution / settings.lead_mm
        low_mm, high_mm = self._z_mm(self._get("limit.min")), self._z_mm(self._get("limit.max"))
        if settings.min_z_mm < low_mm - 0.001 or settings.max_z_mm > high_mm + 0.001:
            raise DeviceError(
                f"travels from {low_mm:g} to {high_mm:g} mm, not from {settings.min_z_mm:g} "
                f"to {settings.max_z_mm:g} mm",
                "Correct the [stage] table of the rig file.",
            )
        if self.has_encoder:
            self._require_encoder()
        return (
            f"Zaber ASCII device {settings.device_number}, axis {settings.axis}, "
            f"{self._steps_per_mm:g} microsteps/mm"
        )

    def disconnect(self) -> None:
        self._channel.close()

    def read(self) -> StageReading:
        # `pos` counts the steps that were commanded, and runs on through a stall.
        reply = self._ask("get encoder.pos" if self.has_encoder else "get pos", r"-?\d+")
        if reply.warning in _FAULTS or reply.warning.startswith("F"):
            raise DeviceError(f"{_FAULTS.get(reply.warning, 'failed')} ({reply.warning})", _REMEDY)
        earliest_s, latest_s = self._channel.sent_s, self._channel.answered_s
        flags = {reply.warning}
        if reply.warning.startswith("W") and reply.warning not in _NOT_HOMED:
            flags.update(self._ask("warnings").data.split())  # A reply shows only the most severe.
        homed = flags.isdisjoint(_NOT_HOMED) and not self._moved_unpowered
        if homed and self.has_encoder and not reply.moving:  # Later moves would go by the count.
            homed = abs(self._get("pos") - int(reply.data)) <= _SLIP_MM * self._steps_per_mm
        return StageReading(
            z_mm=self._z_mm(int(reply.data)),
            earliest_s=earliest_s,
            latest_s=latest_s,
            moving=reply.moving,
            homed=homed,
        )

    def start_homing(self) -> None:
        self._set_motion(self._settings.max_speed_mm_s / 2)
        self._ask("home")
        self._moved_unpowered = False

    def start_move(self, z_mm: float, *, speed_mm_s: float) -> float:
        settings = self._settings
        if not settings.min_z_mm <= z_mm <= settings.max_z_mm:
            raise DeviceError(
                f"cannot go to {z_mm:g} mm",
                f"Stay from {settings.min_z_mm:g} to {settings.max_z_mm:g} mm.",
            )
        kept_mm_s = self._set_motion(speed_mm_s)
        self._ask(f"move abs {round((z_mm - settings.home_z_mm) * self._steps_per_mm)}")
        return kept_mm_s

    def halt(self) -> None:
        # `stop` ramps down and keeps the reference; `estop` may lose steps.
        self._channel.send_if_out_of_step(self._request(next(self._ids), "stop"))
        self._ask("stop")

    def clear_faults(self) -> None:
        if set(self._ask("warnings clear").data.split()).intersection(_NEED_ENABLING):
            self._ask("driver enable")  # Refused while the hardware stop is still pressed.
            self._moved_unpowered = True

    def _require_encoder(self) -> None:
        try:
            self._get("encoder.pos")
        except LinkError:
            raise
        except DeviceError as error:
            raise DeviceError(
                "has no encoder, so a stall would go unseen",
                "Fit one. Until then, options.encoder = false allows phantoms at one height.",
            ) from error

    def _set_motion(self, speed_mm_s: float) -> float:
        speed_units_per_mm_s = self._steps_per_mm * _SPEED_UNITS_PER_STEP_S
        if not 1 / speed_units_per_mm_s <= speed_mm_s <= self._settings.max_speed_mm_s:
            raise DeviceError(f"cannot move at {speed_mm_s:g} mm/s", "Ask for another speed.")
        speed = round(speed_mm_s * speed_units_per_mm_s)
        acceleration = (
            self._settings.acceleration_mm_s2 * self._steps_per_mm * _ACCELERATION_UNITS_PER_STEP_S2
        )
        self._set("accel", max(round(acceleration), 1))  # 0 would mean no ramp at all.
        self._set("maxspeed", speed)
        return speed / speed_units_per_mm_s

    def _set(self, setting: str, value: int) -> None:
        self._ask(f"set {setting} {value}")
        if (found := self._get(setting)) != value:
            raise DeviceError(f"holds {setting} {found} after being set to {value}", _REMEDY)

    def _get(self, setting: str) -> int:
        return int(self._ask(f"get {setting}", r"-?\d+").data)

    def _z_mm(self, steps: int) -> float:
        return self._settings.home_z_mm + steps / self._steps_per_mm

    def _request(self, message_id: int, command: str) -> str:
        body = f"{self._settings.device_number} {self._settings.axis} {message_id:02d} {command}"
        return f"/{body}:{_checksum(body)}"

    def _ask(self, command: str, data: str = r".+") -> _Reply:
        message_id = next(self._ids)

        def parse(line: str) -> _Reply | None:
            reply = _REPLY.fullmatch(line)
            if reply is None or int(reply["id"]) != message_id:
                return None
            if reply["checksum"] not in (None, _checksum(reply["body"])):
                return None
            if reply["flag"] == "RJ":
                raise DeviceError(f"refused {command!r} with {reply['data']}", _REMEDY)
            if not re.fullmatch(data, reply["data"]):
                return None
            return _Reply(reply["status"] == "BUSY", reply["warning"], reply["data"])

        return self._channel.ask(self._request(message_id, command), parse)
