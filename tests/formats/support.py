import numpy as np

from ringscan_storage.reader import open_scan
from ringscan_storage.verify import verify_scan

COARSE = ("--pixel-mm", 4, "--speed-m-s", 1500)
LABELS = ("pulse_index", "time_s", "wavelength_nm", "z_mm", "energy_mj", "fluence_mj_cm2")


def signals(path):
    assert verify_scan(path).problems == []
    scan = open_scan(path)
    return np.stack([scan.read_frame(n) for n in range(scan.frames)])


def counts(*shape):
    return np.random.default_rng(0).integers(-2048, 2048, shape, np.int16)


def geometry(channels):
    angle = 2 * np.pi * np.arange(channels) / channels
    xy_m = 0.11 * np.column_stack([np.cos(angle), np.sin(angle)])
    return {"element_xy_m": xy_m, "sample_rate_hz": 40e6, "t0_s": 24e-6}


def refusal(ringscan, folder, *arguments, status=2):
    """The message of a command that must fail, and leave `folder` as it was."""
    before = set(folder.rglob("*"))
    ended, _, message = ringscan(*arguments)
    assert ended == status, message
    assert {
        path for path in set(folder.rglob("*")) - before if "annotations" not in path.parts
    } == set()
    return message
