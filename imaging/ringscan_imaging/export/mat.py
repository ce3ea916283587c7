"""One wavelength of a scan or of a reconstruction as a MAT-file, a frame or a slice at a time.

The format is level 5, which MATLAB, Octave and SciPy all read. SciPy writes the small variables.
It would hold the large one in memory twice, so that one is appended here as a stream.
"""

import math
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import savemat

from ringscan_imaging.errors import ImagingError
from ringscan_imaging.export.channel import Channel
from ringscan_imaging.progress import Step
from ringscan_storage.formats.incoming import PER_FRAME
from ringscan_storage.layout import ELEMENT_COLUMNS
from ringscan_storage.reader import Scan

MAX_VARIABLE_BYTES = 2**31 - 256
_CODES = {
    # The array's class and its data type, from tables 1-3 and 1-1 of "MAT-File Format".
    "float64": (6, 9),
    "float32": (7, 7),
    "int8": (8, 1),
    "uint8": (9, 2),
    "int16": (10, 3),
    "uint16": (11, 4),
    "int32": (12, 5),
    "uint32": (13, 6),
    "int64": (14, 12),
    "uint64": (15, 13),
}
_INT8, _INT32, _UINT32, _MATRIX = 1, 5, 6, 14
_SCAN_FACTS = (
    "sample_rate_hz",
    "first_sample_s",
    "sound_speed_m_s",
    "water_temperature_c",
    "impulse_response",
    "outcome",
)


def write_signals(
    path: Path, scan: Scan, frames: NDArray[np.intp], warnings: list[str], step: Step
) -> None:
    """`signal` is sample × element × frame."""
    facts = {name: scan.attributes.get(name) for name in _SCAN_FACTS}
    facts |= {name: getattr(scan, name)[frames] for name in ("pulse_index", *PER_FRAME)}
    facts |= {name: getattr(scan, name) for name in ELEMENT_COLUMNS}

    def planes() -> Iterator[NDArray[Any]]:
        signal = None
        for frame in frames:
            signal = scan.read_frame(frame, signal)
            yield signal
            step.advance(1 / scan.frames)

    dtype = np.promote_types(scan.dtype, "f4") if scan.dtype.kind == "f" else scan.dtype
    shape = (scan.samples, scan.elements, len(frames))
    _write(path, facts | _marks(scan, warnings), "signal", shape, dtype, planes())


def write_image(path: Path, channel: Channel, warnings: list[str], step: Step) -> None:
    """`image` is y × x × z × time."""
    times, colours, heights, rows, columns = channel.record.axes.shape
    facts: dict[str, Any] = {f"{axis}_mm": channel.image.coordinates(axis) for axis in "xyz"}
    facts["time_s"] = channel.image.coordinates("t")
    facts["wavelength_nm"] = channel.wavelength_nm
    facts["verdict"] = channel.record.checks.summary

    def planes() -> Iterator[NDArray[Any]]:
        for values in channel.slices():
            yield values.T
            step.advance(1 / (times * colours * heights))

    shape = (rows, columns, heights, times)
    _write(path, facts | _marks(channel.scan, warnings), "image", shape, np.dtype("f4"), planes())


def _marks(scan: Scan, warnings: list[str]) -> dict[str, Any]:
    marks = {name: scan.attributes.get(name) for name in ("subject", "side", "simulated")}
    return marks | {"warnings": " ".join(warnings)}


def _write(
    path: Path,
    facts: Mapping[str, Any],
    name: str,
    shape: Sequence[int],
    dtype: np.dtype[Any],
    planes: Iterable[NDArray[Any]],
) -> None:
    """The file's first axis runs fastest, so each plane is `shape[1]` × `shape[0]`."""
    size_bytes = math.prod(shape) * dtype.itemsize
    if size_bytes > MAX_VARIABLE_BYTES:
        raise ImagingError(
            f"One wavelength takes {size_bytes / 2**30:.1f} GiB, and a MAT-file's variable holds "
            "2 GiB. Export IPASC, which MATLAB's h5read opens, or NIfTI, which niftiread opens."
        )
    array_class, data_type = _CODES[dtype.name]
    header = (
        _element(_UINT32, struct.pack("=2I", array_class, 0))
        + _element(_INT32, struct.pack(f"={len(shape)}i", *shape))
        + _element(_INT8, name.encode())
        + struct.pack("=2I", data_type, size_bytes)
    )
    padding = bytes(-size_bytes % 8)
    small = {key: _plain(value) for key, value in facts.items()}
    savemat(path, small, appendmat=False, oned_as="column")
    with path.open("ab") as file:
        file.write(struct.pack("=2I", _MATRIX, len(header) + size_bytes + len(padding)) + header)
        for plane in planes:
            file.write(np.ascontiguousarray(plane, dtype.name).data)
        file.write(padding)


def _plain(value: Any) -> Any:
    """What is not known is empty. Numbers are doubles, since MATLAB rounds sums with an integer."""
    if isinstance(value, str | bool):
        return value
    return np.empty((0, 0)) if value is None else np.asarray(value, float)


def _element(data_type: int, content: bytes) -> bytes:
    return struct.pack("=2I", data_type, len(content)) + content + bytes(-len(content) % 8)
