"""`ringscan simulate`, and the bench as another program's child."""

import signal
import socket
import subprocess
import sys

import psutil
import pytest

from ringscan_simulators.errors import BenchError
from ringscan_simulators.process import run_bench
from ringscan_simulators.settings import BenchSettings
from tests.simulators.sockets import SocketBench, wait_for

pytestmark = pytest.mark.realtime

SIMULATE = [sys.executable, "-m", "ringscan", "simulate", "--small"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_it_listens_once_the_rig_file_is_there_and_ends_cleanly_on_ctrl_c(tmp_path):
    rig_path = tmp_path / "new folder" / "rig.toml"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*SIMULATE, "--rig-out", rig_path], **pipes) as process:
        try:
            wait_for(rig_path.exists)
            bench = SocketBench(rig_path)
            assert bench.state()["pulses"] == []
            assert "running" in process.stdout.readline()
            listening = psutil.Process(process.pid).net_connections()
            assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
            assert psutil.Process(process.pid).children() == []
            with bench.connect("daq_0"):
                process.send_signal(signal.SIGINT)
                assert process.wait(20) == 0
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()


def test_it_refuses_to_replace_a_real_rigs_file(tmp_path):
    rig_path = tmp_path / "rig.toml"
    rig_path.write_text('name = "Room 2"')
    result = subprocess.run([*SIMULATE, "--rig-out", rig_path], capture_output=True, text=True)
    assert result.returncode == 1
    assert "not marked as simulated" in result.stderr
    assert rig_path.read_text() == 'name = "Room 2"'


def test_a_control_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with (
            pytest.raises(BenchError, match=f"port {port}"),
            run_bench(BenchSettings.small(), tmp_path / "rig.toml", port),
        ):
            pass
    assert not (tmp_path / "rig.toml").exists()


def test_a_child_bench_ends_when_its_parent_is_killed(tmp_path):
    script = """
import pathlib, sys
from ringscan_simulators.process import run_bench
from ringscan_simulators.settings import BenchSettings
with run_bench(BenchSettings.small(), pathlib.Path(sys.argv[1])) as bench:
    print(bench.pid, flush=True)
    sys.stdin.read()
"""
    command = [sys.executable, "-c", script, tmp_path / "rig.toml"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        bench = psutil.Process(int(parent.stdout.readline()))
        parent.kill()

    def has_ended():
        try:
            return bench.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(has_ended)
