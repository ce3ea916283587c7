"""Sets each quadrant's features against the same person's other quadrants."""

import math
from collections.abc import Mapping, Sequence

_SIGNED = ("skewness", "hu_5", "hu_6", "hu_7", "glcm_correlation")


def is_signed(feature: str) -> bool:
    """Whether it can be negative, so that a ratio means nothing."""
    return feature.startswith(_SIGNED)


def self_normalise(
    quadrants: Sequence[Mapping[str, float]], reference: Sequence[Mapping[str, float]] | None = None
) -> list[dict[str, float]]:
    """Each feature over its mean in `reference`, or less that mean if it is signed.

    `quadrants` are one person's, at one visit and wavelength. By default they are their own
    reference, which needs no labels. Her other breast needs none either. The paper takes her
    healthy quadrants, which leaks the labels and cannot be done for a new patient.

    Any numeric keys will do, such as `strain`. NaN stays NaN, and takes no part in a mean. Against
    a mean of 0, a 0 becomes 1, and anything else NaN.
    """
    reference = quadrants if reference is None else reference
    means = {}
    for name in {name for quadrant in quadrants for name in quadrant}:
        known = [other[name] for other in reference if not math.isnan(other.get(name, math.nan))]
        means[name] = math.fsum(known) / len(known) if known else math.nan
    return [
        {name: _relative(name, value, means[name]) for name, value in quadrant.items()}
        for quadrant in quadrants
    ]


def _relative(name: str, value: float, mean: float) -> float:
    if is_signed(name):
        return value - mean
    if mean == 0:
        return 1.0 if value == 0 else math.nan
    return value / mean
