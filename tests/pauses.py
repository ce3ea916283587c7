"""Notices when the machine itself stops a processor, as the host of a virtual machine may.

A load does not count: each watcher runs ahead of every ordinary process. Where that is not allowed,
nothing is watched.
"""

import os
import sys
import threading
import time
from contextlib import contextmanager

PAUSE_S = 0.25
"""A reading is overdue 0.4 s after its pulse, and a pause adds to the usual delays."""
_TICK_S = 0.02


@contextmanager
def watching_for_pauses():
    """Gives a list, which gains the length in seconds of each pause of any processor."""
    pauses_s, done = [], threading.Event()

    def watch(processor):
        try:
            os.sched_setaffinity(0, {processor})
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
        except PermissionError:
            return
        last_s = time.monotonic()
        while not done.is_set():
            time.sleep(_TICK_S)
            before_s, last_s = last_s, time.monotonic()
            if last_s - before_s > PAUSE_S:
                pauses_s.append(last_s - before_s)

    for processor in os.sched_getaffinity(0) if sys.platform == "linux" else ():
        threading.Thread(target=watch, args=(processor,), daemon=True).start()
    try:
        yield pauses_s
    finally:
        done.set()
