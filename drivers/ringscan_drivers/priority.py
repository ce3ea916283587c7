"""Sets a process's claim on the processor and the disk."""

import logging
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

logger = logging.getLogger(__name__)

_LOW_NICE = 10
HIGH_NICE = -10
_MILD_NICE = 3
_TRIES = 20
_RETRY_S = 0.11

_instrument_goes_first = threading.Event()


def raise_priority(pid: int) -> bool:
    """For the instrument and the bench. False if this user may not. It may block for a moment.

    A full-size scan needs nearly half a core, which is more than an equal share of a busy computer.
    """
    with suppress(psutil.NoSuchProcess, ProcessLookupError):
        process = psutil.Process(pid)
        try:
            if sys.platform == "win32":
                process.nice(psutil.HIGH_PRIORITY_CLASS)
            else:
                _set_nice_of_threads(process, min(process.nice(), HIGH_NICE))
                if os.getsid(pid) == pid:  # Any other session is the user's terminal.
                    _set_session_nice(pid, HIGH_NICE)
        except psutil.AccessDenied:
            return False
        _instrument_goes_first.set()
    return True


def may_raise_priority() -> bool:
    """Whether a service that was started like this process could raise its instrument."""
    if sys.platform == "win32":  # The high class needs no permission.
        return True
    process = psutil.Process()
    usual = process.nice()
    try:
        process.nice(min(usual, HIGH_NICE))
    except psutil.AccessDenied:
        return False
    process.nice(usual)
    return True


def lower_priority(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        if sys.platform == "win32":
            process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
            try:
                process.ionice(psutil.IOPRIO_LOW)
            except OSError as error:  # It still works, and it gives way to a scan.
                logger.warning("Imaging keeps its usual claim on the disk: %s", error)
        else:
            process.nice(max(process.nice(), _LOW_NICE))  # Linux lowers its disk priority to match.


def lower_session_priority(pid: int, lowered: bool) -> None:
    """For a child that leads a session of its own. It may block for a moment.

    It gives up less once the instrument is raised, so that busy programs do not starve the preview.
    """
    nice = _MILD_NICE if _instrument_goes_first.is_set() else _LOW_NICE
    _set_session_nice(pid, nice if lowered else 0)


def _set_nice_of_threads(process: psutil.Process, nice: int) -> None:
    """On Linux each thread has its own, which a new thread inherits."""
    process.nice(nice)
    if sys.platform == "linux":
        for thread in process.threads():
            with suppress(psutil.NoSuchProcess):
                psutil.Process(thread.id).nice(nice)


def _set_session_nice(pid: int, nice: int) -> None:
    """Linux first shares the processor between sessions, and only then looks at a process's own."""
    for _ in range(_TRIES):
        try:
            with Path("/proc", str(pid), "autogroup").open("r+b", buffering=0) as file:
                file.write(b"%d" % nice)
        except BlockingIOError:  # The kernel takes ten such changes a second, from all users.
            time.sleep(_RETRY_S)
        except OSError:  # The child has ended, or this system has no such groups.
            return
        else:
            return
