"""Pictures against the scan's own clock, from outside: on the full-size bench, through REST.

python -m benchmarks.service_imaging [--runs N]
"""

import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import psutil

from benchmarks.service_support import (
    TIMELAPSE,
    VOLUME,
    arguments,
    defect_of,
    delete,
    memory_mb,
    now_s,
    progress,
    report,
    under,
    warm_service,
)

RATE_HZ = 20
KEEPS_UP_SHARE = 0.95


@dataclass
class Seen:
    defect: str | None
    previews_per_s: float
    preview_ages_s: list[float]
    """From each previewed frame's pulse until its picture had arrived."""
    quick_look_s: float
    """From the last pulse until the picture had arrived, as is the next."""
    pictures_s: float


def watch(service, plan):
    """Takes one scan as a console would, then deletes it."""
    client = service.client
    pulses_before = len(service.bench.state()["pulses"])
    scan = client.start(client.wait(client.prepare(plan), "ready"))
    with ThreadPoolExecutor() as threads:
        arrivals = threads.submit(lambda: [(now_s(), one.time_s) for one in client.previews(scan)])
        next(one for one in client.events() if one.scan.phase == "done")
    arrived_s = []
    for reconstruction in (False, True):
        scan = client.wait_for_jobs(scan, reconstruction=reconstruction)
        name = client.review(scan).pictures[0 if reconstruction else -1].name
        client.picture(scan, name)
        arrived_s.append(now_s())
    assert scan.reconstruction.state == "done", scan.reconstruction
    pulses = service.bench.state()["pulses"][pulses_before:]
    first_s, last_s = pulses[0]["time_s"], pulses[-1]["time_s"]
    seen = Seen(
        defect_of(scan, pulses),
        len(arrivals.result()) / scan.plan.duration_s,
        [at_s - first_s - time_s for at_s, time_s in arrivals.result()],
        arrived_s[0] - last_s,
        arrived_s[1] - last_s,
    )
    progress(
        f"{plan['kind']}: {scan.verdict}; {seen.previews_per_s:.1f} previews a second, quick look "
        f"{seen.quick_look_s:.1f} s, all {seen.pictures_s:.1f} s; {seen.defect or 'whole'}"
    )
    delete(scan)
    shutil.rmtree(service.data_dir / "reconstructions" / scan.id)
    return seen


def imaging_process(service):
    children = psutil.Process(service.pid).children()
    return next(child for child in children if "results.worker" in child.cmdline()[-1])


def compiling_under_light(options):
    """With nothing in Numba's cache, and a scan at once. Gives its defect and the cores taken."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        with warm_service(options) as service:
            client, worker = service.client, imaging_process(service)
            scan = client.start(client.wait(client.prepare(VOLUME), "ready"))
            used = []
            for phase in ("acquiring", "saving"):
                client.wait(scan, phase)
                used.append((now_s(), sum(worker.cpu_times()[:2])))
            scan = client.wait_for_jobs(scan, reconstruction=False)
            pulses = service.bench.state()["pulses"]
            progress(f"new installation: verdict after {now_s() - pulses[-1]['time_s']:.1f} s")
            defect = defect_of(scan, pulses)
        del os.environ["NUMBA_CACHE_DIR"]
    wall_s, cpu_s = np.subtract(used[1], used[0])
    return defect, cpu_s / wall_s


def main():
    parser = arguments(__doc__)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    fresh_defect, fresh_cores = compiling_under_light(options)
    with warm_service(options) as service:
        worker = imaging_process(service)
        while worker.cpu_percent(1):  # It is loading its code.
            time.sleep(0.1)
        with memory_mb(worker) as memory:
            lapses = [watch(service, TIMELAPSE) for _ in range(options.runs)]
            volumes = [watch(service, VOLUME) for _ in range(options.runs)]

    def preview_row(name, scans):
        rates = [scan.previews_per_s for scan in scans]
        age_s = np.median([age_s for scan in scans for age_s in scan.preview_ages_s])
        figure = (
            f"median {np.median(rates):.1f}, worst {min(rates):.1f} a second; {age_s:.2f} s old"
        )
        least = KEEPS_UP_SHARE * RATE_HZ
        return f"Preview in a {name}", figure, f"{least:g} of {RATE_HZ} Hz", min(rates) >= least

    defects = [fresh_defect, *(scan.defect for scan in lapses + volumes)]
    whole = f"{defects.count(None)} of {len(defects)} scans whole"
    rows = [
        preview_row("20 s time-lapse", lapses),
        preview_row("13 s two-colour scan", volumes),
        ("The writer meanwhile", whole, "no frame lost", not any(defects)),
        under("Last pulse to quick projection", [v.quick_look_s for v in volumes], 13 / 4, "s"),
        under("Last pulse to volume and pictures", [v.pictures_s for v in volumes], 2 * 13, "s"),
        under("Last pulse to a time-lapse's film", [t.pictures_s for t in lapses], 2 * 20, "s"),
        under("The imaging process's memory", np.array(memory) / 1e3, 4, "GB"),
        under(
            "Its share of a core under light, on a new installation", [fresh_cores], 0.05, "cores"
        ),
    ]
    return report(options, rows)


if __name__ == "__main__":
    sys.exit(main())
