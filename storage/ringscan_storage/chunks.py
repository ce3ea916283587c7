"""Chunks as Zarr's codecs encode them: little-endian bytes, Blosc for a frame, then CRC-32C.

zarr-python is not used here. It never calls fsync, it reads a missing chunk as the fill value, and
it runs a thread of its own.
"""

import os
from pathlib import Path
from typing import Any

import blosc
import numpy as np
from numpy.typing import NDArray

from ringscan_storage.crc import checksum
from ringscan_storage.files import make_folder, write_file
from ringscan_storage.layout import SIGNAL, DamagedScan, ScanError

BLOSC_LEVEL = 5
_CHECKSUM_OF_SEALED = 0x48674BC7  # Of any bytes followed by their own CRC-32C.

Bytes = bytes | NDArray[np.uint8]

blosc.set_nthreads(1)  # Its pool would compete with the instrument's threads.
blosc.set_releasegil(True)


def seal_for(content: bytes | NDArray[Any]) -> bytes:
    """What follows the content in its chunk."""
    return checksum(content).to_bytes(4, "little")


def sealed(content: bytes) -> bytes:
    return content + seal_for(content)


def is_intact(chunk: Bytes) -> bool:
    return len(chunk) > 4 and checksum(chunk) == _CHECKSUM_OF_SEALED


def content_of(chunk: Bytes) -> NDArray[np.uint8]:
    """Without a copy."""
    return np.frombuffer(chunk, np.uint8)[:-4]


def stored_checksum(chunk: bytes) -> int:
    return int.from_bytes(chunk[-4:], "little")


def read_chunk(path: Path, what: str) -> bytes:
    try:
        chunk = path.read_bytes()
    except FileNotFoundError:
        raise ScanError(f"{what} is missing: there is no file {path}.") from None
    except OSError as error:
        raise ScanError(f"{what} cannot be read: {error}.") from error
    if not is_intact(chunk):
        raise DamagedScan(f"{what} is damaged: {path} fails its checksum.")
    return chunk


def require_recorded(
    chunk: bytes, recorded: int, all_recorded: NDArray[np.uint32] | None, what: str
) -> None:
    """A whole chunk may still be another frame's, or another scan's."""
    crc32c = stored_checksum(chunk)
    if crc32c == recorded:
        return
    if all_recorded is not None and (owners := np.flatnonzero(all_recorded == crc32c)).size:
        raise DamagedScan(f"{what} holds the data of frame {owners[0]}.")
    raise DamagedScan(f"{what} is not the data that was recorded: its chunk was replaced.")


def frames_folder(scan: Path) -> Path:
    return scan.joinpath(SIGNAL, "c")


def frame_folder(scan: Path, frame: int) -> Path:
    return scan.joinpath(SIGNAL, "c", str(frame))


def frame_path(scan: Path, frame: int) -> Path:
    return scan.joinpath(SIGNAL, "c", str(frame), "0", "0")


def frames_with_a_folder(scan: Path) -> list[int]:
    with os.scandir(frames_folder(scan)) as entries:
        return sorted(int(entry.name) for entry in entries if entry.name.isdecimal())


def place_for_frame(scan: Path, frame: int) -> Path:
    path = frame_path(scan, frame)
    make_folder(path.parent.parent)
    make_folder(path.parent)
    return path


def keep_memory_for_frames(frame_bytes: int) -> None:
    """glibc maps fresh pages for any block that is larger than the largest it has seen freed.

    Blosc's output starts at a frame's size, but is cut down before it is freed. Each frame would
    therefore fault its pages in again, which costs as much as compressing it.
    """
    np.empty(frame_bytes + 2**16, np.uint8)


def write_frame(scan: Path, frame: int, signal: NDArray[Any]) -> int:
    """Returns the chunk's checksum."""
    packed = blosc.compress(signal.data, signal.itemsize, BLOSC_LEVEL, blosc.BITSHUFFLE, "lz4")
    seal = seal_for(packed)
    write_file(place_for_frame(scan, frame), packed, seal)
    return stored_checksum(seal)


def decode_frame(chunk: bytes, signal: NDArray[Any], what: str) -> None:
    """Fills `signal`, which must be writable and contiguous."""
    # Blosc trusts the two sizes in its header, and would leave a larger buffer partly unwritten.
    unpacked, packed = (int.from_bytes(chunk[at : at + 4], "little") for at in (4, 12))
    if (unpacked, packed) != (signal.nbytes, len(chunk) - 4):
        elements, samples = signal.shape
        raise ScanError(f"{what} does not hold {elements} × {samples} samples of {signal.dtype}.")
    try:
        blosc.decompress_ptr(content_of(chunk), signal.ctypes.data)
    except blosc.blosc_extension.error as error:
        raise ScanError(f"{what} cannot be decompressed: {error}.") from error
