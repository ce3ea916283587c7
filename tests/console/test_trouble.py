import psutil
import pytest
from playwright.sync_api import expect

from tests.api.processes import until
from tests.api.support import assert_dark, pulses
from tests.console.support import (
    LONG,
    SWEEP,
    assert_accessible,
    button,
    cue,
    heading,
    light,
    ready_scan,
    site_service,
    wait_for_light,
)

pytestmark = pytest.mark.realtime


def fault(page):
    return page.locator(".strip.fault")


def test_escape_straight_after_start_aborts_before_any_light(service, open_console, context):
    page, before = open_console(), len(pulses(service.bench))
    scan = ready_scan(service, SWEEP | {"subject": "T-01"})
    button(page, "Start").click()
    page.keyboard.press("Escape")
    expect(heading(page, "Aborted")).to_be_visible()
    expect(button(page, "Repeat")).to_be_visible()
    expect(page.locator(".steps li:has(.icon-tick)")).to_have_text(["Plan", "Prepare"])
    assert (service.client.scan(scan).frames, len(pulses(service.bench))) == (0, before)
    assert service.client.rig().state == "standby"

    button(page, "Repeat").click()
    button(page, "Cancel this scan").focus()
    expect(button(page, "Start")).to_be_enabled()
    expect(button(page, "Cancel this scan")).to_be_focused()

    display = context.new_page()
    display.goto(f"{service.url}/patient")
    expect(cue(display)).to_be_visible()
    display.keyboard.press("F9")
    expect(fault(page)).to_contain_text("Stop was pressed")


def test_a_viewer_can_stop_a_scan_and_an_operator_resets(service, open_console):
    viewer = open_console("/review", token=service.client.add_token("ward", "viewer").token)
    page = open_console()
    scan = service.client.start(ready_scan(service, LONG | {"subject": "T-02"}))
    wait_for_light(page)
    expect(viewer.get_by_role("link", name="Go to the scan")).to_be_visible()
    button(viewer, "Stop").click()
    for console in (viewer, page):
        expect(fault(console)).to_contain_text("Stop was pressed by ward.")
        expect(light(console)).to_contain_text("Off, confirmed")
    assert_dark(service.bench)
    assert service.client.wait(scan).outcome == "aborted"
    expect(button(viewer, "Reset")).to_have_count(0)
    button(page, "Reset").click()
    expect(fault(viewer)).to_have_count(0)
    assert service.client.rig().state == "standby"


def test_stop_gets_through_with_more_consoles_than_connections(service, open_console):
    pages = [open_console("/review") for _ in range(7)]
    expect(light(pages[-1])).to_contain_text("Off, confirmed")
    pages[-1].keyboard.press("F9")
    expect(fault(pages[-1])).to_contain_text("Stop was pressed")
    assert service.client.rig().state == "fault"


def test_a_fault_from_the_training_panel_is_explained_and_reset(
    service, open_console, expected_errors
):
    expected_errors.append("status of 409")
    page = open_console("/training")
    page.get_by_role("radio", name="Interlock open").check()
    page.get_by_label("After this many pulses").fill("5")
    button(page, "Inject fault").click()
    assert_accessible(page)
    page.get_by_role("link", name="Go to the visit").click()
    service.client.start(ready_scan(service, LONG | {"subject": "T-03"}))

    expect(heading(page, "Failed")).to_be_visible()
    latched = service.client.rig().fault
    expect(fault(page)).to_contain_text(latched.cause)
    expect(fault(page)).to_contain_text(latched.remedy)
    expect(page.get_by_role("group", name="Interlocks")).to_contain_text("OPEN")
    assert_dark(service.bench)
    button(page, "Reset").click()
    expect(page.locator(".strip.notice")).to_contain_text("Reset was refused")
    assert_accessible(page)

    page.get_by_role("link", name="Training").click()
    button(page, "Clear all faults").click()
    expect(page.get_by_role("group", name="Interlocks")).to_contain_text("Closed")
    button(page, "Reset").click()
    expect(fault(page)).to_have_count(0)
    assert service.client.rig().state == "standby"


def test_lamps_that_nothing_confirms_are_not_shown_as_off(service, open_console):
    page = open_console()
    service.client.warmup()
    lamps = page.get_by_role("group", name="Lamps")
    expect(lamps).to_contain_text("Warm")
    service.bench.inject("link_lost", device="pulse_generator")
    expect(fault(page)).to_contain_text("pulse_generator")
    expect(lamps).to_contain_text("Not known")
    assert service.client.rig().lamps == "unknown"


def test_silence_is_shown_within_two_seconds_and_leaves_nothing_safe(service, context):
    page = context.new_page()
    # The page's clock jumps, so the bound holds however busy this machine is.
    page.clock.install()
    page.goto(f"{service.url}/#token={service.token}")
    expect(light(page)).to_contain_text("Off, confirmed")
    page.evaluate("""() => {
        ReadableStreamDefaultReader.prototype.read = () => {
            document.body.dataset.silent = "";
            return new Promise(() => {});
        };
    }""")
    page.locator("[data-silent]").wait_for()
    page.clock.fast_forward(1900)
    shown = page.locator("header").inner_text()
    assert "No connection to the rig" in shown
    assert "MAY BE ON" in shown
    assert shown.count("Not known") == 4
    # Another console may have started a scan that this one has not heard of.
    page.keyboard.press("Escape")
    until(lambda: service.client.rig().state == "fault")


def test_a_killed_service_mid_scan(open_console, context, expected_errors, tmp_path):
    expected_errors.append("net::ERR_")
    with site_service(tmp_path) as doomed:
        page, display = open_console(url=doomed.url, token=doomed.token), context.new_page()
        wall = doomed.client.add_token("wall", "display").token
        display.goto(f"{doomed.url}/patient#token={wall}")
        plan = {"kind": "volume", "subject": "T-04", "side": "left", "duration_s": 40}
        doomed.client.start(ready_scan(doomed, plan))
        wait_for_light(page)
        expect(cue(display)).to_have_text("Hold")
        api = psutil.Process(doomed.pid)
        children = api.children(recursive=True)
        api.kill()

        expect(page.locator(".strip.lost")).to_contain_text("No connection to the rig")
        expect(heading(page, "Let her breathe")).to_be_visible()
        expect(display.get_by_role("status")).to_contain_text("Not connected")
        expect(cue(display)).to_contain_text("Breathe")
        expect(light(page)).to_contain_text("MAY BE ON")
        button(page, "Stop").click()
        expect(page.locator(".strip.notice")).to_contain_text("Stop was NOT confirmed")
        assert_accessible(page)
        until(lambda: not doomed.bench.state()["shutter_open"])
        psutil.wait_procs(children, timeout=5)
