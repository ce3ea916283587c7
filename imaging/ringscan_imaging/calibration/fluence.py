"""From the rig's own meter to the fluence at the skin, by a reference meter in the skin's place."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ringscan_imaging.errors import ImagingError

APERTURE_MM = 3.5
"""The skin limit applies to the hottest circle of this diameter."""
MAX_UNCERTAINTY = 0.2
MIN_BURSTS = 2


@dataclass(frozen=True)
class Comparison:
    """One burst's mean pulse energy, on both meters."""

    reading_mj: float
    reference_mj: float


@dataclass(frozen=True)
class Fluence:
    pickoff_factor: float
    beam_diameter_mm: float
    peak_to_mean: float
    meter_uncertainty: float
    scatter: float
    """The largest share by which one burst's factor differs from the mean."""
    energy_mj: float
    """At the skin, in these bursts."""


def fit_fluence(
    bursts: Sequence[Comparison],
    reference_uncertainty: float,
    beam_diameter_mm: float,
    hottest_mj: float,
) -> Fluence:
    """`hottest_mj` is the reference's highest reading through the aperture."""
    if len(bursts) < MIN_BURSTS:
        raise ImagingError(f"It takes {MIN_BURSTS} bursts to see whether the meters repeat.")
    for name, value in (
        *(("A reading of the rig's meter", burst.reading_mj) for burst in bursts),
        *(("A reading of the reference meter", burst.reference_mj) for burst in bursts),
        ("The reference meter's uncertainty", reference_uncertainty),
        ("The beam's diameter", beam_diameter_mm),
        ("The reading through the aperture", hottest_mj),
    ):
        if not 0 < value < math.inf:
            raise ImagingError(f"{name} is {value:g}, and must be a number above 0.")
    factors = np.array([burst.reference_mj / burst.reading_mj for burst in bursts])
    scatter = float(np.abs(factors / factors.mean() - 1).max())
    # Added, and not in quadrature: the exposure check needs a bound.
    uncertainty = reference_uncertainty + scatter
    if uncertainty > MAX_UNCERTAINTY:
        raise ImagingError(
            f"The bursts disagree by {scatter:.1%} and the reference is good to "
            f"{reference_uncertainty:.1%}, which is over the {MAX_UNCERTAINTY:.0%} allowed. "
            "Check the readings, and let the laser warm up."
        )
    energy_mj = float(np.mean([burst.reference_mj for burst in bursts]))
    even_mj = energy_mj * (APERTURE_MM / beam_diameter_mm) ** 2
    if not even_mj <= hottest_mj <= energy_mj:
        raise ImagingError(
            f"Through the aperture the reference read {hottest_mj:g} mJ. An even beam of "
            f"{beam_diameter_mm:g} mm gives {even_mj:.4g} mJ, of {energy_mj:.4g} mJ in all. "
            "Find the hottest spot, and check the diameter and the unit."
        )
    return Fluence(
        float(factors.mean()),
        beam_diameter_mm,
        hottest_mj / even_mj,
        uncertainty,
        scatter,
        energy_mj,
    )
