"""The arrays of a NumPy .npz file, read as streams. Nothing is ever unpickled."""

import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ringscan_storage.formats.stack import Stack
from ringscan_storage.layout import ScanError

# zipfile raises RuntimeError for a password, and for a method of compression that it lacks.
_DAMAGE = (
    OSError,
    ValueError,
    EOFError,
    RuntimeError,
    SyntaxError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


class NpzFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._archive() as archive:
            members = [name for name in archive.namelist() if name.endswith(".npy")]
        self.names = [name.removesuffix(".npy") for name in members]

    def stack(self, name: str) -> Stack:
        with self._archive() as archive, archive.open(f"{name}.npy") as member:
            shape, fortran, dtype = _header(member)
            if dtype.hasobject:
                raise ValueError(f"{name} holds Python objects")
            size = archive.getinfo(member.name).file_size - member.tell()
            if size != math.prod(shape) * dtype.itemsize:
                raise ValueError(f"{name} has {size} bytes, which is not {shape} of {dtype}")
        stored = (shape[::-1] if fortran else shape) or (1,)

        def slabs(rows: int) -> Iterator[NDArray[Any]]:
            with self._archive() as archive, archive.open(f"{name}.npy") as member:
                _header(member)
                while content := member.read(rows * math.prod(stored[1:]) * dtype.itemsize):
                    yield np.frombuffer(content, dtype).reshape(-1, *stored[1:])

        return Stack(stored, dtype, slabs, fortran)

    @contextmanager
    def _archive(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                yield archive
        except _DAMAGE as error:
            raise ScanError(
                f"{self.path} cannot be read as a NumPy .npz file: {error}. "
                "It may be cut off, or of another kind."
            ) from error


def _header(member: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    if np.lib.format.read_magic(member) == (1, 0):
        return np.lib.format.read_array_header_1_0(member)
    return np.lib.format.read_array_header_2_0(member)
