"""Start the real-time bench as a process of its own."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ringscan_simulators.errors import BenchError
from ringscan_simulators.settings import BenchSettings


@dataclass(frozen=True)
class RunningBench:
    url: str
    """Of the control port."""
    rig_path: Path
    pid: int


@contextmanager
def run_bench(
    settings: BenchSettings, rig_out: Path, control_port: int = 0
) -> Iterator[RunningBench]:
    """Yield once the bench listens and `rig_out` describes it. Raises BenchError if it cannot.

    The bench outlasts a Ctrl-C, so that the service can still make the rig safe. It ends with this
    block, or with this process, however that ends.
    """
    rig_out = rig_out.absolute()
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "ringscan_simulators.server"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as child:
        assert child.stdin
        assert child.stdout
        try:
            order = [settings.model_dump(mode="json"), str(rig_out), control_port]
            print(json.dumps(order), file=child.stdin, flush=True)
            line = child.stdout.readline()
            if not line:
                raise BenchError(f"The bench ended while starting, with status {child.wait()}.")
            report = json.loads(line)
            if "error" in report:
                raise BenchError(report["error"])
            yield RunningBench(report["url"], rig_out, child.pid)
        finally:
            # It holds nothing that needs saving.
            child.kill()
