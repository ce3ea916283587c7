"""Threads for work that releases the GIL."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from numba import config

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS: int = min(config.NUMBA_NUM_THREADS, 16)  # type: ignore[attr-defined]
"""The cores that this process may use, or `NUMBA_NUM_THREADS`. Each thread holds a few frames."""

_idle_pools: defaultdict[int, list[ThreadPoolExecutor]] = defaultdict(list)
"""By their size. New threads share one core for some milliseconds, which is all that a small job
takes. Each caller has a pool to itself, so work may start further work."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle_pools.clear)
_pause: ContextVar[Callable[[], None] | None] = ContextVar("pause", default=None)


@contextmanager
def sparingly(pause: Callable[[], None]) -> Iterator[None]:
    """This thread's work stays in it, and calls `pause`, which may wait or raise, at each item."""
    before = _pause.set(pause)
    try:
        yield
    finally:
        _pause.reset(before)


def in_threads(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    done: Callable[[], None] = lambda: None,
    threads: int = THREADS,
) -> list[Result]:
    """`work` on each item, in order. `done` runs in this thread, and may raise to cancel."""
    results = []
    with closing(in_turn(work, items, threads)) as each:
        for result in each:
            results.append(result)
            done()
    return results


def in_turn(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int = THREADS
) -> Generator[Result, None, None]:
    """Each result in order. Only a few items are begun ahead, so memory does not grow with them."""
    if (pause := _pause.get()) or threads == 1:
        for item in items:
            yield work(item)
            if pause:
                pause()
        return
    try:
        pool = _idle_pools[threads].pop()
    except IndexError:
        pool = ThreadPoolExecutor(threads)
    begun = deque[Future[Result]]()
    try:
        for item in items:
            begun.append(pool.submit(work, item))
            if len(begun) > 2 * threads:
                yield begun[0].result()
                begun.popleft()
        while begun:
            yield begun[0].result()
            begun.popleft()
    finally:
        wait([future for future in begun if not future.cancel()])
        _idle_pools[threads].append(pool)
