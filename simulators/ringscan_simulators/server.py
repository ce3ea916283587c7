"""Run the bench in real time. As a module, this is the child that `run_bench` starts."""

import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NoReturn

from ringscan_drivers.children import take_standard_input
from ringscan_drivers.priority import raise_priority
from ringscan_simulators import forward
from ringscan_simulators.control import ControlServer
from ringscan_simulators.errors import BenchError
from ringscan_simulators.live import LiveBench
from ringscan_simulators.rig_file import require_replaceable, rig_document, write_rig_file
from ringscan_simulators.settings import BenchSettings
from ringscan_simulators.sonixdaq import library
from ringscan_simulators.sonixdaq.settings import SonixDaqBenchSettings


def serve(
    settings: BenchSettings,
    rig_out: Path,
    control_port: int,
    on_listening: Callable[[str], None],
    edit: Callable[[dict[str, Any]], None] | None = None,
) -> NoReturn:
    """Take over the process. `on_listening` gets the control URL once the rig file is written."""
    require_replaceable(rig_out)
    stand_in = rig_out.absolute().with_name(f"{rig_out.name}.sonixdaq")
    if isinstance(settings, SonixDaqBenchSettings):
        library.build(stand_in, settings.sdk)
    live = LiveBench(settings)
    try:
        control = ControlServer(live, control_port)
    except OSError as error:
        raise BenchError(
            f"Cannot listen on port {control_port}: {error.strerror}. Choose another control port."
        ) from error
    forward.prepare(settings)
    # Real devices never wait for the processor. Without permission, an idle computer will do.
    raise_priority(os.getpid())
    # By default a busy thread keeps the interpreter for 5 ms, which a serial reply would wait out.
    sys.setswitchinterval(0.0005)
    live.spawn(control.serve_forever)
    today = datetime.now(UTC).date()
    document = rig_document(settings, live.ports, today, control.url)
    if isinstance(settings, SonixDaqBenchSettings):
        document["digitisers"] = library.connect_units(settings, stand_in, live.ports)
    if edit:
        edit(document)
    write_rig_file(rig_out, document)
    on_listening(control.url)
    live.run()


def _serve_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    order = sys.stdin.readline()
    if not order:
        return
    settings, rig_out, control_port = json.loads(order)
    kind = SonixDaqBenchSettings if "digitiser" in settings else BenchSettings
    threading.Thread(target=_exit_with_parent, args=(take_standard_input(),), daemon=True).start()
    try:
        serve(
            kind.model_validate(settings),
            Path(rig_out),
            control_port,
            lambda url: print(json.dumps({"url": url}), flush=True),
        )
    except BenchError as error:
        print(json.dumps({"error": str(error)}), flush=True)


def _exit_with_parent(pipe: int) -> None:
    # Not through sys.stdin, whose lock a daemon thread must not hold when the interpreter ends.
    os.read(pipe, 1)
    os._exit(0)


if __name__ == "__main__":
    _serve_parent()
