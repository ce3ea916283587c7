import csv
import json
import sys
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
import zarr
from PIL.PngImagePlugin import PngInfo

from ringscan_analysis.common.figures import new_figure, png_of
from ringscan_analysis.common.report import Report
from ringscan_analysis.pact.features import breast_features
from ringscan_analysis.pact.projection import load_projection
from ringscan_imaging.jobs.reconstruct import reconstruct
from ringscan_imaging.settings import Settings
from ringscan_imaging.store.image_store import Reconstruction, create_image, seal_image
from tests.analysis.features.phantoms import stroke
from tests.imaging import scans
from tests.imaging.command import run

PLAIN = ("--pixel-mm", 0.15, "--side", "left")


def vessels_at_top_right():
    image = np.zeros((128, 128), np.float32)
    for y in (15, 25, 35):
        stroke(image, (85, y), (112, y + 8), value=200)
    return image


@pytest.fixture
def png(tmp_path):
    PIL.Image.fromarray(vessels_at_top_right().astype(np.uint8)).save(tmp_path / "breast.png")
    return tmp_path / "breast.png"


@pytest.fixture(scope="module")
def volume(tmp_path_factory):
    """A real reconstruction's record, around one drawn vessel towards her left and her head."""
    folder = tmp_path_factory.mktemp("volume")
    scan = scans.take(folder / "scan.zarr", duration_s=0.5, z_mm=(18, 22))
    record = reconstruct(scan, folder, Settings(pixel_mm=1.6, tissue_speed_m_s=1470)).record
    grid = record.axes.grid
    pixels = np.zeros(record.axes.shape, np.float32)
    along = (grid.x_mm > 8) & (grid.x_mm < 24)
    pixels[0, 0, 1, abs(grid.y_mm - 15).argmin(), along] = record.white_levels[0]
    (folder / "drawn").mkdir()
    create_image(folder / "drawn", record.axes)
    zarr.open_array(folder / "drawn/image.ome.zarr/0")[:] = pixels
    seal_image(folder / "drawn", record)
    return Reconstruction(folder / "drawn").folder


def densest(document):
    return max(
        document["quadrants"], key=lambda name: document["quadrants"][name]["vessel_density"]
    )


@pytest.mark.parametrize(
    ("side", "nipple", "quadrant"),
    [("left", (), "UOQ"), ("Right", (), "UIQ"), ("left", ("--nipple-px", 60, 4), "LOQ")],
)
def test_the_vessels_land_in_the_right_quadrant(capsys, png, side, nipple, quadrant):
    status, document, _ = run(
        capsys, "pact", "features", png, "--pixel-mm", 0.15, "--side", side, *nipple, "--json"
    )

    assert (status, densest(document), document["simulated"]) == (0, quadrant, False)
    assert document["quadrants"][quadrant]["end_points"] == 6


def test_a_reconstruction_brings_its_side_its_pixels_and_its_way_up(capsys, volume):
    status, document, _ = run(capsys, "pact", "features", volume, "--json")

    assert (status, densest(document), document["nipple_found_by"]) == (0, "UOQ", "outline")
    facts = [document[key] for key in ("subject", "side", "pixel_mm", "wavelength_nm", "simulated")]
    assert facts == ["P001", "left", 1.6, 1064, True]
    projection = load_projection(volume / "image.ome.zarr")
    y, x = np.argwhere(projection.pixels).mean(axis=0)
    assert projection.position_mm((x, y)) == pytest.approx((16, 15), abs=1.6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--side", "right"), "is of the left breast"),
        (("--pixel-mm", 0.15), "has pixels of 1.6 mm"),
        (("--wavelength-nm", 800), "It has 1064 nm and 755 nm"),
    ],
)
def test_a_reconstruction_is_not_overruled(capsys, volume, options, cause):
    status, _, message = run(capsys, "pact", "features", volume, *options)

    assert status == 2
    assert cause in message


def test_every_file_type_gives_the_same_features(tmp_path, png):
    image = vessels_at_top_right()
    np.save(tmp_path / "a.npy", image - (image == 0))
    PIL.Image.fromarray(image).save(tmp_path / "a.tif")
    PIL.Image.fromarray(image.astype(np.uint16)).save(tmp_path / "deep.png")
    PIL.Image.open(png).convert("RGBA").save(tmp_path / "colour.PNG")

    loaded = {p.name: load_projection(p, pixel_mm=0.15, side="left") for p in tmp_path.iterdir()}

    assert all(np.array_equal(projection.pixels, image) for projection in loaded.values())
    assert [name for name, projection in loaded.items() if projection.notes] == ["a.npy"]


def test_the_folder_holds_a_table_figures_and_a_report_that_stands_alone(capsys, tmp_path):
    text, image, out = PngInfo(), tmp_path / "=a&b $x^$.png", tmp_path / "new" / "out"
    text.add_text("simulated", "true")
    PIL.Image.fromarray(vessels_at_top_right().astype(np.uint8)).save(image, pnginfo=text)

    status, printed, _ = run(capsys, "pact", "features", image, *PLAIN, "--out", out)

    assert status == 0
    assert "SIMULATED" in printed
    document = json.loads((out / "result.json").read_text())
    rows = list(csv.DictReader((out / "features.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == 4 * 44
    assert float(rows[0]["value"]) == pytest.approx(document["quadrants"]["UOQ"]["mean"])
    assert not rows[0]["image"].startswith("=")
    assert document["quadrants"]["LIQ"]["skewness"] is None
    page = (out / "report.html").read_text("utf-8")
    assert all(words in page for words in ("For research use only", "SIMULATED", "=a&amp;b"))
    assert page.count("src=") == page.count('src="data:image/png') == len(document["figures"]) == 2
    assert load_projection(out / "projection.png", pixel_mm=0.15).simulated


def test_a_label_that_the_font_lacks_is_drawn_without_warnings(recwarn):
    figure, (panel,) = new_figure()
    panel.set_title("良性")

    assert png_of(figure, simulated=False).startswith(b"\x89PNG")
    assert not recwarn


def test_a_report_escapes_every_text():
    report, text = Report("<i>", simulated=False), "<i>"
    for add in (report.section, report.text, report.warning):
        add(text)
    report.facts({text: text})
    report.table([{text: text}], text)
    report.figure(b"", '"><i>')

    assert "<i>" not in report.html()
    assert "SIMULATED" not in report.html()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--side", "left"), "no pixel size"),
        (("--pixel-mm", 0.15), "Give --side"),
        (("--pixel-mm", 150, "--side", "left"), "must be 0.02 to 2 mm"),
        (("--pixel-mm", "nan", "--side", "left"), "must be above 0"),
        ((*PLAIN, "--nipple-px", 500, 20), "outside breast.png"),
        ((*PLAIN, "--nipple-px", 0, 0), "is empty"),
        ((*PLAIN, "--background", -1), "must be 0 or more"),
        ((*PLAIN, "--breast-mask", "absent.png"), "no image file"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(capsys, tmp_path, png, options, cause):
    status, _, message = run(capsys, "pact", "features", png, *options, "--out", tmp_path / "out")

    assert status == 2
    assert cause in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (np.zeros((9, 9, 9)), "has two sides"),
        (np.zeros((9, 5000)), "8 to 4096 pixels"),
        (np.full((9, 9), np.nan), "not finite"),
        (np.full((9, 9), 1e300), "32 bits"),
        (np.array([None]), "cannot be read"),
    ],
)
def test_a_bad_array_is_refused(capsys, tmp_path, content, cause):
    np.save(tmp_path / "a.npy", content)

    status, document, _ = run(capsys, "pact", "features", tmp_path / "a.npy", *PLAIN, "--json")

    assert status == 2
    assert cause in document["error"]


def test_results_replace_neither_their_input_nor_another_analysis(capsys, tmp_path, png):
    image = png.rename(tmp_path / "projection.png")
    before, arguments = image.read_bytes(), ("pact", "lesion", image, *PLAIN, "--no-sam", "--out")

    assert "would replace" in run(capsys, *arguments, tmp_path)[2]
    (tmp_path / "result.json").write_text('{"analysis": "pact features"}')
    assert "another analysis" in run(capsys, *arguments, tmp_path)[2]
    assert image.read_bytes() == before
    assert len(list(tmp_path.iterdir())) == 2


def test_a_users_own_mask_is_not_replaced(capsys, tmp_path, png):
    (tmp_path / "mask.png").write_text("an hour's painting")

    status, _, message = run(capsys, "pact", "lesion", png, *PLAIN, "--no-sam", "--out", tmp_path)

    assert (status, "would replace" in message) == (2, True)
    assert (tmp_path / "mask.png").read_text() == "an hour's painting"
    assert len(list(tmp_path.iterdir())) == 2


def test_without_pytorch_the_message_names_the_extra(capsys, monkeypatch, png):
    import ringscan_analysis.pact.lesion_report  # noqa: F401  SciPy trips over a module set to None.

    monkeypatch.setitem(sys.modules, "torch", None)

    boxed = "pact", "lesion", png, *PLAIN, "--box-px", 5, 5, 30, 30
    status, _, message = run(capsys, *boxed, "--sam-model", "facebook/sam-vit-base")

    assert (run(capsys, *boxed)[0], status) == (0, 1)
    assert "ringscan[segment]" in message


def test_the_mouses_skin_and_vessels_are_traced(capsys, shared_data, tmp_path):
    scan, grid = tmp_path / "mouse.zarr", Settings(pixel_mm=0.1, field_mm=27)
    run(capsys, "import", shared_data / "pa_mouse_arc256/frame.npz", "--out", scan)

    projection = load_projection(reconstruct(scan, tmp_path, grid).folder, side="left")
    found = breast_features(replace(projection, breast=None))  # The outline would hide the skin.

    radius_mm = 0.1 * np.hypot(*(np.indices((270, 270)) - 134.5))
    assert found.maps.skeleton.sum() > 800
    assert (radius_mm[found.maps.skeleton] < 12.5).mean() > 0.95
    assert min(features["vessel_density"] for features in found.quadrants.values()) > 0.05
    assert found.maps.entropy[radius_mm < 11].mean() > 5 * found.maps.entropy[radius_mm > 14].mean()
