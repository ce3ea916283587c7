"""What must hold whichever makes a rig has: the gate, the stop, the proved sweep and the meters."""

import pytest

from ringscan.doctor.examine import examine_devices
from ringscan.doctor.rig_checks import check_rig
from ringscan_acquisition.control.ledger import Ledger
from ringscan_acquisition.phases import Phase
from ringscan_simulators.arrangements import ARRANGEMENTS, Devices
from ringscan_storage.reader import read_attributes
from tests.campaign import STOP_S
from tests.judge import assert_true_to_the_bench, skin_ratio
from tests.virtual_rig import SHORT, VirtualRig

on_each = pytest.mark.parametrize("devices", ARRANGEMENTS.values(), ids=ARRANGEMENTS)


@pytest.fixture
def stepper(make_rig):
    return make_rig(devices=ARRANGEMENTS["stepper"])


@on_each
def test_no_laser_fires_later_than_150_ms_after_a_stop(make_rig, devices):
    rig = make_rig(devices=devices)
    rig.go_to("acquiring", purpose="phantom", duration_s=4)
    stopped_s = rig.now_s

    rig.order("stop")

    rig.sleep(5)
    assert max(laser.last_light_s for laser in rig.bench.lasers) <= stopped_s + STOP_S


@on_each
def test_no_make_of_meter_can_freeze_unseen(make_rig, devices):
    rig = make_rig(devices=devices)
    rig.go_to("ready", purpose="phantom", duration_s=13, z_end_mm=40)
    rig.bench.inject("meter_frozen")
    rig.bench.inject("energy_high", value=3)
    rig.order("start")

    assert "meter_1064 is stuck" in rig.until_phase(Phase.DONE).reason
    assert skin_ratio(rig.bench) < 0.7  # Each tripled pulse is 61 % of the limit by itself.


def _exact_meters(document):
    for laser in document["lasers"]:
        laser["calibration"]["meter_uncertainty"] = 0


def test_a_plan_must_leave_room_for_a_frozen_meter_however_good_its_meters(make_rig):
    rig = make_rig(edit_rig=_exact_meters, fluence_1064_mj_cm2=32, fluence_755_mj_cm2=8)

    refusal = rig.prepare()

    assert "if a meter froze" in refusal.cause
    assert "lowered by 5 %" in refusal.remedy


@pytest.mark.parametrize("after_pulses", [294, 360])
def test_the_brightest_plan_of_the_steadiest_laser_outlasts_a_frozen_meter(make_rig, after_pulses):
    """Its meter repeats itself so often that no run of readings is unlikely in time."""
    bright = {"fluence_1064_mj_cm2": 30.4, "fluence_755_mj_cm2": 7.6, "energy_jitter": 0.001}
    rig = make_rig(edit_rig=_exact_meters, **bright)
    rig.bench.inject("meter_frozen", after_pulses=after_pulses)
    rig.bench.inject("energy_high", value=3, after_pulses=after_pulses)

    assert "meter_1064 is stuck" in rig.take().reason
    assert len(rig.bench.pulses) > after_pulses
    assert 0.93 < skin_ratio(rig.bench) < 0.99


@pytest.mark.parametrize(("name", "kind"), [("standard", "timelapse"), ("stepper", "volume")])
def test_a_plan_near_the_limit_does_not_wait_for_proof_that_its_meter_froze(make_rig, name, kind):
    """At 98 %, with good meters and a steady laser. Waiting for the proof gives the skin 101 %."""

    def good_meters(document):
        for laser in document["lasers"]:
            laser["calibration"]["meter_uncertainty"] = 0.05

    bright = {"fluence_1064_mj_cm2": 30.5, "fluence_755_mj_cm2": 7.6, "energy_jitter": 0.003}
    rig = make_rig(devices=ARRANGEMENTS[name], edit_rig=good_meters, **bright)
    rig.bench.inject("meter_frozen", after_pulses=294)
    rig.bench.inject("energy_high", value=3, after_pulses=294)

    scan = rig.take(kind, duration_s=13, wavelengths_nm=[1064, 755])

    assert "meter_1064 is stuck" in scan.reason
    assert len(rig.bench.pulses) > 294
    assert 0.93 < skin_ratio(rig.bench) < 0.99
    assert_true_to_the_bench(scan.path, rig.bench, pulses=rig.bench.pulses)


def _twins(make_rig, meter, delay_ms=25, rate_hz=10, **settings):
    """Two lasers of one rate."""

    def set_delay(document):
        document["lasers"][1]["delay_ms"] = delay_ms

    usual = ARRANGEMENTS["dg645"]
    cables = tuple(one.model_copy(update={"rate_hz": rate_hz}) for one in usual.cables)
    devices = usual.model_copy(update={"meters": (meter, meter), "cables": cables})
    return make_rig(devices=devices, edit_rig=set_delay, **settings)


def _slow_down_meters(rig, by_s):
    for meter in ("meter_1064", "meter_755"):
        rig.bench.inject("meter_slow", device=meter, value=by_s)


@pytest.mark.parametrize("duration_s", [0.1, 0.3, 2])
@pytest.mark.parametrize("meter", ["energymax", "maestro"])
def test_slow_meters_cannot_hide_that_two_lasers_of_one_rate_were_swapped(
    make_rig, meter, duration_s
):
    rig = _twins(make_rig, meter)
    rig.go_to("ready", purpose="phantom", duration_s=duration_s, z_end_mm=1)
    _slow_down_meters(rig, 0.03)
    rig.bench.inject("swapped_cables")
    rig.order("start")

    scan = rig.until_phase(Phase.DONE)

    assert (scan.outcome, scan.frames) == ("failed", 0)
    assert "not swapped" in scan.reason


@pytest.mark.parametrize("meter", ["energymax", "maestro"])
def test_meters_that_turn_slow_cannot_hide_a_swap_amid_the_scan(make_rig, meter):
    rig = _twins(make_rig, meter)
    rig.go_to("acquiring", purpose="phantom", duration_s=3)
    _slow_down_meters(rig, 0.03)
    rig.bench.inject("swapped_cables")

    scan = rig.until_phase(Phase.DONE)

    assert scan.outcome == "failed"
    assert assert_true_to_the_bench(scan.path, rig.bench).frames >= 6


@pytest.mark.parametrize(("delay_ms", "outcome"), [(25, "failed"), (70, "completed")])
def test_a_meter_too_slow_for_the_next_laser_is_found_before_any_light(make_rig, delay_ms, outcome):
    rig = _twins(make_rig, "maestro", delay_ms)
    _slow_down_meters(rig, 0.03)

    scan = rig.take(purpose="phantom", **SHORT)

    assert (scan.outcome, rig.status.fault) == (outcome, None)
    if outcome == "failed":
        assert ("delay_ms" in scan.reason, rig.bench.pulses) == (True, [])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("rate_hz", "delay_ms", "slow_s"), [(50, 10, 0), (10, 25, 0.013)])
def test_a_meter_that_is_only_sometimes_in_time_is_refused_before_any_light(
    make_rig, seed, rate_hz, delay_ms, slow_s
):
    rig = _twins(make_rig, "maestro", delay_ms, rate_hz, seed=seed)
    _slow_down_meters(rig, slow_s)

    scan = rig.take(purpose="phantom", duration_s=0.3, z_end_mm=1)

    assert (scan.outcome, rig.status.fault, rig.bench.pulses) == ("failed", None, [])
    assert "delay_ms" in scan.reason
    assert ("lower both lasers' rate_hz" in scan.reason) == (rate_hz == 50)


def test_a_meter_too_slow_for_its_own_laser_is_refused_before_any_light(rig):
    _slow_down_meters(rig, 0.04)

    scan = rig.take(**SHORT)

    assert (scan.outcome, rig.status.fault, rig.bench.pulses) == ("failed", None, [])
    assert "meter_1064 reports too late for 20 Hz" in scan.reason


@pytest.mark.parametrize(("wired", "declared"), [("high_enables", "none"), ("none", "low_enables")])
def test_a_gate_that_is_not_as_declared_is_refused_by_doctor_and_prepare(tmp_path, wired, declared):
    def declare(document):
        document["pulse_generator"]["gate"] = declared

    with VirtualRig(tmp_path, devices=Devices(gate=wired), edit_rig=declare) as rig:
        generator = examine_devices(rig.rig, rig.cables.open_link, rig.runtime)[0]
        scan = rig.boot().take(**SHORT)

        assert ["gate" in one.text for one in generator.findings if one.level == "problem"] == [
            True
        ]
        assert (scan.outcome, "gate" in scan.reason) == ("failed", True)
        assert [laser.flashes for laser in rig.bench.lasers] == [0, 0]


def test_a_counted_sweep_is_completed_once_it_is_proved(stepper):
    scan = stepper.take(**SHORT)

    assert scan.outcome == "completed"
    assert assert_true_to_the_bench(scan.path, stepper.bench).attributes["declared"] == []


@pytest.mark.parametrize("slips", ["standby", "ready", "acquiring"])
def test_a_stage_with_no_encoder_cannot_stall_unseen(stepper, slips):
    stepper.take(**SHORT)
    before = len(stepper.bench.pulses)
    stepper.go_to(slips)
    stepper.bench.inject("stage_slips")
    if slips == "standby":
        stepper.prepare(**SHORT)
    elif slips == "ready":
        stepper.order("start")

    scan = stepper.until_phase(Phase.DONE)

    assert (scan.outcome, stepper.status.fault.device) == ("failed", "stage")
    assert "z_mm" in read_attributes(scan.path)["declared"]
    assert slips != "standby" or len(stepper.bench.pulses) == before
    assert stepper.order("reset").kind == "cause-remains"


def test_a_stepper_that_restarts_before_its_proof_is_not_homed_and_called_proved(
    stepper, monkeypatch
):
    settle = Ledger.settle

    def restart_then_settle(ledger, *entry):
        stepper.bench.stage.receive(b"\x18")
        stepper.sleep(0.1)
        settle(ledger, *entry)

    monkeypatch.setattr(Ledger, "settle", restart_then_settle)

    scan = stepper.take(**SHORT)

    assert (scan.outcome, "lost its reference" in scan.reason) == ("failed", True)
    assert "z_mm" in read_attributes(scan.path)["declared"]


def test_a_switch_that_is_not_where_the_file_says_is_found_before_the_first_light(make_rig):
    def misplace(document):
        document["stage"]["options"]["switch_z_mm"] += 0.3

    rig = make_rig(devices=ARRANGEMENTS["stepper"], edit_rig=misplace)

    assert (rig.take(**SHORT).outcome, rig.bench.pulses) == ("failed", [])


@pytest.mark.parametrize(("mishap", "outcome"), [("stop", "aborted"), ("kill", "interrupted")])
def test_a_scan_whose_proof_is_cut_short_is_not_completed(stepper, mishap, outcome):
    stepper.go_to("saving", duration_s=2, z_end_mm=30)
    stepper.sleep(0.3)
    stepper.until(lambda: stepper.bench.stage_moving)
    path = stepper.scan.path

    if mishap == "stop":
        stepper.order("stop")
        stepper.until_phase(Phase.DONE)
    else:
        stepper.kill()
        stepper.boot()

    stored = read_attributes(path)
    assert (stored["outcome"], stored["frames"], stored["declared"]) == (outcome, 60, ["z_mm"])
    assert not stepper.bench.stage_moving


def test_a_stage_that_nothing_can_prove_takes_no_volume(make_rig):
    rig = make_rig(devices=Devices(stage="zaber_without_encoder"))

    assert "phantoms only" in rig.prepare("timelapse").cause
    assert "no encoder" in rig.prepare(purpose="phantom").cause
    scan = rig.take("timelapse", purpose="phantom", duration_s=0.5)
    assert (scan.outcome, read_attributes(scan.path)["declared"]) == ("completed", ["z_mm"])


def test_a_device_that_lacks_a_layer_keeps_the_rig_to_phantoms_and_doctor_says_why(make_rig):
    rig = make_rig(devices=ARRANGEMENTS["dg645"], samples=400)

    [need] = rig.status.needed_for_patients
    assert need in rig.prepare().cause
    [finding] = check_rig(rig.rig, rig.state_dir, rig.runtime.now_utc().date())
    assert need in finding.text
    assert "safety layer 4" in finding.text
