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


@pytest.mark.parametrize("seed", range(12))
def test_any_ring_grid_and_record_give_what_single_elements_give(seed):
    chance = np.random.default_rng(seed)
    count, radius_mm = 8 * chance.integers(12, 70), chance.uniform(20, 130)
    angles = np.linspace(0, chance.choice([3.5, 2 * np.pi]), count, endpoint=False)
    places = radius_mm * np.exp(1j * angles) + [1, 1j] @ chance.normal(0, 0.05, (2, count))
    elements = Elements(places.real, places.imag, chance.random(count) > chance.choice([0, 0.4]))
    pixel_mm, size = 10 ** chance.uniform(-1.7, -0.2), chance.integers(20, 170, 2).tolist()
    centre_mm = chance.uniform(-0.4, 0.4, 2) * radius_mm
    grid = Grid(min(pixel_mm, radius_mm / 250), *size, *centre_mm)
    body = Ellipse(1, 2, 0.5 * radius_mm, 0.35 * radius_mm, 30).outline
    medium = Medium(1500, chance.uniform(1430, 1580), body)
    raw = Timebase(20e6, radius_mm * chance.uniform(0, 0.2e-6), round(radius_mm * 25))
    band = TraceFilter(raw, chance.uniform(1e6, 5e6))
    term = band.term(ndimage.gaussian_filter1d(chance.standard_normal((count, raw.samples)), 1.5))
    lanes, order = chance.choice([1, 3, 16, 20, 30, 48]), np.arange(count).reshape(8, -1).T.ravel()
    apart = Elements(elements.x_mm[order], elements.y_mm[order], elements.usable[order])
    stack = stack_of([term] * lanes)
    images = project_stack(stack, lanes, band.timebase, elements, medium, grid)
    wanted = project_stack(stack_of([term[order]]), 1, band.timebase, apart, medium, grid)[0]
    level = max(wanted.std(), term.std() / np.sqrt(elements.usable.sum()))  # A grid may be tiny.
    assert np.abs(images - images[0]).max() < 1e-3 * level
    assert (images[0] - wanted).std() < 0.17 * level
    assert np.abs(images[0] - wanted).max() < 1.5 * level
