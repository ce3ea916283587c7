"""How fast the reading room moves through a volume of the default size, beside Review's slices.

    python -m benchmarks.reading_slices [--keep DIR]

A key moves one slice, and the next is pressed once the browser has shown that one. Review's slices
are drawn by the service, and are timed without being shown.
"""

import argparse
import re
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import expect

from ringscan_imaging.jobs.reconstruct import reconstruct
from ringscan_imaging.settings import Settings
from tests.analysis.read_case import BENCH, take_case
from tests.console.support import chromium, site_service

TARGET_PER_S = 20
MOVE = """async (canvas, count) => {
  const seen = [], begun = performance.now();
  for (let n = 0; n < count; n++) {
    const key = n % 20 < 10 ? "PageUp" : "PageDown";
    canvas.dispatchEvent(new KeyboardEvent("keydown", { key }));
    await new Promise(requestAnimationFrame);
    if (canvas.ariaLabel !== seen.at(-1)) seen.push(canvas.ariaLabel);
  }
  return (1000 * seen.length) / (performance.now() - begun);
}"""


def full_volume(data):
    if not (scan := data / "full.zarr").exists():
        data.mkdir(parents=True, exist_ok=True)
        take_case(scan, duration_s=2, z_mm=(0, 40))
    settings = Settings(tissue_speed_m_s=BENCH.tissue_speed_m_s)
    return reconstruct(scan, data / "reconstructions", settings).record.axes.shape[2:]


def in_the_browser(service, browser):
    token = service.client.add_token(f"reader-{time.time_ns()}", "reader").token
    page, rates = browser.new_page(viewport={"width": 1920, "height": 1080}), {}
    page.goto(f"{service.url}/#token={token}")
    page.get_by_role("link", name="P001").click()
    began_s, large = time.monotonic(), page.locator(".place canvas").first
    expect(large).to_have_accessible_name(re.compile("Front"), timeout=300_000)
    print(f"The volume was on view after {time.monotonic() - began_s:.1f} s.")
    page.get_by_role("slider", name="Slab", exact=True).fill("1")
    for view in ("Front", "Side", "Axial", "Turned"):
        page.get_by_role("radio", name=view).check()
        rates[view] = large.evaluate(MOVE, 100)
    return rates


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--keep", type=Path, help="a folder that keeps the volume")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        shape = full_volume(folder / "data")
        print(f"SIMULATED. {' x '.join(map(str, shape))} voxels.")
        with site_service(folder) as service, chromium() as browser:
            service.client.slice_picture("full", z=0)  # Waits for the imaging process.
            began_s = time.monotonic()
            for z in range(shape[0]):
                service.client.slice_picture("full", z=z)
            peer = shape[0] / (time.monotonic() - began_s)
            rates = in_the_browser(service, browser)
    for view, rate in rates.items():
        print(f"{view}: {rate:.0f} a second, {rate / peer:.1f} times Review's {peer:.0f}.")
    return int(min(rates[view] for view in ("Front", "Side", "Axial")) < TARGET_PER_S)


if __name__ == "__main__":
    sys.exit(main())
