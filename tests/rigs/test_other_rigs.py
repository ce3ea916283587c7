"""Rigs unlike the default one need only their rig file."""

from dataclasses import replace

import numpy as np
import pytest

from ringscan_quanta_ray.simulator import QuantaRaySupply
from tests.judge import assert_at_rest, assert_true_to_the_bench, skin_ratio
from tests.virtual_rig import SHORT, VirtualRig

DIM = {"fluence_1064_mj_cm2": 4, "fluence_755_mj_cm2": 1}


def scan_truly(rig, **plan):
    done = rig.boot().take(**SHORT | plan)
    assert done.outcome == "completed", done.reason
    assert_at_rest(rig.bench)
    assert rig.bench.early_flashes == 0
    assert skin_ratio(rig.bench) <= 1
    return assert_true_to_the_bench(done.path, rig.bench, pulses=rig.bench.pulses)


@pytest.mark.parametrize(
    "lasers",
    [
        {1064: (20, 0)},
        {755: (10, 0)},
        {1064: (1, 0)},
        {1064: (7.5, 0)},
        {1064: (10, 0), 755: (10, 50)},
        {1064: (30, 0), 755: (15, 16)},
        {1064: (5, 40), 755: (10, 0)},
        {1064: (50, 0), 755: (25, 10)},
        {1064: (25, 0), 755: (25, 30)},
    ],
    ids=str,
)
def test_one_laser_or_other_rates(tmp_path, lasers):
    def edit(document):
        document["lasers"] = [one for one in document["lasers"] if one["wavelength_nm"] in lasers]
        for one in document["lasers"]:
            one["rate_hz"], one["delay_ms"] = lasers[one["wavelength_nm"]]

    with VirtualRig(tmp_path, edit_rig=edit, **DIM) as rig:
        for head in rig.bench.lasers:
            if head.design.wavelength_nm in lasers:
                head.design = replace(head.design, rate_hz=lasers[head.design.wavelength_nm][0])
                head.flash_period_s = 1 / head.design.rate_hz
        scan = scan_truly(rig, wavelengths_nm=list(lasers), duration_s=2)

    for wavelength_nm, (rate_hz, _) in lasers.items():
        times_s = scan.time_s[scan.wavelength_nm == wavelength_nm]
        assert len(times_s) == 2 * rate_hz
        assert np.diff(times_s) == pytest.approx(1 / rate_hz)


@pytest.mark.parametrize(("units", "channels"), [(1, 40), (3, 5), (8, 3)])
def test_another_number_of_units_and_elements(tmp_path, units, channels):
    with VirtualRig(tmp_path, units=units, channels_per_unit=channels) as rig:
        scan = scan_truly(rig, duration_s=0.5, z_end_mm=2)
    assert (scan.frames, scan.elements) == (15, units * channels)


def test_rates_that_eight_timers_cannot_make_are_refused_by_the_rig_file(tmp_path):
    def edit(document):
        document["lasers"][0]["rate_hz"] = 30

    with pytest.raises(ValueError, match="rate_hz 30 beside 10 needs more than 8 timers"):
        VirtualRig(tmp_path, edit_rig=edit)


@pytest.fixture
def quanta_ray(tmp_path):
    def edit(document):
        document["lasers"][0] |= {"driver": "quanta_ray", "warmup_s": 4}
        document["lasers"][0]["options"] = {"watchdog_s": 3}

    with VirtualRig(tmp_path, edit_rig=edit) as rig:
        yield rig, QuantaRaySupply(rig.bench, power_up_s=3)


def test_a_whole_scan_with_the_example_plug_in(quanta_ray):
    rig, supply = quanta_ray
    scan = scan_truly(rig)
    assert sum(scan.wavelength_nm == 1064) == 30
    rig.sleep(4)
    assert supply.on, "The service did not feed the watchdog."


def test_the_watchdog_turns_the_laser_off_when_the_instrument_dies(quanta_ray):
    rig, supply = quanta_ray
    rig.boot().begin()
    rig.until_pulses(10)
    rig.kill()
    rig.sleep(2.5)
    assert rig.bench.pulses[-1].time_s > rig.now_s - 0.1
    rig.sleep(0.6)
    off_s = rig.now_s
    rig.sleep(1)
    assert not supply.on
    assert max(one.time_s for one in rig.bench.pulses if one.wavelength_nm == 1064) < off_s
