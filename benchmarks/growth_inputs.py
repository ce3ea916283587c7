"""The scans and records for `benchmarks.growth`, and the commands that it runs on each.

Each function fills the working folder for a `scale` of 1 or 10, and returns command lines in the
order in which they must run. All inputs are drawn or simulated.
"""

import os
import re
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.noise import noise_frames
from ringscan_imaging.jobs.reconstruct import reconstruct
from ringscan_imaging.jobs.warm_up import warm_up
from ringscan_imaging.settings import Settings
from ringscan_simulators.settings import BEADS, BenchSettings
from ringscan_storage.chunks import frame_path
from ringscan_storage.register import Register
from ringscan_storage.tables.writing import write_table
from ringscan_storage.writer import ScanWriter
from tests.api.processes import free_port
from tests.calibration import rigs
from tests.formats.dicom_peers import storescp
from tests.imaging import scans
from tests.storage import scans as stored
from tests.study.support import take


def write_scan(count, frames):
    """`data/one.zarr`, in which these frames take turns."""
    Path("data").mkdir()
    listed = stored.open_scan(take(Path("example"), "one", "P001")).attributes
    keep = ("id", "plan", "rig", "operator", "started_utc", "reason", "warnings")
    attributes = stored.ATTRIBUTES | {key: listed[key] for key in keep if key in listed}
    attributes["plan"] |= {"duration_s": count / 20}
    elements, samples = frames[0].shape
    ring_mm = 110 * np.exp(2j * np.pi * np.arange(elements) / elements)
    writer = ScanWriter.create(
        "data/one.zarr",
        frames_planned=count,
        samples=samples,
        element_x_mm=ring_mm.real,
        element_y_mm=ring_mm.imag,
        attributes=attributes | {"exposure": None},
    )
    for n in range(count):
        writer.append(frames[n % len(frames)], stored.FrameLabels(n, n / 20, 1064, 20, 0.1, 80, 1))
    writer.finish("completed", {}, None)
    return np.transpose([ring_mm.real, ring_mm.imag]) / 1e3


def to_exchange(count, frames):
    ring_m = write_scan(count, frames)
    signals = np.broadcast_to(frames[0], (count, *frames[0].shape))
    np.savez("a.npz", signals=signals, element_xy_m=ring_m, sample_rate_hz=40e6, t0_s=0)
    return [
        "verify data/one.zarr",
        "export data/one.zarr --format ipasc --out a.hdf5",
        "export data/one.zarr --format mat --out a.mat",
        "import a.hdf5 --out a.zarr",
        "import a.npz --out b.zarr --axes frame,channel,sample",
        "archive --data data --to vault --free",
        "restore --data data one",
    ]


def frames(scale):
    """A scan of 390 or 3,900 frames, each of 8 × 8,000 samples"""
    frame = np.random.default_rng(0).normal(0, 30, (8, 8000)).astype(np.int16)
    return to_exchange(390 * scale, [frame])


def full_frames(scale):
    """A scan of 39 or 390 frames, each of 512 × 4,000 samples. The larger is the usual 1.6 GB"""
    return to_exchange(39 * scale, list(noise_frames()))


def long_scan(scale):
    """A scan of 390 or 3,900 frames, each of 512 × 4,000 samples (16 GB), read from the drive"""
    write_scan(390 * scale, list(noise_frames()))
    for frame in range(390 * scale):  # Or the smaller alone would be read from memory.
        with frame_path(Path("data/one.zarr"), frame).open("rb") as chunk:
            os.posix_fadvise(chunk.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return ["verify data/one.zarr"]


def slices(scale):
    """A reconstruction of 40 or 400 slices of 256²"""
    scan = scans.take(Path("data/a.zarr"), BenchSettings.small(), 2 * scale, (20, 20), (1064,))
    Register(scan.parent).create()
    settings = Settings(pixel_mm=0.6, field_mm=153.6, speed_m_s=1500)
    reconstruct(scan, Path("data/reconstructions"), settings)
    return [
        "export data/reconstructions/a --format dicom --out a.dcm",
        "export data/reconstructions/a --format nifti --out a.nii",
        "export data/reconstructions/a --format mat --out a.mat",
        f"pacs set --host 127.0.0.1 --port {free_port()} --ae-title STORE --data data",
        "pacs send a --data data",
    ]


def to_reconstruct(duration_s, z_mm, wavelengths_nm):
    scans.take(Path("a.zarr"), scans.MEDIUM, duration_s, z_mm, wavelengths_nm)
    warm_up()  # So that the command's time holds no compiling.
    line = "reconstruct a.zarr --pixel-mm 0.4"
    return [f"{line} --out map", f"{line} --out two --no-speed-map"]


def sweep(scale):
    """A two-colour sweep of 39 or 390 mm, at the usual speed, on a ring of 256 elements"""
    return to_reconstruct(13 * scale, (0, 39 * scale), (1064, 755))


def time_lapse(scale):
    """A time-lapse of 20 or 200 s, on a ring of 256 elements"""
    return to_reconstruct(20 * scale, (20, 20), (1064,))


def study(scale):
    """A study of 30 or 300 tiny scans"""
    for n in range(30 * scale):
        take(Path("data"), f"scan{n}", f"P{n // 4:03}", frames=1)
    lines = [
        "study",
        "study --must-enrol",
        "enrol P900",
        "correct scan0 --side right --reason mistyped",
        "merge P001 --into P002 --reason mistyped",
        "archive --to vault",
        "archive --to vault --subject P003 --free",
        "blank --identifier P001",
        "audit --csv audit.csv",
        "withdraw P004 --yes --also vault",
        "pacs queue",
    ]
    return [*(f"{line} --data data" for line in lines), "restore --all --from vault --data anew"]


def pulses(scale):
    """A table of 3,900 or 39,000 pulses"""
    pulse = {"wavelength_nm": 1064, "fluence_mj_cm2": 1}
    write_table(Path("a.csv"), [{"time_s": n / 20} | pulse for n in range(3900 * scale)])
    return ["exposure --pulses a.csv"]


def bursts(scale):
    """Bursts and a phantom's scan of 0.5 or 5 s, on a ring of 64 elements"""
    with rigs.virtual_rig(Path("wrong").resolve(), Path("rig.toml")) as rig:
        rig.boot()
        taken = [rigs.burst(rig, bead.z_mm, duration_s=0.5 * scale) for bead in BEADS]
        reference_mj = np.mean([one.energy_mj for one in rig.bench.triggers])
    with rigs.virtual_rig(Path("sound").resolve(), Path("sound.toml"), rigs.SOUND) as rig:
        phantom = rigs.phantom_scan(rig.boot(), duration_s=0.5 * scale)
    for n, path in enumerate(taken):
        path.rename(f"{n}.zarr")
    phantom.rename("phantom.zarr")
    given = " ".join(f"{n}.zarr" for n in range(len(taken))) + " --rig rig.toml --yes"
    beam = "--wavelength-nm 1064 --beam-diameter-mm 100 --reference-uncertainty 0.05"
    readings = f"--hottest-mj {reference_mj / 810:.2f}" + f" --reference-mj {reference_mj:.0f}" * 3
    return [
        f"calibrate wiring {given}",
        f"calibrate geometry {given}",
        f"calibrate fluence {given} {beam} {readings}",
        "qa phantom.zarr --history history",
    ]


INPUTS = (frames, full_frames, long_scan, slices, sweep, time_lapse, study, pulses, bursts)


@contextmanager
def pacs_for(lines):
    """DCMTK's receiver, on the port of this machine that a line names, if one does."""
    if port := re.search(r"pacs set .*--port (\d+)", "\n".join(lines)):
        with storescp(int(port[1]), "vault", "--promiscuous"):
            yield
    else:
        yield
