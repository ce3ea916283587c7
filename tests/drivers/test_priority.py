import asyncio
import os
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from ringscan_api import instrument_process
from ringscan_drivers import priority
from ringscan_drivers.children import start_child
from ringscan_simulators.process import run_bench
from ringscan_simulators.settings import BenchSettings
from tests.api.processes import until

# Only some Linux kernels share the processor by session, and a container may forbid a raise.
SESSIONS = os.access("/proc/self/autogroup", os.W_OK)
WAITING = [sys.executable, "-S", "-c", "import sys; sys.stdin.read()"]
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="These are Linux's priorities")


@pytest.fixture
def children(monkeypatch):
    monkeypatch.setattr(priority, "_instrument_goes_first", threading.Event())
    with start_child(WAITING) as instrument, start_child(WAITING) as imaging:
        yield instrument.pid, imaging.pid


def session_nice(pid):
    return int(Path(f"/proc/{pid}/autogroup").read_text().split()[-1])


def may_raise(pid):
    try:
        psutil.Process(pid).nice(-10)
    except psutil.AccessDenied:
        return False
    psutil.Process(pid).nice(0)
    return True


def refuse_a_change(_, value=None):
    if value is not None:
        raise psutil.AccessDenied
    return 0


def test_the_instrument_goes_ahead_where_it_may_and_imaging_behind(children):
    instrument, imaging = children
    allowed = may_raise(instrument)
    assert priority.raise_priority(instrument) == allowed
    priority.lower_session_priority(imaging, lowered=True)
    assert (psutil.Process(instrument).nice() == -10) == allowed
    if SESSIONS:
        assert (session_nice(instrument), session_nice(imaging)) == (
            (-10, 3) if allowed else (0, 10)
        )


def test_where_that_is_not_allowed_imaging_gives_up_more(children, monkeypatch):
    instrument, imaging = children
    monkeypatch.setattr(psutil.Process, "nice", refuse_a_change)
    assert not priority.raise_priority(instrument)
    priority.lower_session_priority(imaging, lowered=True)
    if SESSIONS:
        assert (session_nice(instrument), session_nice(imaging)) == (0, 10)


def test_every_thread_of_the_bench_goes_ahead_where_it_may(children, tmp_path):
    allowed = may_raise(children[0])
    with run_bench(BenchSettings.small(), tmp_path / "rig.toml") as bench:
        threads = psutil.Process(bench.pid).threads()
        assert len(threads) > 1
        assert {psutil.Process(thread.id).nice() == -10 for thread in threads} == {allowed}
        if SESSIONS:
            assert session_nice(bench.pid) == (-10 if allowed else 0)


@pytest.mark.usefixtures("children")
def test_the_terminal_that_a_raised_process_runs_in_is_left_as_it_was():
    with subprocess.Popen(WAITING, stdin=subprocess.PIPE) as in_our_session:
        before = SESSIONS and session_nice(os.getpid())
        priority.raise_priority(in_our_session.pid)
        assert (SESSIONS and session_nice(os.getpid())) == before


def test_the_service_warns_where_it_may_not_raise_the_instrument(monkeypatch, caplog):
    async def start_and_end():
        process = instrument_process.InstrumentProcess(lambda *_: None)
        try:
            until(lambda: "may not raise" in caplog.text)
        finally:
            process.kill()
            await process.wait_for_its_ports()

    monkeypatch.setattr(psutil.Process, "nice", refuse_a_change)
    asyncio.run(start_and_end())
    assert "nice value of -10" in caplog.text
