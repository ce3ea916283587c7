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
    fault,
    heading,
    light,
    plan_visit,
    ready_scan,
    start_a_hold,
    start_and_escape,
    wait_for_light,
)
from tests.console.transcript import ENGINEERS_WORDS, STILL

pytestmark = pytest.mark.realtime


def interlocks(page):
    return page.get_by_role("group", name="Interlocks")


def test_escape_straight_after_start_aborts_before_any_light(service, open_console, context):
    page, before = open_console(), len(pulses(service.bench))
    scan = ready_scan(service, SWEEP | {"subject": "T-01"})
    start_and_escape(page)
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


def test_escape_that_overtakes_start_calls_the_scan_off(service, open_console):
    page, before = open_console(), len(pulses(service.bench))
    scan = ready_scan(service, SWEEP | {"subject": "T-08"})
    page.route("**/start", lambda _: None)  # It never arrives.
    with page.expect_request("**/start"):
        button(page, "Start").click()
    page.keyboard.press("Escape")
    expect(page.locator(".actions")).to_contain_text("No scan was taken.")
    expect(page.locator(".strip.notice")).to_have_count(0)
    assert (service.client.wait(scan).outcome, len(pulses(service.bench))) == ("aborted", before)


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
    given = page.get_by_role("region", name="Active or pending")
    expect(given).to_contain_text("None.")
    button(page, "Inject fault").click()
    expect(given.get_by_role("listitem")).to_have_text("Interlock open1064 nm laserIn 5 pulses")
    assert_accessible(page)
    page.get_by_role("link", name="Go to the visit").click()
    service.client.start(ready_scan(service, LONG | {"subject": "T-03"}))

    expect(heading(page, "Failed")).to_be_visible()
    expect(fault(page)).to_contain_text("The 1064 nm laser")
    expect(fault(page)).to_contain_text(service.client.rig().fault.remedy)
    expect(interlocks(page)).to_contain_text("OPEN")
    assert_dark(service.bench)
    button(page, "Reset").click()
    expect(page.locator(".strip.notice")).to_contain_text("Reset was refused")
    assert_accessible(page)

    page.get_by_role("link", name="Training").click()
    expect(given.get_by_role("listitem")).to_contain_text("Active")
    button(page, "Clear all faults").click()
    expect(given).to_contain_text("None.")
    expect(interlocks(page)).not_to_contain_text("OPEN")
    expect(page.locator(".strip.notice")).to_have_count(0)
    button(page, "Reset").click()
    expect(fault(page)).to_have_count(0)
    assert service.client.rig().state == "standby"


def test_lamps_that_nothing_confirms_are_not_shown_as_off(service, open_console):
    page = open_console()
    service.client.warmup()
    lamps = page.get_by_role("group", name="Lamps")
    expect(lamps).to_contain_text("Warm")
    service.bench.inject("link_lost", device="pulse_generator")
    expect(fault(page)).to_contain_text("The pulse generator")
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


def test_a_console_that_is_left_mid_hold_lets_her_breathe_for_good(service, open_console, context):
    page, display = open_console(), context.new_page()
    display.goto(f"{service.url}/patient")
    plan = SWEEP | {"subject": "T-04", "duration_s": 50}
    scan = start_a_hold(service, lambda: service.client.start(ready_scan(service, plan)), [display])
    page.goto("about:blank")
    expect(display.locator(".dial")).to_have_text(f"{STILL}Keep your goggles on")
    expect(display.get_by_role("status")).to_contain_text("Not connected")

    page.goto(service.url)
    expect(page.locator(".cue-caption")).to_contain_text("Abort, and repeat the scan")
    expect(display.get_by_role("status")).to_be_empty()
    for screen in (page, display):
        expect(cue(screen)).to_have_text(STILL)
    assert service.client.scan(scan).phase == "acquiring"
    page.keyboard.press("Escape")
    expect(cue(display)).to_have_text("Breathe normally")
    assert_dark(service.bench)


def test_an_interlock_that_nothing_reports_is_not_shown_as_closed(service, open_console):
    page = open_console()
    ready_scan(service, SWEEP | {"subject": "T-05"})
    check = page.locator(".checks li", has_text="Interlocks")
    expect(check).to_contain_text("Not monitored: 755 nm laser")
    expect(check.locator(".icon-good")).to_have_count(0)
    service.bench.inject("interlock_open", device="alexandrite")
    expect(interlocks(page)).to_have_text("InterlocksNot monitored755 nm laser")


@pytest.mark.parametrize(
    ("name", "device", "called"),
    [
        ("link_lost", "meter_755", "755 nm energy meter"),
        ("link_lost", "daq_2", "igitiser 2"),
        ("interlock_open", "nd_yag", "1064 nm laser"),
        ("stage_stall", "stage", "stage"),
    ],
)
def test_a_fault_is_told_in_an_operators_words(service, open_console, name, device, called):
    page = open_console()
    ready_scan(service, SWEEP | {"subject": "T-06"})
    service.bench.inject(name, device=device)
    if name == "stage_stall":
        button(page, "Start").click()
    expect(fault(page).locator("strong")).to_contain_text(called)
    expect(heading(page, "Failed")).to_be_visible()
    assert ENGINEERS_WORDS.findall(page.locator("body").inner_text()) == []
    if name == "link_lost":
        fault(page).get_by_text("Details for an engineer").click()
        expect(fault(page).get_by_role("list")).to_contain_text(
            service.client.rig().fault.details[0]
        )
        assert_accessible(page)


def test_a_refusal_goes_when_its_cause_does(service, open_console, expected_errors):
    expected_errors.append("status of 422")
    page = open_console()
    plan_visit(page, "T-07", protocol="Two-colour scan")
    page.get_by_label("Breath-hold (s)").fill("0.1")
    button(page, "Prepare").click()
    expect(page.locator(".strip.notice")).to_contain_text("Prepare was refused")
    page.get_by_label("Breath-hold (s)").fill("13")
    expect(page.locator(".strip.notice")).to_have_count(0)


def test_stop_never_moves(service, open_console):
    page = open_console()
    for width, height in ((1920, 1080), (1280, 720), (1024, 768), (800, 600)):
        page.set_viewport_size({"width": width, "height": height})
        expect(light(page)).to_contain_text("Off, confirmed")
        stop = button(page, "Stop").bounding_box()
        assert stop["x"] + stop["width"] == pytest.approx(width, abs=20)
        assert stop["y"] < 45
        if width == 1024:
            service.bench.inject("water_hot")
            service.bench.inject("interlock_open")
            expect(interlocks(page)).to_contain_text("OPEN")
            expect(page.get_by_role("group", name="Water")).to_contain_text("hot")
            assert button(page, "Stop").bounding_box() == stop
