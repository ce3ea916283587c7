"""A frame's stated uncertainty is a true bound, whenever the ring stalls."""

from contextlib import suppress

import numpy as np
import pytest

from ringscan_acquisition.assemble.heights import Heights
from ringscan_acquisition.phases import Phase
from ringscan_acquisition.sweep import plan_sweep
from ringscan_acquisition.trouble import Trouble
from ringscan_drivers.roles import StageReading
from ringscan_drivers.settings import StageSettings
from ringscan_simulators.arrangements import ARRANGEMENTS
from tests.judge import assert_true_to_the_bench
from tests.virtual_rig import plan

STAGE = StageSettings(driver="zaber", address="COM1")
PULSES_S = np.arange(6) / 20


def _heights(velocity_mm_s, stall_s, stalled_for_s, slow_read=None):
    """Each pulse's error and stated uncertainty, for those that get a height."""
    sweep = plan_sweep(
        STAGE, plan(duration_s=0.3, z_start_mm=20, z_end_mm=20 + 0.3 * velocity_mm_s)
    )
    heights, dice = Heights(STAGE, sweep, velocity_mm_s, "encoder"), np.random.default_rng(0)
    heights.halted_s = PULSES_S[-1] + 0.01

    def true_mm(time_s):
        time_s = min(time_s, heights.halted_s + 0.03)
        return 20 + velocity_mm_s * (time_s - min(max(time_s - stall_s, 0), stalled_for_s))

    found, asked_s = [], -0.06
    for read in range(20):
        answered_s = asked_s + (0.05 if read == slow_read else 0.003)
        z_mm, moving = true_mm(asked_s + dice.uniform(0, 0.003)), asked_s < heights.halted_s + 0.03
        slip_mm = abs(20 + velocity_mm_s * (heights.halted_s + 0.03) - z_mm)
        with suppress(Trouble):
            heights.add(StageReading(z_mm, asked_s, answered_s, moving, moving or slip_mm < 0.02))
        for pulse_s in PULSES_S[len(found) :]:
            if not (height := heights.during(pulse_s - 0.001, pulse_s + 0.001)):
                break
            found.append((abs(height[0] - true_mm(pulse_s)), height[1]))
        asked_s = answered_s + 0.02
    return found


@pytest.mark.parametrize("velocity_mm_s", [0.5, 3, -3, -25])
@pytest.mark.parametrize("stalled_for_s", [0.002, 0.015, 10])
def test_the_bound_holds_for_a_stall_at_any_millisecond(velocity_mm_s, stalled_for_s):
    for stall_s in np.arange(-0.06, 0.3, 0.001):
        found = _heights(velocity_mm_s, stall_s, stalled_for_s)
        assert all(error_mm <= bound_mm for error_mm, bound_mm in found), stall_s
        assert len(found) >= np.sum(stall_s - 0.05 > PULSES_S), stall_s


@pytest.mark.parametrize("slow_read", range(1, 16))
def test_one_slow_reply_costs_no_frame_and_little_certainty(slow_read):
    found = _heights(3, 10, 0, slow_read)

    assert len(found) == len(PULSES_S)
    assert all(
        error_mm <= bound_mm < (0.05 if slow_read < 12 else 0.15) for error_mm, bound_mm in found
    )


@pytest.mark.parametrize("speed_mm_s", [3, 20])
@pytest.mark.parametrize(("pulses", "late_s"), [(9, 0), (4, 0.35)])
def test_a_ring_that_is_stopped_early_with_no_slip_gets_no_false_height(
    rig, speed_mm_s, pulses, late_s
):
    rig.begin(duration_s=0.5, z_end_mm=speed_mm_s / 2, wavelengths_nm=[1064])
    rig.until_pulses(pulses)
    rig.bench.inject("late_reply", device="stage", value=late_s)
    rig.sleep(0.04 if late_s else 0.008)
    rig.bench.stage.carriage.brake(500 * 1280)

    assert assert_true_to_the_bench(rig.until_phase(Phase.DONE).path, rig.bench).frames >= 3


@pytest.mark.parametrize("late_s", [0.1, 0.35, 0.9])
def test_a_late_reply_over_the_last_pulses_costs_no_frame(rig, late_s):
    rig.bench.inject("late_reply", device="stage", value=late_s, after_pulses=8)

    scan = rig.take(duration_s=0.5, z_end_mm=10, wavelengths_nm=[1064])

    assert assert_true_to_the_bench(scan.path, rig.bench).attributes["outcome"] == "completed"


def test_a_sweep_that_was_not_proved_states_no_bound(make_rig):
    rig = make_rig(devices=ARRANGEMENTS["stepper"])
    rig.bench.inject("stage_slips", after_pulses=3)

    scan = assert_true_to_the_bench(rig.take(duration_s=0.3, z_end_mm=3).path, rig.bench)

    assert (scan.frames, scan.attributes["z_uncertainty_mm"]) == (9, None)
