import pytest

from ringscan_simulators.settings import PICKOFF_FACTOR
from tests.simulators.desk import Desk

METER = "meter_1064"


def fired(*faults, **settings):
    desk = Desk(**settings)
    desk.stream(METER)
    desk.warm_up()
    for name, value in faults:
        desk.bench.inject(name, value=value)
    desk.fire()
    return desk


def test_transcript(desk):
    transcript = [
        ("SYST:INF:MOD?", '"EM-USB J-25MB-HE"\r\n'),
        ("CONF:WAVE 755", ""),
        ("configure:wavelength?", "755\r\n"),
        ("CONF:RANG:SEL? MAX", "8.000E-03\r\n"),
        ("TRIG:LEV 31", ""),
        ("SYST:ERR:COUN?", "1\r\n"),
        ("SYST:ERR:CLE", ""),
        ("SYST:COMM:HAND ON", "OK\r\n"),
        ("SYST:ERR:COUN?", "0\r\nOK\r\n"),
        ("NONSENSE", "ERR100\r\n"),
        ("SYST:COMM:HAND OFF", ""),
    ]
    for request, reply in transcript:
        assert desk.ask(METER, request) == reply, request


def test_every_streamed_byte_has_bit_7_set_and_no_reply_does():
    desk = fired()
    stream = desk.read(METER)
    assert min(stream) >= 0x80
    assert stream.count(b"\x8d\x8a") == 8
    assert desk.ask(METER, "READ?").endswith(",50000,0,8\r\n")


@pytest.mark.parametrize("gain", [1, 0.8])
def test_each_record_is_the_energy_of_its_own_lasers_pulse(gain):
    desk = fired(meter_gain=gain)
    energy_j, period_us, flags, sequence = zip(*desk.records(METER), strict=True)
    true_mj = [one.energy_mj for one in desk.bench.triggers if one.wavelength_nm == 1064]
    read_mj = [1000 * PICKOFF_FACTOR * float(text) / gain for text in energy_j]
    assert read_mj == pytest.approx(true_mj, rel=1e-3)
    assert (period_us[1:], flags, sequence) == (("50000",) * 7, ("0",) * 8, tuple("12345678"))


def test_a_record_comes_some_milliseconds_after_its_pulse(desk):
    desk.stream(METER)
    desk.warm_up()
    desk.fire()
    desk.read(METER)
    desk.program("*ARM")
    desk.read(METER)
    assert desk.link(METER).read(1)
    pulse = next(pulse for pulse in desk.bench.pulses[::-1] if pulse.wavelength_nm == 1064)
    assert 0.005 < desk.runtime.now_s() - pulse.time_s < 0.02


@pytest.mark.parametrize(
    ("setting", "energy_j"), [("full_scale", 8e-3), ("zero", 0), ("true", 0.016)]
)
def test_an_over_range_pulse_is_flagged(setting, energy_j):
    desk = fired(("energy_high", 10), meter_over_range_value=setting, energy_jitter=0)
    energy, _, flags, _ = desk.records(METER)[-1]
    assert (float(energy), flags) == (pytest.approx(energy_j, rel=0.01), "P")


def test_the_sequence_wraps():
    assert "".join(row[3] for row in fired(meter_sequence_wrap=3).records(METER)) == "12012012"


def test_a_dropped_record_leaves_a_gap_in_the_sequence():
    desk = fired(("meter_drop_record", None))
    assert "".join(row[3] for row in desk.records(METER)) == "2345678"


@pytest.mark.parametrize("fault", [("meter_silent", None), ("energy_low", 0.05)])
def test_light_can_pass_a_meter_that_answers_but_reports_nothing(fault):
    desk = fired(fault)
    assert desk.wavelengths().count(1064) == 8
    assert desk.records(METER) == []
    assert "EnergyMax" in desk.ask(METER, "*IDN?")


def test_it_may_be_found_streaming_and_handshaking():
    desk = Desk(meter_streaming=True, meter_handshaking=True)
    desk.connect(METER)
    desk.warm_up()
    desk.fire()
    assert len(desk.records(METER)) == 8
    assert desk.ask(METER, "ABOR") == "OK\r\n"
    desk.fire()
    assert desk.records(METER) == []
