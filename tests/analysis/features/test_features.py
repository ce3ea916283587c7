import math

import numpy as np
import pytest
from scipy import stats
from skimage.feature import graycomatrix, graycoprops

from ringscan_analysis.pact.features import (
    FEATURE_NAMES,
    HU,
    breast_features,
    hu_invariants,
    region_features,
    top_class_mean,
)
from ringscan_analysis.pact.maps import compute_maps
from ringscan_analysis.pact.normalisation import self_normalise
from ringscan_analysis.pact.projection import Projection
from ringscan_analysis.pact.quadrants import find_nipple, quadrant_at, split_quadrants
from tests.analysis.features.phantoms import breast, stroke

IMAGE = 40 * breast(4, 120, 0.2, (8, 8, 6, 4))


@pytest.fixture(scope="module")
def found():
    return breast_features(Projection(IMAGE, 0.2, "right", nipple_px=(69.5, 49.5)))


@pytest.fixture(scope="module")
def upper_outer(found):
    return found.quadrants["UOQ"]


def test_every_quadrant_has_44_defined_features(found):
    for features in found.quadrants.values():
        assert tuple(features) == FEATURE_NAMES
        assert np.isfinite(list(features.values())).sum() == 44


def test_basic_features_match_scipy(upper_outer):
    values = IMAGE[:50, :70].ravel().astype(float)
    low, high, top = np.quantile(values, [0.25, 0.75, 0.95], method="inverted_cdf")
    expected = {
        "mean": values.mean(),
        "sd": values.std(),
        "skewness": stats.skew(values),
        "kurtosis": stats.kurtosis(values, fisher=False),
        "interquartile_range": high - low,
        "mean_absolute_deviation": abs(values - values.mean()).mean(),
        "median": np.median(values),
        "percentile_95": top,
        "root_mean_square": stats.pmean(values, 2),
    }

    assert {name: upper_outer[name] for name in expected} == pytest.approx(expected)


def test_map_features_are_taken_over_the_quadrant(found, upper_outer):
    maps, part = found.maps, np.s_[:50, :70]
    expected = {
        "vessel_occupancy": maps.vessels[part].sum() / 3500,
        "branch_points": maps.branch_points[part].sum(),
        "end_points": maps.end_points[part].sum(),
        "directionality": maps.directionality[part].mean(),
    }
    for name, image in (
        ("vessel_density", maps.density),
        ("entropy", maps.entropy),
        ("ame", maps.ame),
    ):
        expected |= {name: image[part].mean(), f"{name}_sd": image[part].std()}

    assert {name: upper_outer[name] for name in expected} == pytest.approx(expected, rel=1e-4)


def test_the_top_class_is_the_highest_of_three_clusters():
    values = np.repeat([0, 0.1, 2, 2.2, 5, 6], [500, 500, 100, 100, 30, 10]).astype(np.float32)

    assert top_class_mean(values) == pytest.approx(5.25)
    assert top_class_mean(np.zeros(9, np.float32)) == 0


@pytest.mark.parametrize(("angle", "theirs"), [(0, 0), (45, 135), (90, 90), (135, 45)])
def test_glcm_properties_match_scikit_image(upper_outer, angle, theirs):
    levels = np.minimum(IMAGE / IMAGE.max() * 8, 7).astype(np.uint8)[:50, :70]
    matrix = graycomatrix(levels, [1], [np.radians(theirs)], 8, normed=True)
    apart = abs(np.subtract.outer(range(8), range(8)))
    expected = {
        "contrast": graycoprops(matrix, "contrast").item(),
        "correlation": graycoprops(matrix, "correlation").item(),
        "energy": graycoprops(matrix, "ASM").item(),
        "homogeneity": (matrix[..., 0, 0] / (1 + apart)).sum(),
    }

    assert {name: upper_outer[f"glcm_{name}_{angle}"] for name in expected} == pytest.approx(
        expected
    )


def test_hu_invariants_of_a_rectangle():
    image = np.pad(np.ones((10, 40), np.float32), 7)
    down, across = (10**2 - 1) / 12 / 400, (40**2 - 1) / 12 / 400

    expected = [down + across, (down - across) ** 2, 0, 0, 0, 0, 0]
    assert list(hu_invariants(image).values()) == pytest.approx(expected, abs=1e-12)


def test_hu_invariants_survive_a_turn_and_the_last_changes_sign_in_a_mirror():
    upright, turned, mirror = (
        np.array(list(hu_invariants(image).values())) for image in (IMAGE, np.rot90(IMAGE), IMAGE.T)
    )

    assert np.allclose(turned, upright, rtol=1e-6, atol=0)
    assert np.allclose(mirror, upright * [1, 1, 1, 1, 1, 1, -1], rtol=1e-6, atol=0)


def test_the_public_vessel_tree_gives_its_reference_values_and_a_connected_skeleton(shared_data):
    image = np.load(shared_data / "pa_vessels/vessel_volume.npz")["volume"].max(axis=0)
    projection = Projection(image, 0.1, "right")
    maps = compute_maps(projection)
    features = region_features(projection, maps, projection.inside)

    hu = [1.05801e-2, 1.22323e-5, 1.70075e-8, 1.49936e-8, -1.96677e-16, 1.33233e-11, -1.36547e-16]
    assert np.allclose([hu_invariants(image)[name] for name in HU], hu, rtol=1e-5, atol=0)
    assert features["mean"] == pytest.approx(10.91613)
    assert features["hu_1"] == pytest.approx(160 * hu[0], rel=1e-5)
    assert (image[maps.skeleton] > 0).mean() > 0.99
    assert maps.vessels[image > 0].mean() > 0.7
    assert features["branch_points"] > 10


def test_a_left_breast_gives_what_its_mirror_image_gives_as_a_right_one(found):
    left = breast_features(Projection(IMAGE[:, ::-1], 0.2, "left", nipple_px=(49.5, 49.5)))

    for name, features in found.quadrants.items():
        assert left.quadrants[name] == pytest.approx(features, rel=1e-6)


def test_the_gain_changes_only_the_amplitudes(upper_outer):
    louder = breast_features(Projection(4 * IMAGE, 0.2, "right", nipple_px=(69.5, 49.5)))

    changed = {n for n, value in louder.quadrants["UOQ"].items() if value != upper_outer[n]}
    assert changed - {"skewness", "kurtosis"} == set(FEATURE_NAMES[:9]) - {"skewness", "kurtosis"}


@pytest.mark.parametrize(
    ("side", "corners"),
    [("left", ["UIQ", "UOQ", "LIQ", "LOQ"]), ("right", ["UOQ", "UIQ", "LOQ", "LIQ"])],
)
def test_outer_is_away_from_the_breastbone_as_one_faces_her(side, corners):
    quadrants = split_quadrants(np.ones((9, 9), bool), (3, 5), side)

    assert [quadrant_at((x, y), (3, 5), side) for y in (0, 8) for x in (0, 8)] == corners
    for y, x in np.ndindex(9, 9):
        assert [n for n, mask in quadrants.items() if mask[y, x]] == [
            quadrant_at((x, y), (3, 5), side)
        ]


def test_an_unmarked_nipple_is_the_breasts_centroid_or_else_the_centre():
    y, x = np.indices((100, 120))
    ring = abs(np.hypot(x - 70, y - 45) - 35) < 1
    corner = stroke(np.zeros((100, 120)), (5, 5), (30, 20)) > 0
    projection = Projection(np.zeros((100, 120), np.float32), 0.2)

    assert find_nipple(projection, ring).px == pytest.approx((70, 45), abs=0.1)
    assert find_nipple(projection, corner).px == (59.5, 49.5)


def test_self_normalisation_divides_or_subtracts_and_needs_no_labels():
    quadrants = [
        {"mean": 1, "skewness": -1, "median": 0, "strain": math.nan},
        {"mean": 3, "skewness": 2, "median": 0, "strain": 4},
    ]

    first, second = self_normalise(quadrants)

    assert second == {"mean": 1.5, "skewness": 1.5, "median": 1, "strain": 1}
    assert first["mean"] == 0.5
    assert math.isnan(first["strain"])
    assert self_normalise(quadrants[1:], reference=quadrants[:1])[0]["mean"] == 3
