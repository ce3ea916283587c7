"""The innermost loops of back-projection: a few traces, added to a patch of pixels.

Lengths are in samples of water. First a table is filled with each pixel's sample and weights, with
a row of pixels side by side in one register. Then the traces are summed, with the lanes side by
side. A listener is either one element, or a group of them that `beams` has merged.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ringscan_imaging.beamform.simd import Memory, Vector, arguments

LANE_COUNTS = (1, 8, 16, 24, 32, 48)
CHANNEL_GROUP = 8
"""Traces summed in registers before a pixel goes back to memory."""
PATCH = 8
"""Side of the square of pixels whose samples stay in the L1 cache."""
PATCH_PIXELS = PATCH * PATCH
TRACE_ENTRIES = 3 * PATCH_PIXELS
"""For each pixel: where the earlier sample lies, its weight, and the weight of the later one."""

X, Y, NORMAL_X, NORMAL_Y, FLAT = range(5)
"""A listener's place, its inward normal times its weight, and a weight for every direction."""
START, EARLIEST, LATEST = range(5, 8)
"""Where its sample 0 lies among the traces, and the samples between which it is heard."""
AXIS_X, AXIS_Y, PER_SINE, AHEAD, LAST_BEAM, STRIDE = range(8, 14)
"""A merged one's direction; its beams for each unit of sine; the beam along that direction; the
last beam; and the samples from one beam to the next."""
LISTENER_FIELDS = 14


def _table_filler(*, merged: bool) -> Any:
    """A function that fills `table[trace, entry]`, and adds the weights to `coverage[pixel]`.

    An element takes one trace. A merged group takes two, for the beams on either side of a pixel.
    `corners` is `[listener, corner]`, for the whole tile: the sample that is heard from there, less
    the range. `layout` is the patch's first corner, the corners in a line and in all, and the
    lanes. `place` is the patch's first x and y, and the size of a pixel.
    """
    each = 2 if merged else 1

    @intrinsic
    def fill(
        _: Any, table: Any, coverage: Any, listeners: Any, corners: Any, layout: Any, place: Any
    ) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            table, coverage, listeners, corners, layout, place = arguments(
                context, builder, signature, values
            )
            corner, across, in_all, lanes = (builder.extract_value(layout, n) for n in range(4))
            place = [Vector.of(builder, builder.extract_value(place, n), PATCH) for n in range(3)]
            with cgutils.for_range(builder, lanes.type(CHANNEL_GROUP // each)) as turn:
                listener = listeners.row(turn.index, LISTENER_FIELDS)
                above = corners.row(turn.index, in_all) + corner
                _fill_for_one(
                    table.row(turn.index, each * TRACE_ENTRIES),
                    coverage,
                    [(listener + field).spread(PATCH) for field in range(LISTENER_FIELDS)],
                    (above, above + across),
                    place,
                    lanes,
                    merged,
                )

        return types.void(table, coverage, listeners, corners, layout, place), emit

    return fill


def _fill_for_one(
    table: Memory,
    coverage: Memory,
    own: list[Vector],
    corners: tuple[Memory, Memory],
    place: list[Vector],
    lanes: Any,
    merged: bool,
) -> None:
    (left, top, pixel), steps = place, Vector.counting(table.builder, PATCH)
    extra, below = (
        line.spread(PATCH) + ((line + 1).spread(PATCH) - line.spread(PATCH)) * steps * (1 / PATCH)
        for line in corners
    )
    down, dx, dy = (below - extra) * (1 / PATCH), left - own[X] + steps * pixel, top - own[Y]
    for row in range(0, PATCH_PIXELS, PATCH):
        squared = dy * dy + (dx * dx + 1e-6)
        inverse, cosine = squared.inverse_root(), own[NORMAL_Y] * dy + own[NORMAL_X] * dx
        sample = squared * inverse + extra
        heard, whole = (sample >= own[EARLIEST]) & (sample < own[LATEST]), sample.floor()
        weight = cosine.where(cosine >= 0) * (inverse * inverse * inverse) + own[FLAT]
        at, weight = own[START] + whole, weight.where(heard)
        traces = [(at, weight)]
        if merged:
            beam = (own[AXIS_X] * dy - own[AXIS_Y] * dx) * own[PER_SINE] * inverse + own[AHEAD]
            beam = beam.clip(own[LAST_BEAM] - 1e-3)  # Rounding must not take it past the ends.
            at, beyond = at + beam.floor() * own[STRIDE], weight * (beam - beam.floor())
            traces = [(at, weight - beyond), (at + own[STRIDE], beyond)]
        for n, (first, share) in enumerate(traces):
            entry, late = table + (n * TRACE_ENTRIES + row), share * (sample - whole)
            entry.store(first.where(heard).as_indices(lanes))
            (entry + PATCH_PIXELS).store(share - late)
            (entry + 2 * PATCH_PIXELS).store(late)
        (coverage + row).store((coverage + row).load(PATCH) + weight)
        dy, extra = dy + pixel, extra + down


fill_for_elements, fill_for_beams = _table_filler(merged=False), _table_filler(merged=True)


@intrinsic
def add_traces(_: Any, sums: Any, traces: Any, table: Any, at: Any, lanes: Any) -> Any:
    """Adds `traces[sample, lane]` to `sums[pixel, lane]`. `at` is `table`, as integers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        sums, traces, table, at, lanes = arguments(context, builder, signature, values)
        for count in LANE_COUNTS:
            with (
                builder.if_then(builder.icmp_signed("==", lanes, lanes.type(count))),
                cgutils.for_range(builder, lanes.type(PATCH_PIXELS)) as pixels,
            ):
                n = pixels.index
                _add_to_pixel(sums.row(n, count), traces, at + n, table + n, count)

    return types.void(sums, traces, table, at, lanes), emit


def _add_to_pixel(sums: Memory, traces: Memory, at: Memory, weights: Memory, lanes: int) -> None:
    total = sums.load(lanes)
    for entry in range(0, CHANNEL_GROUP * TRACE_ENTRIES, TRACE_ENTRIES):
        heard = traces + (at + entry).index()
        for step in range(2):
            weight = (weights + (entry + (1 + step) * PATCH_PIXELS)).spread(lanes)
            total = total + weight * heard.row(step, lanes).load(lanes)
    sums.store(total)
