import pytest

from ringscan_acquisition.messages import Prepare, RigCommand, ScanCommand
from ringscan_acquisition.phases import Phase
from ringscan_simulators.faults import FAULTS
from tests.judge import assert_at_rest, assert_true_to_the_bench
from tests.virtual_rig import SHORT, plan

LIVE_PHASES = ["preparing", "ready", "countdown", "acquiring"]


@pytest.mark.parametrize("action", ["abort", "stop"])
@pytest.mark.parametrize("phase", LIVE_PHASES)
def test_abort_and_stop_end_every_phase_and_keep_the_frames(rig, phase, action):
    rig.go_to(phase)
    asked_s, lit = rig.now_s, len(rig.bench.pulses)

    assert rig.order(action) is None

    assert_at_rest(rig.bench)
    scan = rig.until_phase(Phase.DONE)
    rig.sleep(5)
    assert all(pulse.time_s < asked_s + 0.03 for pulse in rig.bench.pulses)
    assert scan.outcome == "aborted"
    assert "ada" in scan.reason
    assert assert_true_to_the_bench(scan.path, rig.bench, pulses=rig.bench.pulses).frames >= lit
    assert rig.status.state == {"abort": "standby", "stop": "fault"}[action]
    if action == "stop":
        assert not rig.bench.lamps_flashing
        assert rig.prepare().kind == rig.order("warmup").kind == "in-fault"
        assert rig.order("reset") is None
    assert rig.take(**SHORT).outcome == "completed"


@pytest.mark.parametrize("action", ["abort", "stop"])
def test_saving_goes_on_through_an_abort_or_a_stop(rig, action):
    rig.go_to("saving")

    assert rig.order(action) is None

    assert rig.until_phase(Phase.DONE).outcome == "completed"
    assert assert_true_to_the_bench(rig.scan.path, rig.bench).frames == 45


@pytest.mark.parametrize("delay_ms", range(0, 760, 40))
def test_an_abort_just_before_the_first_pulse_lets_no_burst_through(rig, delay_ms):
    rig.go_to("ready")
    rig.order("start")
    rig.sleep(1.98 + delay_ms / 1000)
    asked_s = rig.now_s

    rig.order("abort")

    rig.until_phase(Phase.DONE)
    rig.sleep(2)
    assert all(pulse.time_s < asked_s + 0.03 for pulse in rig.bench.pulses)
    assert_at_rest(rig.bench)
    assert rig.status.state == "standby"


def test_a_scan_that_waits_behind_a_warmup_can_be_aborted(rig):
    rig.post(RigCommand(action="warmup", operator="ada"))
    assert rig.ask(Prepare(plan=plan(), operator="ada")) is None

    assert rig.order("abort") is None

    assert rig.until_phase(Phase.DONE).outcome == "aborted"
    assert [laser.q_switches for laser in rig.bench.lasers] == [0, 0]


@pytest.mark.parametrize("delay_s", [0, 0.1, 0.5, 0.8])
def test_a_reset_never_clears_a_stop_that_came_after_it(rig, delay_s):
    rig.order("stop")
    rig.post(RigCommand(action="reset", operator="ada"))
    rig.sleep(delay_s)

    rig.order("stop")

    rig.sleep(5)
    assert rig.status.state == "fault"
    rig.kill()
    assert rig.boot().status.state == "fault"


@pytest.mark.parametrize("hung", FAULTS["device_hung"].devices)
def test_one_hung_device_does_not_delay_making_the_others_safe(rig, hung):
    rig.go_to("acquiring", duration_s=3)
    rig.bench.inject("device_hung", device=hung)
    rig.sleep(0.15)
    asked_s = rig.now_s

    rig.post(ScanCommand(action="abort", scan_id=rig.scan.id, operator="ada"))

    rig.sleep(0.25)
    assert rig.bench.shutter_open == (hung == "shutter")
    assert rig.bench.stage_moving == (hung == "stage")
    assert not rig.bench.emitting or hung == "pulse_generator"
    rig.until_phase(Phase.DONE)
    rig.sleep(4)
    assert all(pulse.time_s < asked_s + 0.15 for pulse in rig.bench.pulses)
    assert_at_rest(rig.bench)
    assert hung in rig.status.fault.cause
    assert rig.status.light_possible == (hung in ("shutter", "pulse_generator"))


@pytest.mark.parametrize("phase", LIVE_PHASES)
def test_exit_saves_the_scan_and_leaves_the_lamps_off(rig, phase):
    rig.go_to(phase)

    rig.order("exit")

    rig.until(lambda: rig.exited)
    assert_at_rest(rig.bench)
    assert not rig.bench.lamps_flashing
    assert assert_true_to_the_bench(rig.scan.path, rig.bench).attributes["outcome"] == "aborted"
    rig.kill()
    assert rig.boot().status.state == "standby"
