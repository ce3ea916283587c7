"""The service dies or freezes in a breath-hold, with four screens watching."""

import signal
import time
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from ringscan import Client
from ringscan.testing import Bench
from ringscan_simulators.process import run_bench
from ringscan_simulators.settings import BenchSettings
from tests.api.processes import command, free_port, kill_all, lives, until
from tests.api.support import pulses
from tests.console.support import (
    assert_accessible,
    button,
    cue,
    fault,
    heading,
    light,
    ready_scan,
    start_a_hold,
    wait_for_light,
)
from tests.console.transcript import (
    ENGINEERS_WORDS,
    NOTICE_S,
    RECORDER,
    STILL,
    Truth,
    said,
    untruths,
)

pytestmark = pytest.mark.realtime

TOKEN = "the-operators-token-in-a-test-of-outages"
HOLD = {"kind": "volume", "subject": "O-01", "side": "left", "duration_s": 8, "z_end_mm": 20}
CUES = rf"^(Hold|Breathe|Breathe normally|{STILL})$"
STANDINGS = (
    r"^(Preparing|Ready|Scanning|Saving|Not known|Interrupted)(?=\n+(The|This|No light|Let))"
)


class Doomed:
    """A service that comes back at the same address, however it ended."""

    def __init__(self, folder):
        self.folder, self.held = folder, ExitStack()
        self.url, self.token, self.bench = f"http://127.0.0.1:{free_port()}", TOKEN, None

    def start(self, *rig):
        options = ["--port", urlsplit(self.url).port, "--data", self.folder / "data"]
        options += ["--reconstructions-gb", 0]
        self.serving = self.held.enter_context(
            command(self.folder, "serve", *rig, *options, RINGSCAN_TOKEN=TOKEN)
        )
        self.url, _ = self.serving.link()
        self.client = self.held.enter_context(Client(self.url, TOKEN))
        self.api = psutil.Process(self.serving.process.pid)

    def hold(self, page):
        scan = self.client.start(ready_scan(self, HOLD))
        wait_for_light(page)
        return scan


@pytest.fixture
def service(browser, tmp_path, expected_errors):
    expected_errors.append("net::ERR_")
    doomed = Doomed(tmp_path)
    with doomed.held:
        yield doomed


@pytest.fixture
def rig(service, tmp_path):
    """A bench of its own, which fires on when the service is gone."""
    process = service.held.enter_context(run_bench(BenchSettings.small(), tmp_path / "rig.toml"))
    service.bench = service.held.enter_context(closing(Bench(process.url, process.pid)))
    service.start("--rig", process.rig_path)
    return "--rig", process.rig_path


def test_every_word_is_true_through_a_freeze_a_kill_and_a_restart(
    service, rig, browser, context, open_console
):
    another_computer = service.held.enter_context(browser.new_context())
    for computer in (context, another_computer):
        computer.add_init_script(RECORDER)
    console, review, truth = open_console(), open_console("/review"), Truth()
    displays = [context.new_page(), another_computer.new_page()]
    displays[0].goto(f"{service.url}/patient")
    displays[1].goto(
        f"{service.url}/patient#token={service.client.add_token('w', 'display').token}"
    )

    pulses_before = []

    def start():
        scan = ready_scan(service, HOLD)
        pulses_before.append(len(pulses(service.bench)))
        review.evaluate("id => (location.hash = `/scan/${id}`)", scan.id)
        expect(heading(review, "Ready")).to_be_visible()
        service.client.start(scan)
        wait_for_light(console)
        expect(heading(review, "Scanning")).to_be_visible()
        return scan

    def hold():
        start_a_hold(service, start, displays)
        return pulses_before[-1], time.time()

    def sit_out(lost_s):
        expect(heading(console, "Let her breathe")).to_be_visible()
        for display in displays:
            expect(display.locator(".dial")).to_have_text(f"{STILL}Keep your goggles on")
        console.wait_for_timeout(1000 * max(lost_s + NOTICE_S + 0.5 - time.time(), 0))

    def see_it_end(lost_s):
        for page in (console, review):
            expect(heading(page, "Interrupted")).to_be_visible()
            assert said(page, STANDINGS, lost_s)[-2:] == ["Not known", "Interrupted"]
            assert set(said(page, STANDINGS, lost_s + NOTICE_S)) == {"Not known", "Interrupted"}
        for display in displays:
            expect(cue(display)).to_have_text("Breathe normally")
            assert said(display, CUES, lost_s)[:3] == ["Hold", STILL, "Breathe normally"]
            assert said(display, CUES, lost_s).count("Hold") == 1

    _, lost_s = hold()
    service.api.suspend()
    sit_out(lost_s)
    truth.outages_s.append((lost_s, time.time()))
    service.api.resume()
    see_it_end(lost_s)
    button(console, "Reset").click()
    expect(fault(console)).to_have_count(0)

    before, lost_s = hold()
    kill_all([*service.serving.descendants(), service.api])
    sit_out(lost_s)
    button(console, "Stop").click()
    expect(console.locator(".strip.notice")).to_contain_text("Stop was NOT confirmed")
    assert_accessible(console)
    assert_accessible(displays[0])
    until(lambda: len(pulses(service.bench)) - before == 240)
    truth.outages_s.append((lost_s, time.time()))
    service.start(*rig)
    see_it_end(lost_s)
    expect(light(console)).to_contain_text("Off, confirmed")
    expect(console.locator(".strip.notice")).to_have_count(0)

    truth.hear_bench(service.bench)
    assert truth.lit(lost_s + 1, lost_s + 8), "the lasers should have fired on with no service"
    for page in (console, review, *displays):
        found = untruths(page, truth)
        assert not found, "\n".join(found)


def test_a_killed_instrument_leaves_the_dose_that_was_counted(service, rig, open_console):
    page = open_console()
    scan = service.hold(page)
    psutil.Process(int((service.folder / "rig.toml.state/instrument.pid").read_text())).kill()

    expect(heading(page, "Interrupted")).to_be_visible()
    counted = f"{100 * scan.exposure.upper_ratio:.0f} %"
    expect(page.locator(".result .gauge")).to_contain_text(counted)
    expect(page.locator(".result .gauge")).to_contain_text("whole planned dose is counted")
    assert not ENGINEERS_WORDS.search(page.locator("body").inner_text())
    page.get_by_role("link", name="Open in Review").click()
    page.get_by_role("radio", name="Exposure record").check()
    expect(page.locator(".record")).to_contain_text("240, all counted as fired")
    expect(page.locator(".record")).not_to_contain_text("had no reading")
    page.get_by_role("link", name="All scans").click()
    expect(page.locator(".results tbody tr")).to_contain_text(counted)


@pytest.mark.parametrize(
    ("ending", "outcome"), [(signal.SIGKILL, "Interrupted"), (signal.SIGTERM, "Aborted")]
)
def test_after_a_restart_there_is_one_cause_and_a_remedy_that_applies(
    service, open_console, ending, outcome
):
    service.start("--simulate", "--small")
    page = open_console()
    service.hold(page)
    children = service.serving.descendants()
    service.api.send_signal(ending)
    until(lambda: not any(map(lives, (service.api, *children))))
    service.start("--simulate", "--small")

    expect(heading(page, outcome)).to_be_visible()
    expect(light(page)).to_contain_text("Off, confirmed")
    assert "Start the service" not in page.locator("body").inner_text()
    if ending == signal.SIGKILL:
        assert fault(page).locator("strong").inner_text().count(". ") == 0
        assert not ENGINEERS_WORDS.search(page.locator("body").inner_text())
        button(page, "Reset").click()
    expect(button(page, "Repeat")).to_be_visible()
