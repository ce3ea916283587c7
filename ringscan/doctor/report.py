"""The whole examination of a rig: its ports, its devices, its rig file and its computer."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ringscan.doctor.computer_checks import check_computer
from ringscan.doctor.examine import examine_devices
from ringscan.doctor.findings import DeviceReport, Finding, count
from ringscan.doctor.rig_checks import check_rig
from ringscan.doctor.serial_ports import SerialPort, serial_ports
from ringscan_acquisition.equipment import needed_for_patients
from ringscan_acquisition.rig import Rig
from ringscan_acquisition.rig_file import load_rig
from ringscan_api.claims import claim_rig
from ringscan_api.startup_error import StartupError
from ringscan_drivers.ports import open_link
from ringscan_drivers.runtime import RealRuntime
from ringscan_drivers.wire_log import WireLog
from ringscan_storage.notebook import summary_html


@dataclass(frozen=True)
class RigReport:
    rig: str
    simulated: bool
    problems: int
    warnings: int
    needed_for_patients: tuple[str, ...]
    ports: list[SerialPort]
    devices: list[DeviceReport]
    findings: list[Finding]
    """Those of the rig file and its state. Each device has its own."""
    computer: list[Finding]
    wire_log: str

    def _repr_html_(self) -> str:
        parts = [*((one.name, one.findings) for one in self.devices), ("rig file", self.findings)]
        parts.append(("computer", self.computer))
        rows = [(name, f"{it.level}: {it.text}") for name, found in parts for it in found]
        return summary_html(self.rig, rows, simulated=self.simulated)


def examine_rig(rig_path: str | os.PathLike[str]) -> RigReport:
    """Check each device of a rig file, as `ringscan doctor` does. Nothing fires or moves.

    Raises RigFileError for a wrong file, and StartupError while a service has the devices.
    """
    rig, runtime = load_rig(Path(rig_path)), RealRuntime()
    settings = [device for *_, device in rig.devices()]
    with (
        _alone_with(rig, Path(rig_path)) as folder,
        closing(WireLog(folder / "wire", settings)) as wire_log,
    ):
        devices = examine_devices(rig, wire_log.around(open_link), runtime)
        findings = check_rig(rig, folder, runtime.now_utc().date())
    computer = list(check_computer())
    every = findings + computer + [finding for device in devices for finding in device.findings]
    return RigReport(
        rig=rig.name,
        simulated=rig.simulated,
        problems=count(every, "problem"),
        warnings=count(every, "warning"),
        needed_for_patients=needed_for_patients(rig),
        ports=serial_ports(settings),
        devices=devices,
        findings=findings,
        computer=computer,
        wire_log=str(folder / "wire"),
    )


@contextmanager
def _alone_with(rig: Rig, rig_path: Path) -> Iterator[Path]:
    with claim_rig(rig, rig_path) as folder:
        # An instrument process may outlive its service for as long as it takes to save a scan.
        instrument = FileLock(folder / "instrument.lock", blocking=False, mode=0o600)
        try:
            instrument.acquire()
        except Timeout:
            raise StartupError(
                "The instrument process of an earlier service still has the rig. Let it finish, "
                "or start the service, which ends it."
            ) from None
        except OSError as error:
            raise StartupError(
                f"{folder} cannot be used: {error.strerror}. Run this as the service's user."
            ) from error
        try:
            yield folder
        finally:
            instrument.release()
