import re

import pytest


def test_transcript(desk):
    transcript = [
        ("", ""),
        ("*ESR?", "128\r\n"),
        ("RDGST? A;*ESR?", "000;000\r\n"),
        ("WHAT?", ""),
        ("*ESR?", "032\r\n"),
        ("CRDG? Z;*ESR?", "016\r\n"),
        ("RDGST? B;:KRDG? B", "001;+0.000\r\n"),
    ]
    for request, reply in transcript:
        assert desk.ask("thermometer", request) == reply, request


def test_readings_are_signed_decimals(desk):
    assert re.fullmatch(r"\+3[45]\.\d{3}(,-273\.150){11}\r\n", desk.ask("thermometer", "CRDG? 0"))
    assert float(desk.ask("thermometer", "KRDG? A")) == pytest.approx(308.15, abs=0.03)


def test_hot_water_is_at_40_degrees_at_once(desk):
    desk.bench.inject("water_hot")
    assert float(desk.ask("thermometer", "CRDG? A")) == pytest.approx(40, abs=0.03)
    desk.bench.clear_faults()
    assert float(desk.ask("thermometer", "CRDG? A")) == pytest.approx(35, abs=0.03)


def test_a_broken_sensor_still_gives_a_number(desk):
    desk.bench.inject("water_sensor_broken")
    assert desk.ask("thermometer", "CRDG? A;RDGST? A") == "-273.150;129\r\n"
