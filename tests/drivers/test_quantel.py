"""The bytes here come from the published command reference, and not from the bench."""

import pytest

from ringscan_drivers.devices.quantel import QuantelLaser
from ringscan_drivers.errors import DeviceError
from ringscan_drivers.links import Port
from ringscan_drivers.roles import LaserStatus
from ringscan_drivers.settings import LaserSettings


def line(command, reply):
    assert len(reply) == 15
    return f">{command}\r\n".encode(), f"\r\n{reply}".encode()


SERIAL_NUMBER = line("SN", "s/number    062")
DISARM = [
    line("R0", "shutter closed "),
    line("SQ", "fire ext     e "),
    line("R", "shutter closed "),
]
STOP = [line("S", "standby      e "), line("WOR", "I 0 F 4 S 0 Q 4")]


@pytest.fixture
def laser(link, runtime):
    timing = {"rate_hz": 20, "lamp_output": 1, "q_switch_output": 3, "q_switch_delay_us": 200}
    settings = LaserSettings(
        name="a", driver="quantel", address="COM3", wavelength_nm=1064, **timing
    )
    laser = QuantelLaser(settings, link.open, runtime)
    with link.expect(
        line("ECH1", "echo on        "),
        SERIAL_NUMBER,
        line("R0", "shutter closed "),
        line("X", "SPECTRA-SY 3.68"),
        line("P", "CG pump       1"),
    ):
        assert laser.connect() == "Quantel BSS, s/n 062, SPECTRA-SY 3.68"
    assert link.port == Port("serial", "COM3", 9600, 8, "none")
    return laser


def test_the_lamp_starts_on_external_triggers_with_the_light_blocked(laser, link):
    with link.expect(
        *DISARM,
        *STOP,
        line("LPM1", "LP synch :  1  "),
        line("QSM2", "QS mode :   2  "),
        line("QOF0", "QS at run     0"),
        line("ROF0", "shutt. at run 0"),
        line("A", "fire ext     e "),
        line("WOR", "I 0 F 6 S 1 Q 4"),
    ):
        laser.start_lamp()


def test_arm_and_disarm(laser, link):
    with link.expect(line("R1", "shutter opened "), line("PQ", "fire ext    qse"), *DISARM):
        laser.arm()
        laser.disarm()


def test_a_refusal_is_quoted_and_not_retried(laser, link):
    with (
        link.expect(line("R1", "shutter opened "), line("PQ", "wait for QS    ")),
        pytest.raises(DeviceError, match="wait for QS"),
    ):
        laser.arm()


def test_interlocks_are_read_twice_since_the_first_read_is_stale(laser, link):
    with link.expect(
        line("WOR", "I 1 L 4 S 0 Q 4"),
        line("IF", "IF. 10 00 00 00"),
        line("IF", "IF. 00 00 00 10"),
        line("IF2", "IF2 00 00 00 00"),
        line("IF2", "IF2 00 00 01 00"),
    ):
        assert laser.status() == LaserStatus(("cover", "coolant too cold"), lamp_on=False)


def test_the_lamp_is_stopped_even_if_the_shutter_stays_open(laser, link):
    stuck = line("R0", "shutter opened ")
    with (
        link.expect(stuck, SERIAL_NUMBER, stuck, STOP[0], SERIAL_NUMBER, STOP[0]),
        pytest.raises(DeviceError, match="shutter opened"),
    ):
        laser.stop()


def test_a_lamp_that_goes_on_is_an_error(laser, link):
    with (
        link.expect(*DISARM, STOP[0], line("WOR", "I 0 F 6 S 1 Q 4")),
        pytest.raises(DeviceError, match="did not stop"),
    ):
        laser.stop()


@pytest.mark.parametrize("refusal", ["I/O connector", "tp CG < 18 d", "tp CG < 064 F"])
def test_replies_that_the_manual_prints_short_are_understood(laser, link, refusal):
    with (
        link.expect(
            *DISARM,
            *STOP,
            line("LPM1", "LP synch :  1  "),
            line("QSM2", "QS mode :   2  "),
            line("QOF0", "QS at run     0"),
            (b">ROF0\r\n", b"\r\nshutt. at run 0"),
            (b">A\r\n", f"\r\n{refusal}".encode()),
        ),
        pytest.raises(DeviceError, match=f"refused A with '{refusal}'"),
    ):
        laser.start_lamp()


def test_interlock_groups_may_come_short_and_with_no_number(laser, link):
    with link.expect(
        line("WOR", "I 1 F 4 S 0 Q 4"),
        *[(b">IF\r\n", b"\r\nIF 00 00 00 00")] * 2,
        *[line("IF2", "IF2 00 01 00 00")] * 2,
    ):
        assert laser.status().open_interlocks == ("simmer",)
