"""The Python client, and the fixture that users test their own scripts with."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from ringscan import ApiError, Client, ClientError, Unreachable
from tests.api.processes import until
from tests.api.support import SHORT

pytestmark = pytest.mark.realtime


def test_the_manuals_example_of_the_fixture_passes_in_a_users_own_project(users_pytest):
    output, _ = users_pytest.communicate()
    assert "1 passed" in output, output


def test_the_environment_or_a_pasted_sign_in_link_gives_the_address(service, monkeypatch):
    monkeypatch.setenv("RINGSCAN_TOKEN", f"{service.token}\r\n")
    without_scheme = service.url.replace("http://127.0.0.1", "localhost")
    for url in (f"{service.url}/", f"{service.url}/#token={service.token}", without_scheme):
        monkeypatch.setenv("RINGSCAN_URL", url)
        with Client() as client:
            assert (client.url, client.rig().state) == (service.url, "standby")


def test_a_refusal_carries_its_problem(service):
    with pytest.raises(ApiError, match="532 nm") as refusal:
        service.client.prepare(SHORT | {"wavelengths_nm": [532]})
    assert (refusal.value.status, refusal.value.kind) == (422, "plan-not-possible")


@pytest.mark.parametrize("scan_id", ["..", "../rig/stop?", ""])
def test_an_id_stays_one_part_of_the_path(service, scan_id):
    with pytest.raises(ApiError):
        service.client.abort(scan_id)
    assert service.client.rig().state == "standby"


def test_run_returns_a_scan_that_ended_before_it_was_ready(service):
    with ThreadPoolExecutor() as threads:
        running = threads.submit(service.client.run, SHORT)
        until(lambda: service.client.rig().state == "busy")
        service.client.abort(service.client.snapshot().scan)
    assert (running.result().outcome, running.result().frames) == ("aborted", 0)


def test_waiting_can_time_out(service):
    with pytest.raises(TimeoutError, match=r"preparing|ready"):
        service.client.wait(service.client.prepare(SHORT), timeout_s=0.01)


def test_no_answer_is_told_apart_from_a_refusal(service):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with (
            Client(f"127.0.0.1:{deaf.getsockname()[1]}", "token") as client,
            pytest.raises(Unreachable, match="ringscan serve"),
        ):
            client.rig()


def test_plain_http_is_only_for_an_address_known_to_be_loopback(service):
    # This spelling reaches the test's own service, but the client cannot tell that it does.
    with pytest.raises(ClientError, match="in the clear"):
        Client(service.url.replace("127.0.0.1", "127.1"), service.token)
