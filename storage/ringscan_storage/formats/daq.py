"""A lab's own SonixDAQ downloads: one unit's folder, or a folder with one for each unit."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ringscan_storage.formats.daq_folder import CHANNELS, PROBE_ELEMENTS, DaqFolder
from ringscan_storage.formats.incoming import Incoming
from ringscan_storage.layout import ScanError

Wiring = Mapping[str, Mapping[int, int]]
"""For each unit's name, the element that each of its files holds."""


def natural_order(name: str) -> list[str | int]:
    """unit2 comes before unit10."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if n % 2 else part for n, part in enumerate(parts)]


def unit_folders(source: Path) -> list[Path]:
    def is_unit(folder: Path) -> bool:
        return any(path.suffix.lower() == ".daq" for path in folder.iterdir())

    if is_unit(source):
        return [source]
    units = [folder for folder in source.iterdir() if folder.is_dir() and is_unit(folder)]
    return sorted(units, key=lambda folder: natural_order(folder.name))


def read_daq(folders: Sequence[Path], wiring: Wiring | None, *, probe_order: bool) -> Incoming:
    """With no wiring, elements follow the files, or else the maker's connector, unit after unit."""
    if wiring is None:
        order = PROBE_ELEMENTS if probe_order else range(CHANNELS)
        wiring = {
            folder.name: {file: unit * CHANNELS + e for file, e in enumerate(order)}
            for unit, folder in enumerate(folders)
        }
    if len(wiring) != len(folders):
        raise ScanError(
            f"The rig has {len(wiring)} digitisers, but there are {len(folders)} folders of .daq "
            f"files: {', '.join(folder.name for folder in folders)}."
        )
    if (named := {folder.name: folder for folder in folders}).keys() == wiring.keys():
        folders = [named[name] for name in wiring]
    plugs = list(wiring.values())
    units = [DaqFolder.open(f, max(plug) + 1) for f, plug in zip(folders, plugs, strict=True)]
    if len({(unit.frames, unit.samples) for unit in units}) > 1:
        counts = "; ".join(f"{u.path.name} has {u.frames} frames of {u.samples}" for u in units)
        raise ScanError(
            f"The units disagree: {counts}. They number no triggers, so their frames cannot be "
            "matched."
        )
    shape = units[0].frames, sum(map(len, plugs)), units[0].samples

    def frames(_scratch: Path) -> Iterator[NDArray[np.int16]]:
        for blocks in zip(*(unit.read_frames() for unit in units), strict=True):
            frame = np.empty(shape[1:], np.int16)
            for plug, block in zip(plugs, blocks, strict=True):
                frame[list(plug.values())] = block[list(plug)]
            yield frame

    return Incoming(
        shape,
        np.dtype(np.int16),
        frames,
        [file for unit in units for file in unit.files],
        provenance={"units": [folder.name for folder in folders]},
    )
