import pytest

from tests.api.processes import until
from tests.api.support import assert_dark, problem

pytestmark = pytest.mark.realtime


def test_health_needs_no_token_and_tells_nothing(service, stranger):
    answer = stranger.get(f"{service.url}/health")
    assert (answer.status_code, answer.json()) == (200, {"status": "ok"})


def test_the_rig_shows_its_state_and_each_device(viewer):
    rig = viewer.get("/rig").json()
    assert (rig["state"], rig["simulated"], rig["fault"]) == ("standby", True, None)
    assert rig["devices"].keys() == {
        *("nd_yag", "alexandrite", "stage", "pulse_generator", "shutter", "thermometer"),
        *("meter_1064", "meter_755", "daq_0", "daq_1", "daq_2", "daq_3"),
    }
    assert all(device["connected"] for device in rig["devices"].values())


def test_the_lamps_go_off_and_on_without_light(service, operator):
    assert operator.post("/rig/shutdown").status_code == 200
    until(lambda: not service.bench.state()["lamps_flashing"])
    assert operator.post("/rig/warmup").status_code == 200
    until(lambda: service.client.rig().lamps == "warm")
    assert service.bench.state()["lamps_flashing"]
    assert_dark(service.bench)


def test_a_reset_is_refused_while_the_cause_remains(service, operator):
    service.bench.inject("water_hot")
    fault = until(lambda: service.client.rig().fault)
    assert fault.device == "thermometer"
    problem(operator.post("/rig/reset"), 409, "cause-remains")
    service.bench.clear()
    until(lambda: operator.post("/rig/reset").status_code == 200)
    assert service.client.rig().state == "standby"
    assert next(service.client.audit(action="fault")).detail["id"] == fault.id
    assert next(service.client.audit(action="fault_cleared")).detail["id"] == fault.id
