"""A service with short protocols, and the steps that the console's tests share."""

import re
import shutil
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from ringscan import Client
from ringscan.service.launcher import service_process
from ringscan.testing import Bench
from ringscan_simulators.process import run_bench
from ringscan_simulators.settings import BenchSettings
from tests.console.transcript import STILL

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "chrome")
"""The first takes half the processor time of the others."""
NO_GPU = ["--disable-gpu", "--disable-software-rasterizer"]
"""Or Chromium would emulate one."""
PATIENCE_MS = 45_000
SITE_PROTOCOLS = """
[[protocols]]
name = "Site sweep"
kind = "volume"
duration_s = 1
z_start_mm = 10
z_end_mm = 13
positions = ["centre", "outer"]

[[protocols]]
name = "Short film"
kind = "timelapse"
duration_s = 1
z_mm = 12
"""
SWEEP = {"kind": "volume", "side": "left", "duration_s": 1, "z_start_mm": 10, "z_end_mm": 13}
FILM = {"kind": "timelapse", "side": "left", "duration_s": 1, "z_mm": 12}
LONG = FILM | {"duration_s": 60}
STATE = "(await import('/console/js/core/state.js').catch(() => ({state: {}}))).state"
"""The patient's display has none, and cannot fetch it from a service that has died."""
FRESH_NEWS = f"""async () => {{
  const [state, fromMs] = [{STATE}, performance.now()];
  while (state.link !== "live" || state.heardAtMs <= fromMs) {{
    if (performance.now() - fromMs > {PATIENCE_MS}) throw new Error("The link did not come back.");
    await new Promise((resolve) => setTimeout(resolve, 20));
  }}
}}"""

expect.set_options(timeout=PATIENCE_MS)


@dataclass
class Service:
    url: str
    token: str
    pid: int
    client: Client
    bench: Bench


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, BROWSERS)), playwright.chromium.executable_path)
        if not Path(path).is_file():
            pytest.skip("there is no Chromium: install it, or run `playwright install chromium`")
        with playwright.chromium.launch(executable_path=path, args=NO_GPU) as browser:
            yield browser


@contextmanager
def site_service(folder, settings=None, edit_rig=str):
    rig_path = folder / "rig.toml"
    with run_bench(settings or BenchSettings.small(seed=0), rig_path) as process:
        rig_path.write_text(edit_rig(rig_path.read_text("utf-8")) + SITE_PROTOCOLS, "utf-8")
        with (
            closing(Bench(process.url, process.pid)) as bench,
            service_process(rig_path, folder / "data") as service,
            Client(service.url, service.token) as client,
        ):
            yield Service(service.url, service.token, service.pid, client, bench)


def button(page, name):
    return page.get_by_role("button", name=name, exact=isinstance(name, str))


def heading(page, name):
    return page.get_by_role("heading", name=name, exact=True)


def light(page):
    return page.get_by_role("status", name="Light")


def fault(page):
    return page.locator(".strip.fault")


def view(page, name):
    page.get_by_role("radio", name=name, exact=True).check()


def cue(page):
    return page.locator(".dial-words")


def tab_to(page, target, key="Tab"):
    expect(target).to_be_visible()
    for _ in range(40):
        if target.evaluate("node => node === document.activeElement"):
            return
        page.keyboard.press(key)
    raise AssertionError(f"{key} never reached {target}")


def ready_scan(service, plan):
    scan = service.client.wait(service.client.prepare(plan), "ready")
    assert scan.phase == "ready", scan.reason
    return scan


def plan_visit(page, subject, side="Left", protocol="Site sweep"):
    page.get_by_label("Subject", exact=True).fill(subject)
    view(page, side)
    page.get_by_role("radio", name=protocol).check()


def start_and_escape(page):
    """Escape overtakes a Start that is still on its way, and the scan then never begins."""
    with page.expect_response("**/start"):
        button(page, "Start").click()
    page.keyboard.press("Escape")


def start_a_hold(service, start, displays):
    """Gives the scan of `start` once every display says Hold. One that a busy machine holds up
    rightly lets her breathe for the rest of that scan, so another is started then."""
    for _ in range(3):
        scan = start()
        for display in displays:
            expect(cue(display)).to_have_text(re.compile(f"^(Hold|{STILL})$"))
        if all(cue(display).inner_text() == "Hold" for display in displays):
            return scan
        service.client.abort(scan)
        service.client.wait(scan, "done")
    pytest.fail("In three scans, the displays never all said Hold.")


def wait_for_light(page):
    expect(page.locator(".figure", has_text="Frames").locator("strong")).to_have_text(
        re.compile(r"^[1-9]")
    )


def assert_accessible(page):
    """On a busy machine axe freezes the page for so long that it distrusts its link, and Escape
    then means Stop. So this returns only once the page has had fresh news."""
    was_live = page.evaluate(f"async () => ({STATE}).link === 'live'")
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text("utf-8"))
    found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
    serious = [one for one in found if one["impact"] in ("serious", "critical")]
    assert [(one["id"], [node["html"] for node in one["nodes"]]) for one in serious] == []
    if was_live:
        page.evaluate(FRESH_NEWS)
