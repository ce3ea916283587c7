"""From raw counts to the term that back-projection sums. Universally, that is 2p - 2t dp/dt."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from ringscan_imaging.geometry import Floats
from ringscan_imaging.threads import in_threads

LOW_CUT_HZ = 0.1e6
NOMINAL_SPEED_M_S = 1500
"""For scales and small corrections, where a few per cent do not matter."""
_BLANKED_SHARE = 0.1
"""Of the time from an element to the ring's centre. No body lies so near, but the laser's
electrical spike does."""
_TAPER_SHARE, _LONGEST_TAPER_S = 0.3, 0.8e-6
_FAINTEST_RESPONSE = 0.01
"""Of its peak. Where a response is weaker than this, its phase is mostly noise."""
SAMPLES_PER_PERIOD = 4
_SAMPLES_PER_FALL = 5
_RINGING_PERIODS = 2.5
"""Of the cutoff."""
_HALVED_FROM = 8
"""With this many samples in a period at the cutoff, their rate is halved before the transform.
Under 2 % of what then folds into the band gets through."""
_SAMPLES_AT_ONCE = 64_000
"""Few enough that a block stays in the cache from one step to the next."""
_AS_IT_IS: Floats = np.empty(0, np.float32)


@dataclass(frozen=True)
class Timebase:
    rate_hz: float
    first_s: float
    """The time of sample 0 after the laser pulse."""
    samples: int
    blank_s: float = 0
    """What was recorded before this time is not used."""

    @property
    def times_s(self) -> NDArray[np.float64]:
        return self.first_s + np.arange(self.samples) / self.rate_hz

    @property
    def spike_samples(self) -> int:
        return int(np.searchsorted(self.times_s, self.blank_s))


def blank_s(ring_radius_mm: float) -> float:
    return _BLANKED_SHARE * 1e-3 * ring_radius_mm / NOMINAL_SPEED_M_S


def pixel_cutoff_hz(pixel_mm: float) -> float:
    """The highest frequency that pixels of this size can hold."""
    return NOMINAL_SPEED_M_S / (2e-3 * pixel_mm)


class TraceFilter:
    """A zero-phase band-pass that also resamples, to no more samples than the band needs.

    It takes out the phase of the elements' `response`, whose time zero is its middle sample.
    A `plain` one gives the pressure as its term, for delay-and-sum.
    """

    def __init__(
        self,
        raw: Timebase,
        cutoff_hz: float,
        low_cut_hz: float = LOW_CUT_HZ,
        response: Sequence[float] | None = None,
        *,
        plain: bool = False,
    ) -> None:
        self.low_cut_hz, self.cutoff_hz = low_cut_hz, min(cutoff_hz, raw.rate_hz / 2)
        self.corrects_response, self.plain = response is not None, plain
        late = 0 if response is None else int(np.abs(response).argmax()) - len(response) // 2
        # Without room for that delay and for ringing, each end of a trace would wrap to the other.
        room = abs(late) + min(_RINGING_PERIODS * raw.rate_hz / self.cutoff_hz, raw.samples)
        self._halvings = max(int(math.log2(2 * raw.rate_hz / (_HALVED_FROM * self.cutoff_hz))), 0)
        thinning = 2**self._halvings
        self._length = fft.next_fast_len(math.ceil((raw.samples + room) / thinning), real=True)
        length = self._length * thinning
        wanted = length * SAMPLES_PER_PERIOD * self.cutoff_hz / raw.rate_hz
        self._new_length = fft.next_fast_len(max(math.ceil(wanted), 16), real=True)
        ratio = self._new_length / length
        self.timebase = replace(
            raw, rate_hz=raw.rate_hz * ratio, samples=round(raw.samples * ratio)
        )

        self._first = raw.spike_samples
        since_start = raw.times_s - raw.times_s[self._first]
        from_edge = np.minimum(since_start, since_start[-1] - since_start)
        taper_s = min(_TAPER_SHARE * raw.blank_s or math.inf, _LONGEST_TAPER_S)
        self._taper = _ramp(from_edge / taper_s).astype(np.float32)

        hz = fft.rfftfreq(self._length, thinning / raw.rate_hz)[: self._new_length // 2 + 1]
        gain = ratio * _ramp((1.3 - hz / self.cutoff_hz) / 0.6) * _ramp(hz / (2 * low_cut_hz))
        # Linear interpolation is itself a low-pass, of this shape.
        gain /= np.sinc(hz / self.timebase.rate_hz) ** 2
        for halving in range(self._halvings):  # So is each halving, of this one.
            gain /= np.cos(np.pi * hz * 2**halving / raw.rate_hz) ** 4
        turn = 1 if response is None else _phase_undone(response, length)[: len(hz)]
        self._gain = (gain * turn).astype(np.complex64)

        # The term is taken first, which saves a transform. A difference stands for the slope midway
        # between two samples, and is weaker than it by a sinc.
        midway = np.arange(self._length) + 0.5 + (raw.first_s * raw.rate_hz - late) / thinning
        self._since_pulse = midway.astype(np.float32)
        cycles = hz * thinning / raw.rate_hz
        as_slope = np.exp(-1j * np.pi * cycles) / np.sinc(cycles)
        self._term_gain = (gain * turn * as_slope).astype(np.complex64)

    def pressure(self, counts: NDArray[Any]) -> Floats:
        """The band-passed signal of a frame, `[channel, sample]`."""
        return self._filtered(counts, self._gain, _AS_IT_IS)

    def term(self, counts: NDArray[Any], scale: float = 1) -> Floats:
        """`scale` times the term, for a frame."""
        if self.plain:
            return self._filtered(counts, np.float32(scale) * self._gain, _AS_IT_IS)
        return self._filtered(counts, np.float32(scale) * self._term_gain, self._since_pulse)

    def _filtered(
        self, counts: NDArray[Any], gain: NDArray[np.complex64], since_pulse: Floats
    ) -> Floats:
        counts = np.require(
            counts, np.int16 if counts.dtype == np.int16 else np.float32, ["C", "W"]
        )
        result = np.empty((len(counts), self.timebase.samples), np.float32)
        channels = max(_SAMPLES_AT_ONCE // self._length // 8, 1) * 8  # Whole SIMD registers.
        for first in range(0, len(counts), channels):
            block = counts[first : first + channels]
            padded = np.empty((len(block), self._length), np.float32)
            _level(block, self._first, self._taper, self._halvings, since_pulse, padded)
            spectrum = fft.rfft(padded)[:, : len(gain)]
            spectrum *= gain
            traces = fft.irfft(spectrum, self._new_length)
            result[first : first + channels] = traces[:, : result.shape[1]]
        return result


def _phase_undone(response: Sequence[float], length: int) -> NDArray[np.complex128]:
    """At each frequency of a transform of this length, a factor of size 1."""
    times = (np.arange(len(response)) - len(response) // 2) % length
    spectrum = fft.rfft(np.bincount(times, response, length))
    size = np.abs(spectrum)
    return np.asarray(spectrum.conj() / np.hypot(size, _FAINTEST_RESPONSE * size.max()))


def centre_frequency_hz(response: Sequence[float], rate_hz: float) -> float:
    """Midway between the frequencies at which a response has fallen to half."""
    length = max(len(response), 4096)
    size = np.abs(fft.rfft(response, length))
    passed_hz = fft.rfftfreq(length, 1 / rate_hz)[size >= size.max() / 2]
    return float(passed_hz[0] + passed_hz[-1]) / 2


def low_passed(traces: Floats, timebase: Timebase, fall_hz: float) -> tuple[Floats, Timebase]:
    """With a Gaussian that has fallen by e at `fall_hz`, and resampled. Time is the second axis."""
    length = fft.next_fast_len(timebase.samples, real=True)
    wanted = length * min(_SAMPLES_PER_FALL * fall_hz / timebase.rate_hz, 1)
    samples = fft.next_fast_len(max(math.ceil(wanted), 2), real=True)
    hz = fft.rfftfreq(length, 1 / timebase.rate_hz)[: samples // 2 + 1]
    gain = np.exp(-((hz / fall_hz) ** 2)).astype(np.float32).reshape(-1, *[1] * (traces.ndim - 2))
    low = np.empty((len(traces), samples, *traces.shape[2:]), np.float32)
    channels = max(_SAMPLES_AT_ONCE // traces[0].size, 1)

    def resample(first: int) -> None:
        some = slice(first, first + channels)
        spectrum = fft.rfft(traces[some], length, axis=1)[:, : len(hz)]
        low[some] = fft.irfft(spectrum * gain, samples, axis=1)

    in_threads(resample, range(0, len(traces), channels))
    return low, replace(timebase, rate_hz=timebase.rate_hz * samples / length, samples=samples)


def moved_earlier(traces: Floats, samples: NDArray[np.float64]) -> Floats:
    """Each of `[channel, sample]` by its own number of samples, whole or not."""
    whole = np.floor(samples).astype(np.intp)
    margin, share = np.abs(whole).max() + 1, (samples - whole).astype(np.float32)[:, None]
    padded = np.pad(traces, ((0, 0), (margin, margin)))
    windows = sliding_window_view(padded, traces.shape[1] + 1, axis=1)
    moved = windows[np.arange(len(traces)), margin + whole]
    return np.asarray(moved[:, :-1] + share * np.diff(moved))


@njit(cache=True, nogil=True, fastmath=True)
def _level(
    counts: NDArray[Any],
    first: int,
    taper: Floats,
    halvings: int,
    since_pulse: Floats,
    padded: Floats,
) -> None:
    """Less each channel's mean from `first` on, tapered, halved in rate, and followed by zeros.

    Given the times midway between the new samples, in samples, it gives the term at those times.
    """
    samples, length = counts.shape[1], padded.shape[1] << halvings
    if samples != len(taper):
        raise ValueError("the frame's length is not the filter's")
    rates = np.zeros((halvings + 1, length + 4), np.float32)  # With two zeros at each end.
    for channel in range(len(counts)):
        raw, total, trace = counts[channel], np.float32(0), rates[0][2:]
        for n in range(np.uint64(first), np.uint64(samples)):
            total += np.float32(raw[n])
        mean = total / np.float32(samples - first)
        for n in range(samples):
            trace[n] = taper[n] * (np.float32(raw[n]) - mean)
        for halving in range(halvings):
            _halve(rates[halving], rates[halving + 1][2 : 2 + (length >> (halving + 1))])
        trace, result = rates[halvings][2:], padded[channel]
        if not len(since_pulse):
            for n in range(len(result)):
                result[n] = trace[n]
        for n in range(len(since_pulse)):
            now, then = trace[n], trace[n + 1]
            result[n] = now + then - np.float32(2) * since_pulse[n] * (then - now)


@njit(cache=True, nogil=True, fastmath=True)
def _halve(fine: Floats, coarse: Floats) -> None:
    """With binomial taps that keep the trace's sum. `fine` starts two samples early."""
    for n in range(len(coarse)):
        outer, inner = fine[2 * n] + fine[2 * n + 4], fine[2 * n + 1] + fine[2 * n + 3]
        middle = np.float32(0.75) * fine[2 * n + 2]
        coarse[n] = np.float32(0.125) * outer + np.float32(0.5) * inner + middle


@njit(cache=True, nogil=True, fastmath=True)
def add_scaled(total: Floats, counts: NDArray[Any], scale: np.float32) -> None:
    """In one pass, where NumPy takes three."""
    for channel in range(total.shape[0]):
        for sample in range(total.shape[1]):
            total[channel, sample] += scale * np.float32(counts[channel, sample])


def _ramp(share: NDArray[Any]) -> NDArray[np.float64]:
    """A raised cosine from 0 to 1."""
    return np.asarray(np.sin(np.pi / 2 * np.clip(share, 0, 1)) ** 2)
