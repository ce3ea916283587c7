"""The ring's radius and the time offset, from a point target at several places.

An element at angle θ hears a target that is r from the centre over about
R - r cos θ + r² sin²θ / 2R, less the offset. So a central target gives only radius less offset.
The last term tells them apart, and it grows with r². An oval ring mimics that term for any one
target, but stays put when the target moves: hence several places. No place reveals the speed of
sound, since scaling every length with it changes no time. It comes from the water's temperature.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from ringscan_imaging.calibration.arrivals import MIN_HEARD_SHARE, Arrivals
from ringscan_imaging.errors import ImagingError
from ringscan_imaging.geometry import Doubles, Flags

Places = NDArray[np.complex128]
"""As x + iy, in mm."""

MAX_RADIUS_UNCERTAINTY_MM = 0.15
MAX_RADIUS_CHANGE_SHARE = 0.05
_MAX_MISFIT_WAVELENGTHS = 1 / 8
_MAX_OUT_OF_ROUND_WAVELENGTHS = 1 / 2
_ROUNDEST_WAVELENGTHS = 1 / 8
_SPEED_UNCERTAINTY_SHARE = 0.0004
"""Of a thermometer that is good to 0.2 °C."""
_OFF_PLANE_MM = 1.0
"""A target this far above the ring's plane adds 1.5 dz²/R to the radius, less dz²/R of offset."""
_FINEST_WAVELENGTHS = 0.001
"""No timing is taken to be better than this, however well it fits."""
_REDO = "Run `ringscan calibrate wiring` first, and use one small target in still, open water."


@dataclass(frozen=True, eq=False)
class RingFit:
    """Uncertainties are two standard deviations."""

    radius_mm: float
    radius_uncertainty_mm: float
    time_offset_us: float
    """How much later each sample was taken than the scans say."""
    time_offset_uncertainty_us: float
    targets_mm: Places
    misfit_mm: float
    """RMS, of what differs from target to target."""
    out_of_round_mm: float
    """RMS, of each element's own error in place or delay."""
    residuals_mm: Doubles
    """`[target, element]`. NaN for an element that was left out."""


def fit_ring(bursts: Sequence[Arrivals], nominal_mm: Places) -> RingFit:
    """`nominal_mm` is where the rig file puts the element of each trace."""
    if len(bursts) < 2:
        raise ImagingError("One place cannot tell a wrong radius from an oval ring. Give three.")
    wavelength_mm, height_mm = bursts[0].wavelength_mm, bursts[0].element_height_mm
    paths_mm = np.array([burst.path_mm for burst in bursts])
    nominal_radius_mm, towards = float(np.abs(nominal_mm).mean()), nominal_mm / np.abs(nominal_mm)

    def errors_mm(values: Doubles, used: Flags) -> Doubles:
        offset_mm, oval_mm, targets_mm = values[1], complex(*values[2:4]), _targets_mm(values)
        radius_mm = values[0] + (oval_mm * towards[used] ** 2).real
        flat_mm = np.abs(radius_mm * towards[used] - targets_mm[:, None])
        # A flat element hears over its whole height, which lengthens the mean path.
        return np.asarray(paths_mm[:, used] - offset_mm - np.sqrt(flat_mm**2 + height_mm**2 / 12))

    def weighted(values: Doubles, used: Flags, own_weight: float) -> Doubles:
        errors = errors_mm(values, used)
        return np.ravel(errors - (1 - own_weight) * errors.mean(axis=0))

    heard = np.isfinite(paths_mm).all(axis=0)
    _require_enough(heard, "hear the target at every place", "Raise the gain, and repeat.")
    centred_mm = paths_mm[:, heard] - paths_mm[:, heard].mean(axis=1, keepdims=True)
    guess_mm = -2 * (centred_mm * towards[heard]).mean(axis=1)
    values = np.array([nominal_radius_mm, 0, 0, 0, *guess_mm.view(float)])
    values[1] = np.median(errors_mm(values, heard))
    for loss in ("soft_l1", "cauchy"):
        values = least_squares(
            weighted, values, loss=loss, f_scale=wavelength_mm / 4, args=(heard, 1), max_nfev=60
        ).x
    used = heard.copy()
    used[heard] = np.abs(errors_mm(values, heard)).max(axis=0) < wavelength_mm
    _require_enough(used, "agree with one point target", _REDO)

    # What an element gets wrong for every target alike says nothing of the radius, so it is
    # weighted down. However well it fits, no ring is taken to be perfectly round.
    for _ in range(3):
        misfit_mm, own_mm = _spreads_mm(errors_mm(values, used), wavelength_mm)
        own_mm = max(own_mm, _ROUNDEST_WAVELENGTHS * wavelength_mm)
        own_weight = misfit_mm / np.sqrt(misfit_mm**2 + len(bursts) * own_mm**2)
        fit = least_squares(weighted, values, args=(used, own_weight), max_nfev=60)
        values = fit.x
    misfit_mm, _ = _spreads_mm(errors_mm(values, used), wavelength_mm)
    values[2:4] = 0  # The rig file holds a circle, so that is what the residuals are from.
    residuals_mm = np.full_like(paths_mm, np.nan)
    residuals_mm[:, used] = errors_mm(values, used)
    around = fit.fun.reshape(len(bursts), -1)[:, np.argsort(np.angle(towards[used]))]
    radius_spread_mm, offset_spread_mm = 2 * misfit_mm * _leverage(np.asarray(fit.jac), around)[:2]
    speed_mm = _SPEED_UNCERTAINTY_SHARE * nominal_radius_mm
    off_plane_mm = _OFF_PLANE_MM**2 / nominal_radius_mm
    mm_per_us = np.mean([burst.water_m_s for burst in bursts]) / 1e3
    ring = RingFit(
        radius_mm=float(values[0]),
        radius_uncertainty_mm=float(math.hypot(radius_spread_mm, speed_mm, 1.5 * off_plane_mm)),
        time_offset_us=float(-values[1] / mm_per_us),
        time_offset_uncertainty_us=float(np.hypot(offset_spread_mm, off_plane_mm) / mm_per_us),
        targets_mm=_targets_mm(values),
        misfit_mm=misfit_mm,
        out_of_round_mm=_spreads_mm(residuals_mm[:, used], wavelength_mm)[1],
        residuals_mm=residuals_mm,
    )
    _require_trustworthy(ring, wavelength_mm, nominal_radius_mm)
    return ring


def _targets_mm(values: Doubles) -> Places:
    """The values are the radius, the offset, two for how oval the ring is, and then the targets."""
    return values[4:].copy().view(np.complex128)


def _spreads_mm(errors_mm: Doubles, wavelength_mm: float) -> tuple[float, float]:
    misfit_mm2 = max(
        errors_mm.var(axis=0, ddof=1).mean(), (_FINEST_WAVELENGTHS * wavelength_mm) ** 2
    )
    own_mm2 = max(np.square(errors_mm.mean(axis=0)).mean() - misfit_mm2 / len(errors_mm), 0)
    return float(np.sqrt(misfit_mm2)), float(np.sqrt(own_mm2))


def _leverage(jacobian: Doubles, around: Doubles) -> Doubles:
    """Each value's standard deviation for a unit of misfit. Neighbours that err alike count as
    fewer elements."""
    shared = float(np.sum(around * np.roll(around, 1, axis=1)))
    alike = max(shared, 0) / max(float(np.sum(around**2)), 1e-30)
    as_one = min((1 + alike) / max(1 - alike, 1e-9), around.shape[1] / 4)
    _, strengths, directions = np.linalg.svd(jacobian, full_matrices=False)
    variances = np.square(directions.T / np.maximum(strengths, 1e-12)).sum(axis=1)
    return np.asarray(np.sqrt(as_one * variances))


def _require_enough(elements: Flags, that: str, remedy: str) -> None:
    if elements.mean() < MIN_HEARD_SHARE:
        raise ImagingError(f"Only {elements.sum()} of {len(elements)} elements {that}. {remedy}")


def _require_trustworthy(ring: RingFit, wavelength_mm: float, nominal_radius_mm: float) -> None:
    if not ring.misfit_mm <= (limit_mm := _MAX_MISFIT_WAVELENGTHS * wavelength_mm):
        raise ImagingError(
            f"The arrivals miss the best ring by {ring.misfit_mm:.3f} mm, and may miss it by "
            f"{limit_mm:.3f} mm. {_REDO}"
        )
    if not ring.radius_uncertainty_mm <= MAX_RADIUS_UNCERTAINTY_MM:
        raise ImagingError(
            f"These places leave the radius uncertain by {ring.radius_uncertainty_mm:.2f} mm, and "
            f"{MAX_RADIUS_UNCERTAINTY_MM} mm is the most that is saved. Put the target farther "
            "from the centre, in directions that differ by a right angle."
        )
    if not ring.out_of_round_mm <= (limit_mm := _MAX_OUT_OF_ROUND_WAVELENGTHS * wavelength_mm):
        raise ImagingError(
            f"The elements lie {ring.out_of_round_mm:.2f} mm off any one circle, and may lie "
            f"{limit_mm:.2f} mm off. Look for a bent ring, or a unit that is triggered late."
        )
    if not abs(ring.radius_mm / nominal_radius_mm - 1) <= MAX_RADIUS_CHANGE_SHARE:
        raise ImagingError(
            f"The fit gives a diameter of {2 * ring.radius_mm:.1f} mm, and the rig file "
            f"{2 * nominal_radius_mm:g} mm. Check ring.diameter_mm and sampling.sample_rate_hz."
        )
