"""How quickly the console's list of scans and its study page answer, with 100 scans and 10,000.

Each time is taken in Chromium, from the press until the frame after the new rows are in the page.
There are five scans to a subject, so 10,000 scans are of 2,000 subjects.
"""

import argparse
import asyncio
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from ringscan.service.simulated import running_service
from ringscan.study.manifest import manifest
from ringscan_acquisition.status import ScanStatus
from ringscan_api.examples import EXAMPLES
from ringscan_api.records.database import Database
from ringscan_api.records.index import ScanIndex
from tests.console.support import chromium

FEW = 100
FIRST_UTC = datetime(2025, 1, 1, tzinfo=UTC)
TARGET_MS = 500
SCANS_EACH = 5
STUDY_PAGE = 5
AS_FAST = 1.2
"""The study page counts as being as fast as the list if its median is within this ratio."""

TIMED = """async ([action, value]) => {
    const results = () => document.querySelector(".results");
    const enter = (type) => {
        const input = document.querySelector(`input[type=${type}]`);
        input.value = value;
        input.dispatchEvent(new Event("input"));
    };
    const startMs = performance.now();
    if (action === "open") location.hash = value;
    else if (action === "older") document.querySelector("[data-key=Older]").click();
    else enter(action);
    do await new Promise(requestAnimationFrame);
    while (!results() || results().ariaBusy || document.querySelector("aside .busy"));
    await new Promise(requestAnimationFrame);
    return [performance.now() - startMs, results().querySelectorAll("tbody a").length];
}"""
OPEN_LIST, OPEN_STUDY = "Open the list", "Open the study page, with its summary"
# The searches are for the oldest scans, which are the last that the index reaches.
STEPS = {
    OPEN_LIST: ("open", "/review", 25),
    "Turn a page": ("older", None, 25),
    "Search by subject (150 ms of it waits for more typing)": ("search", "P00001", SCANS_EACH),
    "Search by date (likewise)": ("date", "2025-01-02", 24),
    OPEN_STUDY: ("open", "/study", STUDY_PAGE * SCANS_EACH),
    "Turn a page of the study": ("older", None, STUDY_PAGE * SCANS_EACH),
    "Search the study (likewise)": ("search", "P00001", SCANS_EACH),
    "Open the readers' worklist, which finds no volume": ("open", "/reading", 0),
}


async def fill_index(data_dir, scans):
    """One scan an hour. Both pages read the index alone."""
    taken = {"phase": "done", "started": True, "outcome": "completed", "frames": 400}
    example = ScanStatus.model_validate(EXAMPLES["Scan"] | taken)
    data_dir.mkdir(parents=True)
    with closing(Database(data_dir)) as database:
        index = ScanIndex(database, data_dir)
        for n in range(scans):
            plan = example.plan.model_copy(update={"subject": f"P{n // SCANS_EACH:05}"})
            changes = {"id": str(n), "started_utc": FIRST_UTC + timedelta(hours=n), "plan": plan}
            index.put(example.model_copy(update=changes))
        await database.flush()


def manifest_s(service):
    """What `ringscan list --csv` does, without its start-up."""
    began_s = time.perf_counter()
    manifest(service.client.scans())
    return time.perf_counter() - began_s


def one_round(page):
    times_ms = {}
    for name, (action, value, rows) in STEPS.items():
        if action == "open":
            page.get_by_role("link", name="Visit", exact=True).click()
            page.locator(".estimate .gauge").wait_for()  # So that each opens from a quiet page.
        times_ms[name], shown = page.evaluate(TIMED, [action, value])
        assert shown == rows, f"{name}: {shown} rows, and not {rows}"
        if action in ("search", "date"):
            page.evaluate(TIMED, [action, ""])
    return times_ms


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scans", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=20)
    options = parser.parse_args()
    with ExitStack() as held:
        folder = Path(held.enter_context(tempfile.TemporaryDirectory(prefix="ringscan-benchmark-")))
        services = []
        for name, scans in (("few", FEW), ("many", options.scans)):
            asyncio.run(fill_index(folder / name / "data", scans))
            services.append(held.enter_context(running_service(folder / name)))
        listed_s = [manifest_s(service) for service in services]
        browser = held.enter_context(chromium())
        pages = [browser.new_page(viewport={"width": 1366, "height": 768}) for _ in services]
        for page, service in zip(pages, services, strict=True):
            page.goto(f"{service.url}/#token={service.token}")
            page.locator(".visit").wait_for()
        # Turn about, so that both meet the same load.
        rounds = [[one_round(page) for page in pages] for _ in range(options.rounds)]

    print(f"| Measure | {FEW} scans | {options.scans:,} scans | Ratio | Under {TARGET_MS} ms |")
    print("| --- | --- | --- | --- | --- |")
    met = []
    for name in STEPS:
        few, many = ([both[n][name] for both in rounds] for n in (0, 1))
        met.append(max(many) < TARGET_MS)
        print(
            f"| {name} | median {median(few):.0f} ms "
            f"| median {median(many):.0f}, worst {max(many):.0f} ms "
            f"| {median(many) / median(few):.2f} | {'met' if met[-1] else 'MISSED'} |"
        )
    study, listed = (median(both[1][name] for both in rounds) for name in (OPEN_STUDY, OPEN_LIST))
    met.append(study <= AS_FAST * listed)
    print(
        f"\nWith {options.scans:,} scans, the study page takes {study / listed:.2f} of the list's "
        f"time to open: {'met' if met[-1] else 'MISSED'}."
    )
    print("The manifest of every scan takes {:.2f} s and {:.2f} s.".format(*listed_s))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
