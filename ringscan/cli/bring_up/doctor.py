"""`ringscan doctor`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ringscan.cli.output import Exit, JsonFlag, fail, print_json, stderr, stdout
from ringscan.cli.table import print_table
from ringscan.doctor.findings import DeviceReport, Finding, count
from ringscan.doctor.serial_ports import SerialPort, serial_ports
from ringscan.text import printable
from ringscan_api.startup_error import StartupError

_NOT_CHECKED = (
    "Not checked, since it needs light or motion: trigger cables, which meter sees which laser, "
    "pulse energy, the shutter's timer, the stage's travel and the elements."
)


def command(
    rig_path: Annotated[
        Path | None,
        typer.Option("--rig", metavar="FILE", help="Without it, only the ports are listed."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the serial ports, then identify and check each device of a rig. It fires nothing and
    moves nothing. It does stop the pulse generator, and so any lamps. End the service first."""
    if rig_path is None:
        ports = serial_ports([])
        if as_json:
            print_json({"ports": list(map(asdict, ports))})
        else:
            _print_ports(ports)
            stdout.print("\nGive --rig FILE to check the devices.")
        return

    from ringscan.doctor.report import examine_rig
    from ringscan_acquisition.rig_file import RigFileError

    stderr.print("Checking the devices. Nothing will fire or move.")
    try:
        report = examine_rig(rig_path)
    except RigFileError as error:
        fail(str(error), Exit.BAD_INPUT, as_json=as_json)
    except StartupError as error:
        fail(f"No device was touched. {error}", Exit.FAILED, as_json=as_json)
    if as_json:
        print_json(asdict(report))
    else:
        stdout.print(printable(report.rig) + "  SIMULATED" * report.simulated + "\n")
        _print_ports(report.ports)
        _print_devices(report.devices, report.findings)
        _print_findings("computer", None, report.computer)
        stdout.print(f"\nProblems: {report.problems}. Warnings: {report.warnings}.\n{_NOT_CHECKED}")
        stdout.print(f"The wire log is in {report.wire_log}")
    if report.problems:
        raise typer.Exit(Exit.FAILED)


def _print_ports(ports: list[SerialPort]) -> None:
    if not ports:
        stdout.print("This computer has no serial ports.")
        return
    rows = [
        (
            port.stable_address or port.address,
            port.description,
            port.serial_number or "",
            ", ".join(port.used_by),
        )
        for port in ports
    ]
    heading = ("Serial port", "Description", "Serial number", "Used by")
    print_table(heading, [list(map(printable, row)) for row in rows])


def _print_devices(devices: list[DeviceReport], of_the_rig: list[Finding]) -> None:
    stdout.print()
    for device in devices:
        where = f" at {device.address}" if device.address else ""
        heading = f"{device.name} ({device.driver}{where})"
        _print_findings(heading, device.identity, device.findings)
    _print_findings("rig file", None, of_the_rig)


def _print_findings(heading: str, identity: str | None, findings: list[Finding]) -> None:
    verdict, style = "ok", "green"
    if count(findings, "problem"):
        verdict, style = "PROBLEM", "bold red"
    elif count(findings, "warning"):
        verdict, style = "warning", "yellow"
    stdout.print(f"{verdict:<9}", style=style, end="")
    stdout.print(printable(heading))
    lines = [identity] if identity else []
    for finding in findings:
        lines += [finding.text, f"Try: {finding.remedy}"] if finding.remedy else [finding.text]
    for line in lines:
        stdout.print(f"{'':<11}{printable(line)}")
