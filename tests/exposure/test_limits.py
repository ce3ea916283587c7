import csv
from math import inf, nan

import pytest

from ringscan_acquisition.exposure import Train, mpe_j_cm2, within_limit


def test_the_limit_matches_two_outside_calculators(shared_data):
    with (shared_data / "mpe_vectors.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) > 50
    for row in rows:
        limit = mpe_j_cm2(float(row["wavelength_nm"]), float(row["duration_s"]))
        assert limit == pytest.approx(float(row["mpe_j_cm2"]), rel=1e-9), row


@pytest.mark.parametrize(
    ("wavelength_nm", "duration_s", "expected"),
    [
        (1064, 1e-8, 0.1),
        (755, 1e-8, 0.025765),
        (755, 13, 13 * 0.25765),
        (400, 1e-9, 0.02),
        (1399, 1, 5.5),
        (532, 99.999e-9, 0.02),
        (532, 100e-9, 0.019561),
        (532, 9.999999, 1.9561),
        (532, 10, 2.0),
        (1049.9999, 1e-8, 0.02 * 5.0119),
        (1050, 1e-8, 0.1),
    ],
)
def test_the_limit_keeps_the_tables_steps(wavelength_nm, duration_s, expected):
    assert mpe_j_cm2(wavelength_nm, duration_s) == pytest.approx(expected, rel=2e-5)


@pytest.mark.parametrize("wavelength_nm", [399.9, 1400, 0, -1064, nan, inf])
def test_a_wavelength_outside_the_table_is_refused(wavelength_nm):
    with pytest.raises(ValueError, match="wavelength"):
        mpe_j_cm2(wavelength_nm, 1)
    with pytest.raises(ValueError, match="wavelength"):
        Train.of([0, 1], [1064, wavelength_nm], 20)


@pytest.mark.parametrize("duration_s", [0, -1, 0.9e-9, 30_000, nan, inf])
def test_a_duration_outside_the_table_is_refused(duration_s):
    with pytest.raises(ValueError, match="duration"):
        mpe_j_cm2(1064, duration_s)
    with pytest.raises(ValueError, match="duration"):
        Train.of(0, 1064, 20, duration_s * 1e9)


@pytest.mark.parametrize("fluence", [-0.1, nan, inf])
def test_a_fluence_that_is_no_dose_is_refused(fluence):
    with pytest.raises(ValueError, match="fluence"):
        Train.of([0, 1], 1064, [20, fluence])


@pytest.mark.parametrize("time_s", [nan, inf, -inf, 1e18])
def test_a_time_that_is_no_time_is_refused(time_s):
    with pytest.raises(ValueError, match="time"):
        Train.of([0, time_s], 1064, 20)


def test_only_a_ratio_proven_inside_the_limit_passes():
    assert [within_limit(r) for r in (1, 1 + 1e-10, 1 + 1e-8, nan)] == [True, True, False, False]
