"""The example senders, as real processes: by the conformance check, and against the service."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

import psutil
import pytest
import tomlkit

from ringscan import Client
from ringscan.sender import check_sender as library_check
from ringscan.service.launcher import service_process
from ringscan_drivers.ports import open_link
from ringscan_drivers.roles import Capture
from ringscan_drivers.runtime import RealRuntime
from ringscan_drivers.sender_check import check_sender
from ringscan_simulators.devices.digitiser import DigitiserUnit
from ringscan_simulators.process import run_bench
from ringscan_simulators.settings import BenchSettings
from ringscan_simulators.stamps import read_stamps
from ringscan_storage.reader import open_scan
from tests.api.processes import free_port, until
from tests.drivers.harnesses import DigitiserOnBench
from tests.imaging.command import run

EXAMPLES = Path(__file__).parents[2] / "examples/stream_senders"
RELAYS = Path(__file__).with_name("relays")
CAPTURE = Capture(400, 4e6, 24.1e-6, 40, max_triggers=4)


def octave(code):
    load = ["octave-cli", "-q", "--eval", "pkg load instrument-control"]
    if not shutil.which(load[0]) or subprocess.run(load, capture_output=True).returncode:
        pytest.skip("The MATLAB sender needs Octave and its instrument-control package.")
    return [*load[:2], "-p", str(EXAMPLES), "-p", str(RELAYS), "--eval", f"{load[-1]}; {code}"]


def listens(process, port):
    """Without connecting, since Octave takes a while to listen again after a hang-up."""
    assert process.poll() is None, "The sender has ended."
    parent = psutil.Process(process.pid)  # On Windows it is only a venv's launcher.
    for one in (parent, *parent.children()):
        with suppress(psutil.NoSuchProcess):
            if any(it.laddr.port == port and it.status == "LISTEN" for it in one.net_connections()):
                return True
    return False


@contextmanager
def sender(language, bench_unit=None):
    port = free_port()
    if language == "python":
        command = [sys.executable, "-B", "-P", str(EXAMPLES / "sender.py"), str(port)]
    else:
        unit = f"BenchDigitiser({bench_unit.split(':')[-1]})" if bench_unit else "ExampleDigitiser"
        command = octave(f"stream_sender({port}, {unit})")
    variables = {
        "PYTHONPATH": str(RELAYS if bench_unit else EXAMPLES),
        "BENCH_UNIT": bench_unit or "",
    }
    with subprocess.Popen(command, env=os.environ | variables) as process:
        try:
            until(lambda: listens(process, port))
            yield f"tcp://127.0.0.1:{port}"
        finally:
            process.kill()


@pytest.mark.realtime
@pytest.mark.parametrize("language", ["python", "matlab"])
def test_the_example_conforms(language):
    with sender(language) as address:
        checks = list(check_sender(address, CAPTURE, 10, open_link, RealRuntime()))
    assert [check.level for check in checks] == ["note"] * 7, checks[-1]


@pytest.mark.realtime
def test_the_command_and_its_twin_give_the_same_report(capsys):
    with sender("python") as address:
        twin = library_check(address, samples=400, triggers=4)
        options = ("--samples", 400, "--triggers", 4, "--json")
        status, printed, _ = run(capsys, "check-sender", address, *options)
    assert (status, twin.conforms, len(twin.checks)) == (0, True, 7)
    assert printed == asdict(twin)


@pytest.mark.realtime
@pytest.mark.parametrize("language", ["python", "matlab"])
def test_the_service_takes_a_scan_through_the_example(language, tmp_path):
    settings = BenchSettings.small(units=1, stamp_blocks=True, open_water=True, phantom="vessels")
    with run_bench(settings, tmp_path / "rig.toml") as bench:
        document = tomlkit.parse(bench.rig_path.read_text(encoding="utf-8"))
        with sender(language, document["digitisers"][0]["address"]) as address:
            document["digitisers"][0]["address"] = address
            bench.rig_path.write_text(tomlkit.dumps(document), encoding="utf-8")
            with (
                service_process(bench.rig_path, tmp_path / "data") as service,
                Client(service.url, service.token) as client,
            ):
                plan = {"kind": "timelapse", "subject": "gel", "purpose": "phantom"}
                scan = client.run(plan | {"duration_s": 1, "wavelengths_nm": [1064, 755]})
    assert scan.outcome == "completed", scan.reason
    stored = open_scan(scan.path)
    for frame in range(30):
        triggers, elements = read_stamps(stored.read_frame(frame))
        assert (set(triggers), list(elements)) == ({frame}, list(range(8)))


@pytest.mark.parametrize(
    ("fault", "triggered", "cause"),
    [
        (None, True, None),
        (None, False, "sent 0 of 4 blocks"),
        ("device_hung", True, "sent no heartbeat"),
        ("daq_overflow", True, "overflowed"),
        ("garbled_reply", True, "not JSON"),
        ("link_lost", True, "refused"),
    ],
)
def test_the_check_names_the_first_rule_that_is_broken(runtime, fault, triggered, cause):
    harness = DigitiserOnBench(runtime)

    def keep_triggering():
        while triggered:
            harness.trigger()
            runtime.sleep(0.1)

    runtime.spawn("triggers", keep_triggering)
    if fault:
        harness.inject(fault)
    address = harness.rig.digitisers[0].address
    *passed, last = check_sender(address, CAPTURE, 2, harness.open_link, runtime)
    assert {check.level for check in passed} <= {"note"}
    assert cause in last.text if cause else (last.level, len(passed)) == ("note", 6)


@pytest.mark.parametrize(("clock_rate", "level"), [(1, "note"), (0.85, "problem")])
def test_one_late_heartbeat_is_not_taken_for_a_wrong_clock(runtime, monkeypatch, clock_rate, level):
    harness, true_header = DigitiserOnBench(runtime), DigitiserUnit._header

    def header(unit, kind, size, time_s):
        return true_header(unit, kind, size, time_s * clock_rate)

    def open_and_stall(port):
        link = harness.open_link(port)
        runtime.sleep(0.2)
        return link

    monkeypatch.setattr(DigitiserUnit, "_header", header)
    address = harness.rig.digitisers[0].address
    assert next(check_sender(address, CAPTURE, 2, open_and_stall, runtime)).level == level


@pytest.mark.parametrize("at_s", [0.1, 0.6, 1.15, 1.3, 1.6, 2.4])
def test_a_pause_of_the_check_itself_is_not_held_against_the_sender(runtime, at_s):
    harness, checks = DigitiserOnBench(runtime), []
    address = harness.rig.digitisers[0].address

    def check():
        checks.extend(check_sender(address, CAPTURE, 2, harness.open_link, runtime))

    with runtime.group("check"):
        runtime.spawn("check", check)
    runtime.call_at(runtime.now_s() + at_s, lambda: runtime.freeze("check"))
    runtime.call_at(runtime.now_s() + at_s + 2, lambda: runtime.thaw("check"))
    for _ in range(120):
        harness.trigger()
        runtime.sleep(0.1)

    assert [check.level for check in checks] == ["note"] * 7, checks[-1]
