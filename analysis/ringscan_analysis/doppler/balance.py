"""UltraBoost behind SMOTE. The pipeline resamples only when it is fitted, so inside each fold."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from imblearn import FunctionSampler
from imblearn.over_sampling import SMOTE, SMOTEN, SMOTENC
from imblearn.pipeline import Pipeline
from numpy.typing import NDArray

from ringscan_analysis.doppler.ultraboost import Floats, UltraBoost

_NEIGHBOURS = 5
_MISSING_LEVEL = -1.0


def classifier(categories: Mapping[int, Sequence[float]], *, smote: bool) -> Any:
    """Its last step is the `UltraBoost`, which is all that scoring needs."""
    sampler = FunctionSampler(
        func=oversample, kw_args={"categorical": list(categories)}, validate=False
    )
    return Pipeline([("smote", sampler if smote else None), ("boost", UltraBoost(categories))])


def oversample(
    cases: Floats, labels: NDArray[Any], categorical: Sequence[int]
) -> tuple[Floats, NDArray[Any]]:
    """The cases unchanged, and after them enough synthetic ones to make the classes equal."""
    counts = np.unique(labels, return_counts=True)[1]
    if counts.min() < 2 or counts.min() == counts.max():
        return cases, labels
    is_level = np.isin(np.arange(cases.shape[1]), categorical)
    known = np.ma.masked_invalid(cases)
    mean = np.where(is_level, 0, known.mean(axis=0).filled(0))
    deviation = known.std(axis=0).filled(0)
    scale = np.where(is_level | (np.ma.ptp(known, axis=0).filled(0) == 0), 1, deviation)
    scaled = np.where(np.isnan(cases), is_level * _MISSING_LEVEL, (cases - mean) / scale)

    settings = {"k_neighbors": min(_NEIGHBOURS, int(counts.min()) - 1), "random_state": 0}
    if is_level.all():
        sampler = SMOTEN(**settings)
    else:
        sampler = SMOTENC(list(categorical), **settings) if is_level.any() else SMOTE(**settings)
    resampled, all_labels = sampler.fit_resample(scaled, labels)
    made = resampled[len(cases) :] * scale + mean
    made[is_level & (made == _MISSING_LEVEL)] = np.nan
    return np.vstack([cases, made]), all_labels
