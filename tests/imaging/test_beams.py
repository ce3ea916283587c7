"""A dense ring's neighbours are merged into beams, and the image must not show it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from ringscan_imaging.beamform.backprojection import project_stack, stack_of
from ringscan_imaging.beamform.medium import Medium
from ringscan_imaging.geometry import Elements, Ellipse, Grid
from ringscan_imaging.signals.filtering import Timebase, TraceFilter
from tests.imaging import reference

RAW = Timebase(40e6, 24e-6, 4000)
BAND = TraceFilter(RAW, 4.5e6)
RING = Elements.at(*reference.ring(512))
WATER, BODY = Medium(1520), Medium(1520, 1450, Ellipse(6, -9, 55, 40, 30).outline)
MIDDLE, SKIN, CORNER = (Grid(0.15, 150, 131, x, y) for x, y in ((3, -2), (-42, -25), (66, 66)))


@pytest.fixture(scope="module")
def noise():
    """As broad in band as the elements are. No two channels agree, which is the hardest case."""
    values = np.random.default_rng(0).standard_normal((512, RAW.samples))
    return BAND.term(ndimage.gaussian_filter1d(values, 2.5))


def project(term, elements, medium, grid, **options):
    return project_stack(stack_of([term]), 1, BAND.timebase, elements, medium, grid, **options)[0]


def one_by_one(term, elements, medium, grid, **options):
    """In this order no two of a group are neighbours, so none are merged."""
    order = np.arange(len(term)).reshape(8, -1).T.ravel()
    apart = Elements(elements.x_mm[order], elements.y_mm[order], elements.usable[order])
    return project(term[order], apart, medium, grid, **options)


def assert_alike(image, wanted, share):
    assert 0 < (image - wanted).std() < share * wanted.std()
    assert (image * wanted).sum() / (wanted * wanted).sum() == pytest.approx(1, abs=0.015)


def test_unmerged_elements_equal_the_reference(noise):
    grid, times_s = replace(CORNER, rows=20), BAND.timebase.times_s
    wanted = reference.back_project(noise, times_s, RING, WATER, grid.x_mm, grid.y_mm)
    assert (one_by_one(noise, RING, WATER, grid) - wanted).std() < 0.005 * wanted.std()


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize(
    ("medium", "grid", "share"),
    [(WATER, MIDDLE, 0.085), (BODY, MIDDLE, 0.085), (BODY, SKIN, 0.1), (WATER, CORNER, 0.15)],
    ids=["water", "body", "skin", "beyond the record"],
)
def test_merged_noise_differs_by_no_more_than_interpolation_makes_it(
    noise, medium, grid, share, plain
):
    setting = noise, RING, medium, grid
    assert_alike(project(*setting, plain=plain), one_by_one(*setting, plain=plain), share)


def test_bad_channels_are_left_out_of_the_beams(noise):
    usable = np.random.default_rng(1).random(512) > 0.3
    usable[40:56] = usable[65:72] = False
    elements, spoilt = replace(RING, usable=usable), np.where(usable[:, None], noise, 1e6)
    assert_alike(
        project(spoilt, elements, BODY, MIDDLE), one_by_one(noise, elements, BODY, MIDDLE), 0.085
    )


@pytest.mark.parametrize("count", [250, 512])
@pytest.mark.parametrize("x_mm", [15, 35, 68])
def test_a_fine_point_keeps_its_height_and_gains_no_streaks(count, x_mm):
    elements, grid = Elements.at(*reference.ring(count)), Grid(0.15, 257, 129, x_mm - 12, 0)
    distance_mm = np.hypot(elements.x_mm - x_mm, elements.y_mm)
    term = BAND.term(reference.gaussian_ball(distance_mm, RAW.times_s, 0.1, 1520))
    filled = np.pad(term, ((0, -count % 8), (0, 0)))
    places = (np.pad(one, (0, -count % 8), "edge") for one in (elements.x_mm, elements.y_mm))
    padded = Elements(*places, np.arange(len(filled)) < count)
    image, wanted = project(term, elements, WATER, grid), one_by_one(filled, padded, WATER, grid)
    assert image.argmax() == wanted.argmax()
    assert 0 < np.abs(image - wanted).max() < 0.02 * wanted.max()
    far = np.hypot(grid.x_mm - x_mm, grid.y_mm[:, None]) > 2
    assert np.abs(image - wanted)[far].max() < 0.005 * wanted.max()


@pytest.mark.parametrize("lanes", [8, 17, 48])
def test_each_lane_is_what_it_would_be_alone(noise, lanes):
    terms = [np.roll(noise, lane, axis=0) for lane in range(lanes)]
    images = project_stack(stack_of(terms), lanes, BAND.timebase, RING, BODY, CORNER)
    for lane in (0, lanes - 1):
        alone = project(terms[lane], RING, BODY, CORNER)
        np.testing.assert_allclose(images[lane], alone, atol=1e-4 * alone.std())
