import pytest

from tests.simulators.desk import Desk


def opened_for_a_second(**settings):
    desk = Desk(**settings)
    desk.tell("shutter", "mode=3", "open=1000", "ens")
    assert desk.bench.shutter_open
    return desk


def test_transcript(desk):
    transcript = [
        ("id?", "id?\rTHORLABS SC10 VERSION 1.07\r> "),
        ("ens?", "ens?\r0\r> "),
        ("mode=1", "mode=1\r> "),
        ("ens", "ens\r> "),
        ("closed?", "closed?\r0\r> "),
        ("ens", "ens\r> "),
        ("closed?", "closed?\r1\r> "),
        ("interlock?", "interlock?\r0\r> "),
        ("ENS", "ENS\rCommand error CMD_NOT_DEFINED\r> "),
        ("ens=1", "ens=1\rCommand error CMD_NOT_DEFINED\r> "),
        ("open=1000000", "open=1000000\rCommand error CMD_ARG_INVALID\r> "),
    ]
    for request, reply in transcript:
        assert desk.ask("shutter", request) == reply


def test_the_first_command_may_fail():
    first, second = Desk(shutter_fails_first_command=True).tell("shutter", "ens?", "ens?")
    assert "CMD_NOT_DEFINED" in first
    assert second == "ens?\r0\r> "


def test_the_blade_lags_the_command_by_10_ms(desk):
    desk.ask("shutter", "ens", 0.013)
    assert desk.bench.received("shutter")
    assert not desk.bench.shutter_open
    desk.wait(0.002)
    assert desk.bench.shutter_open


@pytest.mark.parametrize("disables", [True, False])
def test_its_own_timer_closes_it_with_the_host_gone(disables):
    desk = opened_for_a_second(shutter_disables_after_opening=disables)
    desk.links.pop("shutter").close()
    desk.wait(0.9)
    assert desk.bench.shutter_open
    desk.wait(0.05)
    assert not desk.bench.shutter_open
    desk.ask("shutter", "ens")
    assert desk.bench.shutter_open == disables


@pytest.mark.parametrize("ends", [True, False])
def test_a_toggle_may_end_a_timed_opening(ends):
    desk = opened_for_a_second(shutter_toggle_ends_opening=ends)
    desk.ask("shutter", "ens")
    assert desk.bench.shutter_open != ends
    desk.wait(1)
    assert not desk.bench.shutter_open


@pytest.mark.parametrize("alters", [True, False])
def test_a_new_time_may_alter_a_timed_opening(alters):
    desk = opened_for_a_second(shutter_time_alters_opening=alters)
    desk.ask("shutter", "open=1")
    assert desk.bench.shutter_open != alters


def test_stuck_open_outlasts_the_timer_and_shows_on_the_sensor():
    desk = opened_for_a_second()
    desk.bench.inject("shutter_stuck_open")
    desk.wait(2)
    assert desk.tell("shutter", "ens?", "closed?") == ["ens?\r0\r> ", "closed?\r0\r> "]
    desk.bench.clear_faults()
    desk.wait(0.02)
    assert not desk.bench.shutter_open


def test_stuck_closed_falls_shut_while_enabled():
    desk = opened_for_a_second()
    desk.bench.inject("shutter_stuck_closed")
    assert not desk.bench.shutter_open
    assert desk.tell("shutter", "ens?", "closed?") == ["ens?\r1\r> ", "closed?\r1\r> "]


def test_its_interlock_closes_it_and_keeps_it_closed():
    desk = opened_for_a_second()
    desk.bench.inject("interlock_open", device="shutter")
    assert desk.tell("shutter", "ens", "interlock?")[1] == "interlock?\r1\r> "
    assert not desk.bench.shutter_open


def test_a_blade_that_burns_through_still_reads_closed():
    desk = Desk(shutter_blade_rating_j=7.5)
    desk.warm_up(shutter_open=False)
    desk.fire()
    assert len(desk.bench.pulses) == 6
    assert desk.ask("shutter", "closed?") == "closed?\r1\r> "
