import numpy as np
import pytest

from tests.simulators.desk import BURST_CHANNELS, Desk, switch

GENERATOR = "pulse_generator"


def test_transcript(desk):
    transcript = [
        (":INST:CAT?", "T0, CHA, CHB, CHC, CHD, CHE, CHF, CHG, CHH"),
        (":PULSE1:DEL 0.00012", "ok"),
        (":pulse1:delay?", "0.000120000"),
        (":PULSE1:POLARITY COMPLEMENT", "ok"),
        (":PULSE1:POL?", "COMP"),
        (":PULSE1:STAT ON", "ok"),
        (":PULSE1:STAT?", "1"),
        (":PULSE3:MUX?", "4"),
        (":PULSE1:OUTP:MODE TTL", "ok"),
        (":PULSE0:GAT:MOD DIS", "ok"),
        ("*RST", "ok"),
        (":PULSE1:STAT?", "0"),
        ("PULSE1:STAT?", "?1"),
        (":PULSE1", "?2"),
        (":PULSE1:POLAR?", "?3"),
        (":PULSE1:DEL", "?4"),
        (":PULSE1:BCO 0", "?5"),
        (":PULSE1:DEL nan", "?5"),
        (":PULSE1:SYNC CHA", "?5"),
        ("*IDN", "?6"),
        ("*ARM?", "?7"),
    ]
    for request, reply in transcript:
        assert desk.ask(GENERATOR, request) == f"{reply}\r\n", request


def test_echo_comes_before_the_reply():
    desk = Desk(generator_echo=True)
    assert desk.ask(GENERATOR, ":PULSE0:STAT?") == ":PULSE0:STAT?\r\n0\r\n"
    desk.ask(GENERATOR, ":SYST:COMM:SER:ECH 0")
    assert desk.ask(GENERATOR, ":PULSE0:STAT?") == "0\r\n"


@pytest.mark.parametrize(("pause_s", "reply"), [(0, ""), (0.1, "ok\r\n")])
def test_a_first_reset_hangs_if_the_port_has_only_just_opened(desk, pause_s, reply):
    desk.connect(GENERATOR)
    desk.wait(pause_s)
    assert desk.ask(GENERATOR, "*RST") == reply


def test_the_two_colour_burst_is_260_and_130_pulses_in_13_s(desk):
    desk.warm_up(130)
    desk.program(*switch(1, 7))
    desk.fire(20)
    assert desk.wavelengths() == [1064, 755, 1064] * 130
    time_s = np.array([pulse.time_s for pulse in desk.bench.pulses])
    expected_s = (0.1 * np.arange(130)[:, None] + (0, 0.025, 0.05)).ravel()
    assert time_s - time_s[0] == pytest.approx(expected_s, abs=1e-9)
    assert [trigger.time_s for trigger in desk.bench.triggers] == list(time_s)
    assert desk.bench.lamps_flashing
    assert not desk.bench.emitting


def test_a_burst_on_the_system_timer_stops_the_lamps_too(desk):
    desk.warm_up()
    desk.program(":PULSE0:BCO 2", ":PULSE0:MOD BURS")
    desk.fire()
    assert len(desk.bench.pulses) == 6
    assert not desk.bench.lamps_flashing


def test_stopping_the_system_timer_ends_everything_at_once(desk):
    desk.warm_up(100)
    desk.fire()
    assert desk.bench.emitting
    desk.program(*switch(0, 0))
    assert not desk.bench.emitting
    desk.wait(1)
    assert desk.bench.pulses[-1].time_s <= desk.bench.received(GENERATOR)[-1][0]


@pytest.mark.parametrize("again", [["*ARM"], [":PULSE0:STAT 0", ":PULSE0:STAT 1"]])
def test_a_spent_burst_fires_again_when_rearmed(desk, again):
    desk.warm_up()
    desk.fire()
    desk.program(*again)
    desk.wait(1)
    assert len(desk.bench.pulses) == 24


def test_a_duty_cycle_fires_on_and_off_for_ever(desk):
    desk.warm_up()
    desk.program(":PULSE6:CMOD DCYC", ":PULSE6:PCO 2", ":PULSE6:OCO 3")
    desk.fire(1.2)
    time_s = [pulse.time_s for pulse in desk.bench.pulses if pulse.wavelength_nm == 755]
    assert np.diff(time_s) == pytest.approx([0.1, 0.4, 0.1, 0.4, 0.1])


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(
    ("setting", "lines", "pulses"),
    [
        ("enabling_restarts_burst", [":PULSE6:STAT 0", ":PULSE6:STAT 1"], 4),
        ("new_count_restarts_burst", [":PULSE6:BCO 2"], 2),
        ("repeated_start_restarts_burst", [":PULSE0:STAT 1"], 12),
    ],
)
def test_what_restarts_a_burst_is_a_setting(setting, lines, pulses, restarts):
    desk = Desk(**{setting: restarts})
    desk.warm_up()
    desk.fire()
    desk.program(*lines)
    desk.wait(1)
    assert len(desk.bench.pulses) == 12 + pulses * restarts


@pytest.mark.parametrize(("counts", "pulses"), [(False, 4), (True, 0)])
def test_a_disabled_timer_may_spend_its_burst(counts, pulses):
    desk = Desk(disabled_timer_counts=counts)
    desk.warm_up()
    desk.program(*switch(1, 6))
    desk.wait(1)
    assert desk.wavelengths() == [755] * pulses


@pytest.mark.parametrize(("feeds", "pulses"), [(False, 4), (True, 8)])
def test_a_disabled_timer_may_feed_another_output(feeds, pulses):
    desk = Desk(disabled_timer_feeds_outputs=feeds)
    desk.warm_up()
    desk.program(*switch(0, 0), *switch(1, 3, 0))
    desk.wait(1)
    assert desk.wavelengths() == [1064] * pulses


@pytest.mark.parametrize("repeats", [False, True])
def test_arm_may_repeat_the_wait(repeats):
    desk = Desk(arm_repeats_wait=repeats)
    desk.warm_up(1)
    desk.program(*(f":PULSE{n}:WCO 5" for n in BURST_CHANNELS))
    desk.fire(0.4)
    assert not desk.bench.pulses
    desk.wait(1)
    desk.program("*ARM")
    desk.wait(0.3)
    assert len(desk.bench.pulses) == (3 if repeats else 6)
