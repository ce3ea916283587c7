import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from ringscan_imaging.jobs.quick_look import quick_look
from ringscan_imaging.jobs.reconstruct import reconstruct
from ringscan_imaging.pictures.drawing import AMBER
from ringscan_imaging.settings import Settings
from ringscan_imaging.verdict import ScanChecks
from ringscan_simulators.settings import BenchSettings
from tests.imaging import scans
from tests.imaging.bodies import Rig, inside, ring, skin
from tests.imaging.scans import change_attributes, take

RIG, SKIN = Rig(ring(256, 40)), skin(10, 2 - 1j)
FRAME = (RIG.hear(SKIN) + RIG.hear(inside(SKIN))) / 2
BREAST = BenchSettings.small(phantom="breast")


def judged(tmp_path, frame=FRAME, rig=RIG, attributes=None, **settings):
    scan = rig.store(tmp_path / "scan.zarr", [frame])
    change_attributes(scan, **attributes or {})
    image = reconstruct(scan, tmp_path, Settings(**{"pixel_mm": 0.2} | settings))
    return image, {check.name: check for check in image.record.checks.checks}


def test_a_sharp_image_is_good_and_its_pictures_carry_no_verdict(tmp_path):
    image, checks = judged(tmp_path)
    assert (image.record.checks.summary, image.record.checks.remedies) == ("good", [])
    assert checks["focus"].value > 50
    assert checks["outline"].finding == "the outline is 20 mm across, and within the field"
    with Image.open(image.pictures[0]) as picture:
        assert picture.size == (1184, 1184)


def test_a_wrong_speed_limits_the_image_and_every_picture_says_so(tmp_path):
    image, checks = judged(tmp_path, speed_m_s=1520)
    assert image.record.checks.summary.startswith("limited, because the image is out of focus")
    assert "doubled" in checks["focus"].remedy
    for path in image.pictures:
        with Image.open(path) as picture:
            assert (np.asarray(picture)[1184:] == AMBER).all(axis=2).any()
    corner = np.asarray(image.slice_picture())[:30, -100:]
    assert (corner[..., 0] > corner[..., 2] + 100.0).any()


def test_dark_vessels_are_not_good_however_well_the_sides_agree(tmp_path):
    image, _ = judged(tmp_path, -FRAME, polarity="normal")
    assert image.record.checks.summary.startswith("limited, because vessels come out dark")


def test_an_image_that_was_turned_over_is_good(tmp_path):
    assert judged(tmp_path, -FRAME)[0].record.checks.summary == "good"


def test_the_dark_floor_inside_a_bright_skin_is_not_taken_for_dark_vessels(tmp_path):
    frame = RIG.hear(skin(8, lumps=0)) + 0.5 * RIG.hear(np.array([2 + 1j, -3 + 2j, -4j]))
    assert judged(tmp_path, frame)[0].record.checks.summary == "good"


def test_a_half_ring_cannot_judge_its_focus(tmp_path):
    rig = Rig(ring(128, 40, 170))
    image, checks = judged(tmp_path, rig.hear(SKIN) + rig.hear(inside(SKIN)), rig)
    assert (image.record.checks.verdict, checks["focus"].passed) == ("good", None)


@pytest.mark.parametrize(("count", "span_deg"), [(128, 170), (64, 360)])
def test_a_breast_whose_focus_cannot_be_judged_is_not_good(tmp_path, count, span_deg):
    rig, body = Rig(ring(count, 80, span_deg)), skin(35)
    frame = (rig.hear(body) + rig.hear(inside(body))) / 2
    image, _ = judged(
        tmp_path, frame, rig, pixel_mm=0.3, boundary=(0, 0, 35), tissue_speed_m_s=1560
    )
    assert image.record.checks.summary.startswith("limited, because the focus of so large a body")


def test_a_field_that_cuts_the_body_is_told_the_width_that_would_not(tmp_path):
    image, checks = judged(tmp_path, field_mm=20)
    assert image.record.checks.summary.startswith(
        "limited, because the edge of the field cuts 3.0 mm"
    )
    assert checks["outline"].remedy.endswith("--field-mm 28.")


@pytest.mark.parametrize(("side", "verdict"), [("left", "limited"), (None, "good")])
def test_a_breast_needs_an_outline_and_targets_in_water_do_not(tmp_path, side, verdict):
    image, checks = judged(tmp_path, RIG.hear(inside(SKIN, 3)), attributes={"side": side})
    assert image.record.checks.verdict == checks["outline"].verdict == verdict


@pytest.mark.parametrize(("speed_m_s", "sharp"), [(None, True), (1510, False)])
@pytest.mark.parametrize("heights_mm", [(0, 20, 40), (0,), (13,)])
def test_beads_are_judged_at_a_height_where_one_lies(tmp_path, heights_mm, speed_m_s, sharp):
    places_mm = [(*xy, z) for xy, z in zip([(9, 0), (0, 7), (-7, -7)], heights_mm, strict=False)]
    bench = scans.points(places_mm, open_water=True)
    scan = take(tmp_path / "a.zarr", bench, 8, wavelengths_nm=(1064,))
    image = reconstruct(scan, tmp_path, Settings(field_mm=24, speed_m_s=speed_m_s))
    (focus,) = (check for check in image.record.checks.checks if check.name == "focus")
    assert focus.passed is sharp, focus.finding


@pytest.mark.parametrize(
    ("stalls_at_mm", "stretch_mm"), [(99, None), (7, (7, 40)), (29, (29, 40)), (0, (0, 40))]
)
def test_a_ring_that_stands_while_its_counter_runs_is_scanned_again(
    tmp_path, monkeypatch, stalls_at_mm, stretch_mm
):
    def stalled(bench, pulse, render=scans.render):
        return render(bench, replace(pulse, z_mm=min(pulse.z_mm, stalls_at_mm)))

    monkeypatch.setattr(scans, "render", stalled)
    checks = quick_look(take(tmp_path / "a.zarr", BREAST, 3, wavelengths_nm=(1064,))).checks
    if stretch_mm is None:
        assert checks.summary == "good"
        return
    (sweep,) = checks.failed
    assert (sweep.name, checks.verdict) == ("sweep", "repeat")
    heights_mm = [float(word) for word in sweep.finding.split() if word.isdigit()]
    assert heights_mm == pytest.approx(stretch_mm, abs=3)


def test_checks_stored_by_the_first_release_keep_their_verdict():
    moved = {"name": "motion", "passed": False, "finding": "the breast moved", "value": 2.0}
    stored = {"checks": [moved], "channels": [], "channel_angles_deg": [], "verdict": "repeat"}
    checks = ScanChecks.model_validate_json(json.dumps(stored))
    assert (checks.summary, checks.remedies) == ("repeat, because the breast moved", [])
