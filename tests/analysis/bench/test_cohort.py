import csv

import numpy as np
import pytest

from ringscan_analysis.pact.cohort.subjects import read_cohort
from ringscan_analysis.pact.projection import load_projection
from ringscan_analysis.pact.quadrants import quadrant_at
from ringscan_simulators import phantom
from ringscan_simulators.cohort import draw_subject
from ringscan_simulators.lesions import lesion_vessels
from tests.imaging.command import run

SUBJECTS = [draw_subject(number, seed=0) for number in range(1, 40)]


def test_no_two_breasts_share_their_vessels_and_a_seed_repeats():
    assert len({seed for one in SUBJECTS for seed in one.phantom_seeds.values()}) == 78
    assert draw_subject(1, seed=0) == SUBJECTS[0] != draw_subject(1, seed=1)
    assert len({(one.lesion_side, one.lesion_quadrant) for one in SUBJECTS}) == 8


def test_each_lesions_vessels_have_its_size_and_density_and_lie_in_one_quadrant():
    for lesion in (subject.lesion for subject in SUBJECTS):
        x_mm, y_mm, z_mm = lesion_vessels(lesion, "seed").points_mm.T
        along_mm = ((x_mm + 1j * y_mm) * np.exp(-1j * np.radians(lesion.angle_deg))).real
        area_mm2 = np.pi * lesion.long_axis_mm * lesion.short_axis_mm / 4

        assert np.ptp(along_mm) == pytest.approx(lesion.long_axis_mm)
        density = len(x_mm) * phantom.STEP_MM / area_mm2
        assert density == pytest.approx(lesion.vessel_mm_per_mm2, rel=0.03)
        assert len(set(x_mm > phantom.NIPPLE_MM[0])) == len(set(y_mm > phantom.NIPPLE_MM[1])) == 1
        off_centre_mm = np.hypot(x_mm - phantom.CENTRE_MM[0], y_mm - phantom.CENTRE_MM[1])
        assert (off_centre_mm < phantom.outline_radius_mm(z_mm)).all()


def test_the_images_show_the_lesion_where_the_spreadsheet_and_the_truth_say(tmp_path, capsys):
    out = tmp_path / "cohort"

    status, result, _ = run(
        capsys, "pact", "simulate-cohort", "--out", out, "--subjects", 1, "--json"
    )

    assert (status, result["simulated"]) == (0, True)
    assert list(tmp_path.iterdir()) == [out]
    [truth] = csv.DictReader((out / "truth.csv").read_text("utf-8-sig").splitlines())
    x, y = float(truth["centre_x_px"]), float(truth["centre_y_px"])
    breasts, filled = read_cohort(out / "cohort.csv").breasts, {}
    for breast in breasts:
        image = load_projection(breast.image, pixel_mm=breast.pixel_mm)
        assert image.simulated
        assert breast.simulated
        rows, columns = np.indices(image.pixels.shape)
        near = np.hypot(columns - x, rows - y) * image.pixel_mm < float(truth["short_axis_mm"]) / 2
        filled[bool(breast.lesions)] = np.mean(image.pixels[near] > 0)
    [affected] = (breast for breast in breasts if breast.lesions)
    quadrant = quadrant_at((x, y), affected.nipple_px, affected.side)
    assert affected.lesions == {quadrant: truth["pathology"]}
    assert affected.long_axis_mm == float(truth["long_axis_mm"])
    assert filled[True] > filled[False] + 0.1


def test_a_folder_that_holds_anything_is_left_alone(tmp_path, capsys):
    (tmp_path / "cohort.csv").write_text("real subjects")

    status, _, said = run(capsys, "pact", "simulate-cohort", "--out", tmp_path)

    assert (status, "not empty" in said) == (2, True)
    assert (tmp_path / "cohort.csv").read_text() == "real subjects"
