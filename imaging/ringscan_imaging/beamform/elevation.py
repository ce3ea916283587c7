"""Synthetic-aperture focusing along z.

The ring moves along its own axis, so the positions of one element lie on a line. The distance from
any of them to a voxel is hypot(range, dz), where the range is the same for all. Summing over z for
each range first, and over the ring afterwards, is therefore the full 3D back-projection, at the
cost of a 2D one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ringscan_imaging.beamform.blocks import block_sum
from ringscan_imaging.geometry import Doubles, Floats
from ringscan_imaging.signals.filtering import NOMINAL_SPEED_M_S, Timebase
from ringscan_imaging.threads import in_threads

BUILT_FROM = "b34563ac"
"""Numba compiles again only when this file changes, so it names the code that it takes in."""
_BLOCK = 64
"""Samples that share one delay. Over so short a range it changes by a fraction of a sample."""
_SILENCE = _BLOCK + 1
_sum_blocks = block_sum(_BLOCK)
_CHANNELS_AT_ONCE = 32
_NO_SHAPES: Floats = np.empty((0, 2, 0), np.float32)


@dataclass(frozen=True)
class Beam:
    """What an element hears along z. The defaults are for one of unknown height."""

    cone: float = 0.175
    """The tangent of the half-angle that is summed."""
    detail_mm: float = 0
    """The shortest period that it passes, or 0 if that is not known."""

    @classmethod
    def of(cls, element_height_mm: float, centre_frequency_mhz: float, ring_mm: float) -> Self:
        wavelength_mm = 1e-3 * NOMINAL_SPEED_M_S / centre_frequency_mhz
        # A little past the first null at the centre frequency, since vessels ring below it.
        cone = min(1.3 * wavelength_mm / element_height_mm, 1.0)
        # One whose near field reaches the ring's centre may be focused, and then sees finer detail.
        diverges = element_height_mm**2 / wavelength_mm < ring_mm
        return cls(cone, element_height_mm if diverges else 0)


@dataclass(frozen=True, eq=False)
class Aperture:
    """The filtered traces of one wavelength at a series of heights."""

    terms: Floats
    """`[height, channel, sample]`: each is the mean of `pulses` frames at `z_mm`."""
    z_mm: Doubles
    pulses: Doubles
    timebase: Timebase
    beam: Beam

    def focus(
        self,
        z_mm: Doubles,
        lateness_s: Doubles | None,
        stack: Floats,
        lane: int,
        shapes: Floats | None = None,
    ) -> None:
        """Fill a lane for each of `z_mm`, from `lane` on, earlier by `lateness_s[z, channel]`.

        With `shapes[lane, z]`, each lane gets that weighted sum of the slices.
        """
        channels, rate_hz = self.terms.shape[1], self.timebase.rate_hz
        mm_per_sample = 1e3 * NOMINAL_SPEED_M_S / rate_hz
        middles = np.arange(0, self.timebase.samples, _BLOCK) + _BLOCK / 2
        range_mm = np.maximum(self.timebase.first_s * rate_hz + middles, 1) * mm_per_sample
        range_mm = range_mm[:, None, None]
        dz_mm = np.abs(z_mm[:, None] - self.z_mm)
        # Close to an element the cone is thinner than a slice, and the nearest height stands in.
        reach_mm = np.maximum(self.beam.cone * range_mm, dz_mm.min(axis=1, keepdims=True) + 0.5)
        edge = np.clip(2 * dz_mm / reach_mm - 1, 0, 1)
        weights = self.pulses * (1 + np.cos(np.pi * edge))
        weights /= weights.sum(axis=2, keepdims=True)
        delays = (np.hypot(range_mm, dz_mm) - range_mm) / mm_per_sample
        lateness = np.zeros((len(z_mm), channels)) if lateness_s is None else lateness_s * rate_hz
        tables = [np.ascontiguousarray(table, np.float32) for table in (weights, delays, lateness)]
        if not all((np.abs(table) < 2**31).all() for table in tables):  # _focus checks no bounds.
            raise ValueError("a height or a delay is NaN, or far out of range")
        counted = weights > 0
        ends = len(self.z_mm) - counted[..., ::-1].argmax(axis=2)
        spans = np.stack([counted.argmax(axis=2), ends], axis=2)
        pairs = _NO_SHAPES
        if shapes is not None:
            pairs = np.pad(shapes, [(0, 0), (0, len(z_mm) % 2)]).reshape(len(shapes), -1, 2)
            pairs = pairs.swapaxes(1, 2).copy()

        def focus_from(first: int) -> None:
            end = min(first + _CHANNELS_AT_ONCE, channels)
            _focus(
                self.terms, tables[0], tables[1], tables[2], spans, pairs, first, end, stack, lane
            )

        in_threads(focus_from, range(0, channels, _CHANNELS_AT_ONCE))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _focus(
    terms: Floats,
    weights: Floats,
    delays: Floats,
    lateness: Floats,
    spans: NDArray[np.intp],
    pairs: Floats,
    first_channel: int,
    end_channel: int,
    stack: Floats,
    first_lane: int,
) -> None:
    """`spans[block, slice]` is the first height with a weight, and the one after the last.

    `pairs[lane, 0]` are the shares of the even slices, and `pairs[lane, 1]` of the odd ones.
    """
    blocks, slices, heights = weights.shape
    samples, zero = terms.shape[2], np.float32(0)
    # Silence at both ends, in which a block that is delayed out of its trace comes to rest.
    padded = np.zeros((heights, samples + 2 * _SILENCE), np.float32)
    length, last = np.uint32(padded.shape[1]), np.float32(samples + _SILENCE)
    totals, at = np.zeros((slices + 1, _BLOCK), np.float32), np.empty(heights, np.uint32)
    mixed = np.empty(_BLOCK, np.float32)
    evens = np.arange(0, slices * _BLOCK, 2 * _BLOCK).astype(np.uint32)
    early, late = np.empty(heights, np.float32), np.empty(heights, np.float32)
    for channel in range(first_channel, end_channel):
        for height in range(spans.min(), spans.max()):
            for n in range(samples):
                padded[height, np.uint64(_SILENCE + n)] = terms[height, channel, n]
        for block in range(blocks):
            start = block * _BLOCK
            for z in range(slices):
                for height in range(heights):
                    delay, weight = (
                        delays[block, z, height] + lateness[z, channel],
                        weights[block, z, height],
                    )
                    whole = np.floor(delay)
                    place = min(max(whole + np.float32(start + _SILENCE), zero), last)
                    at[height], share = (
                        np.uint32(height) * length + np.int32(place),
                        weight * (delay - whole),
                    )
                    early[height], late[height] = weight - share, share
                low, high = spans[block, z, 0], spans[block, z, 1]
                _sum_blocks(totals[z], padded, at, early, late, low, high, 1, 1, _BLOCK)
            for lane in range(len(pairs) or slices):
                total = mixed if len(pairs) else totals[lane]
                if len(pairs):
                    even, odd = pairs[lane, 0], pairs[lane, 1]
                    _sum_blocks(total, totals, evens, even, odd, 0, len(evens), 1, _BLOCK, _BLOCK)
                for n in range(min(_BLOCK, samples - start)):
                    stack[channel, np.uint64(start + n), np.uint64(first_lane + lane)] = total[n]
