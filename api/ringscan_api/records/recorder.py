"""Turns the stream of snapshots into audit entries and index rows."""

from collections import deque
from collections.abc import Callable
from importlib.metadata import version

from ringscan_acquisition.phases import Phase
from ringscan_acquisition.status import RigStatus, ScanStatus, Snapshot
from ringscan_api.records.audit import AuditLog
from ringscan_api.records.index import ScanIndex

SOFTWARE_VERSION = version("ringscan")
_FAULTS_REMEMBERED = 100


class Recorder:
    def __init__(
        self, audit: AuditLog, index: ScanIndex, on_end: Callable[[ScanStatus], None]
    ) -> None:
        self._on_end = on_end
        self._audit = audit
        self._index = index
        self._logged_faults: deque[object] = deque(maxlen=_FAULTS_REMEMBERED)
        self._fault_id: str | None = None
        self._scan_at: tuple[str, Phase] | None = None

    async def load(self) -> None:
        """A fault that is still latched after a restart must not be logged again."""
        logged = await self._audit.page(_FAULTS_REMEMBERED, action="fault")
        self._logged_faults.extendleft(entry.detail["id"] for entry in logged.items)

    def observe(self, snapshot: Snapshot) -> None:
        """Give it the instrument's own snapshots, and not the API's guesses in between."""
        self._observe_fault(snapshot.rig, snapshot.scan)
        scan = snapshot.scan
        if scan is None or (scan.id, scan.phase) == self._scan_at:
            return
        self._scan_at = scan.id, scan.phase
        self._index.put(scan)
        self._audit.append("phase", None, scan.id, phase=scan.phase)
        if scan.phase is Phase.DONE:
            self.log_end(scan)

    def log_end(self, scan: ScanStatus) -> None:
        self._audit.append(
            "scan_ended",
            scan.operator,
            scan.id,
            outcome=scan.outcome,
            reason=scan.reason,
            simulated=scan.simulated,
            plan=scan.plan,
            frames=scan.frames,
            frames_planned=scan.frames_planned,
            exposure=scan.exposure,
            software_version=SOFTWARE_VERSION,
        )
        self._on_end(scan)

    def _observe_fault(self, rig: RigStatus, scan: ScanStatus | None) -> None:
        if rig.fault:
            self._fault_id = rig.fault.id
            if rig.fault.id not in self._logged_faults:
                self._logged_faults.append(rig.fault.id)
                running = scan.id if scan and self._scan_at != (scan.id, Phase.DONE) else None
                self._audit.append("fault", None, running, **rig.fault.model_dump())
        elif self._fault_id and not rig.starting:
            self._audit.append("fault_cleared", id=self._fault_id)
            self._fault_id = None
