"""PATATO's side of benchmarks.reconstruction. It runs under PATATO's own Python.

Each line of input is JSON that names a job. Each line of output is that job's wall and CPU time.
"""

import json
import sys
import time

import numpy as np
from patato.recon import ReferenceBackprojection


def back_project(signals, geometry_m, job):
    """One channel a call, which is several times as fast as all at once."""
    pixels, field_m = (job["pixels"], job["pixels"], 1), (job["field_m"], job["field_m"], 0)
    reconstruct = ReferenceBackprojection(pixels, field_m).reconstruct
    image = 0
    for k in range(len(geometry_m)):
        one = np.s_[k : k + 1]
        image += reconstruct(
            signals[..., one, :], job["rate_hz"], geometry_m[one], pixels, field_m, job["speed_m_s"]
        )
    return np.asarray(image)


if __name__ == "__main__":
    for line in sys.stdin:
        job = json.loads(line)
        signals, geometry_m = np.load(job["signals"]), np.load(job["geometry_m"])
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        image = back_project(signals, geometry_m, job)
        times = time.perf_counter() - wall_s, time.process_time() - cpu_s
        np.save(job["image"], image)
        print(json.dumps(times), flush=True)
