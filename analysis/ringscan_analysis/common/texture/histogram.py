"""First-order statistics of the values in a mask."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray


def histogram_features(values: NDArray[Any]) -> dict[str, float]:
    """Takes at least one value, such as `image[mask]`.

    `sd` is the population's. `kurtosis` is 3 for a Gaussian; IBSI subtracts 3. It and `skewness`
    are NaN for constant values. Percentile q is the sorted value at ceil(q n), counting from 1.
    `mean_absolute_deviation` is about the mean.
    """
    ordered = np.sort(values, axis=None).astype(np.float64)

    def percentile(percent: int) -> float:
        return float(ordered[math.ceil(percent * ordered.size / 100) - 1])

    mean = ordered.mean()
    deviations = ordered - mean
    squares = deviations**2
    varies = ordered[-1] > ordered[0]
    variance = squares.mean() if varies else 0
    features = {
        "mean": mean,
        "sd": math.sqrt(variance),
        "skewness": (squares * deviations).mean() / variance**1.5 if varies else np.nan,
        "kurtosis": (squares**2).mean() / variance**2 if varies else np.nan,
        "median": (ordered[(ordered.size - 1) // 2] + ordered[ordered.size // 2]) / 2,
        "percentile_10": percentile(10),
        "percentile_90": percentile(90),
        "percentile_95": percentile(95),
        "interquartile_range": percentile(75) - percentile(25),
        "mean_absolute_deviation": abs(deviations).mean(),
        "root_mean_square": math.sqrt(variance + mean**2),
    }
    return {name: float(value) for name, value in features.items()}
