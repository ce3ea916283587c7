"""How deep each pixel lies in the body."""

import numpy as np

from ringscan_imaging.geometry import Floats, Grid, Outline

Box = tuple[slice, slice]

_STEPS_PER_RADIUS = 64
"""Three to each piece of an outline. Depth is worked out this finely, and is even in between."""


def depth_around(outline: Outline | None, grid: Grid, margin_mm: float) -> tuple[Box, Floats]:
    """The pixels that hold the body and a margin, and their depths in mm. Without one, all at 0."""
    if outline is None:
        return np.s_[0:, 0:], np.zeros((grid.rows, grid.columns), np.float32)
    step = max(int(min(outline.radii_mm) / grid.pixel_mm / _STEPS_PER_RADIUS), 1)
    points_mm, spans, nodes_mm = outline.points_mm, [], []
    for axis_mm, body_mm in ((grid.y_mm, points_mm.imag), (grid.x_mm, points_mm.real)):
        reach_mm = body_mm.min() - margin_mm, body_mm.max() + margin_mm
        first, end = np.searchsorted(axis_mm, reach_mm).tolist()
        spans.append(slice(first, end))
        nodes_mm.append(axis_mm[0] + grid.pixel_mm * np.arange(first, end + step, step))
    y_mm, x_mm = (nodes.astype(np.float32) for nodes in nodes_mm)
    depth_mm = outline.depth_mm(x_mm, y_mm[:, None])
    rows, columns = (span.stop - span.start for span in spans)
    across = _filled(depth_mm.T, step)[:columns].T.copy()
    return (spans[0], spans[1]), _filled(across, step)[:rows]


def _filled(rows: Floats, step: int) -> Floats:
    """With `step` rows in place of each but the last."""
    shares = np.arange(step, dtype=np.float32)[:, None] / step
    filled = np.diff(rows, axis=0)[:, None] * shares
    filled += rows[:-1, None]
    return np.asarray(filled.reshape((len(rows) - 1) * step, rows.shape[1]))
