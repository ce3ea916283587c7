"""What the commands that work on a data folder share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from ringscan.cli.folders import default_data_dir
from ringscan.cli.output import Exit, fail
from ringscan.text import printable

DataOption = Annotated[
    Path | None,
    typer.Option(help="The service's data folder.", show_default="that of `serve --rig`"),
]
NewFlag = Annotated[
    bool, typer.Option("--new", help="Begin a new archive in a folder where another one was.")
]


@contextmanager
def in_study(data: Path | None, as_json: bool) -> Iterator[Path]:
    """Gives the data folder, and turns a failure into its message."""
    from ringscan_api.study.errors import StudyError

    try:
        yield data or default_data_dir("scans")
    except StudyError as error:
        status = Exit.BAD_INPUT if error.kind == "invalid-request" else Exit.FAILED
        fail(printable(str(error)), status, as_json=as_json)


def print_list(console: Console, heading: str, items: Iterable[object]) -> None:
    """Nothing, if there are no items."""
    if lines := [printable(f"  {item}") for item in items]:
        console.print("\n".join([heading, *lines]))
