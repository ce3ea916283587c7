"""The example's hardware run, on the real clock and a real terminal. The bench's simulator is the
laser, and this test is the person beside it."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from ringscan_quanta_ray.simulator import QuantaRaySupply
from ringscan_simulators.live import LiveBench
from ringscan_simulators.settings import BenchSettings
from tests.simulators.terminals import Terminal

pytestmark = pytest.mark.realtime

EXAMPLE = Path(__file__).parents[2] / "examples" / "quanta_ray"
COMMAND = [sys.executable, "-m", "pytest", "-p", "ringscan_drivers.contracts.hardware", "-s", "-x"]


@pytest.fixture
def laser():
    live = LiveBench(BenchSettings.small(warmup_s=0, units=1))
    with live.now() as bench:
        supply = QuantaRaySupply(bench, power_up_s=0)
    live.spawn(live.run)
    with Terminal(socket.create_connection(("127.0.0.1", live.ports["nd_yag"]))) as terminal:
        yield live, supply, terminal.path


def run_attended(address, answer):
    with subprocess.Popen(
        [*COMMAND, "-c", "pyproject.toml", "--address", address, "tests/on_hardware.py"],
        cwd=EXAMPLE,
        env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as run:
        lines = []
        for line in run.stdout:
            lines.append(line)
            if line.endswith(("to skip this test]\n", "to go on]\n")):
                print(answer(line), file=run.stdin, flush=True)
    return run.returncode, "".join(lines)


def test_the_contract_passes_with_an_attendant(laser):
    live, supply, address = laser
    head, counts = supply.head, {}

    def answer(prompt):
        with live.now() as bench:
            if "Trigger" in prompt:
                counts.update(flashes=head.flashes, light_s=head.last_light_s)
                head.trigger_lamp()
                if "Q-switch" in prompt:
                    due_s = bench.timeline.now_s() + 200e-6
                    bench.timeline.call_at(due_s, head.trigger_q_switch)
                    bench.timeline.step_to(due_s)
            elif "Open" in prompt:
                bench.inject("interlock_open")
            elif "Close" in prompt:
                bench.clear_faults()
            elif "flash?" in prompt:
                return "y" if head.flashes > counts["flashes"] else "n"
            elif "light come?" in prompt:
                return "y" if head.last_light_s > counts["light_s"] else "n"
            return "empty" if "Empty the bed" in prompt else ""

    status, output = run_attended(address, answer)
    assert status == 0, output
    assert "10 passed" in output
    assert not supply.on


def test_nothing_is_sent_until_the_bed_is_declared_empty(laser):
    _, supply, address = laser
    status, output = run_attended(address, lambda _: "y")
    assert status != 0
    assert "not declared empty" in output
    assert not supply.requests
