"""Plain columns that are never cut or wrapped, so that an id can be copied and a pipe can read."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from ringscan.cli.output import stdout


def print_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(cell_len, column)) for column in zip(heading, *rows, strict=True)]
    for row in (heading, *rows):
        stdout.print("  ".join(map(set_cell_size, row, widths)).rstrip())
