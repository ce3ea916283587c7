"""The paper's 327 features: 39 of texture at each of 8 scales, 9 of the histogram and 6 of shape.

Texture features are named `<family>_<feature>_<factor>`, such as `glcm_sum_average_16`.
"""

from collections.abc import Callable, Collection

from ringscan_analysis.common.shape import Mask, Shape
from ringscan_analysis.common.texture import extents, glcm, ngtdm
from ringscan_analysis.common.texture.histogram import histogram_features
from ringscan_analysis.common.texture.levels import Levels
from ringscan_analysis.mammography.mammogram import PIXEL_MM
from ringscan_analysis.mammography.windowing import LEVEL_COUNT, Windowed

FACTORS = (1, 2, 4, 6, 8, 16, 32, 64)


def _glcm(levels: Levels) -> dict[str, float]:
    """The paper divides two features by the number of levels squared."""
    features = glcm.glcm_features(glcm.cooccurrence(levels, LEVEL_COUNT))
    features["sum_average"] /= 2 * LEVEL_COUNT**2
    features["variance"] /= LEVEL_COUNT**2
    return features


TEXTURE_FAMILIES: dict[str, tuple[tuple[str, ...], Callable[[Levels], dict[str, float]]]] = {
    "glcm": (glcm.FEATURES, _glcm),
    "ngtdm": (ngtdm.FEATURES, ngtdm.ngtdm_features),
    "run": (
        extents.FEATURES,
        lambda levels: extents.extent_features(extents.runs(levels), LEVEL_COUNT),
    ),
    "zone": (
        extents.FEATURES,
        lambda levels: extents.extent_features(extents.zones(levels), LEVEL_COUNT),
    ),
}
_HISTOGRAM = (
    "mean",
    "sd",
    "skewness",
    "kurtosis",
    "median",
    "percentile_10",
    "percentile_90",
    "interquartile_range",
    "mean_absolute_deviation",
)
_SHAPE: dict[str, Callable[[Shape], float]] = {
    "shape_convex_area_mm2": lambda shape: shape.convex_area_px * PIXEL_MM**2,
    "shape_equivalent_diameter_mm": lambda shape: shape.equivalent_diameter_px * PIXEL_MM,
    "shape_extent": lambda shape: shape.extent,
    "shape_major_axis_mm": lambda shape: shape.major_axis_px * PIXEL_MM,
    "shape_minor_axis_mm": lambda shape: shape.minor_axis_px * PIXEL_MM,
    "shape_solidity": lambda shape: shape.solidity,
}

NAMES = (
    *(
        f"{family}_{feature}_{factor}"
        for family, (features, _) in TEXTURE_FAMILIES.items()
        for feature in features
        for factor in FACTORS
    ),
    *(f"histogram_{feature}" for feature in _HISTOGRAM),
    *_SHAPE,
)


def measure(windowed: Windowed, breast: Mask, names: Collection[str] = NAMES) -> dict[str, float]:
    """The named features. Only the matrices that they need are built."""
    wanted = set(names)
    found: dict[str, float] = {}
    for factor in FACTORS:
        levels = None
        for family, (features, compute) in TEXTURE_FAMILIES.items():
            if wanted & {f"{family}_{feature}_{factor}" for feature in features}:
                levels = windowed.levels(factor) if levels is None else levels
                found |= {f"{family}_{key}_{factor}": x for key, x in compute(levels).items()}
    if any(name.startswith("histogram_") for name in wanted):
        statistics = histogram_features(windowed.image[windowed.kept])
        found |= {f"histogram_{key}": value for key, value in statistics.items()}
    if wanted & _SHAPE.keys():
        shape = Shape(breast)
        found |= {name: of(shape) for name, of in _SHAPE.items()}
    return {name: found[name] for name in names}
