"""The rig and its scans, in words."""

from collections.abc import Iterable

from ringscan.cli.output import stdout
from ringscan.text import printable
from ringscan_acquisition.status import RigStatus
from ringscan_api.documents import Scan

Rows = list[tuple[str, str]]
TEST_PULSE_DUE = "Keep goggles on: a laser fires once more, into the closed shutter."


def print_rows(rows: Iterable[tuple[str, str]]) -> None:
    for label, text in rows:
        stdout.print(f"{label:<10} {printable(text)}")


def plan_line(scan: Scan) -> str:
    plan = scan.plan
    wavelengths = " + ".join(str(wavelength_nm) for wavelength_nm in plan.wavelengths_nm)
    return (
        f"{plan.subject}, {plan.side or 'phantom'}, visit {plan.visit}, {plan.position}: "
        f"{plan.duration_s:g} s {plan.kind} at {wavelengths} nm"
    )


def scan_rows(scan: Scan) -> Rows:
    rows = [
        ("Scan", scan.id + ("  SIMULATED" if scan.simulated else "")),
        ("Plan", plan_line(scan)),
        ("Outcome", scan.outcome) if scan.outcome else ("Phase", scan.phase),
    ]
    if scan.reason:
        rows.append(("Reason", scan.reason))
    rows += [("Warning", warning) for warning in scan.warnings]
    rows.append(("Frames", f"{scan.frames} of {scan.frames_planned}"))
    if scan.verdict_summary:
        rows.append(("Verdict", scan.verdict_summary))
    for label, job in (("Checks", scan.quick_look), ("Image", scan.reconstruction)):
        if job.error:
            rows.append((label, f"failed: {job.error}"))
    if scan.exposure and (scan.exposure.basis == "measured" or not scan.outcome or scan.frames):
        rows.append(("Exposure", scan.exposure.summary))
    if scan.frames:
        rows.append(("Path", scan.path))
    return rows


def rig_rows(rig: RigStatus) -> Rows:
    rows = [
        ("Rig", rig.name + ("  SIMULATED" if rig.simulated else "")),
        ("State", rig.state + (", starting" if rig.starting else "")),
    ]
    if rig.fault:
        rows += [("Fault", rig.fault.cause), ("Remedy", rig.fault.remedy)]
    if rig.needed_for_patients:
        rows.append(("Use", f"Phantoms only. Patients need {', '.join(rig.needed_for_patients)}."))
    lamps = "not known" if rig.lamps == "unknown" else rig.lamps
    shutter = {True: "open", False: "closed", None: "not known"}[rig.shutter_open]
    interlocks = "not known" if rig.open_interlocks is None else "all closed"
    if rig.open_interlocks:
        interlocks = f"OPEN: {', '.join(rig.open_interlocks)}"
    if rig.unmonitored_interlocks:
        unmonitored = f"not monitored on {', '.join(rig.unmonitored_interlocks)}"
        interlocks = f"{interlocks.replace('all closed', 'none reported open')}; {unmonitored}"
    free_gb = None if rig.free_disk_bytes is None else rig.free_disk_bytes / 1e9
    connected = sum(device.connected for device in rig.devices.values())
    rows += [
        ("Light", "MAY BE EMITTED" if rig.light_possible else "off"),
        ("Lamps", lamps + (f", {rig.warm_in_s:.0f} s to go" if rig.warm_in_s else "")),
        ("Shutter", shutter),
        ("Interlocks", interlocks),
        ("Water", _quantity(rig.water_temperature_c, "°C")),
        ("Stage", _quantity(rig.z_mm, "mm")),
        ("Free disk", _quantity(free_gb, "GB")),
        ("Devices", f"{connected} of {len(rig.devices)} connected"),
    ]
    for name, device in rig.devices.items():
        if device.problem or not device.connected:
            rows.append(("", f"{name}: {device.problem or 'not connected'}"))
    return rows


def _quantity(value: float | None, unit: str) -> str:
    return "not known" if value is None else f"{value:.1f} {unit}"
