import csv
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ringscan.study.keeping import schedule_backup
from tests.api.processes import until
from tests.console.support import FILM, SWEEP, assert_accessible, button, site_service

pytestmark = pytest.mark.realtime

NAME = "Jane Smith"


@pytest.fixture(scope="module")
def shared_service(browser, tmp_path_factory):
    """These tests count the whole study, and damage it."""
    with site_service(tmp_path_factory.mktemp("study")) as service:
        yield service


def visit_of(page, subject):
    return page.locator(".subjects tbody", has=page.get_by_text(subject, exact=True))


def test_a_visit_shows_what_it_lacks_and_a_backup_ends_its_single_copy(
    service, open_console, tmp_path
):
    scan = service.client.run(SWEEP | {"subject": "S-01"})
    page = open_console("/study")
    visit, backup = visit_of(page, "S-01"), page.get_by_role("region", name="Backup")
    expect(visit).to_contain_text("Lacks left outer, right centre, right outer")
    expect(visit.locator("tr").last.locator("td")).to_contain_text(
        ["Left, centre", "Good", f"{100 * scan.exposure.upper_ratio:.0f} %", "ONE COPY"]
    )
    expect(page.locator("aside")).to_contain_text("with only one copy")
    expect(backup).to_contain_text("Not set up")
    assert_accessible(page)

    schedule_backup(Path(scan.path).parent, tmp_path)
    button(page, "Back up now").click()
    expect(visit).to_contain_text(f"2 copies: this computer, {tmp_path.name}")
    expect(backup).to_contain_text("Last finished on")
    assert (tmp_path / Path(scan.path).name).is_dir()
    page.get_by_label("Show").select_option("With a single copy")
    expect(page.locator(".results")).to_have_text("No subject matches.")

    metadata = Path(scan.path, "zarr.json")
    metadata.write_text(metadata.read_text("utf-8").replace("S-01", "S-03"), "utf-8")
    button(page, "Back up now").click()
    expect(page.locator("aside")).to_contain_text(f"ringscan restore {scan.id}")
    page.get_by_label("Show").select_option("With a damaged scan")
    expect(visit).to_contain_text("Damaged")
    assert_accessible(page)
    visit.get_by_role("link").click()
    expect(page.locator(".verdict")).to_contain_text("Damaged")
    expect(page.get_by_role("heading", level=1)).to_contain_text("S-01")


def test_look_alike_subjects_are_merged_by_a_person(service, open_console):
    first, second = (service.client.run(FILM | {"subject": "S-20"}) for _ in range(2))
    service.client.correct(second, subject="s20", reason="As an older release let it be typed")
    page = open_console("/study")
    alike = page.locator(".callout", has_text="These may be one woman")
    expect(alike.get_by_role("listitem")).to_have_text(["S-20", "s20"])
    alike.get_by_text("Merge them").click()
    alike.get_by_role("radio", name="S-20").check()
    alike.get_by_label("Reason").fill("One line in the enrolment log")
    assert_accessible(page)
    button(alike, "Merge").click()

    expect(alike).to_have_count(0)
    expect(visit_of(page, "S-20").get_by_role("link")).to_have_count(2)
    assert {scan.id for scan in service.client.scans(subject="S-20")} == {first.id, second.id}


def test_look_alike_subjects_can_be_kept_apart(service, open_console):
    _, second = (service.client.run(FILM | {"subject": "S-25"}) for _ in range(2))
    service.client.correct(second, subject="s25", reason="As an older release let it be typed")
    page = open_console("/study")
    alike = page.locator(".callout", has_text="These may be one woman")
    alike.get_by_text("Keep them apart").click()
    button(alike, "They are different women").click()
    expect(alike).to_have_count(0)
    assert [scan.id for scan in service.client.scans(subject="s25")] == [second.id]


def test_a_visit_is_not_called_complete_until_its_scans_are_checked(service, open_console):
    for side in ("left", "right"):
        service.client.run(FILM | {"subject": "S-26", "side": side})
    page = open_console("/study")
    expect(visit_of(page, "S-26")).to_contain_text("Complete")

    def without_a_verdict(route):
        found = route.fetch().json()
        for subject in found["items"]:
            subject["visits"][0]["scans"][-1]["verdict"] = None
        route.fulfill(json=found)

    page.route(re.compile(r"/study/subjects\?"), without_a_verdict)
    page.reload()
    expect(visit_of(page, "S-26")).to_contain_text("All taken, not all checked")


def blanking_had_its_turn(page):
    """The backup that another test scheduled may be copying the newest scan."""
    with page.expect_response(re.compile("/blankings$")) as answer:
        button(page, "Blank it").click()
    return "A backup or another command" not in answer.value.text()


def test_a_name_is_blanked_and_is_gone_from_the_audit_csv(service, open_console, expected_errors):
    expected_errors.append("status of 409")
    scan = service.client.run(FILM | {"subject": "S-30", "position": NAME})
    page = open_console("/study")
    page.get_by_text("Blank an identifier").click()
    page.get_by_label("Identifier").fill(NAME)
    page.get_by_label("Remove it everywhere").check()
    until(lambda: blanking_had_its_turn(page))
    expect(page.locator("form .callout.bad")).to_contain_text("orrect")
    service.client.correct(scan, position="centre", reason="A name in the wrong field")
    until(lambda: blanking_had_its_turn(page))
    expect(page.get_by_text("It was blanked in 1 scan")).to_be_visible()
    assert NAME not in Path(scan.path, "zarr.json").read_text("utf-8")

    with page.expect_download() as saving:
        button(page, "Save CSV").click()
    text = Path(saving.value.path()).read_text("utf-8-sig")
    assert "blanked" in [row["action"] for row in csv.DictReader(text.splitlines())]
    assert NAME not in text
    button(page, "Check").click()
    expect(page.get_by_role("region", name="Audit log")).to_contain_text("None of its")


def test_a_subject_is_enrolled_ahead_of_her_visit(service, open_console, expected_errors):
    expected_errors.append("status of 422")
    page = open_console("/study")
    page.get_by_text("Enrol a subject").click()
    page.get_by_label("Pseudonym").fill(NAME)
    button(page, "Enrol").click()
    expect(page.locator("form .callout.bad")).to_contain_text("not a pseudonym")
    page.get_by_label("Pseudonym").fill("S-40")
    button(page, "Enrol").click()
    expect(page.locator("aside")).to_contain_text("Enrolled, and not yet scanned: S-40.")

    viewer = open_console("/study", token=service.client.add_token("monitor", "viewer").token)
    expect(button(viewer, "Save CSV")).to_be_visible()
    expect(viewer.get_by_text("Enrol a subject")).to_have_count(0)
