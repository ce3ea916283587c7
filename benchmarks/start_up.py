"""How long each command that does no numerical work takes, from its start to its end.

    python -m benchmarks.start_up [--rounds N] [--cpu] [--only PATTERN]

Each has next to nothing to do: the service is latched in a fault, so it refuses to scan or move,
and each study holds one tiny scan. A figure is the best of the rounds, with Python's bytecode
cached as it is after an install. `--cpu` gives CPU time, for a machine that is not idle.
"""

import argparse
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ringscan.cli import COMMANDS
from ringscan.service.simulated import running_service
from tests.study.support import take

TARGET_S = 0.5
PEER = "import pydantic.main, rich.console, typer"
DONE, REFUSED, NO_INPUT = 0, 1, 2
IN_A_STUDY = (
    "study",
    "enrol P002",
    "correct one --subject P003 --reason mistyped",
    "merge P003 --into P002 --reason mistyped",
    "blank --identifier P003",
    "audit",
    "backup --to study/vault",
    "pacs set --host 127.0.0.1 --port 104 --ae-title NEVER_CALLED",
    "pacs queue",
    "pacs off",
    "withdraw P002 --yes",
)
LINES = {
    "--version": DONE,
    "--help": DONE,
    "reset": DONE,
    "stop": DONE,
    "status": DONE,
    "list": DONE,
    "token list": DONE,
    "scan --subject P001 --side left --yes": REFUSED,
    "timelapse --subject P001 --side left --yes": REFUSED,
    "align home --bed-empty": REFUSED,
    "abort": DONE,
    "init new.toml": NO_INPUT,
    "doctor": DONE,
    "exposure --wavelength-nm 1064 --duration-s 13": DONE,
    **{f"{line} --data study/data": DONE for line in IN_A_STUDY},
    "verify other/data/one.zarr": DONE,
    "archive --to other/vault --subject P999 --data other/data": DONE,  # No scan matches.
    "archive --to other/vault --free --data other/data": DONE,
    "restore one --data other/data": DONE,
    **{f"{name} --help": DONE for name in COMMANDS},
}


def cpu_s():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def timed(clock, arguments, status, **how):
    start_s = clock()
    done = subprocess.run([sys.executable, *arguments], capture_output=True, check=False, **how)
    taken_s = clock() - start_s
    assert done.returncode == status, (arguments, done.returncode, done.stderr.decode())
    return taken_s


def one_round(clock, folder, environment, client, only):
    client.reset()  # Or the command would wait while the rig tries its devices.
    for study in (folder / "study", folder / "other"):
        shutil.rmtree(study, ignore_errors=True)
        (study / "vault").mkdir(parents=True)
        take(study / "data", "one", "P001")
    how = {"cwd": folder, "env": environment, "stdin": subprocess.DEVNULL}
    return {PEER: timed(clock, ["-c", PEER], DONE, **how)} | {
        line: timed(clock, ["-m", "ringscan", *line.split()], status, **how)
        for line, status in LINES.items()
        if re.search(only, line)
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="a pattern that the lines must match")
    parser.add_argument("--cpu", action="store_true")
    options = parser.parse_args()
    clock = cpu_s if options.cpu else time.perf_counter
    with (
        tempfile.TemporaryDirectory(prefix="ringscan-benchmark-") as folder,
        running_service(folder) as service,
    ):
        environment = os.environ | {"RINGSCAN_URL": service.url, "RINGSCAN_TOKEN": service.token}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        rounds = [
            one_round(clock, Path(folder), environment, service.client, options.only)
            for _ in range(options.rounds)
        ]
    best_s = {line: min(one[line] for one in rounds) for line in rounds[0]}
    peer_s = best_s.pop(PEER)
    print(f"Python takes {peer_s:.2f} s to `{PEER}`.\n")
    print(f"| Command | Seconds | × that | Under {TARGET_S} s |\n| --- | --- | --- | --- |")
    for line, taken_s in best_s.items():
        verdict = "met" if taken_s < TARGET_S else "MISSED"
        print(f"| `{line}` | {taken_s:.2f} | {taken_s / peer_s:.1f} | {verdict} |")
    return 0 if max(best_s.values()) < TARGET_S else 1


if __name__ == "__main__":
    sys.exit(main())
