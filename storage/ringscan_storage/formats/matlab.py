"""The arrays of a MATLAB .mat file. Version 7.3 is streamed; older ones can only be read whole."""

import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatReadError

from ringscan_storage.formats import hdf5
from ringscan_storage.formats.stack import Stack
from ringscan_storage.layout import ScanError

MAX_WHOLE_BYTES = 2**29
_NUMERIC = {"double", "single", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64))}


class MatFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._streamed = h5py.is_hdf5(path)
        if self._streamed:
            with hdf5.opened(path) as file:
                self.names = [name for name in file if not name.startswith("#")]
        else:
            with self._reading():
                self._variables = {name: (shape, kind) for name, shape, kind in whosmat(path)}
            self.names = list(self._variables)

    def stack(self, name: str) -> Stack:
        if self._streamed:
            with hdf5.opened(self.path) as file:
                attributes = hdf5.member(file, name).attrs
                kind = np.asarray(attributes.get("MATLAB_class", "double")).astype(str).item()
                self._require_numeric(name, "empty" if "MATLAB_empty" in attributes else kind)
            return hdf5.stack(self.path, name, reversed_axes=True)
        shape, kind = self._variables[name]
        self._require_numeric(name, kind)
        if math.prod(shape) * np.dtype(kind).itemsize > MAX_WHOLE_BYTES:
            raise ScanError(
                f"{name} in {self.path} is over {MAX_WHOLE_BYTES >> 20} MiB. Save it again with "
                "save(..., '-v7.3'), which can be read at any size."
            )
        with self._reading():
            array = np.asarray(loadmat(self.path, variable_names=[name])[name])
        # MATLAB stores doubles that are whole numbers as integers.
        return Stack.of(array if array.dtype.kind == "c" else array.astype(kind, copy=False))

    def _require_numeric(self, name: str, kind: str) -> None:
        if kind not in _NUMERIC:
            raise ScanError(
                f"{name} in {self.path} is {kind}, and must be a numeric array. "
                "save(..., '-struct', 'name') turns a struct's fields into arrays."
            )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, TypeError, LookupError, MatReadError, zlib.error) as error:
            raise ScanError(
                f"{self.path} cannot be read as a MATLAB file: {error}. "
                "It may be cut off, or of another kind."
            ) from error
