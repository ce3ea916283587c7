"""Start the real-time bench as a process of its own."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ringscan_drivers.children import python_module, start_child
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
    # Otherwise pydantic reads the entry points of every package that is installed.
    environment = {"PYDANTIC_DISABLE_PLUGINS": "1"}
    with start_child(python_module("ringscan_simulators.server"), environment) as child:
        assert child.stdin
        assert child.stdout
        try:
            order = [settings.model_dump(mode="json"), str(rig_out), control_port]
            child.stdin.write(json.dumps(order).encode() + b"\n")
            child.stdin.flush()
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
