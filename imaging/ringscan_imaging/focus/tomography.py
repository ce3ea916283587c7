"""From the extra path along each chord to the slowness of each cell, by least squares.

The water is held at its known speed. The unknowns are a field inside the outline, and a thin rim
along it, which stands for the skin and for small errors of the outline.

Chords alone blur the borders of gland and fat. So the field is asked to have few edges, and is
drawn gently to the two speeds that are commonest in it.
"""

from functools import cache

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import LinearOperator, cg

from ringscan_imaging.beamform.medium import Slowness, share_inside
from ringscan_imaging.focus.chords import ANGLES, CHORDS, DIRECTIONS
from ringscan_imaging.geometry import Floats, Grid, Outline
from ringscan_imaging.signals.source import Indices

_CELLS = 64
_RIM_PIECES = 24
_RIM_CELLS = 0.8
_RIM_STIFFNESS, _RIM_PULL = 100.0, 1.0
_SHORT = 0.5
"""Of the longest chord. Shorter ones graze the skin, and count for less."""
_EDGE = 1e-3
"""Steps in the field that are larger than this cost in proportion, and not as their square."""
_OUTLIER_WAVELENGTHS = 0.25
_REWEIGHTINGS, _ITERATIONS = 3, 11
_STEEPNESS = 9.0
_SETTLE_CELLS = 0.5
_SHARPEN = 0.5
_WILDEST = 0.5
"""A fit to noise may run away. Rays can still be traced through this, and the map is refused."""


@cache
def _chord_sums() -> sparse.csr_array:
    """`[chord, cell]`: the length of each chord in each cell, in cells."""
    middle = (_CELLS - 1) / 2
    offsets = ((np.arange(CHORDS) + 0.5) / CHORDS - 0.5) * _CELLS
    turns = np.exp(1j * ANGLES)[:, None, None]
    points = ((np.arange(_CELLS) - middle + 1j * offsets[:, None]) * turns).reshape(-1, _CELLS)
    chord, step = np.nonzero(np.abs(points) < middle)
    x, y = points.real[chord, step] + middle, points.imag[chord, step] + middle
    corners = [(np.floor(y) + i, np.floor(x) + j) for i in (0, 1) for j in (0, 1)]
    shares = np.concatenate([(1 - abs(y - i)) * (1 - abs(x - j)) for i, j in corners])
    cells = np.concatenate([i * _CELLS + j for i, j in corners]).astype(np.int32)
    places = np.tile(chord, 4).astype(np.int32), cells
    return sparse.csr_array((shares.astype("f"), places), (DIRECTIONS * CHORDS, _CELLS**2))


class Tomography:
    """One section's map, which starts even and is improved a step at a time."""

    def __init__(self, outline: Outline, first_guess: float) -> None:
        self._body = Slowness.of_body(outline, 1)
        fine = self._body.grid
        cell_mm = fine.pixel_mm * fine.columns / _CELLS
        coarse = Grid(cell_mm, _CELLS, _CELLS, outline.x_mm, outline.y_mm)
        filled = share_inside(outline, coarse).ravel()
        self._cells = np.flatnonzero(filled)
        self._deep = (
            outline.depth_mm(coarse.x_mm, coarse.y_mm[:, None]).ravel()[self._cells] > 2 * cell_mm
        )
        self._nearest = _nearest_of(self._cells)
        self._rim = _rim(outline, fine, _RIM_CELLS * cell_mm)
        rim = _rim(outline, coarse, _RIM_CELLS * cell_mm)
        basis = sparse.hstack([sparse.diags_array(filled).tocsc()[:, self._cells], rim])
        self._sums_mm = (_chord_sums() @ (cell_mm * basis).astype("f")).tocsr()
        lengths = _chord_sums() @ filled
        self._reliance = np.minimum(lengths / (_SHORT * lengths.max()), 1) ** 4
        self._steps = _steps(self._cells)
        self._ends = abs(self._steps)
        self._rows = sparse.vstack([self._sums_mm, self._steps], format="csr")
        self._spread = self._rows.T.tocsr()
        self._unknowns = np.zeros(basis.shape[1], np.float32)
        self._unknowns[: len(self._cells)] = first_guess

    def slowness(self, *, sharpened: bool = False) -> Slowness:
        """The map so far. `sharpened` draws the borders of two tissues finer than the cells."""
        field, rim = np.split(self._unknowns, [len(self._cells)])
        grid = self._body.grid
        zoom = grid.columns / _CELLS
        fine = ndimage.zoom(field[self._nearest], zoom, order=1, mode="nearest", grid_mode=True)
        if sharpened:
            fine += _SHARPEN * (self._as_two_tissues(fine) - fine)
        extra = self._body.extra * fine + (self._rim @ rim).reshape(fine.shape)
        return Slowness(grid, extra.clip(-_WILDEST, _WILDEST).astype(np.float32))

    def improve(
        self,
        missing_mm: Floats,
        sureness: Floats,
        wavelength_mm: float,
        smoothness: float,
        two_tissues: float,
    ) -> None:
        """Add what the chords lack. `two_tissues` draws each cell to the nearer of two speeds."""
        wanted_mm = self._sums_mm @ self._unknowns + missing_mm.ravel()
        sureness = sureness.ravel() * self._reliance
        typical = max(float(sureness.sum()), 1e-30) / sureness.size
        weights = sureness / np.float32(typical * wavelength_mm**2)
        robust = weights
        for _ in range(_REWEIGHTINGS):
            self._solve(wanted_mm, robust, self._stiffness(smoothness), *self._pull(two_tissues))
            misses = (wanted_mm - self._sums_mm @ self._unknowns) / wavelength_mm
            robust = weights / (1 + (misses / _OUTLIER_WAVELENGTHS) ** 2)

    def _stiffness(self, smoothness: float) -> Floats:
        """Of each step. Both directions count, so that a slanting edge costs no more."""
        steps = self._steps @ self._unknowns
        slopes = self._ends @ (self._ends.T @ steps**2) / (4 * _EDGE**2)
        stiffness = smoothness / np.sqrt(1 + slopes)
        stiffness[-_RIM_PIECES:] = _RIM_STIFFNESS
        return np.asarray(stiffness)

    def _pull(self, two_tissues: float) -> tuple[Floats, Floats]:
        """How hard each unknown is drawn, and to what."""
        cells = len(self._cells)
        pull, towards = np.full_like(self._unknowns, _RIM_PULL), np.zeros_like(self._unknowns)
        pull[:cells] = two_tissues
        if two_tissues:
            field = ndimage.gaussian_filter(self._unknowns[self._nearest], _SETTLE_CELLS)
            towards[:cells] = self._as_two_tissues(field.ravel()[self._cells])
        return pull, towards

    def _solve(
        self, wanted_mm: Floats, weights: Floats, stiffness: Floats, pull: Floats, towards: Floats
    ) -> None:
        all_weights = np.concatenate([weights, stiffness])

        def normal(unknowns: Floats) -> Floats:
            return np.asarray(
                self._spread @ (all_weights * (self._rows @ unknowns)) + pull * unknowns
            )

        system = LinearOperator((len(pull), len(pull)), normal, dtype=np.float32)
        right = self._sums_mm.T @ (weights * wanted_mm) + pull * towards
        self._unknowns = cg(system, right, self._unknowns, rtol=1e-6, maxiter=_ITERATIONS)[0]

    def _as_two_tissues(self, values: Floats) -> Floats:
        """Each value, moved most of the way to the nearer of the field's two commonest."""
        deep = np.sort(self._unknowns[: len(self._cells)][self._deep])
        low, high = float(deep[len(deep) // 20]), float(deep[-1 - len(deep) // 20])
        for _ in range(4):
            below = int(np.searchsorted(deep, np.float32((low + high) / 2)))
            low, high = float(deep[below // 2]), float(deep[(below + len(deep) - 1) // 2])
        split, gap = (low + high) / 2, high - low + 1e-6
        return np.asarray(split + gap / 2 * np.tanh(_STEEPNESS * (values - split) / gap))


def _nearest_of(cells: Indices) -> Indices:
    """`[y, x]`: which of `cells` is nearest, so that the field runs on beyond the outline."""
    number = np.full(_CELLS**2, -1)
    number[cells] = range(len(cells))
    square = number.reshape(_CELLS, _CELLS)
    nearest = ndimage.distance_transform_edt(
        square < 0, return_distances=False, return_indices=True
    )
    return np.asarray(square[tuple(nearest)])


def _steps(cells: Indices) -> sparse.csr_array:
    """The differences between neighbouring unknowns. The rim's come last."""
    pairs = []
    for stride in (1, _CELLS):
        has_next = np.flatnonzero(np.isin(cells + stride, cells))
        pairs.append([has_next, np.searchsorted(cells, cells[has_next] + stride)])
    pieces = len(cells) + np.arange(_RIM_PIECES)
    first, second = np.hstack([*pairs, [pieces, np.roll(pieces, 1)]])
    each = sparse.eye_array(len(cells) + _RIM_PIECES, dtype=np.float32, format="csr")
    return each[np.asarray(second, np.intp), :] - each[np.asarray(first, np.intp), :]


def _rim(outline: Outline, grid: Grid, width_mm: float) -> sparse.csr_array:
    """`[cell, piece]`: overlapping pieces of a band just inside the outline."""
    x_mm, y_mm = grid.x_mm, grid.y_mm[:, None]
    depth = outline.depth_mm(x_mm, y_mm).ravel() / grid.pixel_mm + 0.5
    share = depth.clip(0, 1) - (depth - width_mm / grid.pixel_mm).clip(0, 1)
    cells = np.flatnonzero(share)
    turns = np.arctan2(y_mm - outline.y_mm, x_mm - outline.x_mm).ravel()[cells] / (2 * np.pi)
    apart = ((turns[:, None] - np.arange(_RIM_PIECES) / _RIM_PIECES + 0.5) % 1 - 0.5) * _RIM_PIECES
    pieces = np.zeros((len(share), _RIM_PIECES), np.float32)
    pieces[cells] = share[cells, None] * (1 - abs(apart)).clip(0)
    return sparse.csr_array(pieces)
