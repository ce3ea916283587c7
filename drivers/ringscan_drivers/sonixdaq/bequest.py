"""A worker that outlives its instrument downloads by itself. The next instrument waits for it."""

import contextlib
import json
from pathlib import Path
from typing import Any

import psutil

from ringscan_drivers.roles import Progress
from ringscan_drivers.runtime import Runtime
from ringscan_drivers.sonixdaq import worker

_POLL_S = 0.1


def claim(folder: Path, runtime: Runtime, progress: Progress) -> bool:
    """True if the download in `folder` is finished. Either way, its worker is gone."""
    if process := _worker(_state(folder).get("pid")):
        (folder / worker.CLAIM_FILE).touch()
        percent, changed_s = 0, runtime.now_s()
        with contextlib.suppress(psutil.NoSuchProcess):
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                if (newest := _state(folder).get("percent", percent)) != percent:
                    percent, changed_s = newest, runtime.now_s()
                    progress(percent / 100)
                if runtime.now_s() - changed_s > worker.STALL_S:
                    process.kill()
                    break
                runtime.sleep(_POLL_S)
    return _state(folder).get("done") is True


def _state(folder: Path) -> dict[str, Any]:
    try:
        state: dict[str, Any] = json.loads((folder / worker.STATE_FILE).read_bytes())
    except (FileNotFoundError, ValueError):  # Never written, or cut off.
        return {}
    return state


def _worker(pid: int | None) -> psutil.Process | None:
    """After a restart of the computer, the number may be another program's."""
    with contextlib.suppress(psutil.Error):
        if pid and worker.__file__ in (process := psutil.Process(pid)).cmdline():
            return process
    return None
