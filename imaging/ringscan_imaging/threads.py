"""Threads for work that releases the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from numba import config

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS: int = min(config.NUMBA_NUM_THREADS, 16)  # type: ignore[attr-defined]
"""The cores that this process may use, or `NUMBA_NUM_THREADS`. Each thread holds a few frames."""


def in_threads(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    done: Callable[[], None] = lambda: None,
    threads: int = THREADS,
) -> list[Result]:
    """`work` on each item, in order. `done` runs in this thread, and may raise to cancel."""
    pool = ThreadPoolExecutor(threads)
    try:
        results = []
        for result in pool.map(work, items) if threads > 1 else map(work, items):
            results.append(result)
            done()
        return results
    finally:
        pool.shutdown(cancel_futures=True)
