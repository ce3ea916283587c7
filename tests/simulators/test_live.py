"""The bench as a process: its sockets and its control port."""

import json
from contextlib import ExitStack

import numpy as np
import pytest

from ringscan_simulators.faults import FAULTS
from ringscan_simulators.settings import BenchSettings
from ringscan_simulators.stamps import read_stamps
from tests.simulators.desk import (
    ARM_ND_YAG,
    BLOCK,
    HEADER,
    arm_request,
    switch,
    two_colour_program,
)
from tests.simulators.sockets import wait_for

pytestmark = pytest.mark.realtime


@pytest.fixture(autouse=True)
def _no_faults_left(live):
    yield
    assert live.request("DELETE", "/faults") == (200, {})


def next_message(stream):
    _, kind, _, size, _ = HEADER.unpack(stream.read(HEADER.size))
    return kind, stream.read(size)


def is_served(connection):
    try:
        connection.sendall(b"*OPC?\n")
        return connection.recv(99) == b"1\r\n"
    except ConnectionError:
        return False


def test_a_burst_over_sockets_is_recorded_as_it_happened(live):
    fault = {"name": "energy_high", "device": "alexandrite", "value": 3, "after_pulses": 6}
    assert live.request("POST", "/faults", fault) == (200, fault)
    with ExitStack() as stack:

        def tell(device, text, reply_bytes):
            connection = stack.enter_context(live.connect(device))
            connection.sendall(text.encode())
            stream = stack.enter_context(connection.makefile("rb"))
            assert len(stream.read(reply_bytes)) == reply_bytes
            return stream

        tell("nd_yag", "".join(f"{line}\r\n" for line in ARM_ND_YAG), 17 * len(ARM_ND_YAG))
        tell("shutter", "ens\r", 6)
        unit = tell("daq_3", json.dumps(arm_request(BenchSettings.small())) + "\n", 0)
        while not next_message(unit)[1]:
            pass
        program = [*two_colour_program(8), *switch(1, 1, 2, 3, 4, 5, 6, 7, 0)]
        tell("pulse_generator", "".join(f"{line}\r\n" for line in program), 4 * len(program))
        blocks = []
        while len(blocks) < 24:
            kind, payload = next_message(unit)
            if kind == BLOCK:
                blocks.append(np.frombuffer(payload, "<i2").reshape(8, 400))

    assert read_stamps(np.array(blocks))[0][:, 0].tolist() == list(range(24))
    wait_for(lambda: not live.state()["emitting"])
    state = live.state()
    assert (state["shutter_open"], state["stage_moving"]) == (True, False)
    pulses = state["pulses"]
    assert list(pulses[0]) == ["time_s", "wavelength_nm", "fluence_mj_cm2", "z_mm"]
    assert [pulse["wavelength_nm"] for pulse in pulses] == [1064, 755, 1064] * 8
    assert pulses[-1]["time_s"] - pulses[0]["time_s"] == pytest.approx(0.75, abs=1e-6)
    assert pulses[-2]["fluence_mj_cm2"] == pytest.approx(3 * 5.09, rel=0.07)


def test_a_second_connection_is_closed_and_the_first_is_kept(live):
    with live.connect("thermometer") as first:
        assert is_served(first)
        with live.connect("thermometer") as second:
            assert not is_served(second)
        assert is_served(first)


def test_a_port_is_free_as_soon_as_its_user_has_left(live):
    for _ in range(5):
        with live.connect("thermometer") as connection:
            assert is_served(connection)


def test_a_lost_link_ends_the_connection_and_refuses_the_next(live):
    with live.connect("thermometer") as first:
        assert is_served(first)
        live.request("POST", "/faults", {"name": "link_lost", "device": "thermometer"})
        assert first.recv(99) == b""
    with live.connect("thermometer") as second:
        assert not is_served(second)
    live.request("DELETE", "/faults")
    with live.connect("thermometer") as third:
        assert is_served(third)


def test_every_listed_fault_can_be_ordered_for_each_of_its_devices(live):
    _, listed = live.request("GET", "/faults")
    assert list(listed) == list(FAULTS)
    for name, fault in listed.items():
        for device in [None, *fault["devices"]]:
            assert live.request("POST", "/faults", {"name": name, "device": device})[0] == 200
    assert len(live.state()["bad_elements"]["dead_channels"]) == 8


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "Invalid JSON"),
        (b"\xff", "Invalid JSON"),
        ("[]", "object"),
        ({}, "name"),
        ({"name": "gremlins"}, "Choose from: interlock_open"),
        ({"name": "stage_stall", "device": "shutter"}, "Choose from: stage"),
        ({"name": "daq_overflow", "device": "daq_4"}, "daq_3"),
        ({"name": "patient_moves", "device": "stage"}, "Leave the device out"),
        ({"name": "stage_stall", "value": 2}, "takes no value"),
        ({"name": "stage_stall", "after": 2}, "after"),
        ({"name": "stage_stall", "after_pulses": -1}, "0 or more"),
        ({"name": "stage_stall", "after_pulses": 1.5}, "after_pulses"),
        ({"name": "energy_high", "value": float("nan")}, "finite"),
        ({"name": "energy_high", "value": "2"}, "value"),
        ({"name": "energy_low", "value": 2}, "from 0 to 1"),
        ({"name": "dead_channels", "value": 1.5}, "whole value from 1 to 8"),
    ],
)
def test_a_bad_fault_is_refused_with_its_cause(live, body, cause):
    status, problem = live.request("POST", "/faults", body)
    assert status == 422
    assert cause in problem["detail"]


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("GET", "/", {}, 404),
        ("POST", "/bench", {}, 405),
        ("POST", "/faults", {"Content-Length": "99999"}, 413),
        ("GET", "/bench", {"Origin": "http://page.example"}, 403),
        ("GET", "/bench", {"Host": "page.example"}, 403),
    ],
)
def test_other_requests_are_refused(live, method, path, headers, status):
    answered, problem = live.request(method, path, headers=headers)
    assert answered == problem["status"] == status
