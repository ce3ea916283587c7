"""How commands print and exit."""

import json
from enum import IntEnum
from typing import Annotated, NoReturn

import typer
from rich.console import Console

# Markup and emoji codes are off so that a user's text stays text; soft wrap keeps a path whole.
stdout = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
stderr = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


class Exit(IntEnum):
    FAILED = 1
    """Refused, failed or over the limit."""
    BAD_INPUT = 2


def print_json(document: object) -> None:
    typer.echo(json.dumps(document, indent=2, allow_nan=False))


def fail(message: str, status: Exit, *, as_json: bool = False) -> NoReturn:
    stderr.print(message)
    if as_json:
        print_json({"error": message})
    raise typer.Exit(status)
