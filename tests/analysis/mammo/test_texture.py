import csv
import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import stats
from skimage.feature import graycomatrix

from ringscan_analysis.common.texture import extents, glcm, ngtdm
from ringscan_analysis.common.texture.histogram import histogram_features
from ringscan_analysis.common.texture.levels import (
    DIRECTIONS,
    equal_count_levels,
    equal_width_levels,
)

LEVELS = np.random.default_rng(0).integers(0, 4, (9, 13)).astype(np.uint8)

# IBSI's tags, in the order of each family's FEATURES. It does not define the two spreads.
IBSI_TEXTURE = {
    "cm_{}_2D_comb": "sum_avg contrast corr dissimilarity energy joint_entr inv_diff joint_var",
    "ngt_{}_2D": "coarseness contrast busyness complexity strength",
    "rlm_{}_2D_comb": "sre lre glnu rlnu r_perc lgre hgre srlge srhge lrlge lrhge",
    "szm_{}_2D": "sze lze glnu zsnu z_perc lgze hgze szlge szhge lzlge lzhge",
}


def cells(found):
    return dict(zip(zip(found.level, found.size, strict=True), found.count, strict=True))


def test_every_feature_that_ibsi_defines_has_its_reference_value(shared_data):
    folder = shared_data / "ibsi_phantom"
    z, y, x, value, inside = np.loadtxt(folder / "voxels.csv", int, delimiter=",", skiprows=1).T
    phantom = np.zeros((4, 4, 5), np.uint8)
    phantom[z, y, x] = value * inside
    families = (
        lambda levels: glcm.glcm_features(glcm.cooccurrence(levels, 6)),
        ngtdm.ngtdm_features,
        lambda levels: extents.extent_features(extents.runs(levels), 6),
        lambda levels: extents.extent_features(extents.zones(levels), 6),
    )
    found = {}
    for (pattern, tags), compute in zip(IBSI_TEXTURE.items(), families, strict=True):
        means = np.mean([list(compute(levels).values()) for levels in phantom], axis=0)
        found |= zip(map(pattern.format, tags.split()), means, strict=False)
    histogram = histogram_features(phantom[phantom > 0])
    found |= {
        "stat_mean": histogram["mean"],
        "stat_var": histogram["sd"] ** 2,
        "stat_skew": histogram["skewness"],
        "stat_kurt": histogram["kurtosis"] - 3,
        "stat_median": histogram["median"],
        "stat_p10": histogram["percentile_10"],
        "stat_p90": histogram["percentile_90"],
        "stat_iqr": histogram["interquartile_range"],
        "stat_mad": histogram["mean_absolute_deviation"],
        "stat_rms": histogram["root_mean_square"],
    }
    with (folder / "reference_values.csv").open() as file:
        reference = {row["tag"]: row for row in csv.DictReader(file)}

    assert len(found) == 45
    for tag, ours in found.items():
        expected, tolerance = (float(reference[tag][name]) for name in ("value", "tolerance"))
        assert float(f"{ours:.3g}") == pytest.approx(expected, abs=tolerance + 1e-12), tag


@pytest.mark.parametrize("degrees", DIRECTIONS)
def test_cooccurrence_is_scikit_images_less_the_pairs_outside(degrees):
    theirs = graycomatrix(LEVELS, [1], [-np.radians(degrees)], levels=4)[1:, 1:, 0, 0]

    ours = glcm.cooccurrence(LEVELS, 3, [DIRECTIONS[degrees]], symmetric=False)

    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("levels", [LEVELS, LEVELS.T, LEVELS[:1], LEVELS[:, :1], 0 * LEVELS + 2])
def test_runs_are_those_along_every_line(levels):
    offsets = range(-levels.shape[0], levels.shape[1])
    diagonals = [image.diagonal(k) for image in (levels, levels[::-1]) for k in offsets]
    expected = Counter(
        (level, len(list(run)))
        for line in (*levels, *levels.T, *diagonals)
        for level, run in itertools.groupby(line)
        if level
    )

    assert cells(extents.runs(levels)) == expected


def test_zones_join_at_corners_and_the_spreads_count_empty_cells():
    zones = extents.zones(np.array([[1, 2, 0, 1], [2, 1, 0, 0], [0, 1, 3, 3]]))
    matrix = np.array([[1, 0, 1], [0, 1, 0], [0, 1, 0], [0, 0, 0]]) / 4

    features = extents.extent_features(zones, 4)

    assert cells(zones) == {(1, 1): 1, (1, 3): 1, (2, 2): 1, (3, 2): 1}
    assert tuple(features) == extents.FEATURES
    assert features["level_spread"] == pytest.approx(np.std(matrix * [[1], [2], [3], [4]]))
    assert features["size_spread"] == pytest.approx(np.std(matrix * [1, 2, 3]))


def test_a_pixel_at_the_edge_is_compared_with_the_neighbours_that_it_has():
    # The differences are 2, 1.5 and 1. The pixel on the right has no neighbour.
    features = ngtdm.ngtdm_features(np.array([[1, 3, 2, 0, 3]]))

    assert features["coarseness"] == pytest.approx(3 / 4.5)
    assert features["busyness"] == pytest.approx(1.5 / (8 / 3))


@pytest.mark.parametrize("distinct", [1, 3, 40, 10_000])
def test_equal_count_levels_follow_the_mean_rank(distinct):
    image, mask = np.random.default_rng(1).integers(distinct, size=LEVELS.shape), LEVELS > 0

    levels = equal_count_levels(image, mask, 10)

    expected = np.floor(10 * (stats.rankdata(image[mask]) - 0.5) / mask.sum()) + 1
    np.testing.assert_array_equal(levels[mask], expected)
    assert not levels[~mask].any()


def test_equal_width_levels_refuse_values_outside_their_range():
    image, mask = np.array([[0, 7, 8, 256]]), np.ones((1, 4), bool)

    assert equal_width_levels(image, mask, 32, 0, 256).tolist() == [[1, 1, 2, 32]]
    with pytest.raises(ValueError, match="between 0 and 100"):
        equal_width_levels(image, mask, 32, 0, 100)


def test_what_a_constant_image_leaves_undefined_is_nan():
    flat = np.full((4, 4), 3)

    assert np.isnan(glcm.glcm_features(glcm.cooccurrence(flat, 3))["correlation"])
    assert np.isnan(histogram_features(flat * 0.1)["skewness"])
    assert np.isfinite(list(ngtdm.ngtdm_features(flat).values())).all()
