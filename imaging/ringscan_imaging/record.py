"""What is stored with a reconstruction: its axes, its source and every choice that made it."""

import numpy as np
from pydantic import BaseModel, ConfigDict

from ringscan_imaging.acoustics import Acoustics
from ringscan_imaging.checks import ScanChecks
from ringscan_imaging.geometry import Doubles, Grid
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


class Origin(_Model):
    name: str
    path: str
    data_sha256: str
    """Of the frames' checksums, their labels and the ring."""
    attributes_sha256: str
    """Of the attributes that a reconstruction depends on, subject and side among them."""
    subject: str | None
    side: str | None
    simulated: bool
    outcome: str | None
    started_utc: str | None


class Record(_Model):
    version: str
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
    pictures: list[str]
    """File names. The first is the one to show."""
