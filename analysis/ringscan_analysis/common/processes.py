"""Spreads work over the cores when most of its time is spent in Python, where threads cannot."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from sklearn.utils.parallel import Parallel, delayed

from ringscan_imaging.threads import THREADS

Result = TypeVar("Result")


def in_processes(tasks: Sequence[Callable[[], Result]], worth_a_process: int) -> Iterator[Result]:
    """The results in order. Fewer tasks than `worth_a_process` do not repay the start of one."""
    processes = min(THREADS, max(len(tasks) // worth_a_process, 1))
    yield from Parallel(processes, return_as="generator")(delayed(task)() for task in tasks)
