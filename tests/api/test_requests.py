"""Dry runs, and what becomes of a request that is wrong or past a limit."""

import asyncio
import json

import pytest

from ringscan_acquisition.plans import PLAN
from ringscan_acquisition.rig_file import load_rig
from ringscan_api import limits
from ringscan_api.plan_checker import PlanChecker
from tests.api.support import SHORT, problem

pytestmark = pytest.mark.realtime

PLAN_ROUTES = ("/plans/check", "/scans")
VOLUME = {"kind": "volume", "subject": "P001", "side": "left"}


def test_a_dry_run_fills_in_the_defaults_and_makes_no_scan(service, viewer):
    last = service.client.snapshot().scan
    estimate = viewer.post("/plans/check", json=VOLUME).json()
    assert estimate["plan"] == VOLUME | {
        "purpose": "patient",
        "visit": "1",
        "position": "centre",
        "gain_db": 40,
        "wavelengths_nm": [1064, 755],
        "duration_s": 13,
        "z_start_mm": 0,
        "z_end_mm": 40,
    }
    assert (estimate["frames"], estimate["bytes"]) == (390, 390 * 32 * 400 * 2)
    assert 0 < estimate["exposure"]["worst_ratio"] < estimate["exposure"]["upper_ratio"] < 1
    assert estimate["refusal"] is None
    assert service.client.snapshot().scan == last
    phantom = {"kind": "timelapse", "subject": "wires", "purpose": "phantom"}
    assert service.client.check(phantom).frames == 400


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"kind": "spiral"}, "kind"),
        ({"side": None}, "side"),
        ({"side": "both"}, "side"),
        ({"ignore_limit": True}, "ignore_limit"),
        ({"subject": " "}, "subject"),
        ({"subject": "x" * 65}, "subject"),
        ({"subject": "a\nb"}, "subject"),
        ({"subject": "\ud800"}, "subject"),
        ({"duration_s": 0}, "duration_s"),
        ({"duration_s": 601}, "duration_s"),
        ({"duration_s": True}, "duration_s"),
        ({"duration_s": 10**400}, "duration_s"),
        ({"wavelengths_nm": []}, "wavelengths_nm"),
        ({"wavelengths_nm": [1064, 1064]}, "wavelengths_nm"),
    ],
)
def test_a_wrong_plan_is_refused_by_field(operator, change, named):
    for route in PLAN_ROUTES:
        refusal = operator.post(route, content=json.dumps(SHORT | change))
        assert named in problem(refusal, 422, "invalid-request")


@pytest.mark.parametrize("number", ["NaN", "Infinity", "-Infinity", "1e999", '"NaN"'])
def test_numbers_that_are_not_finite_are_refused(operator, number):
    for field in ("duration_s", "z_start_mm", "z_end_mm", "gain_db", "wavelengths_nm"):
        value = f"[{number}]" if field == "wavelengths_nm" else number
        body = f'{json.dumps(VOLUME)[:-1]}, "{field}": {value}}}'
        assert field in problem(operator.post("/scans", content=body), 422, "invalid-request")


@pytest.mark.parametrize(
    "change", [{"wavelengths_nm": [532]}, {"z_mm": 46}, {"gain_db": 61}, {"duration_s": 0.01}]
)
def test_a_plan_that_this_rig_cannot_run_is_refused(operator, change):
    for route in PLAN_ROUTES:
        problem(operator.post(route, json=SHORT | change), 422, "plan-not-possible")


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (b"", "body"),
        (b"[]", "body"),
        (b"{'kind': 'volume'}", "not JSON"),
        (b"\xff\xfe\xfd", "not JSON"),
        (b'{"side": "left", "side": "right"}', "'side' twice"),
        (b"[" * (limits.MAX_NESTING + 1) + b"]" * (limits.MAX_NESTING + 1), "nested"),
        (b"[" * 10_000, "nested"),
    ],
    ids=["empty", "list", "quotes", "binary", "twice", "deep", "very deep"],
)
def test_a_body_that_is_not_a_plain_object_is_refused(operator, body, named):
    assert named in problem(operator.post("/scans", content=body), 422, "invalid-request")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_plan_file_works_as_saved_and_as_curl_labels_it(operator, encoding):
    body = json.dumps(VOLUME | {"subject": "Zoë"}, indent=1, ensure_ascii=False)
    form = {"content-type": "application/x-www-form-urlencoded"}
    content = body.replace("\n", "\r\n").encode(encoding)
    answer = operator.post("/plans/check", content=content, headers=form)
    assert answer.json()["plan"]["subject"] == "Zoë"


def test_the_body_limit_is_exact_whether_or_not_the_length_is_declared(operator):
    largest = json.dumps(SHORT).encode().ljust(limits.MAX_BODY_BYTES)
    assert operator.post("/plans/check", content=largest).status_code == 200
    for body in (largest + b" ", iter([largest, b" "])):
        problem(operator.post("/plans/check", content=body), 413, "body-too-large")


@pytest.mark.parametrize(
    "query",
    ["limit=0", f"limit={limits.MAX_PAGE_SIZE + 1}", "limit=nan", "cursor=x", "subjet=P001"],
)
def test_a_wrong_query_is_refused(operator, query):
    for route in ("/scans", "/audit"):
        assert query.split("=")[0] in problem(
            operator.get(f"{route}?{query}"), 422, "invalid-request"
        )


def test_a_long_target_is_refused(operator):
    answer = operator.get("/scans", params={"subject": "x" * limits.MAX_TARGET_BYTES})
    problem(answer, 414, "target-too-long")


def test_a_peer_that_never_finishes_its_request_is_cut_off(stalled_peers):
    assert [peer.recv(1) for peer in stalled_peers] == [b""] * 3


def test_waiting_dry_runs_are_limited_and_leave_room_for_a_scan(service):
    async def flood():
        checker, plan = PlanChecker(load_rig(service.rig_path)), PLAN.validate_python(SHORT)
        checks = [checker.dry_run(plan) for _ in range(limits.MAX_WAITING_CHECKS + 1)]
        return await asyncio.gather(*checks, checker.require_allowed(plan), return_exceptions=True)

    *checked, one_too_many, allowed = asyncio.run(flood())
    assert {estimate.frames for estimate in checked} == {10}
    assert (one_too_many.kind, allowed) == ("too-many-checks", checked[0].plan)


def test_unknown_routes_and_methods_are_problems_too(operator):
    problem(operator.get("/nothing"), 404, "not-found")
    problem(operator.get("/rig/stop"), 405, "method-not-allowed")
