"""Writes an incoming recording as a scan: whole, or not at all."""

import errno
import hashlib
import math
import os
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import numpy as np

from ringscan_storage.files import rename, sync_folders
from ringscan_storage.formats.incoming import (
    MAX_FRAME_BYTES,
    MAX_FRAMES,
    MAX_RADIUS_RATIO,
    PER_FRAME,
    Doubles,
    Facts,
    Incoming,
)
from ringscan_storage.formats.named_facts import RANGES
from ringscan_storage.layout import FrameLabels, ScanError
from ringscan_storage.writer import ScanWriter

Progress = Callable[[float, str], None]

_REQUIRED = {
    "element_xy_mm": ("element_xy_m", "--ring-radius-mm"),
    "sample_rate_hz": ("sample_rate_hz", "--sample-rate-hz"),
    "first_sample_s": ("t0_s", "--first-sample-us (0 is at the pulse)"),
}
_NOT_ATTRIBUTES = {"element_xy_mm", "z_uncertainty_mm", *PER_FRAME}


def require_free(out: Path) -> None:
    if out.suffix != ".zarr":
        raise ScanError(f"A scan's name ends in .zarr: try {out}.zarr.")
    if os.path.lexists(out):
        raise FileExistsError(errno.EEXIST, "A scan is never overwritten", str(out))


def store(source: Path, incoming: Incoming, out: Path, progress: Progress) -> None:
    count, _, samples = incoming.shape
    facts = incoming.facts
    xy_mm = _checked_geometry(source, incoming)
    labels = _labels(facts, count)
    origin = {
        "name": source.resolve().name,
        "time_utc": datetime.now(UTC).isoformat(),
    }
    attributes = {
        **dict.fromkeys(("simulated", "subject", "side", "sound_speed_m_s", "water_temperature_c")),
        **{name: value for name, value in facts.known().items() if name not in _NOT_ATTRIBUTES},
        "id": f"imported-{uuid.uuid4().hex}",
        "software_version": version("ringscan"),
        "warnings": [*incoming.warnings, *_obstacles(facts, xy_mm, labels)],
    }
    # A gap counts as a lost frame, so one wavelength of a whole scan is numbered afresh.
    keeps_gaps = incoming.outcome != "completed" and incoming.pulse_index is not None
    pulse_index = np.asarray(incoming.pulse_index if keeps_gaps else range(count))
    uncertainty_mm = math.nan if facts.z_uncertainty_mm is None else facts.z_uncertainty_mm

    out.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(".partial", ".", out.parent) as scratch,
        _digesting(incoming.files) as digest,
        ThreadPoolExecutor(1, "sync") as syncer,
    ):
        writer = ScanWriter.create(
            Path(scratch, "scan"),
            frames_planned=count,
            samples=samples,
            element_x_mm=xy_mm[:, 0],
            element_y_mm=xy_mm[:, 1],
            dtype=incoming.dtype,
            attributes=attributes,
        )
        progress(0, "Reading frames")
        syncing = syncer.submit(writer.sync)
        for n, frame in enumerate(incoming.frames(Path(scratch))):
            if frame.dtype.kind == "f" and not np.isfinite(frame).all():
                raise ScanError(f"Frame {n} of {source} must hold finite numbers only.")
            values = {name: float(column[n]) for name, column in labels.items()}
            writer.append(
                frame, FrameLabels(int(pulse_index[n]), z_uncertainty_mm=uncertainty_mm, **values)
            )
            if syncing.done() and writer.sync_is_due(0):
                syncing.result()
                syncing = syncer.submit(writer.sync)
            progress((n + 1) / count, "Reading frames")
        syncing.result()
        origin |= {"sha256": digest.result()} | incoming.provenance
        writer.finish(incoming.outcome, {"imported_from": origin}, None)
        require_free(out)
        rename(writer.path, out)
    sync_folders([out.parent])


def _checked_geometry(source: Path, incoming: Incoming) -> Doubles:
    (count, channels, samples), dtype = incoming.shape, incoming.dtype
    if dtype.kind not in "iuf" or dtype.itemsize > 8:
        raise ScanError(f"The signals in {source} are {dtype}, and must be real numbers.")
    if min(incoming.shape) < 1:
        raise ScanError(f"{source} is empty: {count} frames of {channels} × {samples} samples.")
    if count > MAX_FRAMES or channels * samples * dtype.itemsize > MAX_FRAME_BYTES:
        raise ScanError(
            f"{source} has {count} frames of {channels} × {samples} samples. The limits are "
            f"{MAX_FRAMES} frames, and {MAX_FRAME_BYTES >> 20} MiB a frame."
        )
    known = incoming.facts.known()
    if missing := [ways for name, ways in _REQUIRED.items() if name not in known]:
        keys, options = (", ".join(column) for column in zip(*missing, strict=True))
        raise ScanError(
            f"{source} lacks {keys}. Give what is missing with {options}, "
            f"or with --key, --geometry or --rig. {incoming.listing()}".rstrip()
        )
    xy_mm: Doubles = known["element_xy_mm"]
    if xy_mm.shape != (channels, 2):
        raise ScanError(
            f"There are {len(xy_mm)} elements, and the signals have {channels} channels by "
            f"{samples} samples. If the axes of a sinogram are in another order, give --axes."
        )
    return xy_mm


def _labels(facts: Facts, count: int) -> dict[str, Doubles]:
    # A lone frame is its own origin of time and height.
    known = ({"time_s": [0], "z_mm": [0]} if count == 1 else {}) | facts.known()
    labels = {}
    for name in PER_FRAME:
        values = np.asarray(known.get(name, [math.nan]), float)
        if len(values) not in (1, count):
            raise ScanError(f"There are {count} frames, but {len(values)} values of {name}.")
        labels[name] = np.broadcast_to(values, count)
    if (back := np.flatnonzero(np.diff(labels["time_s"]) < 0)).size:
        raise ScanError(f"Frame {back[0] + 1} is timed before frame {back[0]}.")
    labels["time_s"] = labels["time_s"] - np.nan_to_num(labels["time_s"][0])
    return labels


def _obstacles(facts: Facts, xy_mm: Doubles, labels: dict[str, Doubles]) -> Iterator[str]:
    """What stands between this scan and a true image."""
    if np.isnan(labels["time_s"]).all():
        yield "The frames' times are not known. To reconstruct, import with --frame-rate-hz."
    if np.isnan(labels["z_mm"]).all():
        yield "The frames' heights are not known. To reconstruct, import with --z-mm."
    low_hz, high_hz = RANGES["sample_rate_hz"]
    if not low_hz <= (facts.sample_rate_hz or 0) <= high_hz:
        yield f"The sample rate is {facts.sample_rate_hz:g} Hz, which cannot be reconstructed."
    radii_mm = np.hypot(*xy_mm.T)
    if radii_mm.max() > MAX_RADIUS_RATIO * radii_mm.min():
        yield "The elements are not on a ring or arc around the origin, so they give no image."


@contextmanager
def _digesting(files: Sequence[Path]) -> Iterator[Future[str]]:
    """The SHA-256 of the files' contents, one after another, taken while other work goes on."""
    unwanted = threading.Event()

    def digest() -> str:
        so_far = hashlib.sha256()
        for path in files:
            with path.open("rb") as file:
                while not unwanted.is_set() and (block := file.read(2**19)):
                    so_far.update(block)
        return so_far.hexdigest()

    with ThreadPoolExecutor(1, "digest") as pool:
        try:
            yield pool.submit(digest)
        finally:
            unwanted.set()
