from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from ringscan_imaging.beamform.backprojection import (
    empty_stack,
    project_frame,
    project_stack,
    stack_of,
)
from ringscan_imaging.beamform.elevation import Aperture, Beam
from ringscan_imaging.beamform.medium import Medium
from ringscan_imaging.geometry import Elements, Ellipse, Grid, Outline
from ringscan_imaging.signals.filtering import Timebase, TraceFilter, blank_s, moved_earlier
from ringscan_imaging.signals.water import water_speed_m_s
from tests.imaging import reference

TIMEBASE = Timebase(5e6, 24e-6, 600)
WATER = Medium(1520)
BODIES = {
    "centred circle": Medium(1520, 1470, Outline.circle(0, 0, 40)),
    "turned ellipse": Medium(1520, 1560, Ellipse(6, -9, 45, 25, 30).outline),
}
RINGS = {
    "ring": reference.ring(32),
    "ring off the axes": reference.ring(32, first_deg=360 / 64),
    "odd ring": reference.ring(27, first_deg=5),
    "arc": reference.ring(21, span_deg=270, first_deg=-45 + 135 / 21),
}
GRIDS = [Grid(2.5, 40, 40), Grid(3, 33, 33), Grid(1.5, 70, 9, 4, -20)]


def noise(*shape):
    values = np.random.default_rng(0).standard_normal((*shape, TIMEBASE.samples))
    return ndimage.gaussian_filter1d(values, 1.5).astype(np.float32)


def expected(terms, elements, medium, grid):
    return reference.back_project(terms, TIMEBASE.times_s, elements, medium, grid.x_mm, grid.y_mm)


@pytest.mark.parametrize("places", RINGS.values(), ids=RINGS)
def test_a_frame_equals_the_reference_with_and_without_bad_channels(places):
    whole = Elements.at(*places)
    holed = replace(whole, usable=~np.isin(np.arange(len(places[0])), (0, 4, 13)))
    terms = noise(len(places[0]))
    for elements in (whole, holed):
        for grid in GRIDS:
            image = project_frame(terms, TIMEBASE, elements, WATER, grid)
            np.testing.assert_allclose(image, expected(terms, elements, WATER, grid), atol=3e-4)


@pytest.mark.parametrize("medium", BODIES.values(), ids=BODIES)
@pytest.mark.parametrize("places", RINGS.values(), ids=RINGS)
def test_a_frame_through_a_body_equals_the_reference(places, medium):
    elements = Elements.at(*places)
    elements = replace(elements, usable=~np.isin(np.arange(len(places[0])), (0, 4, 13)))
    terms, grid = noise(len(places[0])), Grid(0.5, 33, 33)
    image = project_frame(terms, TIMEBASE, elements, medium, grid)
    np.testing.assert_allclose(image, expected(terms, elements, medium, grid), atol=5e-3)


@pytest.mark.parametrize("tissue_m_s", [1440, 1580])
def test_rays_gain_seven_tenths_of_what_fermats_path_gains_on_a_straight_one(tissue_m_s):
    medium = Medium(1520, tissue_m_s, Ellipse(6, -9, 60, 45, 30).outline)
    element, grid = Elements.at([110], [0]), Grid(0.3, 200, 200, 6, -9)
    clock_us = 1e6 * TIMEBASE.times_s[None].astype(np.float32)
    found_us = project_frame(clock_us, TIMEBASE, element, medium, grid)[::8, ::8]
    x, y = np.meshgrid(grid.x_mm[::8], grid.y_mm[::8])
    water_us = np.hypot(x - 110, y) / 1.52
    nearly_water = replace(medium, tissue_m_s=1520 / (1 + medium.extra / 5))
    least_us, fifth_us = (
        1e6 * reference.least_time_s(110, 0, x, y, m) - water_us for m in (medium, nearly_water)
    )
    # The straight ray's delay grows with the contrast, and the gain from bending with its square.
    gain_us = (5 * fifth_us - least_us) / 0.8
    assert gain_us.max() > 0.03
    assert abs(found_us - water_us - least_us - 0.3 * gain_us).max() < 0.02


@pytest.mark.parametrize("lanes", [1, 9, 24, 25, 48])
def test_each_lane_of_a_stack_equals_the_reference(lanes):
    elements, medium = Elements.at(*RINGS["arc"]), WATER
    terms, grid = noise(lanes, 21), GRIDS[2]
    images = project_stack(stack_of(terms), lanes, TIMEBASE, elements, medium, grid)
    for image, own in zip(images, terms, strict=True):
        np.testing.assert_allclose(image, expected(own, elements, medium, grid), atol=3e-4)


def test_pixels_beyond_the_record_and_the_ring_use_only_the_elements_that_heard_them():
    elements, terms, grid = Elements.at(*RINGS["ring"]), noise(32), Grid(17.3, 40, 40)
    image = project_frame(terms, TIMEBASE, elements, WATER, grid)
    np.testing.assert_allclose(image, expected(terms, elements, WATER, grid), atol=2e-3)
    assert image[0, 0] == 0


@pytest.mark.parametrize("dead", [np.s_[32:64], np.s_[30:94], np.s_[:96]])
@pytest.mark.parametrize("samples", [300, 450])
def test_dead_neighbours_leave_no_bright_pixels_where_a_short_record_ends(dead, samples):
    usable = np.ones(512, bool)
    usable[dead] = False
    elements = replace(Elements.at(*reference.ring(512)), usable=usable)
    terms = noise(512)[:, :samples]
    setting = Timebase(12e6, 24e-6, samples), elements, WATER, Grid(0.15, 1024, 1024)

    image = project_frame(terms, *setting)

    assert abs(image).max() < 1.2 * abs(project_stack(stack_of([terms]), 1, *setting)).max()


def test_a_stack_that_does_not_fit_is_refused_before_the_unchecked_kernel():
    elements = Elements.at(*RINGS["ring"])
    with pytest.raises(ValueError, match="do not fit"):
        project_stack(empty_stack(8, 600, 1), 1, TIMEBASE, elements, WATER, GRIDS[0])
    nowhere = Medium(1520, np.nan, Outline.circle(0, 0, 40))
    with pytest.raises(ValueError, match="is NaN"):
        project_stack(empty_stack(32, 600, 1), 1, TIMEBASE, elements, nowhere, GRIDS[0])


@pytest.mark.parametrize("off_axis_mm", [0, 30, 60])
def test_a_gaussian_ball_gives_its_known_peak_and_dip(off_axis_mm):
    elements, raw = Elements.at(*reference.ring(512)), Timebase(40e6, 24e-6, 4000)
    distance_mm = np.hypot(elements.x_mm - off_axis_mm, elements.y_mm)
    pressure = reference.gaussian_ball(distance_mm, raw.times_s, 0.3, 1520)
    band, grid = TraceFilter(raw, 5e6), Grid(0.05, 41, 41, off_axis_mm, 0)
    image = project_frame(band.term(pressure), band.timebase, elements, WATER, grid)
    assert image[20, 20] == image.max() == pytest.approx(0.99, abs=0.02)
    assert image[20].min() == pytest.approx(-0.08, abs=0.025)
    plain = reference.term(pressure, raw.times_s)
    wanted = reference.back_project(plain, raw.times_s, elements, WATER, grid.x_mm, grid.y_mm)
    np.testing.assert_allclose(image, wanted, atol=0.025)


def test_focusing_along_z_first_equals_the_direct_sum_in_3d():
    elements, raw = Elements.at(*reference.ring(32)), Timebase(40e6, 24e-6, 4000)
    heights_mm, grid, slices_mm = np.arange(-6.0, 7), Grid(0.1, 21, 21, 20, -10), np.array([0, 2.0])
    in_plane_mm = np.hypot(elements.x_mm - 20, elements.y_mm + 10)
    pressures = [
        reference.gaussian_ball(np.hypot(in_plane_mm, z), raw.times_s, 0.3, 1520)
        for z in heights_mm
    ]
    terms = reference.term(np.array(pressures), raw.times_s).astype(np.float32)
    stack = empty_stack(32, raw.samples, 2)
    # So wide a cone weights every height alike.
    Aperture(terms, heights_mm, np.ones(13), raw, Beam(cone=1)).focus(slices_mm, None, stack, 0)
    images = project_stack(stack, 2, raw, elements, WATER, grid)
    for image, z in zip(images, slices_mm, strict=True):
        direct = [
            reference.back_project(own, raw.times_s, elements, WATER, grid.x_mm, grid.y_mm, z - h)
            for own, h in zip(terms, heights_mm, strict=True)
        ]
        np.testing.assert_allclose(image, np.mean(direct, axis=0), atol=0.015)


def test_an_offset_and_the_lasers_spike_leave_no_trace():
    raw = Timebase(40e6, 0, 2000, blank_s(40))
    clean = 1e5 * reference.gaussian_ball(np.array([40.0]), raw.times_s, 0.3, 1500)
    spoilt = clean + 35000
    spoilt[:, :40] = 65535
    band = TraceFilter(raw, 5e6)
    wanted = band.term(clean)
    found = band.term(spoilt.round().astype(np.uint16))
    np.testing.assert_allclose(found, wanted, atol=0.005 * wanted.max())


@pytest.mark.parametrize("late", [0, 60, -35])
@pytest.mark.parametrize(("first_s", "cutoff_hz"), [(0, 2e6), (10e-6, 5e6), (10e-6, 20e6)])
def test_the_term_is_that_of_the_filtered_pressure_at_any_rate_and_delay(first_s, cutoff_hz, late):
    raw, response = Timebase(40e6, first_s, 2000), np.arange(-64, 65) == late
    heard = reference.gaussian_ball(np.array([30.0, 50]), raw.times_s - late / 40e6, 0.15, 1500)
    band = TraceFilter(raw, cutoff_hz, response=response.astype(float))

    pressure, timebase = band.pressure(heard), band.timebase
    hz = np.fft.rfftfreq(timebase.samples, 1 / timebase.rate_hz)
    slope = np.fft.irfft(2j * np.pi * hz * np.fft.rfft(pressure), timebase.samples)
    wanted = 2 * pressure - 2 * timebase.times_s * slope
    np.testing.assert_allclose(band.term(heard), wanted, atol=0.015 * wanted.max())


@pytest.mark.parametrize("cutoff_hz", [0.4e6, 1.25e6, 4.5e6])
def test_a_pulse_at_the_records_end_leaves_its_start_silent(cutoff_hz):
    raw = Timebase(40e6, 5e-6, 2000)
    heard = reference.gaussian_ball(np.array([81.0]), raw.times_s, 0.3, 1500)
    term = np.abs(TraceFilter(raw, cutoff_hz).term(heard)[0])
    assert term[: len(term) // 4].max() < 0.04 * term.max()


def test_traces_move_by_fractions_of_a_sample():
    ramps = np.tile(np.arange(10, dtype=np.float32), (2, 1))
    assert moved_earlier(ramps, np.array([1.5, -2.25]))[:, 5].tolist() == [6.5, 2.75]


@pytest.mark.parametrize(("celsius", "m_s"), [(20, 1482.4), (25, 1496.7), (35, 1519.8)])
def test_the_speed_of_sound_in_water(celsius, m_s):
    assert water_speed_m_s(celsius) == pytest.approx(m_s, abs=0.06)
