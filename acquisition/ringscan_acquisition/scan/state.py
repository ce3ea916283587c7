"""What is known about the scan in hand."""

import math
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any, Protocol

from ringscan_acquisition.assemble.assembler import Assembler
from ringscan_acquisition.control.station import DISK, Station
from ringscan_acquisition.equipment import declared_values
from ringscan_acquisition.phases import Outcome, Phase, advance
from ringscan_acquisition.plan_check import PlanEstimate, plan_schedule
from ringscan_acquisition.scan.recorder import Recorder
from ringscan_acquisition.status import CheckState, PrepareCheck, ScanStatus
from ringscan_acquisition.sweep import plan_sweep
from ringscan_acquisition.trouble import Trouble
from ringscan_drivers.roles import Block, Capture
from ringscan_storage.layout import FrameLabels, SkinPulse

CHECKS = ("disk", "interlocks", "water", "shutter", "lamps", "lasers", "exposure", "stage", "armed")
_SOFTWARE_VERSION = version("ringscan")


Show = Callable[[Callable[[], ScanStatus] | None], None]


class Capturing(Protocol):
    """How one scan's frames get from the digitisers to the disk. A rig has one way."""

    assembler: type[Assembler]

    def __init__(self, station: Station, scan: "Scan") -> None: ...

    @property
    def on_board(self) -> tuple[int | None, float | None]:
        """The frames recorded there, and the share of their download that is done."""
        return None, None

    @staticmethod
    def start_up(station: Station, show: Show) -> None:
        """Starts the digitisers' threads, and shows any scan that must be finished first."""
        for unit in station.hardware.digitisers:
            unit.start()

    def arm(self, capture: Capture) -> None: ...

    def write(self, blocks: list[Block], labels: FrameLabels) -> None:
        """Like `sync`, it runs on a disk thread."""

    def sync(self) -> None: ...

    def end(self) -> None:
        """The light has been told to end. Units that record on board go on, in case it has not."""

    def ignore_triggers(self) -> None:
        """The burst is known to have ended, and test pulses follow. An OR gate passes those on."""

    def bring_home(
        self, pulses: list[SkinPulse], ended_s: float, close: Callable[[], None]
    ) -> None:
        """Store the frames that are left, and `close` the scan. Triggers had `ended_s`."""
        close()


class Scan:
    def __init__(
        self, station: Station, way: type[Capturing], estimate: PlanEstimate, operator: str
    ) -> None:
        self._station = station
        self.plan = estimate.plan
        self.bed_empty = self.plan.purpose == "alignment"
        self.operator = operator
        self.started_utc = station.runtime.now_utc()
        self.id = f"{self.started_utc:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        self.path = station.folder.path / f"{self.id}.zarr"
        self.schedule = plan_schedule(station.rig, self.plan)
        self.sweep = plan_sweep(station.rig.stage, self.plan)
        self.exposure = estimate.exposure
        self.capture = way(station, self)
        self.recorder = Recorder(station, self.path, len(self.schedule), self.capture)
        self.assembler: Assembler | None = None
        self.phase = Phase.PREPARING
        self.phase_ends_s = math.inf
        self.started = False
        self.outcome: Outcome | None = None
        self.reason: str | None = None
        self.ending: Trouble | None = None
        self.warnings: list[str] = []
        self._later_kinds: set[tuple[str | None, str]] = set()
        self.z_proved = station.sweep_evidence == "encoder"
        self.water_c: float | None = None
        self.checks = {name: PrepareCheck(name=name, state="waiting") for name in CHECKS}

    def enter(self, phase: Phase, lasting_s: float = math.inf) -> None:
        self.phase = advance(self.phase, phase)
        self.phase_ends_s = self._station.runtime.now_s() + lasting_s

    def hear_trouble(self, trouble: Trouble) -> None:
        if self.ending is None and trouble.detail:
            self.warnings.append(trouble.detail)
        self.ending = self.ending or trouble
        if trouble.latches and trouble.kind not in (self.ending.kind, *self._later_kinds):
            self._later_kinds.add(trouble.kind)
            self.warnings.append(f"As it ended: {trouble.in_full}")
        if self.assembler:
            self.assembler.lose(trouble.device)
        self.note_halt()

    @property
    def whole(self) -> bool:
        it = self.assembler
        return bool(it and it.whole and not it.trouble and DISK not in self._station.reported)

    @property
    def test_pulse_due(self) -> bool:
        """After a stop or a fault nothing may fire."""
        it = self.assembler
        if self.phase is not Phase.SAVING or self.ending or self._station.rig.shutter.absent:
            return False
        return bool(it and it.all_read and not it.trouble and it.lasers_in_doubt())

    def note_halt(self) -> None:
        """From now on the stage may be braking."""
        if self.assembler and (heights := self.assembler.heights):
            heights.halted_s = min(heights.halted_s, self._station.runtime.now_s())

    @contextmanager
    def check(self, name: str, *, monitored: bool = True) -> Iterator[None]:
        self._mark(name, "running", None)
        try:
            yield
        except Trouble as trouble:
            stopped = trouble.outcome is not Outcome.FAILED
            self._mark(name, "waiting" if stopped else "failed", None if stopped else trouble.cause)
            raise
        self._mark(name, "passed" if monitored else "unmonitored", self.checks[name].detail)

    def describe(self, name: str, detail: str) -> None:
        self._mark(name, "running", detail)

    def attributes(self) -> dict[str, Any]:
        rig = self._station.rig
        response = rig.ring.impulse_response
        return {
            "id": self.id,
            "plan": self.plan.model_dump(mode="json"),
            "rig": rig.model_dump(mode="json"),
            "subject": self.plan.subject,
            "side": self.plan.side,
            "simulated": rig.simulated,
            "operator": self.operator,
            "started_utc": self.started_utc.isoformat(),
            "started": self.started,
            "sample_rate_hz": rig.sampling.sample_rate_hz,
            "first_sample_s": (rig.sampling.first_sample_us + rig.sampling.time_offset_us) / 1e6,
            "gain_db": self.plan.gain_db,
            "water_temperature_c": self.water_c,
            "declared": declared_values(rig, self.plan.wavelengths_nm, z_proved=self.z_proved),
            "impulse_response": response and response.values,
            "devices": {one.name: one.identity for one in self._station.hardware.workers()},
            "software_version": _SOFTWARE_VERSION,
            "reason": self.reason,
            "warnings": list(self.warnings),
            "exposure": self.exposure.model_dump(mode="json"),
        }

    def status(self) -> ScanStatus:
        left_s = max(self.phase_ends_s - self._station.runtime.now_s(), 0)
        phase, assembler = self.phase, self.assembler
        return ScanStatus(
            id=self.id,
            plan=self.plan,
            path=str(self.path),
            simulated=self._station.rig.simulated,
            operator=self.operator,
            started_utc=self.started_utc,
            started=self.started,
            phase=phase,
            outcome=self.outcome if phase is Phase.DONE else None,
            reason=self.reason,
            frames=self.recorder.frames,
            frames_planned=len(self.schedule),
            frames_on_board=self.capture.on_board[0],
            downloaded=self.capture.on_board[1],
            exposure=self.exposure,
            ready_expires_in_s=left_s if phase is Phase.READY else None,
            countdown_left_s=left_s if phase is Phase.COUNTDOWN else None,
            acquiring_left_s=left_s if phase is Phase.ACQUIRING else None,
            test_pulse_due=self.test_pulse_due,
            prepare_checks=tuple(self.checks.values()),
            energy_mj=assembler.newest_mj if assembler else {},
            live_ratio=assembler.dose.worst_ratio if assembler else None,
            warnings=tuple(self.warnings),
        )

    def _mark(self, name: str, state: CheckState, detail: str | None) -> None:
        self.checks[name] = PrepareCheck(name=name, state=state, detail=detail)
