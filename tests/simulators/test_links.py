"""What every wired device shares."""

import random

import pytest

from ringscan_drivers.errors import LinkError
from ringscan_simulators.faults import FAULTS
from tests.simulators.desk import Desk

QUERIES = {
    "nd_yag": ">SN",
    "stage": "/1 1 get resolution",
    "pulse_generator": ":PULSE0:PER?",
    "shutter": "mode?",
    "thermometer": "*IDN?",
    "meter_1064": "SYST:INF:SNUM?",
    "meter_755": "SYST:INF:SNUM?",
}
text_devices = pytest.mark.parametrize("device", QUERIES)
all_devices = pytest.mark.parametrize("device", FAULTS["link_lost"].devices)


@all_devices
def test_a_device_takes_one_connection(desk, device):
    first = desk.connect(device)
    with pytest.raises(LinkError, match="refused"):
        desk.connect(device)
    first.close()
    desk.connect(device)


@all_devices
def test_a_lost_link_stays_lost_until_cleared(desk, device):
    link = desk.connect(device)
    desk.bench.inject("link_lost", device=device)
    with pytest.raises(LinkError):
        link.write(b"\r\n")
    with pytest.raises(LinkError, match="refused"):
        desk.connect(device)
    desk.bench.clear_faults()
    desk.connect(device)


def test_a_burst_goes_on_when_every_link_is_gone(desk):
    desk.warm_up()
    desk.fire(0)
    desk.virtual.drop_connections()
    desk.wait(1)
    assert len(desk.bench.pulses) == 12


def test_bytes_are_paced_at_the_baud_rate(desk):
    desk.send("nd_yag", ">WOR")
    reply = b""
    while len(reply) < 17:
        reply += desk.link("nd_yag").read(1)
    assert desk.runtime.now_s() == pytest.approx((6 + 17) * 10 / 9600, abs=0.001)


def test_a_request_may_come_a_byte_at_a_time(desk):
    for byte in b"ens?":
        desk.link("shutter").write(bytes([byte]))
        desk.wait(0.1)
    assert desk.ask("shutter", "") == "ens?\r0\r> "


@text_devices
def test_a_late_reply_comes_ahead_of_the_next_and_happens_once(desk, device):
    reply = desk.ask(device, QUERIES[device])
    desk.bench.inject("late_reply", device=device)
    assert desk.ask(device, QUERIES[device], 0.9) == ""
    assert desk.ask(device, QUERIES[device], 0.3) == reply * 2
    assert desk.ask(device, QUERIES[device]) == reply


@pytest.mark.parametrize(("device", "reaches"), [("stage", True), ("thermometer", False)])
def test_a_late_reply_reaches_a_serial_ports_next_user(desk, device, reaches):
    desk.bench.inject("late_reply", device=device)
    desk.ask(device, QUERIES[device])
    desk.link(device).close()
    assert bool(desk.connect(device).read(2)) == reaches


@text_devices
def test_one_reply_is_garbled(desk, device):
    desk.bench.inject("garbled_reply", device=device)
    garbled, reply = desk.tell(device, QUERIES[device], QUERIES[device])
    assert garbled != reply
    assert len(garbled) == len(reply)
    assert desk.ask(device, QUERIES[device]) == reply


def test_a_hung_device_neither_answers_nor_obeys(desk):
    desk.bench.inject("device_hung", device="shutter")
    assert desk.ask("shutter", "ens") == ""
    desk.bench.clear_faults()
    assert desk.ask("shutter", "ens?") == "ens?\r0\r> "


def test_a_power_cycle_loses_the_program_and_the_reference(desk):
    desk.home()
    desk.warm_up()
    for device in ("pulse_generator", "stage", "shutter"):
        desk.bench.inject("power_cycle", device=device)
    assert desk.ask("pulse_generator", ":PULSE3:CMOD?") == "NORM\r\n"
    assert desk.ask("stage", "/1 1") == "@01 1 OK IDLE WR 0\r\n"
    assert not desk.bench.shutter_open
    assert not desk.bench.lamps_flashing


@text_devices
def test_a_device_outlives_mangled_requests(device):
    desk, rng = Desk(), random.Random(0)
    reply = desk.ask(device, QUERIES[device])
    endings = ["", "nan", "inf", "-1", "1e999", "9" * 5000, "\xb2", "\0", "?", ":", ";", "="]
    for _ in range(300):
        query = QUERIES[device]
        noise = rng.randbytes(rng.randrange(3)).decode("latin-1")
        desk.send(device, query[: rng.randrange(len(query) + 1)] + noise + rng.choice(endings))
    desk.wait(600)
    desk.read(device)
    assert desk.ask(device, QUERIES[device]) == reply
