"""The breathing frequency, and each signal's amplitude at it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ringscan_analysis.errors import AnalysisError
from ringscan_imaging.geometry import Doubles

BAND_HZ = (0.1, 0.7)
FEWEST_BREATHS = 1.5

_STEPS_PER_BIN = 25
_TERMS = 4
_FEWEST_FRAMES = 12
_LEAST_SHARE = 0.25
_FALSE_ALARM = 1e-3


@dataclass(frozen=True, eq=False)
class Breathing:
    frequency_hz: float
    share: float
    """Of the trace's variance about its trend, that this one frequency explains."""
    times_s: Doubles
    trace_mm: Doubles
    """The tissue's main motion: its RMS displacement along the first principal component."""
    band_hz: Doubles
    spectrum: Doubles
    """`share` at each of `band_hz`."""


def require_long_enough(times_s: Doubles, frequency_hz: float | None = None) -> None:
    span_s, slowest_hz = np.ptp(times_s), frequency_hz or BAND_HZ[1]
    if frequency_hz is not None and not 0 < frequency_hz < 0.4 / np.median(np.diff(times_s)):
        raise AnalysisError(
            f"The frequency is {frequency_hz:g} Hz. It must be above 0, and under 0.4 of the "
            "frame rate."
        )
    if len(times_s) < _FEWEST_FRAMES or span_s * slowest_hz < FEWEST_BREATHS:
        raise AnalysisError(
            f"{len(times_s)} frames in {span_s:.1f} s are too few. Elastography needs "
            f"{FEWEST_BREATHS:g} breaths and {_FEWEST_FRAMES} frames or more; 20 s is usual."
        )


def find_breathing(
    times_s: Doubles, moves_mm: NDArray[np.floating], frequency_hz: float | None = None
) -> Breathing:
    """`moves_mm` is `[frame, coordinate]`. A given frequency is taken as it is."""
    span_s = np.ptp(times_s)
    trend = _basis(times_s, 1)[:, 2:]
    wobble = moves_mm - trend @ np.linalg.lstsq(trend, moves_mm)[0]
    power, components = np.linalg.eigh(wobble @ wobble.T)
    trace = components[:, -1]
    # From one cycle, so that too slow a breath shows as such, and not as a peak at the band's end.
    low_hz = min(max(BAND_HZ[0], 1 / span_s), BAND_HZ[1])
    band_hz = np.arange(low_hz, BAND_HZ[1] + 1e-9, 1 / (_STEPS_PER_BIN * span_s))
    spectrum = np.array([_share(times_s, trace, hz) for hz in band_hz])
    if frequency_hz is None:
        frequency_hz = float(band_hz[spectrum.argmax()])
        _require_breathing(times_s, frequency_hz, float(spectrum.max() if power[-1] > 0 else 0))
    trace_mm = trace * np.sqrt(2 * max(power[-1], 0) / moves_mm.shape[1])
    share = _share(times_s, trace, frequency_hz)
    return Breathing(frequency_hz, share, times_s, trace_mm, band_hz, spectrum)


def amplitudes(times_s: Doubles, signals: NDArray[np.floating], frequency_hz: float) -> Doubles:
    """Of `[frame, signal]`, by least squares beside a trend.

    This is 2|FFT|/N for whole breaths, and stays right for part of one and for missing frames.
    """
    cosine, sine = np.linalg.pinv(_basis(times_s, frequency_hz))[:2] @ signals
    return np.asarray(np.hypot(cosine, sine))


def _basis(times_s: Doubles, frequency_hz: float) -> Doubles:
    phase = 2 * np.pi * frequency_hz * times_s
    return np.column_stack([np.cos(phase), np.sin(phase), np.ones(len(phase)), times_s])


def _share(times_s: Doubles, trace: Doubles, frequency_hz: float) -> float:
    """`trace` has no trend, and a length of 1."""
    return float(np.sum((np.linalg.qr(_basis(times_s, frequency_hz)).Q.T @ trace) ** 2))


def _require_breathing(times_s: Doubles, frequency_hz: float, share: float) -> None:
    span_s = np.ptp(times_s)
    # The chance that white noise has as high a peak at one of the band's frequencies.
    by_chance = max(1 - share, 0) ** ((len(times_s) - _TERMS) / 2) * 2 * span_s * np.ptp(BAND_HZ)
    if share < _LEAST_SHARE or by_chance > _FALSE_ALARM:
        raise AnalysisError(
            f"No steady breathing was found from {BAND_HZ[0]} to {BAND_HZ[1]} Hz: the best "
            f"frequency explains {share:.0%} of the motion. Record her breathing normally."
        )
    if frequency_hz * span_s < FEWEST_BREATHS:
        raise AnalysisError(
            f"The {span_s:.1f} s hold under {FEWEST_BREATHS:g} breaths. Record for longer; "
            "20 s is usual."
        )
