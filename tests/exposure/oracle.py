"""The exposure rule over every pair of pulses, with no history limit and no product code."""

import numpy as np


def _c_a(wavelength_nm):
    assert 400 <= wavelength_nm < 1400
    if wavelength_nm >= 1050:
        return 5.0
    return max(1.0, 10 ** ((wavelength_nm - 700) / 500))


def _lone_limit_mj_cm2(width_ns=10.0):
    """Where C_A is 1."""
    return 20.0 if width_ns < 100 else 1100 * (width_ns * 1e-9) ** 0.25


def _sums(values):
    """[i, j] is the sum of values i to j, both included."""
    running = np.concatenate([[0], np.cumsum(values)])
    return running[None, 1:] - running[:-1, None]


def worst_ratio(pulses):
    """`pulses` are (time_s, wavelength_nm, fluence_mj_cm2[, width_ns]), in any order."""
    pulses = sorted(pulses)
    if not pulses:
        return 0.0
    times_ns = np.array([round(pulse[0] * 1e9) for pulse in pulses])
    weights = np.array([pulse[2] / _c_a(pulse[1]) for pulse in pulses])
    lone_limits = np.array([_lone_limit_mj_cm2(*pulse[3:]) for pulse in pulses])

    spans_ns = times_ns[None, :] - times_ns[:, None]
    merged = np.triu(spans_ns <= 50_000)
    apart = spans_ns > 50_000
    spans_s = spans_ns[apart] / 1e9
    limits = np.where(spans_s < 10, 1100 * spans_s**0.25, 200 * spans_s)
    as_one_pulse = _sums(weights / lone_limits)[merged].max()
    as_a_window = (_sums(weights)[apart] / limits).max(initial=0)
    return float(max(as_one_pulse, as_a_window))
