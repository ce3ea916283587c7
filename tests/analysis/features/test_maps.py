import numpy as np
import pytest
from scipy import ndimage
from skimage.filters import rank

from ringscan_analysis.pact.directionality import directionality
from ringscan_analysis.pact.entropy import local_entropy, quantise
from ringscan_analysis.pact.maps import compute_maps, window_px
from ringscan_analysis.pact.projection import Projection
from ringscan_analysis.pact.skeleton import count_segments, trace_skeleton
from tests.analysis.features import plain
from tests.analysis.features.phantoms import breast, stroke

RNG = np.random.default_rng(0)


def blank(size=120):
    return np.zeros((size, size), np.float32)


def vessel_at(angle_deg, size=49, sd_px=1.0):
    y, x = np.indices((size, size)) - size // 2
    across = x * np.sin(np.radians(angle_deg)) + y * np.cos(np.radians(angle_deg))
    return np.exp(-0.5 * (across / sd_px) ** 2).astype(np.float32)


def test_windows_are_13_and_27_pixels_at_the_papers_pixel_size():
    assert (window_px(2, 0.15), window_px(4, 0.15), window_px(2, 1.6)) == (13, 27, 3)


@pytest.mark.parametrize(
    ("strokes", "segments", "branches", "ends"),
    [
        ([((20, 60), (100, 60))], 1, 0, 2),
        ([((20, 30), (100, 77))], 1, 0, 2),
        ([((20, 20), (90, 20)), ((90, 20), (90, 90))], 1, 0, 2),
        ([((20, 60), (100, 60)), ((60, 60), (60, 100))], 3, 1, 3),
        ([((20, 60), (100, 60)), ((60, 20), (60, 100))], 4, 1, 4),
        ([((20, 60), (60, 60)), ((60, 60), (95, 30)), ((60, 60), (95, 90))], 3, 1, 3),
        ([((30, 20), (30, 100)), ((90, 20), (90, 100)), ((30, 60), (90, 60))], 5, 2, 4),
    ],
    ids=["bar", "slope", "corner", "T", "cross", "Y", "H"],
)
def test_drawn_vessels_give_their_own_segments_branches_and_ends(strokes, segments, branches, ends):
    image = blank()
    for start, end in strokes:
        stroke(image, start, end)

    maps = compute_maps(Projection(image, 0.15))

    assert np.array_equal(maps.vessels, image > 0)
    assert trace_skeleton(maps.vessels).segments.max() == segments
    assert (maps.branch_points.sum(), maps.end_points.sum()) == (branches, ends)


def test_a_spur_does_not_cut_a_vessel_in_two():
    mask = stroke(blank(), (20, 60), (100, 60), width=1) > 0
    mask[57:60, 60] = True

    skeleton = trace_skeleton(mask)

    assert (skeleton.segments.max(), skeleton.branch_points.sum()) == (1, 0)


def test_density_counts_vessels_and_not_their_pixels():
    image = blank()
    for y, width in ((52, 1), (60, 3), (68, 5)):
        stroke(image, (20, y), (100, y), width)

    density = compute_maps(Projection(image, 0.15)).density

    assert density[[60, 78, 100], 60] * (27 * 0.15) ** 2 == pytest.approx([3, 1, 0])


def test_segment_counts_match_a_sliding_window():
    labels = trace_skeleton(breast(1, 90, 0.3) > 0.2).segments
    expected = [[plain.segment_count(labels, y, x, 13) for x in range(90)] for y in range(90)]

    assert np.max(expected) > 5
    assert np.array_equal(count_segments(labels, 13), expected)


def test_entropy_matches_scikit_image():
    bins = quantise(RNG.random((40, 57), np.float32) ** 4)
    bins[:20, :20] = 0

    entropy = local_entropy(bins, 13)

    assert entropy == pytest.approx(rank.entropy(bins, np.ones((13, 13))), abs=1e-5)
    assert entropy[5, 5] == 0


def test_directionality_matches_lapack_on_turned_windows():
    image = breast(2, 90, 0.15, (7, 7, 6, 4), noise=0)
    image[image < 0.02] = 0
    points = RNG.integers(0, 30, (150, 2)) * 3

    found = directionality(image, 0.15)[*points.T]

    assert found == pytest.approx([plain.directionality(image, *at) for at in points], abs=0.01)
    assert found.max() > 0.5


def test_directionality_is_high_for_a_vessel_at_any_angle_and_nil_for_a_blob():
    y, x = np.indices((49, 49)) - 24
    shapeless = [np.exp(-(x**2 + y**2) / 18), np.ones((49, 49)), blank(49)]

    assert min(directionality(vessel_at(a), 0.15)[24, 24] for a in (0, 30, 37, 90, 122)) > 0.5
    assert max(directionality(image, 0.15)[24, 24] for image in shapeless) < 0.03


def test_directionality_hardly_depends_on_the_pixel_size():
    coarse = directionality(vessel_at(30, sd_px=1.5), 0.15)[24, 24]
    fine = directionality(vessel_at(30, 145, sd_px=4.5), 0.05)[72, 72]

    assert fine == pytest.approx(coarse, abs=0.04)


def test_ame_and_the_combined_map_follow_their_formulas():
    maps = compute_maps(Projection(breast(3, 100, 0.15), 0.15))
    anisotropy, density = np.exp(-5 * maps.directionality), ndimage.gaussian_filter(maps.density, 5)

    assert np.allclose(maps.ame, maps.entropy * anisotropy)
    expected = (density.astype(float) ** 2 * maps.entropy * anisotropy**3) ** (1 / 6)
    assert np.allclose(maps.combined((0.2, 0.1, 0.3)), expected, atol=1e-5)


def test_a_faint_vessel_is_found_beside_a_bright_one():
    image = stroke(stroke(blank(), (20, 30), (100, 30)), (20, 90), (100, 90), value=0.04)

    assert np.array_equal(compute_maps(Projection(image, 0.15)).vessels, image > 0)


def test_specks_of_noise_have_no_entropy_and_no_direction():
    image = blank()
    image[20:100:9, 20:100:9] = 1

    maps = compute_maps(Projection(image, 0.15))

    assert not np.any([maps.vessels, maps.entropy, maps.directionality])


def test_noise_and_a_diffuse_glow_are_not_vessels():
    image = stroke(blank(160), (40, 80), (120, 80))
    drawn = image > 0
    image[25:135, 25:135] += 0.1
    image = ndimage.gaussian_filter(image, 0.5) + abs(RNG.normal(0, 0.01, image.shape))

    maps = compute_maps(Projection(image.astype(np.float32), 0.15))

    assert maps.vessels[drawn].all()
    assert not maps.vessels[~ndimage.maximum_filter(drawn, 9)].any()
    assert maps.entropy[:15].mean() < 0.02


@pytest.mark.parametrize("noise", [0, 0.004])
def test_vessels_that_cross_every_corner_are_not_taken_for_noise(noise):
    image = abs(np.random.default_rng(0).normal(0, noise, (240, 240))).astype(np.float32)
    for x in (8, 231):
        stroke(image, (x, 0), (x, 239))
    stroke(image, (60, 120), (180, 120), value=0.3)

    maps = compute_maps(Projection(image, 0.15))

    assert maps.background < 0.03
    assert maps.vessels[120, 70:170].all()
    assert not maps.vessels[:110, 20:220].any()
