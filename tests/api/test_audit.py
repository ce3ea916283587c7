import sqlite3
from contextlib import closing

import pytest

from tests.api.support import SHORT, problem

pytestmark = pytest.mark.realtime


@pytest.fixture
def records(service):
    with closing(sqlite3.connect(service.data_dir / "records.sqlite")) as connection:
        yield connection


def test_a_scan_can_be_traced_from_request_to_exposure(service, completed):
    entries = list(service.client.audit(scan_id=completed.id))[::-1]
    steps = {entry.detail.get("phase", entry.action): entry for entry in entries}
    assert list(steps)[:8] == [
        *("preparing", "ready", "start", "countdown", "acquiring", "saving", "done", "scan_ended")
    ]
    start, end = steps["start"], steps["scan_ended"]
    assert start.actor == end.actor == "operator"
    assert (end.detail["outcome"], end.detail["frames"]) == ("completed", 15)
    assert end.detail["plan"] == completed.plan.model_dump(mode="json")
    assert end.detail["exposure"] == completed.exposure.model_dump(mode="json")
    assert end.detail["software_version"]


def test_commands_refusals_and_faults_are_logged_with_who_asked(service, operator, viewer):
    since = next(service.client.audit()).id
    viewer.post("/rig/stop")
    viewer.post("/rig/reset")
    operator.post("/scans", json=SHORT)
    operator.post("/rig/reset")
    operator.post("/scans", json=SHORT | {"z_mm": 99})
    entries = operator.get("/audit").json()["items"][::-1]
    assert [
        (entry["action"], entry["actor"], entry["detail"].get("problem"))
        for entry in entries
        if entry["id"] > since and entry["action"] != "access_denied"
    ] == [
        ("stop", "corridor-screen", None),
        ("fault", None, None),
        ("refused", "corridor-screen", "forbidden"),
        ("prepare", "operator", None),
        ("refused", "operator", "in-fault"),
        ("reset", "operator", None),
        ("fault_cleared", None, None),
        ("refused", "operator", "plan-not-possible"),
    ]
    assert next(service.client.audit(actor="corridor-screen")).detail["request"] == "reset"


def test_strangers_are_logged_but_cannot_fill_the_log(service, stranger):
    before = len(list(service.client.audit(action="access_denied")))
    for _ in range(30):
        stranger.post("/rig/stop")
    denials = list(service.client.audit(action="access_denied"))
    assert 1 <= len(denials) <= before + 1
    assert denials[0].detail["last_peer"] == "127.0.0.1"


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM audit",
        "UPDATE audit SET actor = 'other'",
        "REPLACE INTO audit VALUES (1, '', 'stop', NULL, NULL, '{}')",
    ],
)
def test_the_log_is_append_only(records, statement):
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        records.execute(statement)


def test_without_its_log_the_rig_stops_but_does_not_arm(service, operator, records, completed):
    last = service.client.snapshot().scan
    records.execute("BEGIN IMMEDIATE")
    problem(operator.post("/scans", json=SHORT), 503, "records-unavailable")
    assert service.client.stop().state == "fault"
    assert service.client.snapshot().scan.id == last.id
    records.rollback()

    service.client.reset()
    latest = [entry["action"] for entry in operator.get("/audit?limit=8").json()["items"]]
    assert {"refused", "stop", "fault", "reset"} <= set(latest)
