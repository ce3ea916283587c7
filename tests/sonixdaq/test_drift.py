"""The units give no trigger times, so the meter must show the generator's drift."""

import pytest

from ringscan_acquisition.exposure import EMPTY
from ringscan_acquisition.onboard.labeller import Labeller
from ringscan_acquisition.rig_file import parse_rig
from ringscan_acquisition.schedule import Schedule
from ringscan_acquisition.trouble import Trouble
from ringscan_drivers.daqmx.generator import DaqmxGenerator
from ringscan_drivers.roles import EnergyReading, Firing
from ringscan_simulators.arrangements import ARRANGEMENTS
from ringscan_simulators.settings import BenchSettings
from ringscan_simulators.virtual import VirtualBench, VirtualRuntime
from tests.sequencer.test_bring_up import first_day, no_meters


def hear_burst(drift, first_pulse=0):
    rig = parse_rig(VirtualBench(VirtualRuntime(), BenchSettings.small()).rig_document())
    schedule = Schedule.of(rig.lasers, [1064], 600)
    labeller = Labeller(rig, schedule, EMPTY, lambda *_: None, bed_empty=True)
    labeller.hear_firing(Firing(100, 100.005))
    for n, time_s in enumerate(schedule.time_s[first_pulse:]):
        received_s = 100.002 + time_s * (1 + drift) + 0.005 + 0.015 * (n * 0.618 % 1)
        labeller.hear_pulse(0, EnergyReading(1.61 - n % 2 / 100, n, 0.05, received_s))
        labeller.hear_meter(0, received_s)
        if trouble := labeller.energies[0].overdue():
            raise trouble
    return labeller


@pytest.mark.parametrize("drift", [-150e-6, 150e-6])
def test_ten_minutes_of_drift_shift_no_energy(drift):
    labeller = hear_burst(drift)
    assert labeller.energies[0].energy_mj(11_999) == pytest.approx(1600)
    assert labeller.burst.earliest_zero_s == pytest.approx(100 + 600 * drift, abs=0.002)


def test_a_lost_first_reading_is_not_taken_for_drift():
    with pytest.raises(Trouble, match="or reports too late for 20 Hz"):
        hear_burst(0, first_pulse=1)


@pytest.mark.parametrize(("edit", "kind"), [(first_day, "timelapse"), (no_meters, "volume")])
def test_a_long_scan_outwaits_the_drift_that_its_last_pulse_may_have(make_rig, edit, kind):
    rig = make_rig(units=1, edit_rig=edit).boot()

    scan = rig.take(kind, purpose="phantom", duration_s=20, wavelengths_nm=[1064])

    assert (scan.outcome, scan.frames, rig.status.fault) == ("completed", 400, None)


@pytest.mark.parametrize("start_s", [0.015, 0.045, 0.06])
def test_a_generator_too_slow_to_place_the_readings_is_refused_before_any_light(
    make_rig, monkeypatch, start_s
):
    start = DaqmxGenerator._start_leader
    monkeypatch.setattr(
        DaqmxGenerator, "_start_leader", lambda it: (it._runtime.sleep(start_s), start(it))
    )
    rig = make_rig(units=1, devices=ARRANGEMENTS["ni_x_series"]).boot()

    scan = rig.take("timelapse", purpose="phantom", duration_s=2)

    assert rig.status.fault is None
    if start_s < 0.02:
        assert scan.outcome == "completed"
    else:
        assert (scan.outcome, rig.bench.pulses) == ("failed", [])
        assert f"{rig.rig.pulse_generator.name} took" in scan.reason
