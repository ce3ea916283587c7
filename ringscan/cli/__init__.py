"""The `ringscan` command. Each subcommand is the `command` function of one module, imported only
when it runs, so that `ringscan stop` never waits for NumPy."""

import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Container
from typing import Annotated

import typer

from ringscan.cli import analyse, bring_up, images, operate, service, study

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_JOBS = {
    "Run the service": service,
    "Take scans": operate,
    "Set up and check a rig": bring_up,
    "Make and exchange images": images,
    "Keep a study's records": study,
    "Analyse": analyse,
}
COMMANDS: dict[str, tuple[str, str, str]] = {
    name: (f"{group.__name__}.{module}", summary, job)
    for job, group in _JOBS.items()
    for name, (module, summary) in group.COMMANDS.items()
}
"""Each command's module, its summary, and the job under which the help lists it."""


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:  # The process is ours.
        arguments = sys.argv[1:]
        _hasten_imports(only_records=bool(arguments) and arguments[0] in study.COMMANDS)
        _write_utf_8()
    try:
        app = build_app(loading=arguments[:2], running=next(iter(arguments), None))
    except KeyboardInterrupt:
        sys.exit("Interrupted before the command began.")
    app(arguments, prog_name="ringscan")


def build_app(loading: Container[str], running: str | None = None) -> typer.Typer:
    """Only the commands named in `loading` are imported. The help lists the others, unless one
    of them is `running`."""
    # Tracebacks must not show locals: one of them may be a token.
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name in [running] if running in COMMANDS else COMMANDS:
        module, summary, job = COMMANDS[name]
        command = importlib.import_module(module).command if name in loading else _listed_only
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, short_help=summary, rich_help_panel=job)
        else:
            app.command(name, short_help=summary, rich_help_panel=job)(command)
    return app


def _hasten_imports(*, only_records: bool) -> None:
    """Together these are a quarter of a short command's time."""
    # Imports make many objects and no garbage, so looking for it, and again at exit, is waste.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # Otherwise pydantic reads the entry points of every package that is installed.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    if only_records:  # Such work leaves next to no garbage, and multiplies no matrices.
        gc.set_threshold(4 * _OBJECTS_BETWEEN_COLLECTIONS)
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin.


def _write_utf_8() -> None:
    """On Windows, redirected output has a code page that lacks even the ohm sign."""
    for stream in (sys.stdout, sys.stderr):
        if os.name == "nt" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def _listed_only() -> None:
    """Stands in the help for a command that is not being run."""


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(version("ringscan"))
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Control and acquisition for panoramic breast photoacoustic CT. For research use only."""
