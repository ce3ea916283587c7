import math
import re
from datetime import timedelta

import numpy as np
import pytest

from ringscan_acquisition.rig_file import load_rig
from ringscan_storage.reader import open_scan
from tests.calibration.rigs import WRONG, phantom_scan, virtual_rig
from tests.imaging.command import run


def calibrate(capsys, rig_file, bursts, reference_mj, *more, hot=1.0001):
    options = {
        "--rig": rig_file,
        "--wavelength-nm": 1064,
        "--beam-diameter-mm": 100,
        "--reference-uncertainty": 0.05,
        "--hottest-mj": hot * np.mean(reference_mj) * 0.035**2,
    }
    pairs = [*options.items(), *(("--reference-mj", one) for one in reference_mj)]
    words = [word for pair in pairs for word in pair]
    return run(capsys, "calibrate", "fluence", *bursts, *words, *more, "--yes", "--json")


def test_later_scans_record_the_true_fluence_though_the_meter_reads_low(
    first_day, rig_file, tmp_path, capsys
):
    assert WRONG.meter_gain == 0.9
    before = load_rig(rig_file)
    status, report, _ = calibrate(capsys, rig_file, first_day.bursts, first_day.true_mj)
    assert (status, report["warnings"]) == (0, [])
    after = load_rig(rig_file)
    calibration = after.lasers[0].calibration
    assert calibration.pickoff_factor == pytest.approx(1000 / 0.9, rel=0.003)
    assert 0.05 <= calibration.meter_uncertainty <= 0.055
    assert calibration.calibrated_on > before.lasers[0].calibration.calibrated_on
    assert calibration.expires_on - calibration.calibrated_on == timedelta(days=365)
    assert after.lasers[1] == before.lasers[1]

    with virtual_rig(tmp_path / "later", rig_file, seed=1) as rig:
        scan = open_scan(phantom_scan(rig.boot(), wavelengths_nm=[1064]))
        true = [pulse.fluence_mj_cm2 for pulse in rig.bench.pulses]
    assert scan.fluence_mj_cm2.mean() == pytest.approx(np.mean(true), rel=0.005)


def test_the_hottest_spot_sets_the_peak(first_day, rig_file, capsys):
    report = calibrate(capsys, rig_file, first_day.bursts, first_day.true_mj, hot=1.6)[1]
    assert load_rig(rig_file).lasers[0].calibration.peak_to_mean == 1.6
    peak = 1.6 * np.mean(first_day.true_mj) / (math.pi * 25)
    assert report["findings"]["fluence_mj_cm2"] == pytest.approx(peak)


@pytest.mark.parametrize(
    ("shares", "how", "words"),
    [
        ((0.001,) * 3, {}, "loosens the skin limit"),
        ((1, 1, 1.3), {}, "disagree by"),
        ((1, 1, 1), {"hot": 0.8}, "hottest spot"),
        ((1, 1, 1), {"hot": 1000}, "hottest spot"),
        ((1, 1, -1), {}, "above 0"),
        ((1, 1, math.nan), {}, "above 0"),
        ((1,), {}, "2 bursts"),
    ],
)
def test_doubtful_readings_are_refused(first_day, rig_file, capsys, shares, how, words):
    reference_mj = [share * mj for share, mj in zip(shares, first_day.true_mj, strict=False)]
    bursts = first_day.bursts[: len(shares)]
    status, report, _ = calibrate(capsys, rig_file, bursts, reference_mj, **how)
    assert status == 1
    assert words in report["error"]
    assert rig_file.read_bytes() == first_day.rig_file.read_bytes()


@pytest.mark.parametrize("first_time", [False, True])
def test_a_drop_needs_consent_unless_it_replaces_a_guess(first_day, rig_file, capsys, first_time):
    if first_time:
        rig_file.write_text(re.sub(r"(calibrated|expires)_on = .*", "", rig_file.read_text()))
    halves, consent = [mj / 2 for mj in first_day.true_mj], ["--accept-drop"] * (not first_time)
    status, report, _ = calibrate(capsys, rig_file, first_day.bursts, halves, *consent)
    assert status == 0
    assert "Scans will be refused" in report["warnings"][0]
    assert load_rig(rig_file).lasers[0].calibration.expires_on
