"""Saturation, on drawn vessels whose light follows a simpler law than the model's."""

import numpy as np
import pandas as pd
import pytest
import zarr
from scipy import ndimage
from scipy.special import i0

from ringscan import pact, subject_report
from ringscan_analysis.errors import AnalysisError
from ringscan_analysis.pact.oxygenation.body import Body
from ringscan_analysis.pact.oxygenation.spectra import log_ratio_of, saturation_percent
from ringscan_imaging.geometry import Grid, Outline
from ringscan_imaging.jobs.reconstruct import reconstruct
from ringscan_imaging.settings import Settings
from ringscan_imaging.store.image_store import create_image, seal_image
from ringscan_imaging.store.record import Axes
from tests.analysis.mammo.support import run
from tests.imaging.scans import take

GRID, RADIUS_MM, Z_MM = Grid(0.3, 220, 220), 32, np.arange(16.0)
ROWS_MM = np.arange(-24, 25, 4)
MIXED = (97, 62, 72, 97, 70, 80, 97, 66, 97, 74, 60, 97, 70)


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scan")
    scan = take(folder / "scan.zarr", duration_s=1, z_mm=(16, 24))
    return reconstruct(scan, folder, Settings(pixel_mm=2))


def drawn(folder, real, percents=MIXED, *, skin=1.0, nm=(1064, 755), outlined=True, faint=()):
    """Straight vessels, 0.7 mm wide, at two heights. `skin` passes that share of 755 nm."""
    x_mm, y_mm, rng = GRID.x_mm, GRID.y_mm[:, None], np.random.default_rng(0)
    depth_mm = RADIUS_MM - np.hypot(x_mm, y_mm)
    volume = np.zeros((2, len(Z_MM), GRID.rows, GRID.columns))
    for n, (row_mm, percent) in enumerate(zip(ROWS_MM, percents, strict=False)):
        tube = np.exp(-(((y_mm - row_mm) / 0.25) ** 2) / 2) * (depth_mm > 3)
        ratio = skin * np.exp(log_ratio_of(percent, 0.35) + 0.015 * depth_mm)
        volume[:, 4 + 7 * (n % 2)] += [tube, tube * ratio]
    volume = ndimage.gaussian_filter1d(volume, 1.5, axis=1) * np.exp(-0.06 * depth_mm)
    noise = rng.normal(0, 0.002, volume.shape) * [[[[1]]], [[[skin]]]]
    for row_mm in faint:
        noise[1] *= np.where(np.abs(y_mm - row_mm) < 8, 80, 1)
    axes = Axes(
        shape=(1, *volume.shape),
        origin=(0, 0, 0, GRID.y_mm[0], GRID.x_mm[0]),
        step=(1, 1, 1, GRID.pixel_mm, GRID.pixel_mm),
        wavelengths_nm=list(nm),
    )
    folder.mkdir()
    create_image(folder, axes)
    zarr.open_array(folder / "image.ome.zarr/0")[0] = volume + noise
    outlines = [Outline.circle(0, 0, RADIUS_MM) if outlined else None] * len(Z_MM)
    acoustics = real.record.acoustics.model_copy(update={"outlines": outlines})
    seal_image(folder, real.record.model_copy(update={"axes": axes, "acoustics": acoustics}))
    return folder


def assert_near(result, percents):
    misses = np.abs(
        [
            one.saturation_percent - percents[np.abs(ROWS_MM - one.y_mm).argmin()]
            for one in result.estimated
        ]
    )
    assert np.median(misses) < 3
    assert np.quantile(misses, 0.9) < 7


def test_thin_vessels_have_the_published_ratios_and_thick_ones_less_contrast():
    assert np.exp(log_ratio_of([0, 100])) == pytest.approx([0.85 / 0.202, 0.26 / 0.452])
    assert 0 < np.ptp(log_ratio_of([60, 97], 1)) < 0.6 * np.ptp(log_ratio_of([60, 97]))
    found = saturation_percent(log_ratio_of([40, 75, 103], 0.6), 0.6)
    assert found == pytest.approx([40, 75, 103], abs=0.01)


def test_light_in_a_long_cylinder_follows_the_exact_solution():
    z_mm = np.arange(120.0)
    top = Outline.circle(0, 0, 20).points_mm
    vessels_mm = np.column_stack([top.real, top.imag, np.full(len(top), 119)])
    body = Body.of([Outline.circle(0, 0, 20)] * len(z_mm), z_mm, vessels_mm)
    places_mm = np.array([[0, 0, 10], [8, 0, 10], [0, -15, 10]], float)
    found, exact = body.log_light(places_mm, 0.15, 0), np.log(i0(0.15 * np.array([0, 8, 15])))
    assert found - found[0] == pytest.approx(exact, abs=0.04)
    assert body.depth_mm(places_mm) == pytest.approx([20, 12, 5], abs=1.5)


def test_each_vessel_gets_its_saturation_under_skin_that_takes_most_of_one_colour(real, tmp_path):
    result = pact.oxygenation(drawn(tmp_path / "image", real, skin=0.3))
    assert len(result.estimated) >= 50
    assert_near(result, MIXED)
    assert all(
        one.low_percent < one.saturation_percent < one.high_percent for one in result.estimated
    )


def test_the_arteries_may_be_given_another_saturation(real, tmp_path):
    percents = [percent - 9 for percent in MIXED]
    result = pact.oxygenation(drawn(tmp_path / "image", real, percents), arterial_percent=88)
    assert len(result.estimated) >= 40
    assert_near(result, percents)


def test_noisy_vessels_are_left_blank(real, tmp_path):
    result = pact.oxygenation(drawn(tmp_path / "image", real, faint=[-24]))
    assert not [one for one in result.estimated if one.y_mm < -21]
    assert len(result.estimated) >= 35


@pytest.mark.parametrize("percents", [(), (97, 70), (70,) * 13], ids=["none", "few", "alike"])
def test_without_two_kinds_of_vessel_all_is_blank(real, tmp_path, percents):
    result = pact.oxygenation(drawn(tmp_path / "image", real, percents), tmp_path / "out")
    assert (result.estimated, result.attenuation_per_mm) == ([], None)
    assert "Every segment is blank" in result.notes[-1]
    table = pd.read_csv(tmp_path / "out/oxygenation.csv")
    assert table.saturation_percent.isna().all()
    assert len(table) >= 3 * len(percents)


def test_the_command_stores_a_result_that_names_its_scan(real, tmp_path, capsys):
    image, out = drawn(tmp_path / "image", real), tmp_path / "out"
    status, printed, _ = run(capsys, "pact", "oxygenation", image, "--out", out, "--json")
    result = subject_report.open_result(out)
    assert (status, printed) == (0, result.document())
    assert (result.simulated, result.figures) == (True, ["oxygenation.png"])
    assert [source.scan_id for source in result.sources] == [real.record.source.scan_id]
    table = pd.read_csv(out / "oxygenation.csv")
    assert table.saturation_percent.count() == len(result.estimated)
    veins = [float(row[-1]) for row in result.table()[1:] if row[-1] != "–"]
    assert 60 < min(veins) <= max(veins) < 80
    assert "This is an estimate" in (out / "report.html").read_text()
    subject_report.report("P001", out, out=tmp_path / "P001.html")
    assert "Estimated oxygen saturation" in (tmp_path / "P001.html").read_text()


def test_what_cannot_be_unmixed_is_refused(real, tmp_path):
    for image, cause in {
        drawn(tmp_path / "colour", real, nm=(1064, 800)): "has 1064 nm and 800 nm",
        drawn(tmp_path / "open", real, outlined=False): "--boundary",
        real.folder: "at least 10 slices",
        tmp_path: "holds no finished reconstruction",
    }.items():
        with pytest.raises(AnalysisError, match=cause):
            pact.oxygenation(image)
