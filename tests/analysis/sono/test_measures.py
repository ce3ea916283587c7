import numpy as np
import pytest
from scipy import stats
from skimage.draw import polygon2mask
from skimage.feature import graycomatrix

from ringscan_analysis.common.malignancy import malignant_classes
from ringscan_analysis.common.shape import Shape
from ringscan_analysis.doppler.grey_scale import grey_features, sector_of, sharp_sectors
from ringscan_analysis.errors import AnalysisError
from ringscan_analysis.histology.echoes import echo_features
from ringscan_analysis.histology.features import EXTENDED, PAPER, extended_features
from ringscan_analysis.histology.outline import outline_features
from tests.analysis.sono.drawn import SHAPE, blob, mass_of, scene


def rectangle():
    mask = np.zeros(SHAPE, bool)
    mask[30:60, 50:110] = True
    return mask


def test_an_ellipse_has_its_own_measures():
    mask = blob(20, 40)
    shape, features = Shape(mask), grey_features(mass_of(scene(mask), mask))
    assert (shape.major_axis_px, shape.minor_axis_px) == pytest.approx((80, 40), rel=0.01)
    assert shape.ellipse_perimeter_px == pytest.approx(193.8, rel=0.01)
    assert shape.feret_diameter_px == pytest.approx(81, abs=1)
    assert features["axis_ratio"] == pytest.approx(2, rel=0.01)
    assert features["box_depth_width_ratio"] == pytest.approx(41 / 81)
    assert features["tortuosity"] == pytest.approx(1.04, abs=0.03)
    assert features["brightness_difference"] == 80
    assert features["margin_sharpness_percent"] == 100


def test_a_turned_rectangle_has_four_sides_and_four_corners():
    corners = np.array([-30 - 15j, 30 - 15j, 30 + 15j, -30 + 15j]) * np.exp(0.5j) + 80 + 60j
    mask = polygon2mask(SHAPE, np.column_stack([corners.imag, corners.real]))
    features = outline_features(Shape(mask), 0.5)
    assert features["rectangle_ratio"] == pytest.approx(0.5, abs=0.02)
    assert features["protuberance_count"] == features["line_count"] == 4
    assert features["concavity_count"] == 0
    assert features["area_mm2"] == pytest.approx(450, rel=0.02)
    assert features["perimeter_to_area_per_mm"] == 2 * features["perimeter_to_area_per_px"]


def test_lobes_are_counted_and_a_disc_has_none():
    star, disc = (outline_features(Shape(blob(35, 35, 5, swing)), None) for swing in (0.3, 0))
    assert (star["concavity_count"], star["protuberance_count"]) == (5, 5)
    assert (disc["concavity_count"], disc["protuberance_count"]) == (0, 0)
    assert star["radius_ratio"] == pytest.approx(0.7 / 1.3, abs=0.03)
    assert disc["filling_rate"] == pytest.approx(np.pi / 4, abs=0.03)
    assert "area_mm2" not in disc


def test_a_notch_has_its_area_and_depth():
    mask = rectangle()
    mask[30:38, 70:90] = False
    features = outline_features(Shape(mask), None)
    assert (features["concave_area_px"], features["concavity_depth_px"]) == (160, 8)


@pytest.mark.parametrize("below", [0, 200])
def test_echoes_are_compared_with_the_tissue_around_and_not_the_black_surround(below):
    mask = rectangle()
    pixels = scene(mask, 30, 120)
    pixels[60:, 50:110] = below
    pixels[:, :40] = 0
    features = echo_features(mass_of(pixels, mask))
    assert features["posterior_echo"] == below - 120
    assert features["internal_echo"] == 0.25
    assert features["depth_width_ratio"] == 0.5
    assert features["homogeneity"] == 1


def test_the_margin_gradient_is_that_of_the_sharpest_quarter():
    mask = blob(30, 30)
    pixels = np.full(SHAPE, 50, np.uint8)
    pixels[:, :70] = scene(mask, 50, 150)[:, :70]
    one_side = echo_features(mass_of(pixels, mask))["margin_gradient"]
    assert one_side == pytest.approx(
        echo_features(mass_of(scene(mask, 50, 150), mask))["margin_gradient"], rel=0.02
    )


def test_homogeneity_agrees_with_scikit_image():
    mask = rectangle()
    pixels = scene(mask, noise=15)
    angles = np.arange(4) * np.pi / 4
    matrices = graycomatrix(
        pixels[30:60, 50:110] // 8, [1], angles, 32, symmetric=True, normed=True
    )
    expected = (matrices.mean(axis=3) ** 2).sum()
    assert echo_features(mass_of(pixels, mask))["homogeneity"] == pytest.approx(expected)


def test_sharp_sectors_agree_with_scipy():
    mask = blob()
    mass = mass_of(scene(mask, 100, 108, noise=10), mask)
    bands = [(mass.grey[b], sector_of(mass, b)) for b in (mass.inner_band, mass.outer_band)]
    tests = [stats.ttest_ind(*(grey[of == at] for grey, of in bands)) for at in range(72)]
    assert sharp_sectors(mass).tolist() == [test.pvalue < 0.05 for test in tests]
    assert 10 < sharp_sectors(mass).sum() < 62


def test_angular_variation_is_the_mean_over_the_deviation():
    mask = blob(30, 30, centre=(50.5, 70.5))
    pixels = scene(mask, 40)
    pixels[:51][mask[:51]] = 60
    assert grey_features(mass_of(pixels, mask))["angular_interior"] == pytest.approx(50 / 10)


def test_colour_is_never_taken_for_brightness():
    mask = blob()
    rgb = np.repeat(scene(mask)[..., None], 3, axis=2)
    rgb[40:60, 88:112] = (255, 255, 0)
    features = extended_features(mass_of(rgb, mask))
    assert (features["brightness_difference"], features["internal_echo"]) == pytest.approx(
        (80, 1 / 3)
    )
    assert features["margin_sharpness_percent"] > 95
    assert len(PAPER) == 19
    assert set(features) == set(EXTENDED)


def test_a_mass_at_the_bottom_has_no_posterior_echo_and_says_so():
    mask = blob(centre=(125, 70))
    mass = mass_of(scene(mask), mask)
    assert np.isnan(echo_features(mass)["posterior_echo"])
    assert "edge of the image" in mass.notes[0]
    assert "below the mass" in mass.notes[1]


def test_a_drawn_outline_is_filled_and_a_second_mass_is_noted():
    ring = blob() & ~blob(17, 27)
    assert (mass_of(scene(ring), ring).mask == blob()).all()
    two = mass_of(scene(ring), blob() | blob(8, 8, centre=(110, 30)))
    assert (two.mask == blob()).all()
    assert "several parts" in two.notes[0]


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (~blob(), "whole image"),
        (~blob(30, 50, centre=(10, 70)), "background"),
        (blob(1, 30), "too small"),
    ],
)
def test_a_mask_that_outlines_no_mass_is_refused(mask, cause):
    with pytest.raises(AnalysisError, match=cause):
        mass_of(scene(mask), mask)


def test_an_image_too_dark_to_measure_is_refused():
    with pytest.raises(AnalysisError, match="too dark"):
        mass_of(scene(blob()) // 16, blob())


@pytest.mark.parametrize(
    ("classes", "malignant"),
    [
        (["cyst", "Noninvasive carcinoma", "DCIS"], ["Noninvasive carcinoma", "DCIS"]),
        (["malignant", "non-malignant"], ["malignant"]),
        (["cancer", "no cancer"], ["cancer"]),
        (["cancer", "cancer-free", "Negative for malignancy", "not_malignant"], ["cancer"]),
        (["cyst", "invasive ductal", "grade_3_DCIS"], ["invasive ductal", "grade_3_DCIS"]),
        (["-1", "1"], []),
        (["0", "1"], ["1"]),
        (["B", "M"], ["M"]),
        (["1", "2"], []),
        (["ductal carcinoma", "lobular carcinoma"], []),
    ],
)
def test_malignant_classes_are_known_by_name(classes, malignant):
    assert malignant_classes(classes) == malignant
