"""A reconstruction's map of sound speed on disk: an OME-Zarr image inside the main one."""

from pathlib import Path

import numpy as np

from ringscan_imaging.errors import ImagingError
from ringscan_imaging.geometry import Floats, Grid
from ringscan_imaging.store.record import Record
from ringscan_imaging.store.slices import describe_array, describe_group, write_chunk
from ringscan_imaging.store.stored import IMAGE

SOUND_SPEED = "sound_speed"
_CELLS = 192


def speed_grid(record: Record) -> Grid:
    """The image's field, in cells a little finer than a map can tell apart."""
    grid = record.axes.grid
    return Grid(grid.columns * grid.pixel_mm / _CELLS, _CELLS, _CELLS)


def write_speeds(folder: Path, record: Record) -> Floats:
    """Stores and returns the speed that each slice was focused with, `[z, y, x]` in m/s."""
    grid, acoustics = speed_grid(record), record.acoustics
    media = [acoustics.medium(slice(z, z + 1)) for z in range(record.axes.shape[2])]
    drawn = {medium: medium.speeds_m_s(grid) for medium in set(media)}
    speeds_m_s = np.array([drawn[medium] for medium in media])
    placed = [
        {"type": "scale", "scale": [record.axes.step[2], grid.pixel_mm, grid.pixel_mm]},
        {"type": "translation", "translation": [record.axes.origin[2], grid.y_mm[0], grid.x_mm[0]]},
    ]
    scales = {
        "name": "Speed of sound in m/s, estimated for focusing"
        + " (SIMULATED)" * record.source.simulated,
        "axes": [{"name": name, "type": "space", "unit": "millimeter"} for name in "zyx"],
        "datasets": [{"path": "0", "coordinateTransformations": placed}],
    }
    group, shape = folder / IMAGE / SOUND_SPEED, list(speeds_m_s.shape)
    describe_array(group, dict(zip("zyx", shape, strict=True)), shape)
    write_chunk(group / "0/c/0/0/0", speeds_m_s)
    describe_group(group, {"ome": {"version": "0.5", "multiscales": [scales]}})
    return speeds_m_s


def read_speeds(folder: Path, record: Record) -> Floats | None:
    """As `write_speeds` stored them, on `speed_grid`. None if no map was used."""
    if not record.acoustics.has_map:
        return None
    import zarr  # Slow to import, and a reconstruction does not need it.

    try:
        speeds_m_s = np.asarray(zarr.open_array(folder / IMAGE / SOUND_SPEED / "0", mode="r")[:])
    except (OSError, ValueError, RuntimeError) as error:
        raise ImagingError(f"The map of sound speed in {folder} is damaged: {error}") from error
    if np.isnan(speeds_m_s).any():
        raise ImagingError(f"The map of sound speed in {folder} is missing.")
    return speeds_m_s
