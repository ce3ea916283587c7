"""MIRP's side of benchmarks.texture. It runs under MIRP's own Python.

Each line of input names an array of grey levels. Each line of output is JSON: times and features.
"""

import json
import sys
import time
from contextlib import redirect_stdout

import numpy as np
from mirp import extract_features


def features_of(levels):
    return extract_features(
        image=levels[None].astype(float),
        mask=levels[None] > 0,
        by_slice=True,
        base_discretisation_method="none",
        base_feature_families=["glcm", "ngtdm", "glrlm", "glszm"],
        glcm_spatial_method="2d_slice_merge",
        glrlm_spatial_method="2d_slice_merge",
        glszm_spatial_method="2d",
        ngtdm_spatial_method="2d",
    )[0]


if __name__ == "__main__":
    for line in sys.stdin:
        levels = np.load(line.strip())
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        with redirect_stdout(sys.stderr):  # MIRP logs to standard output.
            table = features_of(levels)
        times = time.perf_counter() - wall_s, time.process_time() - cpu_s
        features = table.select_dtypes("number").iloc[0].to_dict()
        print(json.dumps({"times": times, "features": features}), flush=True)
