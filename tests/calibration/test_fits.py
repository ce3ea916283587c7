"""The fits alone, on arrival times worked out here, with the flaws of a real ring."""

import numpy as np
import pytest

from ringscan_imaging.calibration.arrivals import Arrivals
from ringscan_imaging.calibration.geometry import fit_ring
from ringscan_imaging.calibration.wiring import find_wiring, require_unlike_places
from ringscan_imaging.errors import ImagingError

PLACES_MM = np.array([50, 40j, -40 - 40j])
TOWARDS = np.exp(2j * np.pi * np.arange(256) / 256)


def heard(elements_mm, places_mm=PLACES_MM, *, noise_mm=0.01, own_mm=0.0, seed=0):
    """With samples that are taken 1 µs late, which hides 1.52 mm of each path."""
    rng = np.random.default_rng(seed)
    paths_mm = np.abs(elements_mm - np.array(places_mm)[:, None]) - 1.52 + own_mm
    paths_mm += rng.normal(0, noise_mm, paths_mm.shape)
    return [Arrivals(row, np.ones(len(row)), 1520, 0.675, 0) for row in paths_mm]


def test_the_uncertainties_cover_the_errors_of_an_uneven_oval_ring():
    scores = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        oval_mm = 0.15 * (TOWARDS**2 * np.exp(1j * rng.uniform(0, 7))).real
        own_mm = rng.normal(0, 0.05, len(TOWARDS))
        bursts = heard((110.3 + oval_mm) * TOWARDS, own_mm=own_mm - own_mm.mean(), seed=seed)
        fit = fit_ring(bursts, 110 * TOWARDS)
        assert fit.out_of_round_mm == pytest.approx(0.115, abs=0.02)
        scores.append(abs(fit.radius_mm - 110.3) / fit.radius_uncertainty_mm)
        scores.append(abs(fit.time_offset_us - 1) / fit.time_offset_uncertainty_us)
    assert np.mean(np.less(scores, 1)) >= 0.9
    assert np.mean(scores) > 0.15


def test_dead_channels_and_echoes_do_not_move_the_fit():
    bursts = heard(110.3 * TOWARDS)
    bursts[0].path_mm[10:25] = np.nan
    bursts[1].path_mm[100:120] += 30
    fit = fit_ring(bursts, 110 * TOWARDS)
    assert np.isnan(fit.residuals_mm[0]).sum() == 35
    assert fit.radius_mm == pytest.approx(110.3, abs=0.06)


@pytest.mark.parametrize(
    ("bursts", "words"),
    [
        (heard(110.3 * TOWARDS, [0, 5, 5j]), "uncertain by"),
        (heard(110.3 * TOWARDS, [50, 50.1, 50]), "uncertain by"),
        (heard(110.3 * TOWARDS, noise_mm=0.12), "miss the best ring"),
        (heard(110.3 * TOWARDS, own_mm=0.55 * (TOWARDS**5).real), "off any one circle"),
        (heard(120 * TOWARDS), "Check ring.diameter_mm"),
    ],
)
def test_what_cannot_be_trusted_is_refused(bursts, words):
    with pytest.raises(ImagingError, match=words):
        fit_ring(bursts, 110 * TOWARDS)


def true_angles_deg(wiring):
    way = 1 if wiring.numbering == "x_to_y" else -1
    return wiring.first_element_deg + way * 360 * wiring.elements / len(wiring.elements)


@pytest.mark.parametrize("seed", range(4))
def test_any_order_is_found_from_places_that_are_3_mm_off(seed):
    rng = np.random.default_rng(seed)
    elements_mm = rng.permutation(111 * TOWARDS * np.exp(1j * rng.uniform(0, 7)))
    placed_mm = PLACES_MM + 3 * np.exp(1j * rng.uniform(0, 7, 3))
    own_mm = rng.normal(0, 0.05, len(TOWARDS))
    wiring = find_wiring(heard(elements_mm, placed_mm, own_mm=own_mm), PLACES_MM, 110)
    off_deg = np.angle(np.exp(1j * np.radians(true_angles_deg(wiring))) / elements_mm, deg=True)
    assert np.ptp(off_deg) < 1e-6
    assert abs(off_deg[0]) < 4


def test_a_silent_channel_follows_its_neighbours():
    order = np.arange(len(TOWARDS))
    order[64:128] = order[64:128][::-1]
    bursts = heard(110 * TOWARDS[order])
    silent = [0, 1, 70, 71, 72, 200, 255]
    bursts[2].path_mm[silent] = np.nan
    wiring = find_wiring(bursts, PLACES_MM, 110)
    assert wiring.guessed.tolist() == silent
    assert wiring.elements.tolist() == order.tolist()


def test_two_channels_on_one_element_are_named():
    elements_mm = 110 * TOWARDS
    elements_mm[9] = elements_mm[40]
    with pytest.raises(ImagingError, match="9 and 40"):
        find_wiring(heard(elements_mm), PLACES_MM, 110)


@pytest.mark.parametrize(
    ("places_mm", "words"),
    [([50, 40j], "three places"), ([50, 40j, 0], "from the centre"), ([50, -40, 25], "one line")],
)
def test_places_that_could_hide_a_mirror_are_refused(places_mm, words):
    with pytest.raises(ImagingError, match=words):
        require_unlike_places(np.array(places_mm, complex), 110)
