"""The Python client, and the fixture that users test their own scripts with."""

import os
import socket
import subprocess
import sys

import pytest

from ringscan import ApiError, Client, ClientError, Unreachable
from tests.api.support import SHORT

pytestmark = pytest.mark.realtime

USERS_TEST = """
def test_my_script(ringscan_service):
    plan = {"kind": "timelapse", "subject": "P001", "side": "left", "duration_s": 1, "z_mm": 0}
    ringscan_service.bench.inject("interlock_open", after_pulses=5)
    scan = ringscan_service.client.run(plan)
    assert scan.outcome == "failed"
    assert 5 <= len(ringscan_service.bench.state()["pulses"]) < 20
"""


def test_the_fixture_works_in_a_users_own_project(tmp_path):
    (tmp_path / "conftest.py").write_text('pytest_plugins = ["ringscan.testing"]\n')
    (tmp_path / "test_mine.py").write_text(USERS_TEST)
    (tmp_path / "drivers.py").write_text("raise ImportError('the lab has its own')\n")
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--basetemp", tmp_path / "temp"],
        cwd=tmp_path,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert "1 passed" in run.stdout, run.stdout + run.stderr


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
