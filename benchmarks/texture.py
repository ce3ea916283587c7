"""Texture features beside MIRP's on the same image, and the memory of a full-size mammogram.

    python -m benchmarks.texture [--mirp-python PATH] [--rounds 3]

MIRP may live in an environment of its own. Both are handed the ten grey levels of a drawn
mammogram, and build the four matrices. MIRP takes more features from them than the paper's 39.
The two take turns, and the best round of each is shown. Memory is the peak of one whole
`ringscan mammo features`, with its overlay and report.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from ringscan_analysis.mammography.choices import Stated, Window
from ringscan_analysis.mammography.features import TEXTURE_FAMILIES
from ringscan_analysis.mammography.mammogram import read_mammogram
from ringscan_analysis.mammography.windowing import LEVEL_COUNT, apply_window
from tests.analysis.mammo.support import drawn_breast, save_raw
from tests.analysis.mammo.test_texture import IBSI_TEXTURE

FULL_SIZE, PIXEL_MM, LIMIT_GB = (4096, 3328), 0.07, 2
MIRP_NAMES = ("cm_{}_d1_2d_s_mrg", "ngt_{}_2d", "rlm_{}_2d_s_mrg", "szm_{}_2d")


def whole_command(image, folder):
    """Peak gigabytes and CPU seconds. It must be the first child process."""
    program = Path(sys.executable).with_name("ringscan")
    command = [program, "mammo", "features", image, "--out", folder / "out"]
    subprocess.run(command, check=True, capture_output=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_maxrss * unit / 1e9, usage.ru_utime + usage.ru_stime


def with_ringscan(levels):
    """By MIRP's names, and on its scales."""
    found = {}
    families = zip(TEXTURE_FAMILIES.values(), MIRP_NAMES, IBSI_TEXTURE.values(), strict=True)
    for (_, compute), name, tags in families:
        found |= zip(map(name.format, tags.split()), compute(levels).values(), strict=False)
    found[MIRP_NAMES[0].format("sum_avg")] *= 2 * LEVEL_COUNT**2
    found[MIRP_NAMES[0].format("joint_var")] *= LEVEL_COUNT**2
    return found


def compare(levels, peer, folder, rounds):
    """Wall and CPU seconds for each, and the largest relative difference in a feature."""
    np.save(folder / "levels.npy", levels)
    ours, theirs = [], []
    for _ in range(rounds):
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        features = with_ringscan(levels)
        ours.append((time.perf_counter() - wall_s, time.process_time() - cpu_s))
        print(folder / "levels.npy", file=peer.stdin, flush=True)
        answer = json.loads(peer.stdout.readline())
        theirs.append(answer["times"])
    difference = max(abs(value / answer["features"][name] - 1) for name, value in features.items())
    return np.min(ours, axis=0), np.min(theirs, axis=0), difference


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--mirp-python", default=sys.executable)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    command = [options.mirp_python, Path(__file__).with_name("texture_peer.py")]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        counts = drawn_breast(shape=(FULL_SIZE[0] // 4, FULL_SIZE[1] // 4))[0]
        counts = np.random.default_rng(0).poisson(counts.repeat(4, 0).repeat(4, 1))
        image = save_raw(folder / "full.dcm", counts.astype(np.uint16), PIXEL_MM)
        peak_gb, cpu_s = whole_command(image, folder)
        met = [peak_gb < LIMIT_GB]
        print(
            f"{FULL_SIZE[1]} × {FULL_SIZE[0]} mammogram, 327 features: {peak_gb:.2f} GB and "
            f"{cpu_s:.1f} s of CPU. Under {LIMIT_GB} GB: {'met' if met[0] else 'MISSED'}.\n"
        )
        mammogram = read_mammogram(image, Stated())
        windowed = apply_window(mammogram.brightness, mammogram.breast, Window.RANGE)
        print("| Image | ringscan, ms (CPU) | MIRP (CPU) | Ratio (CPU) | Target | Difference |")
        print("| --- | --- | --- | --- | --- | --- |")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, text=True, **pipes) as peer:
            for factor in (16, 4, 1):
                levels = windowed.levels(factor)
                ours, theirs, difference = compare(levels, peer, folder, options.rounds)
                ratio = theirs / ours
                met.append(ratio[0] >= 1)
                print(
                    f"| {levels.shape[1]} × {levels.shape[0]} "
                    f"| {1e3 * ours[0]:.1f} ({1e3 * ours[1]:.1f}) "
                    f"| {1e3 * theirs[0]:.0f} ({1e3 * theirs[1]:.0f}) "
                    f"| {ratio[0]:.1f} ({ratio[1]:.1f}) "
                    f"| 1: {'met' if met[-1] else 'MISSED'} | {difference:.0e} |",
                    flush=True,
                )
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
