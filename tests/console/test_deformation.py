import pytest
from playwright.sync_api import expect

from tests.console.support import FILM, assert_accessible, button

pytestmark = pytest.mark.realtime

TITLE = "Deformation with breathing"


def test_a_time_lapse_gains_its_deformation_map(service, open_console):
    scan = service.client.run(FILM | {"subject": "E-01", "duration_s": 8, "wavelengths_nm": [1064]})
    page = open_console(f"/scan/{scan.id}")

    page.get_by_role("radio", name=TITLE).check(timeout=150_000)

    expect(page.get_by_role("img", name=TITLE)).to_be_visible()
    expect(button(page, "Map the deformation")).to_be_hidden()


def test_the_page_says_why_there_is_no_map_and_can_try_again(service, open_console):
    scan = service.client.run(FILM | {"subject": "E-02"})
    page = open_console(f"/scan/{scan.id}")

    expect(page.get_by_text("There is no deformation map.")).to_contain_text("too few breaths")
    assert_accessible(page)
    with page.expect_response(f"**/{scan.id}/reconstruction") as asked:
        button(page, "Map the deformation").click()
    assert asked.value.status == 202
