"""What the instrument tells the API: whole snapshots, and a reply to each request."""

from collections.abc import Callable

from ringscan_acquisition.control.station import Station
from ringscan_acquisition.equipment import (
    needed_for_patients,
    unconnected_devices,
    unmonitored_interlocks,
)
from ringscan_acquisition.messages import HEARTBEAT_S, Refusal, Reply, Update
from ringscan_acquisition.phases import Phase
from ringscan_acquisition.refusal import Refused
from ringscan_acquisition.scan.state import Scan
from ringscan_acquisition.status import RigStatus, ScanStatus, Snapshot

_STOP_REPLY_S = 1.0


class Publisher:
    def __init__(self, station: Station, send: Callable[[Update | Reply], None]) -> None:
        self._station = station
        self._send = send
        self._now_s = station.runtime.now_s
        self._needs = needed_for_patients(station.rig)
        self._unmonitored = unmonitored_interlocks(station.rig)
        self._devices = unconnected_devices(station.rig)
        self.scan: Scan | None = None
        """The running scan, or else the last one."""
        self.starting = True
        self._rescued: Callable[[], ScanStatus] | None = None
        self._stops: list[tuple[int, float]] = []
        self._seq = 0
        self._published: object = None
        self._published_s = 0.0

    def reply(self, request_id: int, refused: Refused | None = None) -> None:
        self.publish()
        refusal = refused and Refusal(kind=refused.kind, cause=refused.cause, remedy=refused.remedy)
        self._send(Reply(request_id=request_id, refusal=refusal or None))

    def reply_when_safe(self, request_id: int) -> None:
        """So that the answer to a stop can say whether the rig is dark."""
        self._stops.append((request_id, self._now_s() + _STOP_REPLY_S))

    def show_rescue(self, status: Callable[[], ScanStatus] | None) -> None:
        """Of a scan that a crash cut short, while its frames are downloaded."""
        self._rescued = status

    def beat(self) -> None:
        if self._now_s() - self._published_s >= 0.9 * HEARTBEAT_S:
            self.publish()

    def publish_changes(self) -> None:
        if self._published != self._headline():
            self.publish()
        while self._stops and (self._station.safety.settled or self._now_s() > self._stops[0][1]):
            self.reply(self._stops.pop(0)[0])

    def publish(self) -> None:
        self._seq += 1
        self._published, self._published_s = self._headline(), self._now_s()
        status = self.scan.status if self.scan else self._rescued
        scan = status() if status else None
        self._send(Update(snapshot=Snapshot(seq=self._seq, rig=self._rig_status(), scan=scan)))

    @property
    def _lit(self) -> bool:
        """The rig is not called dark while a laser has yet to fire."""
        return not self._station.light.dark or bool(self.scan and self.scan.test_pulse_due)

    def _headline(self) -> object:
        station, scan = self._station, self.scan
        return scan, scan and scan.phase, station.latch.fault, self._lit, self.starting

    def _rig_status(self) -> RigStatus:
        station = self._station
        rig, monitor, fault = station.rig, station.monitor, station.latch.fault
        phase = self.scan.phase if self.scan else Phase.DONE
        busy = self.starting or phase is not Phase.DONE
        height_known = monitor.stage and monitor.stage.homed and not rig.stage.absent
        for worker in station.hardware.workers():
            last, problem = self._devices[worker.name], monitor.problems.get(worker.name)
            now = {"connected": worker.connected, "identity": worker.identity, "problem": problem}
            if (last.connected, last.identity, last.problem) != tuple(now.values()):
                self._devices[worker.name] = last.model_copy(update=now)
        return RigStatus(
            name=rig.name,
            state="fault" if fault else "busy" if busy else "standby",
            simulated=rig.simulated,
            fault=fault,
            starting=self.starting,
            light_possible=phase in (Phase.COUNTDOWN, Phase.ACQUIRING) or self._lit,
            lamps=station.light.lamp_state,
            warm_in_s=station.light.warm_in_s,
            shutter_open=None if rig.shutter.absent else monitor.shutter_open,
            open_interlocks=monitor.open_interlocks(),
            water_temperature_c=None if rig.thermometer.absent else monitor.water_c,
            z_mm=monitor.stage.z_mm if monitor.stage and height_known else None,
            free_disk_bytes=station.free_bytes,
            devices=self._devices,
            unmonitored_interlocks=self._unmonitored,
            needed_for_patients=self._needs,
        )
