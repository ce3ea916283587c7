"""How quickly the console opens one scan, at two sizes: its page, a comparison and a case to read.

    python -m benchmarks.console_scan [--rounds 5] [--keep DIR]

The smaller study has 2 scans of one subject, each of 390 frames and 324² × 41 voxels. The larger
has ten times the scans, the frames and the voxels, which makes its volumes the usual 1024² × 41.
Each time is taken in Chromium, from the press until the frame after the pictures are in the page.
"""

import argparse
import itertools
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from ringscan import VolumePlan
from ringscan_api.examples import EXAMPLES
from ringscan_imaging.jobs.reconstruct import reconstruct
from ringscan_imaging.settings import Settings
from tests.console.support import chromium, site_service
from tests.imaging import scans

SCALES = 1, 10
MOST_GROWTH = 12
TIMED = """async ([press, wanted, count]) => {
    const startMs = performance.now();
    if (press.startsWith("/")) location.hash = press;
    else document.querySelector(`input[value="${press}"]`).click();
    while (document.querySelectorAll(wanted).length < count) {
        if (performance.now() - startMs > 120000) throw new Error(`${wanted} never came`);
        await new Promise(requestAnimationFrame);
    }
    await new Promise(requestAnimationFrame);
    return performance.now() - startMs;
}"""
STEPS = {
    "Open a scan": ("/scan/0", ".scan .picture img", 1),
    "Show its checks, with every pulse's energy": ("Quality", ".quality svg", 1),
    "Show its slices": ("Slices", ".scan .picture img", 1),
    "Compare it with the other breast": ("/compare/0", ".compare .picture img", 2),
    "Open it as a case to read": ("/case/0", ".place canvas[aria-label*=Front]", 1),
}


def fill_study(data, scale):
    """The first two are the left and right breast of one visit, and are reconstructed."""
    fired = list(scans.pulses(scans.SMALL, 13 * scale))
    frames = [scans.render(scans.SMALL, pulse) for pulse in fired[:: len(fired) // 39]]
    settings = Settings(pixel_mm=153.6 / round(324 * scale**0.5), field_mm=153.6, speed_m_s=1500)
    listed = {name: EXAMPLES["Scan"][name] for name in ("operator", "started_utc")}
    listed |= {"reason": None, "exposure": None, "warnings": []}
    for n, side in zip(range(2 * scale), itertools.cycle(("left", "right"))):
        plan = VolumePlan(kind="volume", subject="P001", side=side, visit=str(n // 2))
        own = {"id": str(n), "side": side, "plan": plan.model_dump(mode="json")}
        stored = fired if n < 2 else fired[:1]
        writer = scans.begin(data / f"{n}.zarr", scans.SMALL, len(stored), **listed, **own)
        for pulse in stored:
            writer.append(frames[pulse.pulse_index * len(frames) // len(fired)], pulse)
        writer.finish("completed", {}, None)
        if n < 2:
            reconstruct(writer.path, data / "reconstructions", settings)


def one_round(browser, service):
    """In a new profile, which has nothing in its cache."""
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        page = context.new_page()
        page.goto(f"{service.url}/#token={service.token}")
        page.locator(".estimate .gauge").wait_for()
        return {name: page.evaluate(TIMED, list(step)) for name, step in STEPS.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the studies")
    options = parser.parse_args()
    with ExitStack() as held:
        scratch = held.enter_context(tempfile.TemporaryDirectory(prefix="ringscan-benchmark-"))
        folders = [Path(options.keep or scratch, str(scale)) for scale in SCALES]
        for folder, scale in zip(folders, SCALES, strict=True):
            if not folder.exists():
                fill_study(folder / "data", scale)
        services = [held.enter_context(site_service(folder)) for folder in folders]
        browser = held.enter_context(chromium())
        # Turn about, so that both meet the same load.
        rounds = [[one_round(browser, one) for one in services] for _ in range(options.rounds)]

    print("| Measure | Smaller | Larger | Growth (the job's is 10) | |\n" + "| --- " * 5 + "|")
    met = []
    for name in STEPS:
        small_ms, large_ms = (median(both[n][name] for both in rounds) for n in (0, 1))
        met.append(large_ms <= MOST_GROWTH * small_ms)
        print(
            f"| {name} | {small_ms:.0f} ms | {large_ms:.0f} ms | {large_ms / small_ms:.1f} "
            f"| {'met' if met[-1] else 'MISSED'} |"
        )
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
