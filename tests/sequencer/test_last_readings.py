"""A scan's last readings have none after them, so a test pulse settles what they leave in doubt."""

from dataclasses import replace

import pytest

from ringscan_acquisition.phases import Phase
from ringscan_drivers.devices.energymax import EnergyMaxMeter
from ringscan_simulators.arrangements import ARRANGEMENTS
from ringscan_storage.reader import read_skin_pulses
from tests.judge import assert_at_rest, assert_true_to_the_bench
from tests.sonixdaq.bridge import SonixDaqRig

TWINS = ARRANGEMENTS["dg645"].model_copy(update={"meters": ("maestro", "maestro")})
CLOCKLESS = {"20 and 10 Hz": (ARRANGEMENTS["stepper"], 15), "10 and 10 Hz": (TWINS, 10)}
"""Each with its pulses in BRIEF."""
BRIEF = {"kind": "timelapse", "purpose": "phantom", "duration_s": 0.5}
BOTH = BRIEF | {"wavelengths_nm": [1064, 755]}


def _test_pulses_after(rig, action):
    """How many more pulses left the lasers than reached the skin."""
    rig.until_pulses(1)
    before = sum(it.q_switches for it in rig.bench.lasers) - len(rig.bench.pulses)
    action()
    rig.until_phase(Phase.DONE)
    return sum(it.q_switches for it in rig.bench.lasers) - len(rig.bench.pulses) - before


@pytest.fixture
def last_reading_repeats(monkeypatch):
    """By chance, at the last of BRIEF's ten pulses, which follow three test pulses."""
    read_pulses, by_meter = EnergyMaxMeter.read_pulses, {}

    def repeat(meter, timeout_s):
        heard = by_meter.setdefault(meter, [])
        first = len(heard)
        for one in read_pulses(meter, timeout_s):
            heard.append(replace(one, energy_mj=heard[-1].energy_mj) if len(heard) == 12 else one)
        return heard[first:]

    monkeypatch.setattr(EnergyMaxMeter, "read_pulses", repeat)


def test_an_ordinary_scan_needs_no_test_pulse(rig):
    rig.begin(**BOTH)

    assert _test_pulses_after(rig, lambda: None) == 0
    assert rig.scan.outcome == "completed"
    assert rig.now_s - rig.bench.pulses[-1].time_s < 0.3


@pytest.mark.parametrize("abort", [False, True])
def test_a_sound_meter_that_repeats_itself_costs_one_test_pulse(rig, last_reading_repeats, abort):
    dark_s = []

    def while_saving():
        rig.until_phase(Phase.SAVING)
        assert rig.now_s - rig.bench.pulses[-1].time_s < 0.05  # She may breathe already.
        if abort:
            rig.order("abort")
        rig.until(lambda: not rig.status.light_possible)
        dark_s.append(rig.now_s)

    rig.begin(**BRIEF)

    assert _test_pulses_after(rig, while_saving) == 1
    assert (rig.scan.outcome, rig.scan.frames, len(rig.bench.pulses)) == ("completed", 10, 10)
    assert rig.now_s - rig.bench.pulses[-1].time_s < 0.8
    assert dark_s[0] > rig.bench.lasers[0].last_light_s
    assert_at_rest(rig.bench)


def test_a_test_pulse_that_may_have_reached_the_skin_holds_the_next_scan(rig, last_reading_repeats):
    rig.begin(**BRIEF)
    rig.until_phase(Phase.SAVING)
    fired = rig.bench.lasers[0].q_switches
    while rig.bench.lasers[0].q_switches == fired:
        rig.sleep(0.002)
    rig.bench.shutter.blade_open = True

    scan = rig.until_phase(Phase.DONE)

    assert (scan.outcome, "may have reached the skin" in str(scan.warnings)) == ("failed", True)
    assert rig.sequencer._station.ledger.hold_s > 19


def test_a_test_pulse_of_the_wrong_energy_vouches_for_nothing(rig, last_reading_repeats):
    rig.begin(**BRIEF)
    rig.until_phase(Phase.SAVING)
    rig.bench.inject("energy_high", value=1.5)

    scan = rig.until_phase(Phase.DONE)

    assert (scan.outcome, scan.frames, rig.status.fault.device) == ("failed", 9, "nd_yag")


@pytest.mark.parametrize("after_s", [0, 0.3])
def test_nothing_fires_after_a_stop_so_the_doubt_stays(rig, last_reading_repeats, after_s):
    def stop():
        rig.until_phase(Phase.SAVING)
        rig.sleep(after_s)
        rig.order("stop")

    rig.begin(**BRIEF)

    assert _test_pulses_after(rig, stop) == 0
    assert (rig.scan.outcome, rig.scan.frames) == ("aborted", 9)


def test_no_test_pulse_is_fired_at_a_shutter_that_did_not_close(rig, last_reading_repeats):
    rig.begin(**BRIEF)

    assert _test_pulses_after(rig, lambda: rig.bench.inject("shutter_stuck_open")) == 0
    assert (rig.scan.outcome, len(rig.bench.pulses)) == ("failed", 10)


def test_units_behind_an_or_gate_do_not_record_the_test_pulse(
    tmp_path, stand_in, last_reading_repeats
):
    with SonixDaqRig(
        tmp_path, stand_in, units=1, devices=ARRANGEMENTS["ni_x_series"]
    ).boot() as rig:
        rig.begin(**BRIEF)

        assert _test_pulses_after(rig, lambda: None) == 1
        assert (rig.scan.outcome, rig.scan.frames, len(rig.bench.triggers)) == ("completed", 10, 10)


@pytest.mark.parametrize("name", ["standard", "stepper", "ni_counters"])
@pytest.mark.parametrize("frozen_pulses", [1, 3])
def test_a_meter_that_freezes_for_the_last_pulses_fails_the_scan(make_rig, name, frozen_pulses):
    rig = make_rig(devices=ARRANGEMENTS[name], energy_jitter=0.005)
    rig.bench.inject("meter_frozen", after_pulses=10 - frozen_pulses)

    scan = rig.take(**BRIEF)

    assert (scan.outcome, len(rig.bench.pulses)) == ("failed", 10)
    assert "meter_1064 is stuck" in scan.reason
    assert 4 <= assert_true_to_the_bench(scan.path, rig.bench).frames < 10 - frozen_pulses


@pytest.mark.parametrize("mishap", ["stop", "link_lost", "thaw"])
def test_repeats_that_are_never_settled_do_not_count_as_measured_light(make_rig, mishap):
    rig = make_rig(energy_jitter=0.005)
    rig.bench.inject("meter_frozen", after_pulses=7)
    rig.bench.inject("energy_high", value=3, after_pulses=7)
    rig.begin(**BRIEF)
    rig.until_phase(Phase.SAVING)
    if mishap == "stop":
        rig.order("stop")
    elif mishap == "link_lost":
        rig.bench.inject("link_lost", device="meter_1064")
    else:
        rig.bench.clear_faults()
        rig.bench.inject("energy_high", value=3)

    scan = rig.until_phase(Phase.DONE)

    assert [one.measured for one in read_skin_pulses(scan.path)] == [True] * 7 + [False] * 3
    assert (scan.frames, rig.sequencer._station.ledger.hold_s > 18) == (7, True)


def test_a_meter_that_freezes_before_its_only_pulse_fails_the_scan(rig):
    rig.go_to("ready", duration_s=0.1, z_end_mm=1)
    rig.bench.inject("meter_frozen", device="meter_755")
    rig.order("start")

    assert "meter_755 is stuck" in rig.until_phase(Phase.DONE).reason
    assert_true_to_the_bench(rig.scan.path, rig.bench)


@pytest.mark.parametrize(("devices", "pulses"), CLOCKLESS.values(), ids=CLOCKLESS)
@pytest.mark.parametrize(("left", "swap"), [(2, True), (6, True), (2, False)])
def test_slow_meters_with_no_clock_cannot_hide_a_late_swap(make_rig, devices, pulses, left, swap):
    rig = make_rig(devices=devices)
    for meter in ("meter_1064", "meter_755"):
        rig.bench.inject("meter_slow", device=meter, value=0.025, after_pulses=pulses - left)
    if swap:
        rig.bench.inject("swapped_cables", after_pulses=pulses - left)

    scan = rig.take(**BOTH)

    assert scan.outcome == ("failed" if swap else "completed")
    assert_true_to_the_bench(scan.path, rig.bench, pulses=rig.bench.pulses)
