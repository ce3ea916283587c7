"""The bytes here come from the manual and from public clients, and not from the bench."""

import pytest

from ringscan_drivers.devices.sc10 import Sc10Shutter
from ringscan_drivers.errors import DeviceError
from ringscan_drivers.links import Port
from ringscan_drivers.settings import ShutterSettings
from tests.drivers.harnesses import ShutterOnBench

IDENTITY = (b"id?\r", b"id?\rTHORLABS SC10 VERSION 1.07\r> ")
IS_OPEN, IS_CLOSED = (b"closed?\r", b"closed?\r0\r> "), (b"closed?\r", b"closed?\r1\r> ")
ENABLED, DISABLED = (b"ens?\r", b"ens?\r1\r> "), (b"ens?\r", b"ens?\r0\r> ")
TOGGLE = (b"ens\r", b"ens\r> ")
SHORTEN = (b"open=1\r", b"open=1\r> ")
UP_TO_THE_TIME = [
    IS_CLOSED,
    (b"mode?\r", b"mode?\r1\r> "),
    (b"mode=3\r", b"mode=3\r> "),
    (b"mode?\r", b"mode?\r3\r> "),
    (b"trig?\r", b"trig?\r0\r> "),
    DISABLED,
    (b"open?\r", b"open?\r100\r> "),
    (b"open=13500\r", b"open=13500\r> "),
]
TIME_KEPT = (b"open?\r", b"open?\r13500\r> ")


@pytest.fixture
def shutter(link, runtime):
    shutter = Sc10Shutter(ShutterSettings(driver="sc10", address="COM4"), link.open, runtime)
    with link.expect((b"id?\r", b"id?\rCommand error CMD_NOT_DEFINED\r> "), IDENTITY):
        assert shutter.connect() == "THORLABS SC10 VERSION 1.07"
    with link.expect((b"interlock?\r", b"interlock?\r0\r> ")):
        assert not shutter.interlock_open()
    assert link.port == Port("serial", "COM4", 9600, 8, "none")
    return shutter


def test_open_and_close(shutter, link):
    with link.expect(*UP_TO_THE_TIME, TIME_KEPT, TOGGLE, IS_CLOSED, IS_OPEN):
        shutter.open_for(13.5)
    with link.expect(IS_OPEN, ENABLED, SHORTEN, ENABLED, TOGGLE, IS_CLOSED):
        shutter.close()


def test_it_is_not_opened_on_a_time_that_it_did_not_keep(shutter, link):
    with (
        link.expect(*UP_TO_THE_TIME, (b"open?\r", b"open?\r99999\r> ")),
        pytest.raises(DeviceError, match="holds open=99999"),
    ):
        shutter.open_for(13.5)


@pytest.mark.parametrize("reply", [b"", b"e~s\r> "])
def test_an_unanswered_toggle_is_not_sent_again(shutter, link, reply):
    with link.expect(*UP_TO_THE_TIME, TIME_KEPT, (b"ens\r", reply), IDENTITY, IS_OPEN):
        shutter.open_for(13.5)
    with link.expect(IS_OPEN, ENABLED, SHORTEN, ENABLED, (b"ens\r", reply), IDENTITY, IS_CLOSED):
        shutter.close()


def test_it_closes_even_if_the_shortest_time_is_refused(shutter, link):
    refused = (b"open=1\r", b"open=1\rCMD_ARG_INVALID\r> ")
    with link.expect(IS_OPEN, ENABLED, refused, ENABLED, TOGGLE, IS_CLOSED):
        shutter.close()


@pytest.mark.parametrize("wait_s", [0.15, 0.8], ids=["while open", "while closed"])
@pytest.mark.parametrize("mode", [1, 2, 4])
def test_close_ends_a_mode_that_another_program_left_running(runtime, mode, wait_s):
    harness = ShutterOnBench(runtime)
    for request in (f"mode={mode}", "open=500", "shut=900", "rep=9", "ens"):
        harness.bench.shutter.answer(request)
    runtime.sleep(wait_s)
    harness.driver.connect()
    harness.driver.close()
    for _ in range(30):
        assert not harness.blade_open()
        runtime.sleep(0.1)
