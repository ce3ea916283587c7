"""Full-size scans beside two busy processes and a large file copy.

    python -m benchmarks.service_busy [--scans 20] [--copy-gb 6] [--small] [--folder DIR]

The three run throughout, at normal priority, each as a program of its own. The copy reads from the
scans' drive, and writes to it as fast as the system allows. A client watches each scan's preview.
Each scan is read back whole, and compared pulse by pulse with what the bench saw at the skin.
The instrument and the bench raise their priority.
On Linux that takes root, or a limit of -10 on `nice`.
It runs for about 10 minutes, and needs room for the file, its copy and one scan.
"""

import sys
from contextlib import ExitStack

import numpy as np

from benchmarks.other_programs import busy_cores, file_copy
from benchmarks.service_support import (
    VOLUME,
    arguments,
    instrument_of,
    loaded_imaging_of,
    memory_mb,
    no_loss,
    now_s,
    progress,
    report,
    take_scan,
    under,
    warm_service,
)

BUSY_PROCESSES = 2
MAX_MEMORY_MB = 500


def main():
    parser = arguments(__doc__)
    parser.add_argument("--scans", type=int, default=20)
    parser.add_argument("--copy-gb", type=float, default=6)
    options, scans = parser.parse_args(), []
    with warm_service(options) as service, ExitStack() as stack:
        loaded_imaging_of(service)
        instrument = instrument_of(service)
        nice = instrument.nice()
        copied_bytes = stack.enter_context(file_copy(options.copy_gb, options.folder))
        stack.enter_context(busy_cores(BUSY_PROCESSES))
        used_mb = stack.enter_context(memory_mb(instrument))
        began_s = now_s()
        for number in range(1, options.scans + 1):
            scans.append(scan := take_scan(service, VOLUME, watch_preview=True))
            progress(
                f"Scan {number} of {options.scans}: {scan.frames} frames, "
                f"{scan.previews_per_s:.1f} previews a second, "
                f"done {scan.last_pulse_to_done_s:.1f} s after the last pulse"
            )
        copy_mb_s = copied_bytes.value / 1e6 / (now_s() - began_s)
    rates = [scan.previews_per_s for scan in scans]
    previews = f"median {np.median(rates):.1f}, worst {min(rates):.1f} a second"
    done_s = [scan.last_pulse_to_done_s for scan in scans]
    done = f"median {np.median(done_s):.1f}, worst {np.max(done_s):.1f} s"
    return report(
        options,
        [
            ("The copy", f"{copy_mb_s:.0f} MB/s", "it runs", copy_mb_s > 0),
            ("The instrument's priority", nice, "none", True),
            no_loss("Scans", scans),
            ("Preview", previews, "it goes on", min(rates) > 0),
            ("Last pulse to done", done, "none", True),
            under("Instrument's memory", used_mb, MAX_MEMORY_MB, "MB", 0),
        ],
    )


if __name__ == "__main__":
    sys.exit(main())
