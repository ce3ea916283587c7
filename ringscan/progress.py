"""Shows long work on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from ringscan.text import printable


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """Takes the share done and the step's name. A log or a notebook gets one line for each step."""
    stderr = Console(
        stderr=True, force_jupyter=False, markup=False, emoji=False, highlight=False, soft_wrap=True
    )
    in_a_terminal = stderr.is_terminal
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns,
        console=stderr,
        transient=True,
        redirect_stdout=False,
        disable=not in_a_terminal,
    ) as bar:
        task = bar.add_task("", total=1)

        def show(share: float, step: str) -> None:
            step = printable(step)
            if not in_a_terminal and step != bar.tasks[0].description:
                stderr.print(step)
            bar.update(task, completed=share, description=step)

        yield show
