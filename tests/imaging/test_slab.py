from dataclasses import replace

import numpy as np
import pytest

from ringscan_imaging.beamform.elevation import Aperture, Beam
from ringscan_imaging.beamform.medium import Medium
from ringscan_imaging.beamform.slab import SlabProjector
from ringscan_imaging.geometry import Elements, Grid
from ringscan_imaging.signals.filtering import Timebase, TraceFilter
from tests.imaging import reference

ELEMENTS, WATER = Elements.at(*reference.ring(8)), Medium(1520)
RAW, GRID, HEIGHTS_MM = Timebase(20e6, 24e-6, 2000), Grid(0.1, 15, 15, 40, 0), np.arange(-6.0, 20)
FLAT = Beam.of(5, 2.25, 110)
UNKNOWN = replace(FLAT, detail_mm=0)


def fine_point_at(z_mm):
    """As elements hear it that average over their 5 mm."""
    band, range_mm = TraceFilter(RAW, 4.5e6), np.hypot(ELEMENTS.x_mm - 40, ELEMENTS.y_mm)
    dz_mm = HEIGHTS_MM[:, None] + np.arange(-2.25, 2.5, 0.5) - z_mm
    distance_mm = np.hypot(range_mm, dz_mm[..., None])
    heard = reference.gaussian_ball(distance_mm.ravel(), RAW.times_s, 0.1, 1520)
    terms = [band.term(one) for one in heard.reshape(*distance_mm.shape, -1).mean(axis=1)]
    return Aperture(np.array(terms), HEIGHTS_MM, np.ones(len(terms)), band.timebase, FLAT)


@pytest.fixture(scope="module")
def colours():
    return [fine_point_at(6.5), fine_point_at(0), fine_point_at(10.2)]


def images(colours, beam, *slabs, lateness_s=None):
    """`[colour, z, y, x]` of the last slab."""
    apertures = [replace(one, beam=beam) for one in colours]
    projector = SlabProjector(apertures, ELEMENTS, GRID)
    each = [[own.copy() for own in projector.images(z_mm, WATER, lateness_s)] for z_mm in slabs]
    return np.array(each[-1])


@pytest.mark.parametrize(("count", "slices"), [(1, 14), (2, 13), (2, 16), (3, 7), (3, 14)])
def test_a_few_shapes_along_z_hold_the_finest_point_to_five_per_cent(colours, count, slices):
    z_mm = np.arange(float(slices))
    exact, shaped = (images(colours[:count], beam, z_mm) for beam in (UNKNOWN, FLAT))

    assert 1e-4 < np.abs(shaped - exact).max() / exact.max() < 0.05


@pytest.mark.parametrize(
    "radii_mm",
    [*(slope * np.arange(-7, 8) for slope in (0.5, 0.95, 2, 3)), 5 * (np.arange(15) > 6)],
    ids=["gentle", "sloping", "steep", "steeper", "step"],
)
def test_a_point_stays_sharp_however_fast_the_body_narrows(colours, radii_mm):
    lateness_s = np.outer(radii_mm, np.full(8, 1e-3 / 1470 - 1e-3 / 1520))
    exact, shaped = (
        images(colours[:2], beam, np.arange(15.0), lateness_s=lateness_s)
        for beam in (UNKNOWN, FLAT)
    )

    assert np.abs(shaped - exact).max() < 0.05 * exact.max()


def test_a_bright_colour_leaves_nothing_in_a_dark_one(colours):
    dark = replace(colours[0], terms=np.zeros_like(colours[0].terms))

    assert not images([colours[0], dark], FLAT, np.arange(14.0))[1].any()


@pytest.mark.parametrize(
    "z_mm", [np.arange(7.0), np.arange(8.0), np.arange(0, 16.0, 2), np.array([6.0])]
)
def test_slices_that_fit_the_lanes_or_lie_far_apart_are_each_projected(colours, z_mm):
    assert np.array_equal(images(colours[:2], FLAT, z_mm), images(colours[:2], UNKNOWN, z_mm))


@pytest.mark.parametrize("step_mm", [2, 3, 5])
def test_the_slices_of_a_coarse_sweep_are_each_projected(colours, step_mm):
    kept = np.arange(0, len(HEIGHTS_MM), step_mm)
    coarse = [
        replace(one, terms=one.terms[kept], z_mm=one.z_mm[kept], pulses=one.pulses[kept])
        for one in colours[:2]
    ]
    exact, shaped = (images(coarse, beam, np.arange(14.0)) for beam in (UNKNOWN, FLAT))

    assert np.array_equal(shaped, exact)


@pytest.mark.parametrize("slices", [3, 8, 13, 16])
def test_a_slab_holds_nothing_of_the_one_before(colours, slices):
    first, second = np.arange(5.0, 19), np.arange(float(slices))

    after, alone = images(colours[:2], FLAT, first, second), images(colours[:2], FLAT, second)
    assert np.array_equal(after, alone)


def test_an_element_that_is_tall_enough_to_be_focused_is_not_taken_for_flat():
    assert FLAT.detail_mm == 5
    assert Beam.of(20, 5, 50).detail_mm == Beam().detail_mm == 0
