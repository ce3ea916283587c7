"""All maps and features of a 1024² projection, against plain sliding windows.

    python -m benchmarks.pact_features [--windows 3000]

The plain version visits every pixel with NumPy and LAPACK, and skips empty windows as ringscan
does. It is timed on a random sample of windows, and scaled to the image. It is charged only for its
three maps, and ringscan for everything. Times are CPU seconds over all threads. Exits with 1 below
20 times.
"""

import argparse
import sys
import time

import numpy as np

from ringscan_analysis.pact.entropy import quantise
from ringscan_analysis.pact.features import breast_features
from ringscan_analysis.pact.projection import Projection
from ringscan_analysis.pact.skeleton import trace_skeleton
from tests.analysis.features import plain
from tests.analysis.features.phantoms import breast

SIDE_PX, PIXEL_MM, TARGET = 1024, 0.15, 20


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--windows", type=int, default=3000)
    windows = parser.parse_args().windows

    breast_features(Projection(breast(0, 64, PIXEL_MM), PIXEL_MM, "right"))  # Numba compiles.
    image = breast(0, SIDE_PX, PIXEL_MM, (100, 50, 20, 14), vessels=150)
    start = time.process_time()
    maps = breast_features(Projection(image, PIXEL_MM, "right")).maps
    fast_s = time.process_time() - start

    signal = maps.signal
    bins, labels = quantise(signal), trace_skeleton(maps.vessels).segments
    points = np.random.default_rng(0).integers(0, SIDE_PX, (windows, 2))
    versions = {
        "density": (plain.segment_count, labels, maps.density * (27 * PIXEL_MM) ** 2),
        "entropy": (plain.entropy, bins, maps.entropy),
        "directionality": (plain.directionality, signal, maps.directionality),
    }
    print(f"SIMULATED projection; {np.mean(maps.entropy > 0):.0%} of its windows hold signal.")
    plain_s = 0
    for name, (measure, source, fast) in versions.items():
        start = time.process_time()
        values = [measure(source, row, column) for row, column in points]
        seconds = (time.process_time() - start) * SIDE_PX**2 / windows
        plain_s += seconds
        error = abs(fast[*points.T] - values)
        print(f"plain {name}: {seconds:.0f} s; differs by {error.mean():.4f} on average")
    print(f"plain, from {windows} windows: {plain_s:.0f} s")
    print(f"ringscan: {fast_s:.1f} s, {plain_s / fast_s:.0f} times as fast (target {TARGET})")
    return int(plain_s < TARGET * fast_s)


if __name__ == "__main__":
    sys.exit(main())
