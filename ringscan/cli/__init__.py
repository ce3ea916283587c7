"""The `ringscan` command. Each subcommand is the `command` function of one module, imported only
when it runs, so that `ringscan stop` never waits for NumPy."""

import importlib
import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated

import typer

COMMANDS: dict[str, tuple[str, str]] = {
    "demo": ("demo", "Run one whole scan on the simulated bench."),
    "serve": ("serve", "Run the service."),
    "simulate": ("simulate", "Run the simulated bench alone."),
    "doctor": ("doctor", "List the ports and check each device. Fires nothing."),
    "scan": ("scan", "Take a breath-hold volume scan."),
    "timelapse": ("timelapse", "Take a time-lapse at one height."),
    "status": ("status", "Show the rig and its current scan."),
    "abort": ("abort", "End the current scan."),
    "stop": ("stop", "Stop everything and latch a fault."),
    "reset": ("reset", "Clear a latched fault."),
    "list": ("list_scans", "List scans, newest first."),
    "token": ("token", "Add, list or revoke named tokens."),
    "align": ("align", "Home, jog, lamps and short bursts, with the bed empty."),
    "calibrate": ("calibrate", "Measure a calibration, and save it in the rig file."),
    "qa": ("qa", "Scan a phantom, and compare it with the baseline."),
    "exposure": ("exposure", "Compute the skin limit, or check a train of pulses against it."),
    "verify": ("verify", "Check a scan's checksums, counts and exposure."),
    "reconstruct": ("reconstruct", "Reconstruct scans or a whole study, with pictures."),
    "import": ("import_scan", "Turn another instrument's data into a scan."),
    "export": ("export", "Write a scan as IPASC, or its image as DICOM or NIfTI."),
    "archive": ("archive", "Copy scans elsewhere, verify the copies, and free the space."),
    "withdraw": ("withdraw", "Erase a subject's scans and results."),
    "pact": ("pact", "Features, elastography, classifiers and lesion size from scans."),
    "mammo": ("mammo", "Texture features and risk scores from mammograms."),
    "ultrasound": ("ultrasound", "Histological classes from ultrasound images."),
    "doppler": ("doppler", "Benign or malignant, from grey-scale and Doppler ultrasound."),
    "report": ("subject_report", "Set one subject's findings side by side."),
}


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    # Tracebacks must not show locals: one of them may be a token.
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name, (module, summary) in COMMANDS.items():
        command: Callable[..., None] = _listed_only
        if name in arguments[:2]:
            try:
                command = importlib.import_module(f"{__name__}.{module}").command
            except KeyboardInterrupt:
                sys.exit("Interrupted before the command began.")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, short_help=summary)
        else:
            app.command(name, short_help=summary)(command)
    app(arguments, prog_name="ringscan")


def _listed_only() -> None:
    """Stands in the help for a command that is not being run."""


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(version("ringscan"))
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Control and acquisition for panoramic breast photoacoustic CT. For research use only."""
