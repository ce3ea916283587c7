import httpx2
import pytest
from playwright.sync_api import expect

from tests.console.support import assert_accessible, button, light

pytestmark = pytest.mark.realtime


def test_the_link_signs_in_and_leaves_no_token_in_the_address(service, context):
    page = context.new_page()
    page.goto(f"{service.url}/#token={service.token}")
    expect(light(page)).to_contain_text("Off, confirmed")
    expect(page.locator("header .simulated")).to_contain_text("SIMULATED")
    visited = page.evaluate("navigation.entries().map(entry => entry.url)")
    assert visited == [f"{service.url}/"]
    button(page, "Sign out").click()
    expect(button(page, "Sign in")).to_be_visible()
    assert service.token not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")


def test_a_wrong_or_revoked_token_is_named(service, context, expected_errors):
    expected_errors.append("status of 401")
    page = context.new_page()
    page.goto(f"{service.url}/#token=wrong")
    expect(page.get_by_role("alert")).to_contain_text("The token is wrong")
    assert_accessible(page)
    token = service.client.add_token("locum", "operator").token
    page.get_by_label("Token").fill(f" {service.url}/#token={token} ")
    page.keyboard.press("Enter")
    expect(light(page)).to_contain_text("Off, confirmed")
    service.client.revoke_token("locum")
    expect(page.get_by_role("alert").filter(has_text="revoked")).to_be_visible()


def test_only_the_consoles_own_files_are_served(service):
    with httpx2.Client(base_url=service.url, trust_env=False, verify=False) as http:
        assert "trusted-types" in http.get("/").headers["content-security-policy"]
        assert http.get("/console/js/main.js").headers["content-type"].startswith("text/javascript")
        for name in ("js", "..%2Fapp.py", "js/absent.js"):
            assert http.get(f"/console/{name}").status_code == 404
