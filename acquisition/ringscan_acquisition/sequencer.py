"""Takes commands, runs one procedure at a time, and publishes the state. It does no I/O."""

import logging
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ringscan_acquisition.control.data_folder import DataFolder
from ringscan_acquisition.control.reset import reset
from ringscan_acquisition.control.station import Station
from ringscan_acquisition.messages import (
    HEARTBEAT_S,
    Command,
    Prepare,
    Refusal,
    Reply,
    Request,
    ScanCommand,
    Update,
)
from ringscan_acquisition.phases import Outcome, Phase
from ringscan_acquisition.plan_check import estimate_plan
from ringscan_acquisition.refusal import RefusalKind, Refused
from ringscan_acquisition.rig import Rig
from ringscan_acquisition.scan.conditions import require_calibration, require_water
from ringscan_acquisition.scan.run import run_scan
from ringscan_acquisition.scan.state import Scan
from ringscan_acquisition.snapshots import rig_status
from ringscan_acquisition.status import Snapshot
from ringscan_acquisition.trouble import Trouble
from ringscan_acquisition.wiring import Drivers
from ringscan_drivers.runtime import Runtime

log = logging.getLogger(__name__)

_STOP_REPLY_S = 1.0
_LAST_WRITE_S = 5.0


class Sequencer:
    def __init__(
        self,
        rig: Rig,
        drivers: Drivers,
        runtime: Runtime,
        state_dir: Path,
        folder: DataFolder,
        send: Callable[[Update | Reply], None],
    ) -> None:
        """`send` must not block."""
        self._station = Station(
            rig,
            drivers,
            runtime,
            state_dir,
            folder,
            on_tick=self._tick,
            on_step=self._publish_changes,
            on_trouble=self._hear_trouble,
        )
        self._now_s = runtime.now_s
        self._send = send
        self._tasks: deque[Callable[[], None]] = deque()
        self._scan: Scan | None = None
        self._starting = True
        self._exiting = False
        self._stops: list[tuple[int, float]] = []
        self._stops_heard = 0
        self._last_task_s = 0.0
        self._seq = 0
        self._published: object = None
        self._published_s = 0.0

    def submit(self, request: Request) -> None:
        """Any thread may call this."""
        self._station.loop.post(partial(self._serve, request))

    def lose_api(self) -> None:
        """Nobody could stop the light any more, so end it, save and exit. From any thread."""
        cause = "The service's API process stopped or froze."
        self._station.loop.post(partial(self._exit, cause, Outcome.INTERRUPTED))

    def run(self, crash: str | None = None) -> None:
        """Returns once told to exit, with the rig made safe and the last scan saved."""
        station = self._station
        station.start()
        if crash:
            station.latch.add(Trouble(None, crash, "Check the patient and the rig."))
        self._start_up()
        while station.loop.despite_trouble_until(lambda: self._tasks or self._exiting):
            if not self._tasks:
                break
            station.loop.interruption = None
            self._tasks.popleft()()
            self._last_task_s = self._now_s()
        station.safety.begin(keep_lamps=False)
        station.wait_until_safe()
        written = station.records.run(lambda: None)
        station.loop.despite_trouble_until(lambda: written.done, _LAST_WRITE_S)
        self._publish()

    @property
    def _running(self) -> Scan | None:
        return self._scan if self._scan and self._scan.phase is not Phase.DONE else None

    def _start_up(self) -> None:
        station = self._station
        station.wait_until_safe()
        recovery = station.store.run(station.folder.recover)
        station.loop.despite_trouble_until(lambda: recovery.done)
        for one in [] if recovery.trouble else recovery.result():
            log.warning("%s: %s", one.path, one.error or f"recovered {one.frames} frames.")
        # So that the first status shows every device, and a fault that was there all along.
        names = {worker.name for worker in station.hardware.workers()}
        station.loop.despite_trouble_until(
            lambda: station.monitor.heard | station.reported >= names, _LAST_WRITE_S
        )
        self._starting = False

    def _serve(self, request: Request) -> None:
        try:
            self._obey(request.id, request.command)
        except Refused as refusal:
            self._reply(request.id, refusal)

    def _obey(self, request_id: int, command: Command) -> None:
        station = self._station
        match command:
            case Prepare():
                self._prepare(command)
            case ScanCommand(action="start"):
                self._start(self._scan_named(command.scan_id))
            case ScanCommand():
                if self._scan_named(command.scan_id).phase not in (Phase.SAVING, Phase.DONE):
                    cause = f"The scan was aborted by {command.operator}."
                    remedy = "Prepare again when the patient is ready."
                    station.trip(
                        Trouble(None, cause, remedy, outcome=Outcome.ABORTED, latches=False)
                    )
                return self._reply_when_safe(request_id)
            case _ if command.action == "stop":
                cause = f"Stop was pressed by {command.operator}."
                remedy = "Check the patient and the rig."
                station.trip(Trouble(None, cause, remedy, outcome=Outcome.ABORTED))
                self._stops_heard += 1
                return self._reply_when_safe(request_id)
            case _ if command.action == "exit":
                self._exit("The service was shut down.", Outcome.ABORTED)
            case _ if command.action == "reset":
                if station.latch.fault:
                    task = partial(self._reset, self._stops_heard)
                    return self._queue(request_id, task, "cause-remains")
            case _ if command.action == "warmup":
                self._require_standby()
                return self._queue(request_id, self._warm_up, "in-fault")
            case _:
                self._require_no_scan()
                return self._queue(request_id, self._turn_lamps_off, "in-fault")
        return self._reply(request_id)

    def _prepare(self, command: Prepare) -> None:
        station = self._station
        self._require_standby()
        estimate = estimate_plan(station.rig, command.plan)
        if refusal := estimate.refusal:
            raise Refused(refusal.kind, refusal.cause, refusal.remedy)
        require_calibration(station.rig, command.plan, station.runtime.now_utc().date())
        self._scan = Scan(station, estimate, command.operator)
        self._tasks.append(partial(run_scan, station, self._scan))

    def _start(self, scan: Scan) -> None:
        if scan.started:
            return
        if scan.phase is not Phase.READY or scan.ending:
            raise Refused(
                "not-ready",
                f"The scan is {'ending' if scan.phase is Phase.READY else scan.phase}, not ready.",
                "Wait until it is ready." if not scan.ending else "Prepare a new scan.",
            )
        require_water(self._station.rig, self._station.monitor.water_c)
        scan.started = True
        scan.enter(Phase.COUNTDOWN, self._station.rig.timing.countdown_s)

    def _exit(self, cause: str, outcome: Outcome) -> None:
        self._exiting = True
        crashed = outcome is Outcome.INTERRUPTED and self._running is not None
        remedy = "Start the service again, and repeat the scan."
        self._station.expected.lamps_on = None
        self._station.trip(Trouble(None, cause, remedy, outcome=outcome, latches=crashed))

    def _reset(self, stops_when_asked: int) -> None:
        if self._stops_heard != stops_when_asked:
            cause = "Stop was pressed after this reset was asked for."
            raise Refused("cause-remains", cause, "Reset again.")
        reset(self._station)

    def _warm_up(self) -> None:
        self._require_no_fault()
        self._station.lamps.start()

    def _turn_lamps_off(self) -> None:
        self._station.safety.begin(keep_lamps=False)
        self._station.loop.until(lambda: self._station.safety.settled)

    def _queue(self, request_id: int, procedure: Callable[[], None], kind: RefusalKind) -> None:
        def task() -> None:
            refused = None
            with self._station.catching_trouble():
                try:
                    if self._exiting:
                        raise Refused("busy", "The service is shutting down.", "Start it again.")
                    procedure()
                except Refused as refusal:
                    refused = refusal
                except Exception as error:
                    trouble = error if isinstance(error, Trouble) else None
                    refused = Refused(
                        kind,
                        trouble.cause if trouble else "ringscan met an internal error.",
                        trouble.remedy if trouble else "Read the service's log.",
                    )
                    raise
            self._station.wait_until_safe()
            self._reply(request_id, refused)

        self._tasks.append(task)

    def _scan_named(self, scan_id: str) -> Scan:
        if self._scan is None or self._scan.id != scan_id:
            raise Refused("unknown-scan", f"{scan_id} is not the scan in hand.", "List the scans.")
        return self._scan

    def _require_standby(self) -> None:
        self._require_no_fault()
        self._require_no_scan()

    def _require_no_fault(self) -> None:
        if fault := self._station.latch.fault:
            raise Refused("in-fault", fault.cause, fault.remedy)

    def _require_no_scan(self) -> None:
        if self._starting or self._exiting:
            doing = "shutting down" if self._exiting else "starting"
            raise Refused("busy", f"The service is {doing}.", "Try again in a moment.")
        if scan := self._running:
            cause = f"Scan {scan.id} is {scan.phase}."
            raise Refused("busy", cause, "Wait until it is done, or abort it.")

    def _hear_trouble(self, trouble: Trouble) -> None:
        if scan := self._running:
            scan.hear_trouble(trouble)

    def _reply_when_safe(self, request_id: int) -> None:
        self._stops.append((request_id, self._now_s() + _STOP_REPLY_S))

    def _reply(self, request_id: int, refused: Refused | None = None) -> None:
        self._publish()
        refusal = refused and Refusal(kind=refused.kind, cause=refused.cause, remedy=refused.remedy)
        self._send(Reply(request_id=request_id, refusal=refusal or None))

    def _tick(self) -> None:
        station, now_s = self._station, self._now_s()
        idle = not self._running and now_s - self._last_task_s > station.rig.timing.lamp_idle_s
        if idle and station.lamps.on and not self._tasks:
            station.safety.begin(keep_lamps=False)
        if now_s - self._published_s >= 0.9 * HEARTBEAT_S:
            self._publish()

    def _publish_changes(self) -> None:
        if self._published != self._headline():
            self._publish()
        while self._stops and (self._station.safety.settled or self._now_s() > self._stops[0][1]):
            self._reply(self._stops.pop(0)[0])

    def _headline(self) -> object:
        station, scan = self._station, self._scan
        return scan, scan and scan.phase, station.latch.fault, station.expected.dark, self._starting

    def _publish(self) -> None:
        scan = self._running
        rig = rig_status(
            self._station,
            busy=scan is not None,
            starting=self._starting,
            warning=scan is not None and scan.phase in (Phase.COUNTDOWN, Phase.ACQUIRING),
        )
        self._seq += 1
        self._published, self._published_s = self._headline(), self._now_s()
        status = self._scan.status() if self._scan else None
        self._send(Update(snapshot=Snapshot(seq=self._seq, rig=rig, scan=status)))
