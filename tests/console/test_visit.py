import re

import pytest
from playwright.sync_api import expect

from tests.api.processes import until
from tests.api.support import assert_dark, pulses
from tests.console.support import (
    FILM,
    LONG,
    SWEEP,
    assert_accessible,
    button,
    cue,
    heading,
    light,
    plan_visit,
    ready_scan,
    start_and_escape,
    tab_to,
    wait_for_light,
)

pytestmark = pytest.mark.realtime


def fresh_plan(page):
    subject = page.get_by_label("Subject", exact=True)
    expect(subject).to_be_focused()
    expect(subject).to_be_empty()


def start_with_one_press(page, whom):
    start = button(page, "Start")
    expect(start).to_be_enabled()
    expect(start).to_be_focused()
    expect(start).to_have_accessible_description(re.compile(whom, re.IGNORECASE))
    page.keyboard.press("Enter")
    expect(heading(page, "Good")).to_be_visible()
    expect(page.locator(".result img")).to_be_visible()


def test_a_whole_visit_by_keyboard_alone(service, open_console):
    page, before = open_console(), len(pulses(service.bench))
    fresh_plan(page)
    keys = page.keyboard
    keys.type("K-01")
    tab_to(page, page.get_by_role("radio", name="Right"))
    keys.press("ArrowRight")
    tab_to(page, page.get_by_role("radio", name="Two-colour scan"))
    tab_to(page, page.get_by_role("radio", name="Site sweep"), "ArrowDown")
    expect(page.locator(".estimate")).to_contain_text("30 frames")
    expect(page.locator(".estimate")).to_contain_text(re.compile(r"\d+ %of the limit"))
    expect(page.locator(".coverage").get_by_text("Missing")).to_have_count(4)
    assert_accessible(page)
    tab_to(page, button(page, "Prepare"))
    keys.press("Enter")
    expect(page.locator(".checks :is(.passed, .unmonitored)")).to_have_count(9)
    assert_accessible(page)
    assert len(pulses(service.bench)) == before
    start_with_one_press(page, "K-01 Left breast centre · visit 1")
    assert_accessible(page)

    expect(button(page, "Next: outer")).to_be_focused()
    keys.press("Enter")
    start_with_one_press(page, "K-01 Left breast outer")
    expect(button(page, "Other breast: right")).to_be_focused()
    keys.press("Enter")
    start_with_one_press(page, "K-01 Right breast centre")

    expect(page.locator(".coverage tbody td")).to_have_text(["Good", "Good", "Missing", "Good"])
    taken = [
        (s.plan.side, s.plan.position, s.outcome) for s in service.client.scans(subject="K-01")
    ]
    assert taken[::-1] == [
        ("left", "centre", "completed"),
        ("left", "outer", "completed"),
        ("right", "centre", "completed"),
    ]
    assert len(pulses(service.bench)) - before == 3 * 30

    tab_to(page, button(page, "Finish visit"))
    keys.press("Enter")
    expect(page.locator(".actions")).to_contain_text("still lacks a good scan of: right outer.")
    expect(button(page, "Keep it open")).to_be_focused()
    assert_accessible(page)
    keys.press("Enter")
    expect(button(page, "Finish visit")).to_be_focused()
    keys.press("Enter")
    tab_to(page, button(page, "Finish anyway"))
    keys.press("Enter")
    fresh_plan(page)
    tab_to(page, button(page, "K-01"))
    keys.press("Enter")
    expect(page.locator(".checklist")).to_contain_text("Right, centre")
    expect(page.locator(".checklist")).to_contain_text("Left, centre")
    *_, first = service.client.scans(subject="K-01")
    service.client.correct(first, subject="K-10", reason="At another console")
    expect(page.locator(".checklist")).not_to_contain_text("Left, centre")


def test_a_held_or_hammered_key_does_not_start_a_scan(service, open_console):
    page, before = open_console(), len(pulses(service.bench))
    fresh_plan(page)
    page.keyboard.type("K-02")
    page.get_by_role("radio", name="Left").check()
    # The page's own timers, so that a pause of this process cannot pass for a pause in the presses.
    page.evaluate("""() => {
        window.hammer = setInterval(() => {
            dispatchEvent(new KeyboardEvent("keydown", {key: "Enter"}));
            document.querySelector(".start")?.click();
        }, 100);
    }""")
    button(page, "Prepare").focus()
    page.keyboard.down("Enter")
    expect(button(page, "Start")).to_be_focused()
    page.wait_for_timeout(1000)
    page.evaluate("clearInterval(hammer)")
    expect(button(page, "Start")).to_be_enabled()
    for _ in range(3):
        page.keyboard.down("Enter")  # Still the first press, repeating.
    expect(button(page, "Start")).to_be_enabled()
    assert service.client.snapshot().scan.phase == "ready"
    assert len(pulses(service.bench)) == before


def test_a_reload_mid_scan_loses_nothing_and_two_consoles_agree(service, open_console):
    page, other = open_console(), open_console()
    scan = ready_scan(service, LONG | {"subject": "R-01", "side": "right"})
    expect(button(other, "Start")).to_be_enabled()
    expect(button(other, "Start")).not_to_be_focused()
    button(page, "Start").click()
    wait_for_light(page)
    other.evaluate("""() => {
        window.steps = [];
        window.channel = new BroadcastChannel("ringscan-cue");
        channel.onmessage = ({data}) => steps.push(data.cue.step);
    }""")
    page.reload()
    for console in (page, other):
        expect(console.get_by_role("heading", level=1)).to_contain_text("R-01 Right breast")
        expect(cue(console)).to_have_text("Breathe normally")
        expect(light(console)).to_contain_text("MAY BE ON")
        expect(console.get_by_alt_text("Live cross-section")).to_be_visible()
    # What the patient display was told meanwhile.
    assert set(until(lambda: other.evaluate("steps"))) == {"normal"}
    expect(button(page, "Sign out")).to_be_disabled()
    assert_accessible(page)
    assert service.client.scan(scan).phase == "acquiring"

    page.keyboard.press("Escape")
    for console in (page, other):
        expect(heading(console, "Aborted")).to_be_visible()
        expect(light(console)).to_contain_text("Off, confirmed")
    assert 0 < service.client.scan(scan).frames < scan.frames_planned
    assert service.client.rig().state == "standby"
    assert_dark(service.bench)


def test_a_rehearsal_cues_both_screens_and_fires_nothing(service, open_console, context):
    page, before = open_console(), len(pulses(service.bench))
    last = service.client.snapshot().scan
    fresh_plan(page)
    page.keyboard.type("SECRET-7")
    with context.expect_page() as opened:
        page.get_by_role("link", name="Patient display").click()
    display = opened.value
    expect(cue(display)).to_have_text("Breathe normally")
    display.evaluate("""() => {
        window.heard = [];
        window.channel = new BroadcastChannel("ringscan-cue");
        channel.onmessage = ({data}) => heard.push(data);
        window.words = [];
        const node = document.querySelector(".dial-words");
        new MutationObserver(() => words.push(node.textContent)).observe(node, {childList: true});
    }""")
    until(lambda: display.evaluate("heard.length"))
    page.evaluate("""() => {
        window.tones = 0;
        const start = OscillatorNode.prototype.start;
        OscillatorNode.prototype.start = function (when) { tones += 1; start.call(this, when); };
    }""")

    page.get_by_label("Breath-hold (s)").fill("6.5")
    expect(page.locator(".sampling")).to_contain_text("0.31 mm")
    expect(page.locator(".sampling")).to_contain_text("2.0 × as far apart")
    page.get_by_label("Breath-hold (s)").fill("3")
    button(page, "Rehearse without light").click()
    expect(display.get_by_role("status")).to_have_text("Practice, with no light")
    expect(page.get_by_label("Subject", exact=True)).to_have_value("SECRET-7")
    expect(cue(display)).to_have_text("Breathe normally")

    steps = [one["cue"]["step"] for one in display.evaluate("heard")]
    assert list(dict.fromkeys(steps)) == ["rest", "in", "hold", "breathe"]
    assert {"Breathe in", "Hold", "Breathe"} <= set(display.evaluate("words"))
    assert page.evaluate("tones") >= 5
    assert "SECRET" not in display.evaluate("JSON.stringify(heard)") + display.content()
    assert display.evaluate("sessionStorage.length") == 0
    assert len(pulses(service.bench)) == before
    assert getattr(service.client.snapshot().scan, "id", None) == getattr(last, "id", None)
    assert_accessible(display)

    page.close()
    expect(display.get_by_role("status")).to_contain_text("Not connected")


def test_a_cancelled_prepare_makes_no_subject_and_counts_no_scan(service, open_console):
    page = open_console()
    plan_visit(page, "C-10")
    button(page, "Prepare").click()
    button(page, "Cancel this scan").click()

    expect(page.get_by_label("Subject", exact=True)).to_have_value("C-10")
    expect(page.locator(".actions")).to_contain_text("No scan was taken.")
    expect(page.locator(".returning")).to_contain_text("A new subject.")
    expect(page.locator(".checklist")).to_contain_text("0 of 4 good")
    expect(page.locator(".checklist")).to_contain_text("None yet.")
    assert list(service.client.subjects("C-10")) == []
    page.get_by_role("link", name="Study").click()
    expect(heading(page, "Study")).to_be_visible()  # The page before has a Subject field too.
    page.get_by_label("Subject", exact=True).fill("C-10")
    expect(page.locator(".results")).to_have_text("No subject matches.")


def test_a_full_visit_is_finished_even_after_a_spare_repeat(service, open_console):
    page = open_console()
    plan_visit(page, "F-01", protocol="Short film")
    for side in ("left", "right"):
        service.client.run(FILM | {"subject": "F-01", "side": side})
    expect(page.locator(".checklist")).to_contain_text("2 of 2 good")
    button(page, "Repeat").click()
    start_and_escape(page)

    expect(heading(page, "Aborted")).to_be_visible()
    expect(page.locator(".actions .primary")).to_have_text("Finish visit")
    button(page, "Finish visit").click()
    fresh_plan(page)
    elsewhere = open_console()
    fresh_plan(elsewhere)
    expect(button(elsewhere, "Repeat")).to_have_count(0)


def test_a_breast_that_moved_gets_advice(service, open_console):
    page = open_console()
    service.bench.inject("patient_moves", value=5)
    scan = service.client.run(SWEEP | {"subject": "M-01", "duration_s": 3, "z_end_mm": 19})
    expect(heading(page, "Repeat")).to_be_visible()
    (motion,) = (one for one in service.client.review(scan).checks if one.name == "motion")
    expect(page.locator(".verdict")).to_contain_text(motion.finding)
    expect(page.locator(".verdict .advice").first).to_have_text(motion.remedy)
    expect(page.locator(".actions .primary")).to_have_text("Repeat")


def test_a_limited_scan_fills_its_place_and_says_why(service, open_console):
    page = open_console()
    plan_visit(page, "L-01")
    service.bench.inject("dead_channels", value=8)
    service.client.run(SWEEP | {"subject": "L-01"})
    expect(heading(page, "Limited")).to_be_visible()
    expect(page.locator(".verdict")).to_contain_text(re.compile("Because.*would not help"))
    expect(page.locator(".checklist")).to_contain_text("0 of 4 good, 1 limited")
    expect(page.locator(".actions .primary")).to_have_text("Next: outer")
    assert_accessible(page)
