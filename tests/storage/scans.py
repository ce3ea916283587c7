"""Small two-colour scans whose every sample and label is known."""

import numpy as np

from ringscan_storage.layout import FrameLabels, SkinPulse
from ringscan_storage.reader import open_scan
from ringscan_storage.writer import ScanWriter
from tests.exposure import oracle

ELEMENTS, SAMPLES, FRAMES = 8, 64, 6
X_MM = [110.0, 78.0, 0.0, -78.0, -110.0, -78.0, 0.0, 78.0]
Y_MM = X_MM[-2:] + X_MM[:-2]
ATTRIBUTES = {
    "subject": "P001",
    "side": "left",
    "simulated": True,
    "sample_rate_hz": 40e6,
    "first_sample_s": 24e-6,
    "plan": {"kind": "volume", "duration_s": 0.2, "wavelengths_nm": [1064, 755]},
    "rig": {
        "lasers": [
            {"wavelength_nm": 1064, "rate_hz": 20, "pulse_width_ns": 10},
            {"wavelength_nm": 755, "rate_hz": 10, "pulse_width_ns": 70},
        ]
    },
    "exposure": {"basis": "planned", "worst_ratio": 0.25, "pulses": FRAMES},
}


def signal(pulse):
    ramp = np.arange(ELEMENTS * SAMPLES).reshape(ELEMENTS, SAMPLES)
    return ((ramp * (2 * pulse + 37) + pulse) % 4096 - 2048).astype(np.int16)


def labels(pulse):
    period, step = divmod(pulse, 3)
    wavelength_nm, energy_mj = (755, 400 + pulse) if step == 1 else (1064, 1600 + pulse)
    time_s = period / 10 + step / 40
    z_uncertainty_mm = 0.2 if pulse == 1 else 0.1
    return FrameLabels(
        pulse, time_s, wavelength_nm, 3 * time_s, z_uncertainty_mm, energy_mj, energy_mj / 80
    )


def skin_pulses(count=FRAMES):
    return [
        SkinPulse(one.time_s, one.wavelength_nm, one.fluence_mj_cm2, 10, one.pulse_index != 4)
        for one in map(labels, range(count))
    ]


def measured(pulses):
    ratio = oracle.worst_ratio([(p.time_s, p.wavelength_nm, p.fluence_mj_cm2) for p in pulses])
    return {"exposure": {"basis": "measured", "worst_ratio": ratio, "pulses": len(pulses)}}


def begin(path, pulses=(), **changes):
    settings = {"frames_planned": FRAMES, "samples": SAMPLES, "attributes": ATTRIBUTES} | changes
    writer = ScanWriter.create(path, element_x_mm=X_MM, element_y_mm=Y_MM, **settings)
    for pulse in pulses:
        writer.append(signal(pulse), labels(pulse))
    return writer


def complete(path):
    begin(path, range(FRAMES)).finish("completed", measured(skin_pulses()), skin_pulses())
    return path


def assert_holds(path, pulses):
    scan = open_scan(path)
    assert scan.pulse_index.tolist() == list(pulses)
    assert scan.attributes["frames"] == scan.frames
    assert (scan.element_x_mm.tolist(), scan.element_y_mm.tolist()) == (X_MM, Y_MM)
    for frame, pulse in enumerate(pulses):
        assert np.array_equal(scan.read_frame(frame), signal(pulse))
        for name in ("time_s", "wavelength_nm", "z_mm", "energy_mj", "fluence_mj_cm2"):
            assert getattr(scan, name)[frame] == getattr(labels(pulse), name)


def chunk(path, frame):
    return path / f"signal/c/{frame}/0/0"


def flip_bit(file, byte, bit=0):
    content = bytearray(file.read_bytes())
    content[byte] ^= 1 << bit
    file.write_bytes(content)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}
