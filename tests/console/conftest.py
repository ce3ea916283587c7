"""Real Chromium on a real service. Each test also fails on an error in the browser's log."""

import pytest

from tests.api.support import return_to_standby
from tests.console.support import AXE, PATIENCE_MS, chromium, site_service

VIEWPORT = {"width": 1366, "height": 768}


@pytest.fixture(scope="package")
def browser():
    if not AXE.is_file():
        pytest.skip("axe-core is not installed: run `npm ci`")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def shared_service(browser, tmp_path_factory):
    with site_service(tmp_path_factory.mktemp("console")) as service:
        yield service


@pytest.fixture
def service(shared_service):
    yield shared_service
    shared_service.bench.clear()
    return_to_standby(shared_service.client, shared_service.bench)


@pytest.fixture
def expected_errors():
    """Chromium logs every refused or broken request. A test adds the text of those it causes."""
    return []


@pytest.fixture
def context(browser, service, expected_errors):
    errors = []

    def log(message):
        if message.type in ("error", "warning"):
            errors.append(message.text)

    with browser.new_context(viewport=VIEWPORT, reduced_motion="reduce") as opened:
        opened.set_default_timeout(PATIENCE_MS)
        opened.on("console", log)
        opened.on("weberror", lambda found: errors.append(found.error.stack))
        opened.on(
            "request",
            lambda request: "//127.0.0.1:" in request.url or errors.append(request.url),
        )
        yield opened
    assert [text for text in errors if not any(one in text for one in expected_errors)] == []


@pytest.fixture
def open_console(context, service):
    """In a tab that holds the token already, since a sign-in link loads the console twice."""

    def open_at(address="", *, token=None):
        page = context.new_page()
        page.goto(f"{service.url}/console/icon.svg")
        page.evaluate("it => sessionStorage.setItem('ringscan.token', it)", token or service.token)
        page.goto(f"{service.url}/#{address}" if address else service.url)
        page.locator(".console").wait_for()
        return page

    return open_at
