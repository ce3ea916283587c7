"""What is stored with a reconstruction: its axes, its source and every choice that made it."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ringscan_imaging.acoustics import Acoustics
from ringscan_imaging.checks import ScanChecks
from ringscan_imaging.geometry import Doubles, Grid
from ringscan_imaging.origin import Origin
from ringscan_imaging.settings import Settings
from ringscan_imaging.source import Kind


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True)


class Axes(_Model):
    """Each tuple is in the order t, c, z, y, x."""

    shape: tuple[int, int, int, int, int]
    origin: tuple[float, float, float, float, float]
    step: tuple[float, float, float, float, float]
    wavelengths_nm: list[float | None]

    def coordinates(self, axis: str) -> Doubles:
        n = "tczyx".index(axis)
        return self.origin[n] + self.step[n] * np.arange(self.shape[n], dtype=float)

    @property
    def grid(self) -> Grid:
        return Grid(self.step[4], self.shape[4], self.shape[3])


class Record(_Model):
    settings: Settings
    source: Origin
    kind: Kind
    axes: Axes
    acoustics: Acoustics
    cutoff_mhz: float
    energy_scaled: bool
    """Whether values are per mJ of pulse energy. They are relative in either case."""
    channels_left_out: list[int]
    frames_left_out: list[int]
    frames_shown: list[list[int | None]] | None
    """For a time-lapse, the scan's frame at each `[c][t]`."""
    white_levels: list[float]
    """For each wavelength, a value to show as white in any of its slices."""
    checks: ScanChecks
    pictures: list[Annotated[str, Field(pattern=r"^[\w.+-]+\.(png|gif)$")]]
    """File names. The first is the one to show."""
