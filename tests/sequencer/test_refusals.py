import re
from datetime import timedelta

import pytest

from ringscan_acquisition.control.data_folder import DataFolder
from ringscan_acquisition.phases import Phase
from ringscan_storage.reader import read_attributes
from tests.judge import skin_ratio
from tests.virtual_rig import SHORT


def assert_refused_in_prepare(rig, *words, **fields):
    scan = rig.take(**fields)
    assert scan.outcome == read_attributes(scan.path)["outcome"] == "failed"
    assert all(word in scan.reason for word in words), scan.reason
    assert rig.bench.pulses == []
    assert rig.status.state == "standby"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"wavelengths_nm": [532]}, "no 532 nm laser"),
        ({"z_end_mm": 60}, "outside the stage's travel"),
        ({"z_end_mm": 45}, "to speed up and to brake"),
        ({"duration_s": 0.5}, "top speed"),
        ({"duration_s": 0.05, "z_end_mm": 1}, "755 nm laser fires no pulse"),
        ({"gain_db": 90}, "gain_db is 90"),
    ],
)
def test_a_plan_that_the_rig_cannot_run_is_refused_untouched(rig, fields, cause):
    refusal = rig.prepare(**fields)

    assert refusal.kind == "plan-not-possible"
    assert cause in refusal.cause
    assert rig.scan is None
    assert not list(rig.data_dir.iterdir())


def test_a_plan_over_the_limit_is_refused_and_what_it_offers_does_pass(make_rig):
    bright = {"fluence_1064_mj_cm2": 30, "fluence_755_mj_cm2": 15, "energy_jitter": 0}
    rig = make_rig(**bright)

    refusal = rig.prepare()

    assert refusal.kind == "exposure-over-limit"
    assert "151.3 %" in refusal.cause  # A measured 1.2102, over 0.8.
    assert "1064 nm alone" in refusal.remedy
    seconds = float(re.search(r"duration of ([\d.]+) s", refusal.remedy)[1])
    assert rig.take(duration_s=seconds).outcome == "completed"
    assert skin_ratio(rig.bench) <= 0.8
    share = 1 - int(re.search(r"lowered by (\d+) %", refusal.remedy)[1]) / 100
    dimmer = make_rig(**{name: value * share for name, value in bright.items()})
    assert dimmer.take().outcome == "completed"


def test_the_measured_energy_is_checked_as_well_as_the_set_one(make_rig):
    rig = make_rig(fluence_1064_mj_cm2=28)
    rig.bench.inject("energy_high", value=1.12)
    assert_refused_in_prepare(rig, "% of the ANSI Z136.1 skin", "would pass")


def test_a_doubled_energy_is_refused_with_its_excess(rig):
    rig.bench.inject("energy_high", value=2)
    assert_refused_in_prepare(rig, "nd_yag", "% of the ANSI Z136.1 skin")


def test_a_weak_laser_is_refused(rig):
    rig.bench.inject("energy_low", device="alexandrite", value=0.6)
    assert_refused_in_prepare(rig, "alexandrite", "400 mJ")


@pytest.mark.parametrize("water_c", [32.5, 37.5])
def test_water_outside_the_band_is_refused(make_rig, water_c):
    assert_refused_in_prepare(make_rig(water_c=water_c), f"{water_c} °C", "33 to 37")


def test_water_that_leaves_the_band_refuses_the_start_and_only_warns_once_started(rig):
    rig.go_to("ready")
    rig.bench.inject("water_hot", value=38)
    rig.sleep(0.5)
    assert rig.order("start").kind == "unfit-to-scan"
    rig.bench.clear_faults()
    rig.sleep(0.5)
    assert rig.order("start") is None
    rig.bench.inject("water_hot", value=38, after_pulses=5)

    scan = rig.until_phase(Phase.DONE)

    assert scan.outcome == "completed"
    assert "38.0 °C" in read_attributes(scan.path)["warnings"][0]


def test_an_expired_calibration_refuses_only_that_laser(make_rig):
    def expire(document):
        calibration = document["lasers"][1]["calibration"]
        calibration["expires_on"] = calibration["calibrated_on"] + timedelta(days=1)

    rig = make_rig(edit_rig=expire)

    refusal = rig.prepare()
    assert (refusal.kind, rig.scan) == ("calibration-expired", None)
    assert "alexandrite" in refusal.cause
    assert rig.take(**SHORT, wavelengths_nm=[1064]).outcome == "completed"


def test_a_disk_that_is_too_small_is_refused(make_rig):
    class SmallDisk(DataFolder):
        def free_bytes(self):
            return 50_000_000

    assert_refused_in_prepare(make_rig(make_folder=SmallDisk), "0.05 GB free")
