"""The service under many clients, and over many scans.

    python -m benchmarks.service_load [--clients 50] [--scans 100] [--small] [--folder DIR]

First a full-size scan runs while each client listens to the event stream, and also polls the rig,
the snapshot and the list of scans in turn, five times a second. Then a service on the small ring
takes short scans in a row. Its processes are measured at rest after each; the first tenth is left
out as warm-up, and the medians of the next tenth and the last are compared. About 10 minutes.
"""

import asyncio
import itertools
import statistics
import sys
import time

import aiohttp
import psutil

from benchmarks.service_support import (
    VOLUME,
    arguments,
    instrument_of,
    no_loss,
    now_s,
    progress,
    report,
    take_scan,
    under,
    warm_service,
)

POLL_S = 0.2
POLLED = ("/rig", "/snapshot", "/scans?limit=10")
SHORT = VOLUME | {"duration_s": 0.5, "z_end_mm": 1.5}
ALLOWED_GROWTH = {"memory, MB": 5, "threads": 0, "file handles": 0}
"""SQLite's page cache alone grows by 2 MB before it is full."""


async def listen(http, scanning):
    """The gaps between events, in seconds."""
    heard_s = []
    async with http.get("/api/v1/events") as stream:
        while not scanning.done():
            assert await stream.content.readuntil(b"\n\n"), "a listener was dropped"
            heard_s.append(now_s())
    return [later - earlier for earlier, later in itertools.pairwise(heard_s)]


async def poll(http, scanning):
    """The time that each answer took, in seconds."""
    waits_s, routes = [], itertools.cycle(POLLED)
    while not scanning.done():
        asked_s = now_s()
        async with http.get(f"/api/v1{next(routes)}") as answer:
            await answer.read()
        waits_s.append(now_s() - asked_s)
        await asyncio.sleep(POLL_S)
    return waits_s


async def crowd(service, clients):
    """One thread serves every client. A thread each would mostly measure the wait for the GIL."""
    async with aiohttp.ClientSession(
        service.url,
        headers={"authorization": f"Bearer {service.token}"},
        connector=aiohttp.TCPConnector(limit=0),
        raise_for_status=True,
    ) as http:
        scanning = asyncio.create_task(asyncio.to_thread(take_scan, service, VOLUME))
        listeners = asyncio.gather(*(listen(http, scanning) for _ in range(clients)))
        pollers = asyncio.gather(*(poll(http, scanning) for _ in range(clients)))
        return await asyncio.gather(scanning, listeners, pollers)


def scan_in_a_crowd(options):
    progress(f"A scan with {options.clients} clients")
    with warm_service(options) as service:
        scan, gaps_s, waits_s = asyncio.run(crowd(service, options.clients))
    waits_s = list(itertools.chain(*waits_s))
    answers = f"{len(waits_s)}: median {statistics.median(waits_s):.3f}, worst {max(waits_s):.2f} s"
    return [
        no_loss(f"A scan while {options.clients} clients poll and listen", [scan]),
        under("Gap between events, at the clients", list(itertools.chain(*gaps_s)), 0.5, "s"),
        ("Polls answered", answers, "all", True),  # A failed poll has raised by now.
    ]


def usage(process):
    handles = process.num_handles() if psutil.WINDOWS else process.num_fds()
    figures = process.memory_info().rss / 1e6, process.num_threads(), handles
    return dict(zip(ALLOWED_GROWTH, figures, strict=True))


def many_scans(options):
    scans = []
    with warm_service(options, small=True) as service:
        processes = {"API": psutil.Process(service.pid), "Instrument": instrument_of(service)}
        history = {name: [] for name in processes}
        for number in range(1, options.scans + 1):
            progress(f"Small scan {number} of {options.scans}")
            scans.append(take_scan(service, SHORT))
            time.sleep(0.2)  # The scan's threads and our event stream are still ending.
            for name, process in processes.items():
                history[name].append(usage(process))
    rows = [no_loss("Small scans in a row", scans)]
    tenth = max(1, options.scans // 10)
    for (name, samples), (what, allowed) in itertools.product(
        history.items(), ALLOWED_GROWTH.items()
    ):
        early = statistics.median(sample[what] for sample in samples[tenth : 2 * tenth])
        late = statistics.median(sample[what] for sample in samples[-tenth:])
        target = f"grows by at most {allowed}" if allowed else "no growth"
        rows.append(
            (f"{name}: {what}", f"{early:.4g} to {late:.4g}", target, late <= early + allowed)
        )
    return rows


def main():
    parser = arguments(__doc__)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--scans", type=int, default=100, help="at least 3")
    options = parser.parse_args()
    return report(options, scan_in_a_crowd(options) + many_scans(options))


if __name__ == "__main__":
    sys.exit(main())
