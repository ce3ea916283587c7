"""IPASC HDF5: one file from anywhere, or the files of one ringscan export."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from ringscan_storage.formats import hdf5
from ringscan_storage.formats.incoming import MAX_FRAMES, PER_FRAME, Facts, Incoming
from ringscan_storage.formats.ipasc_extras import (
    BEFORE_PULSE,
    DESCRIPTION,
    GROUP,
    SIGNALS,
    Description,
)
from ringscan_storage.formats.ipasc_fields import Fields
from ringscan_storage.layout import ScanError


def read_ipasc(paths: Sequence[Path]) -> Incoming:
    parts = [_read_file(path) for path in paths]
    if len(parts) == 1:
        return parts[0]
    exports = {part.provenance.get("export_id") for part in parts}
    if None in exports or len(exports) > 1:
        raise ScanError(
            f"{paths[0].parent} holds {len(paths)} HDF5 files that are not one ringscan export. "
            "Import them one at a time."
        )
    return _merged(parts)


def _read_file(path: Path) -> Incoming:
    with hdf5.opened(path) as file:
        if hdf5.member(file, SIGNALS) is None:
            raise ScanError(f"{path} is HDF5 but not IPASC: it has no {SIGNALS}.")
        if (kind := hdf5.text(file, "meta_data/dimensionality")) not in (None, "time"):
            raise ScanError(f"{path} holds no time series: its dimensionality is {kind!r}.")
        signals = hdf5.stack(path, SIGNALS)
        if not 2 <= len(signals.shape) <= 4 or not 0 < math.prod(signals.shape[2:]) <= MAX_FRAMES:
            raise ScanError(
                f"The signals in {path} are {signals.shape}. They must be [detectors, samples, "
                f"wavelengths, measurements], with 1 to {MAX_FRAMES} frames."
            )
        channels, samples, wavelengths, measurements = (*signals.shape, 1, 1)[:4]
        fields = Fields(file, wavelengths, measurements)
        facts = fields.facts()
        sizes = hdf5.numbers(file, "meta_data/sizes")
        if sizes is not None and sizes[sizes != 1].tolist() != [n for n in signals.shape if n != 1]:
            fields.warnings.append(f"sizes disagrees with the signals, which are {signals.shape}.")
        chunks, description = file[SIGNALS].chunks, hdf5.text(file, DESCRIPTION)
        labels = {n: hdf5.numbers(file, f"{GROUP}/{n}") for n in ("pulse_index", *PER_FRAME)}

    def frames(scratch: Path) -> Iterator[NDArray[Any]]:
        if chunks and math.prod(chunks[2:]) == 1:
            return _chunked_frames(path, SIGNALS)
        return signals.frames([*range(len(signals.shape) - 1, 1, -1), 0, 1], scratch)

    shape = wavelengths * measurements, channels, samples
    plain = Incoming(
        shape, signals.dtype, frames, [path], facts, fields.warnings, fields.provenance
    )
    return plain if description is None else _as_exported(plain, description, labels)


def _chunked_frames(path: Path, name: str) -> Iterator[NDArray[Any]]:
    with hdf5.opened(path) as file:
        dataset = hdf5.member(file, name)
        for index in np.ndindex(dataset.shape[:1:-1]):
            yield dataset[:, :, *index[::-1]]


def _as_exported(plain: Incoming, text: str, labels: dict[str, Any]) -> Incoming:
    path, (count, channels, samples) = plain.files[0], plain.shape
    changed = ScanError(
        f"{path} was changed after ringscan wrote it, and no longer fits its group {GROUP}. "
        "Delete that group to import it as plain IPASC."
    )
    try:
        description = Description.model_validate_json(text)
    except ValidationError as error:
        raise changed from error
    padding = description.padding
    if any(values is None or values.shape != (count,) for values in labels.values()):
        raise changed
    if padding < 0 and hdf5.stack(path, BEFORE_PULSE).shape != (channels, -padding, 1, count):
        raise changed

    def frames(scratch: Path) -> Iterator[NDArray[Any]]:
        if padding < 0:
            pairs = zip(_chunked_frames(path, BEFORE_PULSE), plain.frames(scratch), strict=True)
            yield from map(np.hstack, pairs)
            return
        for frame in plain.frames(scratch):
            if (frame[:, :padding] != frame[:, :1]).any():
                raise changed
            yield frame[:, padding:]

    pulse_index = labels.pop("pulse_index").astype(np.int64)
    stated = description.model_dump(exclude={"export_id", "files", "padding", "outcome"})
    alone = f"{path.name} is one of {description.files} files. Their folder gives the whole scan."
    return replace(
        plain,
        shape=(count, channels, samples - padding),
        frames=frames,
        facts=Facts(element_xy_mm=plain.facts.element_xy_mm, **stated, **labels),
        warnings=[alone] if description.files > 1 else [],
        provenance=description.model_dump(include={"export_id", "files"}),
        outcome=description.outcome,
        pulse_index=pulse_index,
    )


def _merged(parts: Sequence[Incoming]) -> Incoming:
    """The wavelengths of one scan, back in firing order."""
    first = parts[0]
    pulse_index = np.concatenate([np.asarray(part.pulse_index) for part in parts])
    if len(np.unique(pulse_index)) < len(pulse_index):
        raise ScanError(f"{first.files[0].parent} holds a file twice. Remove the copy.")
    order = np.argsort(pulse_index)
    owners = np.repeat(np.arange(len(parts)), [part.shape[0] for part in parts])[order]
    labels: dict[str, Any] = {
        name: np.concatenate([getattr(part.facts, name) for part in parts])[order]
        for name in PER_FRAME
    }

    def frames(scratch: Path) -> Iterator[NDArray[Any]]:
        streams = [part.frames(scratch) for part in parts]
        return (next(streams[owner]) for owner in owners)

    files = first.provenance["files"]
    return replace(
        first,
        shape=(len(order), *first.shape[1:]),
        frames=frames,
        files=[part.files[0] for part in parts],
        facts=replace(first.facts, **labels),
        warnings=[f"The export had {files} files; some are missing."] * (len(parts) < files),
        pulse_index=pulse_index[order],
    )
