"""The features that each method of `ringscan ultrasound` takes."""

import numpy as np
from scipy import ndimage

from ringscan_analysis.common.findings import Features
from ringscan_analysis.common.mass import BAND_PX, Mass, ratio
from ringscan_analysis.doppler import grey_scale
from ringscan_analysis.histology import echoes, outline

PAPER = (*echoes.MEANINGS, *outline.MEANINGS)
"""The 19."""
_FURTHER = {
    "solidity": "The area over that of the convex hull.",
    "radial_gradient": "The share of the margin's gradient that points outwards (Indis3).",
    "weakest_margin_gradient": "The mean Sobel gradient on the faintest quarter of the outline.",
    "relative_deviation": "The s.d. of the brightness in the mass, over its mean (HomoEchoes2).",
    "halo": "The brightness 5 to 15 pixels outside the outline, over that inside the mass.",
}
# The Doppler paper's tortuosity is F13 again.
EXTENDED = (*PAPER, *(name for name in grey_scale.MEANINGS if name != "tortuosity"), *_FURTHER)

MEANINGS = (
    echoes.MEANINGS
    | outline.MEANINGS
    | {mm: outline.MEANINGS[px] for px, (mm, _) in outline.IN_MM.items()}
    | grey_scale.MEANINGS
    | _FURTHER
)


def paper_features(mass: Mass) -> Features:
    if (mass.colour & mass.mask).any():
        mass.notes.append("Colour lies on the mass. Brightness was measured around it.")
    return echoes.echo_features(mass) | outline.outline_features(mass.shape, mass.image.pixel_mm)


def extended_features(mass: Mass) -> Features:
    inside = mass.grey[mass.interior]
    around = (mass.depth_px < -BAND_PX) & (mass.depth_px >= -3 * BAND_PX)
    features = paper_features(mass) | grey_scale.grey_features(mass)
    del features["tortuosity"]
    return features | {
        "solidity": mass.shape.solidity,
        "radial_gradient": _radial_gradient(mass),
        "weakest_margin_gradient": min(echoes.quarter_gradients(mass), default=np.nan),
        "relative_deviation": ratio(inside.std(), inside.mean()) if inside.size else np.nan,
        "halo": ratio(mass.mean(around), mass.mean(mass.mask)),
    }


def in_mm(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(outline.IN_MM[name][0] if name in outline.IN_MM else name for name in names)


def _radial_gradient(mass: Mass) -> float:
    border = mass.shape.border & mass.tissue
    down, right = (ndimage.sobel(mass.grey, axis)[border] for axis in (0, 1))
    angles = mass.angles_rad(border)
    return ratio(
        (down * np.sin(angles) + right * np.cos(angles)).sum(), np.hypot(down, right).sum()
    )
