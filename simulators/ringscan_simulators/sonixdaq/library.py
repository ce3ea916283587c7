"""Compiles the stand-in library, and tells a rig file how to use it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ringscan_simulators.errors import BenchError
from ringscan_simulators.sonixdaq.settings import SonixDaqBenchSettings

_SOURCE = Path(__file__).with_name("stand_in.c")
_WINDOWS = sys.platform == "win32"
LIBRARY = "stand_in.dll" if _WINDOWS else "stand_in.so"


def find_compiler() -> str:
    names = [os.environ["CC"]] if os.environ.get("CC") else ["cc", "gcc", "clang"]
    for path in filter(None, map(shutil.which, names)):
        return path
    raise BenchError(
        f"The SonixDAQ's stand-in library needs a C compiler, and there is no {' or '.join(names)} "
        "on the path. Install GCC or Clang, or name one in the variable CC."
    )


def build(folder: Path) -> None:
    # Under another name at first, since a worker of the last bench may still have the old one open.
    draft = folder / f"new_{LIBRARY}"
    command = [find_compiler(), "-std=gnu99", "-shared", "-o", str(draft), str(_SOURCE)]
    command.append("-lws2_32" if _WINDOWS else "-fPIC")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        subprocess.run(command, check=True, capture_output=True, text=True, errors="replace")
        draft.replace(folder / LIBRARY)
    except subprocess.CalledProcessError as error:
        raise BenchError(f"{command[0]} cannot compile {_SOURCE}:\n{error.stderr}") from error
    except OSError as error:
        raise BenchError(f"Cannot build the stand-in in {folder}: {error.strerror}.") from error


def connect_units(
    settings: SonixDaqBenchSettings, folder: Path, ports: Mapping[str, int]
) -> list[dict[str, Any]]:
    """Tells the library in `folder` where the units listen. Gives the rig file's `digitisers`."""
    listing = "".join(f"{ports[f'daq_{n}']}\n" for n in range(settings.units))
    (folder / "units.txt").write_text(listing, encoding="ascii")
    options = {
        "python": sys.executable,
        "library": str(folder / LIBRARY),
        "firmware": str(folder),
        "channel_order": settings.ring_wiring,
    }
    return [
        {
            "name": f"daq_{n}",
            "driver": "sonixdaq",
            "address": f"Simulated SonixDAQ {n}",
            "channels": settings.channels_per_unit,
            "options": dict(options),
        }
        for n in range(settings.units)
    ]
