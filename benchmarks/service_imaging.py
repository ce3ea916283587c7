"""Pictures against the scan's own clock, from outside: on the full-size bench, through REST.

python -m benchmarks.service_imaging [--runs N] [--only new|timelapse|volume]

Each wait runs from the last pulse that the bench saw at the skin until a client holds the picture,
and is given as a share of the scan's duration. The client watches the preview all the while.
"""

import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from benchmarks.service_support import (
    TIMELAPSE,
    VOLUME,
    arguments,
    defect_of,
    delete,
    loaded_imaging_of,
    memory_mb,
    now_s,
    progress,
    report,
    under,
    warm_service,
)

RATE_HZ = 20
KEEPS_UP_SHARE = 0.95
VERDICT_SHARE, VOLUME_SHARE, FILM_SHARE = 0.08, 0.6, 2


@dataclass
class Seen:
    defect: str | None
    previews_per_s: float
    preview_ages_s: list[float]
    """From each previewed frame's pulse until its picture had arrived."""
    quick_look: float
    """From the last pulse until the picture came, over the scan's duration. As is the next."""
    pictures: float


def watch(service, plan):
    """Takes one scan as a console would, then deletes it."""
    client = service.client
    pulses_before = len(service.bench.state()["pulses"])
    scan = client.start(client.wait(client.prepare(plan), "ready"))
    with ThreadPoolExecutor() as threads:
        arrivals = threads.submit(lambda: [(now_s(), one.time_s) for one in client.previews(scan)])
        next(one for one in client.events() if one.scan.phase == "done")
        arrived_s = [now_s()]
        for reconstruction in (False, True):
            scan = client.wait_for_jobs(scan, reconstruction=reconstruction)
            name = client.review(scan).pictures[0 if reconstruction else -1].name
            client.picture(scan, name)
            arrived_s.append(now_s())
    assert scan.reconstruction.state == "done", scan.reconstruction
    pulses = service.bench.state()["pulses"][pulses_before:]
    first_s, last_s = pulses[0]["time_s"], pulses[-1]["time_s"]
    waits_s = np.subtract(arrived_s, last_s)
    seen = Seen(
        defect_of(scan, pulses),
        len(arrivals.result()) / scan.plan.duration_s,
        [at_s - first_s - time_s for at_s, time_s in arrivals.result()],
        *waits_s[1:] / scan.plan.duration_s,
    )
    progress(
        f"{plan['kind']}: {scan.verdict}; {seen.previews_per_s:.1f} previews a second; "
        "saved {:.2f} s, quick look {:.2f} s, all {:.2f} s; ".format(*waits_s)
        + (seen.defect or "whole")
    )
    delete(scan)
    # A time-lapse's deformation map may still be writing there.
    shutil.rmtree(service.data_dir / "reconstructions" / scan.id, ignore_errors=True)
    return seen


def on_a_new_installation(options):
    """With nothing in Numba's cache, and a scan as soon as the lamps are warm."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        with warm_service(options) as service:
            seen = watch(service, VOLUME)
        del os.environ["NUMBA_CACHE_DIR"]
    return seen


def preview_row(name, scans):
    rates = [scan.previews_per_s for scan in scans]
    age_s = np.median([age_s for scan in scans for age_s in scan.preview_ages_s])
    figure = f"median {np.median(rates):.1f}, worst {min(rates):.1f} a second; {age_s:.2f} s old"
    least = KEEPS_UP_SHARE * RATE_HZ
    return f"Preview in {name}", figure, f"{least:g} of {RATE_HZ} Hz", min(rates) >= least


def wait_row(name, shares, limit):
    return under(f"Last pulse to {name}", shares, limit, "of the scan", digits=3)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", choices=["new", "timelapse", "volume"])
    options, rows, scans = parser.parse_args(), [], []
    if options.only in (None, "new"):
        scans.append(on_a_new_installation(options))
        rows.append(preview_row("the first scan of a new installation", scans))
    if options.only != "new":
        with warm_service(options) as service:
            worker = loaded_imaging_of(service)
            with memory_mb(worker) as memory:
                lapses, volumes = (
                    [watch(service, plan) for _ in range(options.runs)]
                    if options.only in (None, plan["kind"])
                    else []
                    for plan in (TIMELAPSE, VOLUME)
                )
        scans += lapses + volumes
        if lapses:
            rows += [
                preview_row("a 20 s time-lapse", lapses),
                wait_row("a time-lapse's film", [one.pictures for one in lapses], FILM_SHARE),
            ]
        if volumes:
            looks, images = np.transpose([(one.quick_look, one.pictures) for one in volumes])
            rows += [
                preview_row("a 13 s two-colour scan", volumes),
                wait_row("the verdict and quick picture", looks, VERDICT_SHARE),
                wait_row("the full volume, with the map", images, VOLUME_SHARE),
            ]
        rows.append(under("The imaging process's memory", np.array(memory) / 1e3, 2, "GB"))
    whole = sum(scan.defect is None for scan in scans)
    figure = f"{whole} of {len(scans)} scans whole"
    rows.append(("The writer meanwhile", figure, "no frame lost", whole == len(scans)))
    return report(options, rows)


if __name__ == "__main__":
    sys.exit(main())
