"""The instrument dies or freezes, or its disk fails. Real processes are in test_processes.py."""

import errno
import json

import pytest

from ringscan_acquisition.control.data_folder import DataFolder
from ringscan_acquisition.phases import Phase
from ringscan_storage.reader import read_attributes
from ringscan_storage.writer import SYNC_EVERY_S
from tests.judge import assert_at_rest, assert_true_to_the_bench, skin_ratio
from tests.virtual_rig import SHORT


def ledger(rig):
    return [json.loads(line) for line in (rig.state_dir / "ledger.jsonl").read_text().splitlines()]


def failing_disk(**failures):
    """Each keyword names a method of the writer, and what happens before it runs."""

    class FailingDisk(DataFolder):
        def create(self, *arguments):
            writer = super().create(*arguments)
            for name, before in failures.items():
                setattr(writer, name, preceded(getattr(writer, name), before, writer))
            return writer

    def preceded(method, before, writer):
        return lambda *arguments: before(writer) or method(*arguments)

    return FailingDisk


@pytest.mark.parametrize("phase", ["preparing", "ready", "countdown", "acquiring", "saving"])
def test_with_nobody_in_charge_the_skin_gets_at_most_the_checked_dose(rig, phase):
    rig.go_to(phase)
    path, stored = rig.scan.path, rig.scan.frames

    rig.kill()
    rig.sleep(4)

    assert len(rig.bench.pulses) <= 45
    assert_at_rest(rig.bench)
    rig.boot()
    assert not rig.bench.lamps_flashing
    scan = assert_true_to_the_bench(path, rig.bench)
    assert scan.attributes["outcome"] == "interrupted"
    assert scan.frames >= stored
    assert (rig.status.state == "fault") == (phase not in ("preparing", "ready"))


def test_the_next_start_ends_the_light_first(rig):
    rig.go_to("acquiring", duration_s=13)
    rig.kill()
    started_s = rig.now_s

    rig.boot()

    rig.sleep(13)
    assert rig.bench.pulses[-1].time_s < started_s + 0.3


def test_a_dose_that_was_never_settled_counts_in_full_and_holds_the_next_scan(rig):
    rig.go_to("acquiring")
    assert [entry["entry"] for entry in ledger(rig)] == ["booked"]
    rig.kill()
    rig.boot()
    dark_s, before = rig.now_s, len(rig.bench.pulses)
    assert rig.order("reset") is None

    assert rig.take(**SHORT).outcome == "completed"

    assert rig.bench.pulses[before].time_s > dark_s + 20
    settled = ledger(rig)[1]
    assert (settled["entry"], settled["exposure"]["pulses"]) == ("settled", 45)


@pytest.mark.parametrize(("dark_s", "held"), [(1, True), (21, False)])
def test_a_restart_waits_unless_the_ledger_shows_20_s_of_darkness(rig, dark_s, held):
    rig.take(**SHORT)
    rig.sleep(dark_s)
    rig.kill()
    rig.boot()
    started_s = rig.now_s

    rig.go_to("ready")

    assert (rig.now_s - started_s > 19) == held


@pytest.mark.parametrize("name", ["ledger.jsonl", "fault.json"])
def test_a_damaged_record_is_taken_for_the_worst(rig, name):
    rig.kill()
    (rig.state_dir / name).write_text('{"entry": "da')
    rig.boot()
    started_s = rig.now_s

    if name == "fault.json":
        assert "cannot be read" in rig.status.fault.cause
    else:
        assert rig.take(**SHORT).outcome == "completed"
        assert rig.bench.pulses[0].time_s > started_s + 20
        lines = (rig.state_dir / name).read_text().splitlines()
        assert [json.loads(line)["entry"] for line in lines[1:3]] == ["dark", "booked"]


def test_a_dose_that_cannot_be_booked_is_not_given(rig):
    (rig.state_dir / "ledger.jsonl").mkdir()

    scan = rig.take(**SHORT)

    assert (scan.outcome, rig.bench.pulses) == ("failed", [])
    assert "ledger cannot be written" in scan.reason


def test_a_latched_fault_survives_restarts_and_a_reset_does_too(rig):
    rig.bench.inject("interlock_open")
    rig.until(lambda: rig.status.fault)
    fault = rig.status.fault
    rig.bench.clear_faults()
    rig.sleep(0.1)

    rig.kill()
    assert rig.boot().status.fault == fault
    assert rig.order("reset") is None
    rig.kill()
    assert rig.boot().status.state == "standby"


def test_losing_the_api_ends_the_light_and_saves_the_scan(rig):
    rig.go_to("acquiring")
    lost_s = rig.now_s

    rig.sequencer.lose_api()

    rig.until(lambda: rig.exited)
    assert rig.bench.pulses[-1].time_s < lost_s + 0.03
    assert_at_rest(rig.bench)
    scan = assert_true_to_the_bench(rig.scan.path, rig.bench, pulses=rig.bench.pulses)
    assert (scan.attributes["outcome"], scan.frames >= 10) == ("interrupted", True)


@pytest.mark.parametrize(("frozen_at_s", "frozen_s"), [(1.5, 1.6), (2.1, 1.5), (2.45, 1.5)])
def test_a_start_that_is_overdue_never_fires(rig, frozen_at_s, frozen_s):
    rig.go_to("ready")
    rig.order("start")
    rig.sleep(frozen_at_s)

    rig.runtime.freeze("instrument")
    rig.sleep(frozen_s)
    rig.runtime.thaw("instrument")

    assert "overdue" in rig.until_phase(Phase.DONE).reason
    assert rig.bench.pulses == []
    assert_at_rest(rig.bench)


def test_a_pause_of_the_computer_mid_scan_loses_nothing(rig):
    rig.go_to("acquiring", duration_s=4)

    rig.runtime.freeze("instrument")
    rig.sleep(1.2)
    rig.runtime.thaw("instrument")

    assert rig.until_phase(Phase.DONE).outcome == "completed"
    assert_true_to_the_bench(rig.scan.path, rig.bench)


def test_a_disk_that_fills_stops_the_light_and_keeps_the_frames(make_rig):
    def full(writer):
        if writer.frames == 20:
            raise OSError(errno.ENOSPC, "No space left on device")

    rig = make_rig(make_folder=failing_disk(append=full))

    scan = rig.take()

    assert (scan.outcome, rig.status.fault.device) == ("failed", "disk")
    assert "The disk is full." in scan.reason
    assert len(rig.bench.pulses) < 30
    assert assert_true_to_the_bench(scan.path, rig.bench).frames == 20


@pytest.mark.parametrize(("method", "within_s"), [("append", 3.5), ("sync", 7.5)])
def test_a_disk_that_stalls_stops_the_light_and_loses_no_frame(make_rig, method, within_s):
    stalls = [15]

    def stall(writer):
        if writer.frames >= 3 and stalls:
            rig.sleep(stalls.pop())

    rig = make_rig(make_folder=failing_disk(**{method: stall}))

    scan = rig.take()

    pulses = rig.bench.pulses
    assert (scan.outcome, rig.status.fault.device) == ("failed", "disk")
    assert pulses[-1].time_s - pulses[0].time_s < within_s
    assert assert_true_to_the_bench(scan.path, rig.bench).frames >= len(pulses) - 1


def test_a_backlog_is_synced_as_it_is_written_and_not_at_the_next_tick(make_rig, monkeypatch):
    caught_up_s, synced_s = [], []

    def stall(writer):
        if writer.frames == 3:
            rig.sleep(0.777)
            caught_up_s.append(rig.runtime.now_s())

    def note(_):
        synced_s.append(rig.runtime.now_s())

    rig = make_rig(make_folder=failing_disk(append=stall, sync=note))
    monkeypatch.setattr("ringscan_storage.writer._SYNC_SOONER_BYTES", 12 * rig.rig.frame_bytes)

    assert rig.take(duration_s=2, z_end_mm=5).outcome == "completed"
    assert caught_up_s[0] in synced_s
    assert len(synced_s) <= 2 / SYNC_EVERY_S + 3


def test_completed_is_said_only_once_the_scan_is_durable(make_rig):
    said = []

    def slow(_):
        rig.sleep(5)
        said.append((rig.scan.phase, rig.scan.outcome))

    rig = make_rig(make_folder=failing_disk(finish=slow))

    assert rig.take(**SHORT).outcome == "completed"
    assert said == [("saving", None)]


def test_a_failed_fsync_rules_out_completed(make_rig, monkeypatch):
    failures = [OSError(errno.EIO, "Input/output error")]

    def fail_once(*_):
        if failures:
            raise failures.pop()

    rig = make_rig()
    rig.go_to("saving")
    monkeypatch.setattr("os.fsync", fail_once)
    monkeypatch.setattr(rig.sequencer._station.ledger, "settle", lambda *_: None)

    scan = rig.until_phase(Phase.DONE)

    assert scan.outcome == read_attributes(scan.path)["outcome"] == "failed"
    assert "Input/output error" in " ".join(scan.warnings)
    assert skin_ratio(rig.bench) < 1


def test_a_bug_mid_scan_ends_the_light(rig, monkeypatch):
    rig.go_to("acquiring")
    struck_s = rig.now_s
    monkeypatch.setattr("ringscan_acquisition.assemble.dose.assess", lambda *_, **__: 1 / 0)
    rig.until(lambda: rig.status.fault)
    monkeypatch.undo()

    scan = rig.until_phase(Phase.DONE)

    assert "internal error" in scan.reason
    assert rig.bench.pulses[-1].time_s < struck_s + 0.1
    assert_true_to_the_bench(scan.path, rig.bench, pulses=rig.bench.pulses)


def test_a_restart_remembers_every_device_in_the_fault(rig):
    rig.go_to("acquiring")
    rig.bench.inject("shutter_stuck_open")
    rig.order("stop")
    rig.until_phase(Phase.DONE)
    rig.sleep(3)
    rig.bench.clear_faults()
    rig.sleep(1)
    rig.bench.inject("shutter_stuck_closed")
    rig.kill()

    assert "shutter did not open" in rig.boot().order("reset").cause


def test_a_slow_ledger_hides_no_excess(rig, monkeypatch):
    rig.go_to("acquiring")
    monkeypatch.setattr(
        "ringscan_acquisition.state.fault_file.replace_file", lambda *_: rig.sleep(9)
    )
    rig.bench.inject("energy_high", value=10)

    assert rig.until_phase(Phase.DONE).exposure.worst_ratio > 1


def test_a_disk_that_stalls_at_the_end_leaves_one_outcome(make_rig):
    rig = make_rig(make_folder=failing_disk(finish=lambda _: rig.sleep(40)))

    scan = rig.take(**SHORT)

    assert scan.outcome == read_attributes(scan.path)["outcome"] == "completed"
    assert rig.status.fault.device == "disk"
