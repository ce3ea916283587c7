"""One frame in a NumPy .npz file, in SI units. docs/imaging.md lists the keys."""

import hashlib
import math
import shutil
import zipfile
import zlib
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringscan_storage.layout import FrameLabels, ScanError
from ringscan_storage.writer import ScanWriter

MAX_BYTES = 2**29
_REQUIRED = ("signals", "element_xy_m", "sample_rate_hz", "t0_s")
# Wide enough for any instrument, and narrow enough to catch a value given in mm, µs, MHz or nm.
_RANGES = {
    "sample_rate_hz": (1e5, 1e10),
    "t0_s": (-1e-3, 1e-3),
    "sound_speed_m_s": (1000, 2500),
    "wavelength_m": (1e-7, 2e-5),
    "pulse_energy_j": (1e-12, 10),
}
_MAX_RADIUS_M = 1


def import_npz(source: Path, out: Path) -> None:
    arrays = _load(source)
    numbers = {key: _number(source, key, arrays[key]) for key in _RANGES if key in arrays}
    signals, xy_m = arrays["signals"], arrays["element_xy_m"]
    _check_frame(source, signals, xy_m)
    with source.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    writer = ScanWriter.create(
        out,
        frames_planned=1,
        samples=signals.shape[1],
        element_x_mm=xy_m[:, 0] * 1e3,
        element_y_mm=xy_m[:, 1] * 1e3,
        dtype=signals.dtype,
        attributes={
            "imported_from": {"name": source.name, "sha256": sha256},
            "simulated": False,
            "subject": None,
            "side": None,
            "sample_rate_hz": numbers["sample_rate_hz"],
            "first_sample_s": numbers["t0_s"],
            "sound_speed_m_s": numbers.get("sound_speed_m_s"),
            "water_temperature_c": None,
            "software_version": version("ringscan"),
        },
    )
    labels = FrameLabels(
        pulse_index=0,
        time_s=0,
        wavelength_nm=round(numbers.get("wavelength_m", math.nan) * 1e9, 3),
        z_mm=0,
        z_uncertainty_mm=math.nan,
        energy_mj=numbers.get("pulse_energy_j", math.nan) * 1e3,
        fluence_mj_cm2=math.nan,
    )
    try:
        writer.append(signals, labels)
        writer.finish("completed", {}, None)
    except BaseException:
        shutil.rmtree(out, ignore_errors=True)  # The source still holds everything.
        raise


def _load(source: Path) -> dict[str, NDArray[Any]]:
    arrays = {}
    try:
        with zipfile.ZipFile(source) as archive:
            members = {info.filename.removesuffix(".npy"): info for info in archive.infolist()}
            for key in members.keys() & {*_REQUIRED, *_RANGES}:
                if members[key].file_size > MAX_BYTES:
                    raise ValueError(f"{key} is over the limit of {MAX_BYTES // 2**20} MiB")
                with archive.open(members[key]) as member:
                    arrays[key] = np.lib.format.read_array(member, allow_pickle=False)
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise ScanError(f"{source} cannot be read as a NumPy .npz file: {error}.") from error
    if missing := [key for key in _REQUIRED if key not in arrays]:
        raise ScanError(f"{source} lacks {', '.join(missing)}. It needs {', '.join(_REQUIRED)}.")
    for key, array in arrays.items():
        if array.dtype.kind not in "iuf" or not np.isfinite(array).all():
            raise ScanError(f"{key} in {source} must hold real, finite numbers only.")
    return arrays


def _number(source: Path, key: str, array: NDArray[Any]) -> float:
    if array.size != 1:
        raise ScanError(f"{key} in {source} must be one number, and has {array.size}.")
    low, high = _RANGES[key]
    if not low <= (value := float(array.item())) <= high:
        raise ScanError(
            f"{key} in {source} is {value:g}, outside {low:g} to {high:g}. Give it in SI units."
        )
    return value


def _check_frame(source: Path, signals: NDArray[Any], xy_m: NDArray[Any]) -> None:
    if signals.ndim != 2 or not signals.size:
        raise ScanError(f"signals in {source} is {signals.shape}; it must be [channel, sample].")
    if xy_m.shape != (len(signals), 2):
        raise ScanError(
            f"element_xy_m in {source} is {xy_m.shape}. For signals of {len(signals)} channels "
            f"by {signals.shape[1]} samples it must be ({len(signals)}, 2)."
        )
    if (farthest_m := np.hypot(*xy_m.T).max()) > _MAX_RADIUS_M:
        raise ScanError(
            f"element_xy_m in {source} puts an element {farthest_m:g} m from the centre. "
            "Give it in metres."
        )
