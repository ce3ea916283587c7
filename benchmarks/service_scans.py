"""Full-size scans in real time: loss, waiting times, and what the instrument and the bench use.

    python -m benchmarks.service_scans [--scans 10] [--timelapse-s 20] [--small] [--folder DIR]

One service takes the default two-colour scan again and again. Each is read back whole, and compared
pulse by pulse with what the bench saw at the skin. Times are those at which a client hears of a
phase. Then two fresh services each take a time-lapse, the second ten times as long as the first.
It runs for about 12 minutes, and holds one scan on disk at a time.
"""

import statistics
import sys

from benchmarks.service_support import (
    TIMELAPSE,
    VOLUME,
    arguments,
    instrument_of,
    memory_mb,
    no_loss,
    progress,
    report,
    take_scan,
    under,
    warm_service,
)

MAX_MEMORY_MB = 500
MAX_DISK_BYTES = 15e9
MEMORY_SPREAD = 0.05
"""Two runs of one length differ too, by the few frames that happen to be in flight."""


def scans_in_a_row(options):
    scans = []
    with warm_service(options) as service, memory_mb(instrument_of(service)) as used_mb:
        for number in range(1, options.scans + 1):
            progress(f"Scan {number} of {options.scans}")
            scans.append(take_scan(service, VOLUME))
    return [
        no_loss("Scans in a row", scans),
        under("Warm prepare", [scan.prepare_s for scan in scans], 5, "s"),
        under("Last pulse to done", [scan.last_pulse_to_done_s for scan in scans], 2, "s"),
        under("Bench's CPU while acquiring", [scan.bench_cores for scan in scans], 0.5, "cores"),
        under("Instrument's memory", used_mb, MAX_MEMORY_MB, "MB", 0),
    ]


def timelapse(options, duration_s):
    progress(f"A time-lapse of {duration_s:g} s")
    with warm_service(options) as service, memory_mb(instrument_of(service)) as used_mb:
        return take_scan(service, TIMELAPSE | {"duration_s": duration_s}), used_mb


def memory_and_length(options):
    short_s, long_s = options.timelapse_s, 10 * options.timelapse_s
    measure = f"Instrument's peak memory, {short_s:g} s and {long_s:g} s time-lapses"
    target = f"no larger (within {MEMORY_SPREAD:.0%}), and under {MAX_MEMORY_MB} MB"
    short, short_mb = timelapse(options, short_s)
    if 10 * short.stored_bytes > MAX_DISK_BYTES:
        return [(measure, f"not run: it needs {short.stored_bytes / 1e8:.0f} GB", target, False)]
    long, long_mb = timelapse(options, long_s)
    figure = (
        f"{max(short_mb):.0f} and {max(long_mb):.0f} MB (medians {statistics.median(short_mb):.0f} "
        f"and {statistics.median(long_mb):.0f}), with {long.stored_bytes / 1e9:.1f} GB stored"
    )
    flat = max(long_mb) <= (1 + MEMORY_SPREAD) * max(short_mb)
    flat = flat and max(short_mb + long_mb) < MAX_MEMORY_MB
    return [no_loss("Time-lapses", [short, long]), (measure, figure, target, flat)]


def main():
    parser = arguments(__doc__)
    parser.add_argument("--scans", type=int, default=10)
    parser.add_argument("--timelapse-s", type=float, default=20)
    options = parser.parse_args()
    return report(options, scans_in_a_row(options) + memory_and_length(options))


if __name__ == "__main__":
    sys.exit(main())
