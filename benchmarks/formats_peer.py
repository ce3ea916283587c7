"""PATATO's side of benchmarks.formats. It runs under PATATO's own Python, with no ringscan."""

import sys

import numpy as np
from patato.io.ipasc.read_ipasc import IPASCInterface
from patato.io.msot_data import PAData
from patato.recon import ReferenceBackprojection

if __name__ == "__main__":
    file, out, pixels, field_m, speed_m_s = sys.argv[1:]
    data = PAData(IPASCInterface(file))
    rate_hz = data.get_sampling_frequency()
    traces = np.asarray(data.get_time_series().raw_data, np.float32)[0, 0]
    # PATATO only sums, and the sum of a point's odd pulse is zero. Its derivative is even.
    traces = -np.gradient(traces, axis=-1)
    grid = (int(pixels), int(pixels), 1), (float(field_m), float(field_m), 0)
    image = ReferenceBackprojection(*grid).reconstruct(
        traces, rate_hz, data.get_scan_geometry(), *grid, float(speed_m_s)
    )
    np.save(out, np.squeeze(image))
