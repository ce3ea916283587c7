import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ringscan_drivers.channel import Channel, Dialect, matching
from ringscan_drivers.errors import LinkError, Unanswered
from ringscan_drivers.links import Port
from ringscan_simulators.virtual import VirtualRuntime
from tests.drivers.transcript import Transcript

DIALECT = Dialect("\n", re.compile(rb"([^\n]*)\n"), "ID?", re.compile("^MODEL"), re.compile("!"))
PROBE = (b"ID?\n", b"MODEL 7\n")
NUMBER = matching(r"[\d.]+")


def open_channel(link, runtime):
    channel = Channel(Port("serial", "COM3"), DIALECT, link.open, runtime)
    channel.open()
    return channel


@pytest.fixture
def channel(link, runtime):
    channel = open_channel(link, runtime)
    with link.expect(PROBE):
        channel.probe()
    return channel


def test_a_late_reply_is_not_taken_for_the_next(channel, link):
    with link.expect((b"A?\n", b"1\n", 0.7)), pytest.raises(Unanswered, match="nothing"):
        channel.ask_once("A?", NUMBER)
    with link.expect(PROBE, (b"B?\n", b"2\n")):
        assert channel.ask_once("B?", NUMBER)[0] == "2"


def test_a_late_answer_to_an_earlier_probe_proves_nothing(channel, link):
    with link.expect((*PROBE, 0.7), (*PROBE, 1.0)):
        channel.probe()
    with link.expect((b"A?\n", b"1\n")), pytest.raises(Unanswered):
        channel.ask_once("A?", NUMBER)
    with link.expect(PROBE, PROBE, (b"B?\n", b"2\n")):
        assert channel.ask_once("B?", NUMBER)[0] == "2"


def test_a_reply_cut_short_is_not_a_value(channel, link):
    with link.expect((b"A?\n", b"12.3")), pytest.raises(Unanswered):
        channel.ask_once("A?", NUMBER)


def test_the_tail_of_an_unasked_line_is_not_a_value(channel, link):
    with link.expect((b"A?\n", b"1\n!alert "), (b"B?\n", b"99\n2\n")):
        assert [channel.ask(request, NUMBER)[0] for request in ("A?", "B?")] == ["1", "2"]


def test_another_device_on_the_port_is_named(channel, link):
    with (
        link.expect((b"ID?\n", b"what?\n"), (b"ID?\n", b"what?\n")),
        pytest.raises(LinkError, match=r"answers 'what\?' at COM3"),
    ):
        channel.probe()


def test_a_device_that_never_stops_talking_still_times_out(channel, link, runtime):
    for n in range(1, 300):
        link.arrive(b"x" * 100, n / 100)
    with link.expect((b"A?\n", b"")), pytest.raises(Unanswered):
        channel.ask_once("A?", NUMBER)
    assert runtime.now_s() < 0.6


class Unreliable(Transcript):
    """Answers `n?` with n, in order, after each of `delays_s`. None loses the reply."""

    def __init__(self, runtime, delays_s):
        super().__init__(runtime)
        self.delays_s = list(delays_s)

    def write(self, data):
        delay_s = self.delays_s.pop(0) if self.delays_s else 0.01
        if delay_s is not None:
            self.arrive(PROBE[1] if data == PROBE[0] else data[:-2] + b"\n", delay_s)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.lists(st.sampled_from([0.01, 0.3, 0.6, 0.9, 1.4, 3, None]), max_size=25))
def test_no_pattern_of_delays_and_losses_swaps_replies(delays_s):
    with VirtualRuntime() as runtime:
        channel = open_channel(Unreliable(runtime, delays_s), runtime)
        answers = {}
        for n in range(40):
            try:
                answers[n] = int(channel.ask_once(f"{n}?", NUMBER)[0])
            except LinkError:
                continue
    assert list(answers.values()) == list(answers)
    assert 39 in answers


def test_a_long_outage_does_not_slow_the_recovery(runtime):
    link = Unreliable(runtime, [None] * 600)
    channel = open_channel(link, runtime)
    while link.delays_s:
        channel.send_if_out_of_step("STOP")
        with pytest.raises(LinkError):
            channel.probe()
    mended_s = runtime.now_s()
    assert channel.ask("5?", NUMBER)[0] == "5"
    assert runtime.now_s() - mended_s < 0.2
