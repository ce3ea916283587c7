"""The bytes here come from the maker's client and manuals, and not from the bench."""

from itertools import pairwise

import pytest

from ringscan_drivers.devices.lakeshore import LakeShore224Thermometer
from ringscan_drivers.errors import DeviceError
from ringscan_drivers.links import Port
from ringscan_drivers.settings import ThermometerSettings

IDENTITY = (b"*IDN?\n", b"LSCI,MODEL224,LSA1234/OCD5678,1.0\r\n")
READ = b"CRDG? C2;RDGST? C2\n"


@pytest.fixture
def thermometer(link, runtime):
    settings = ThermometerSettings(driver="lakeshore_224", address="ASRL7::INSTR", input="c2")
    thermometer = LakeShore224Thermometer(settings, link.open, runtime)
    with link.expect(IDENTITY):
        thermometer.connect()
    assert link.port == Port("visa", "ASRL7::INSTR", 57600, 7, "odd")
    return thermometer


def test_messages_stay_50_ms_apart_even_on_a_retry(thermometer, link):
    with link.expect((READ, b"+35.012\r\n"), IDENTITY, (READ, b"+35.012;000\r\n")):
        assert thermometer.temperature_c() == 35.012
    assert min(b - a for a, b in pairwise(link.sent_s)) >= 0.05


def test_a_number_with_a_bad_status_is_refused(thermometer, link):
    with (
        link.expect((READ, b"-273.150;065\r\n")),
        pytest.raises(DeviceError, match=r"input C2 \(invalid, sensor reads zero\)"),
    ):
        thermometer.temperature_c()
