"""Delay and sum, for a block of samples that share their delays."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ringscan_imaging.beamform.simd import Memory, Vector, arguments


def block_sum(length: int) -> Any:
    """A function for kernels, whose running sum of `length` samples stays in registers.

    It sets `total` to `scale` times the sum of `early[k] * traces[at[k]:] + late[k] * traces[at[k]
    + step:]`, for k from `low` up to `high`. It sets `count` values, rounded up to whole lengths.
    `at` counts through all of `traces`, and is unchecked.
    """

    @intrinsic
    def summed(
        _: Any,
        total: Any,
        traces: Any,
        at: Any,
        early: Any,
        late: Any,
        low: Any,
        high: Any,
        scale: Any,
        step: Any,
        count: Any,
    ) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            total, traces, at, early, late, low, high, scale, step, count = arguments(
                context, builder, signature, values
            )
            with cgutils.for_range_slice(builder, low.type(0), count, low.type(length)) as (n, _):
                running = Memory.in_registers(builder, length)
                with cgutils.for_range_slice(builder, low, high, low.type(1)) as (k, _):
                    block = traces + n + (at + k).index()
                    between = (early + k).spread(length) * block.load(length)
                    between += (late + k).spread(length) * (block + step).load(length)
                    running.store(running.load(length) + between)
                (total + n).store(running.load(length) * Vector.of(builder, scale, length))

        whole = types.intp
        return types.void(
            total, traces, at, early, late, whole, whole, types.float32, whole, whole
        ), emit

    return summed
