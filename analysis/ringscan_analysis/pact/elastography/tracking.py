"""Demons registration of each frame to the first.

Each frame is first moved back by the field of the one before, so a few iterations on a lattice
find the remainder. It is moved back from pixels finer than the lattice: interpolating at the
lattice's own step would pull the field towards whole steps, which shows as rings of strain.
"""

import numpy as np
import PIL.Image
import SimpleITK as sitk  # noqa: N813
from scipy import ndimage

from ringscan_analysis.errors import AnalysisError
from ringscan_analysis.pact.elastography.timelapse import Timelapse
from ringscan_analysis.pact.projection import Floats, Mask
from ringscan_imaging.geometry import Doubles

_LATTICE_MM = 0.3
_DETAIL_MM = 0.3
"""Frames are blurred by this s.d., which sets how far the tissue may move between two of them."""
_SHADING_MM = 2.0
_REMAINDER_SMOOTHING_MM = 1.0
RESOLUTION_MM = 2.0
"""The s.d. of the field's smoothing. Strain is a derivative, so less is much noisier."""
_ITERATIONS = 3
_ROUNDS_PER_S, _MOST_ROUNDS = 20, 6
_MOST_ALIGNMENT = 0.5
_SKIN_MM = 4.0
"""The water beside the skin holds the field back for about this far."""


class Tracker:
    """Gives the frames' fields, which must be asked for in order."""

    def __init__(self, timelapse: Timelapse) -> None:
        self._timelapse, self._pixel_mm = timelapse, timelapse.pixel_mm
        self._stride = stride = max(int(_LATTICE_MM / self._pixel_mm + 1e-6), 1)
        self.step_mm = stride * self._pixel_mm
        self._detail_mm = max(_DETAIL_MM, self._pixel_mm)
        breast = np.ones(timelapse.shape, bool) if timelapse.breast is None else timelapse.breast
        if not breast[::stride, ::stride].any():
            raise AnalysisError(f"No pixel of {timelapse.name} lies inside the breast.")
        self._box = ndimage.find_objects(breast.astype(np.uint8))[0]
        self.corner_px = self._box[1].start, self._box[0].start
        """x and y of the lattice's first point, in the frames' pixels."""
        self.breast: Mask = breast[self._box][::stride, ::stride]
        depth = ndimage.distance_transform_edt(np.pad(self.breast, 1))[1:-1, 1:-1]
        self.interior: Mask = depth * self.step_mm > _SKIN_MM

        self._reference = self._prepared(0)[::stride, ::stride]
        self._fixed = _image(self._reference, self.step_mm)
        self._moving = self._fixed
        self._field_mm: Doubles = np.zeros((*self._reference.shape, 2))
        self._demons = sitk.DemonsRegistrationFilter()
        self._demons.SetStandardDeviations(_REMAINDER_SMOOTHING_MM / self.step_mm)
        self._demons.SetNumberOfIterations(_ITERATIONS)
        self._demons.SetMaximumRMSError(0)

    def register(self, n: int) -> Doubles:
        """`[row, column, (x, y)]` in mm: where each lattice point of frame 0 has gone."""
        gap_s = self._timelapse.times_s[n] - self._timelapse.times_s[n - 1]
        as_it_is = self._stride > 1
        self._moving = (_image if as_it_is else _doubled)(self._prepared(n), self._pixel_mm)
        for _ in range(min(max(round(_ROUNDS_PER_S * gap_s), 1), _MOST_ROUNDS)):
            remainder = self._demons.Execute(self._fixed, self._moved_back())
            self._field_mm = ndimage.gaussian_filter(
                self._field_mm + sitk.GetArrayViewFromImage(remainder),
                RESOLUTION_MM / self.step_mm,
                mode="nearest",
                axes=(0, 1),
            )
        return self._field_mm

    def match(self) -> Floats:
        """The local correlation of the frame last registered, moved back, with frame 0.

        Demons weighs faint and bright places alike, so one bright vessel must not vouch for the
        noise around it: the correlation is taken in small windows, and then averaged.
        """
        back = sitk.GetArrayFromImage(self._moved_back())
        products = np.stack([back * self._reference, back**2, self._reference**2])
        shared, first, second = self._blurred(products, 2 * self._detail_mm)
        correlation = shared / np.maximum(np.sqrt(first * second), 1e-6)
        return self._blurred(correlation, RESOLUTION_MM)

    def has_texture(self) -> Mask:
        """Where edges run in more than one direction. Motion along a lone edge cannot be seen."""
        down, across = np.gradient(self._reference)
        doubled_rad = 2 * np.arctan2(down, across)
        directions = np.stack([np.cos(doubled_rad), np.sin(doubled_rad)])
        alignment = np.hypot(*self._blurred(directions, RESOLUTION_MM))
        return np.asarray(alignment < _MOST_ALIGNMENT)

    def _blurred(self, values: Floats, sigma_mm: float) -> Floats:
        return np.asarray(ndimage.gaussian_filter(values, sigma_mm / self.step_mm, axes=(-2, -1)))

    def _moved_back(self) -> "sitk.Image":
        transform = sitk.DisplacementFieldTransform(_image(self._field_mm, self.step_mm))
        return sitk.Resample(self._moving, self._fixed, transform)

    def _prepared(self, n: int) -> Floats:
        """Demons takes any change of brightness for motion, so shading and gain are taken out."""
        frame = self._timelapse.read(int(self._timelapse.frames[n]))[self._box]
        detail = ndimage.gaussian_filter(frame, self._detail_mm / self._pixel_mm, truncate=3)
        detail -= ndimage.uniform_filter(detail, 2 * round(_SHADING_MM / self._pixel_mm) + 1)
        contrast = detail[:: self._stride, :: self._stride][self.breast].std(dtype=float)
        if not contrast > 1e-6 * np.abs(frame).max():
            at_s = self._timelapse.times_s[n]
            raise AnalysisError(f"The frame of {self._timelapse.name} at {at_s:.2f} s is blank.")
        return np.asarray(detail / np.float32(contrast))


def _image(values: Floats | Doubles, spacing_mm: float) -> "sitk.Image":
    image = sitk.GetImageFromArray(values, isVector=values.ndim == 3)
    image.SetSpacing((spacing_mm, spacing_mm))
    return image


def _doubled(values: Floats, spacing_mm: float) -> "sitk.Image":
    size = 2 * values.shape[1], 2 * values.shape[0]
    finer = PIL.Image.fromarray(values).resize(size, PIL.Image.Resampling.LANCZOS)
    image = _image(np.asarray(finer), spacing_mm / 2)
    image.SetOrigin((-spacing_mm / 4, -spacing_mm / 4))
    return image
