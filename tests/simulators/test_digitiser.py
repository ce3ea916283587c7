import json

import numpy as np
import pytest

from ringscan_drivers.errors import LinkError
from ringscan_simulators.stamps import STRAY, read_stamps
from tests.simulators.desk import BLOCK, HEARTBEAT, OVERFLOW, REPLY, Desk, arm_request

UNITS = [f"daq_{n}" for n in range(4)]


@pytest.fixture
def armed():
    desk = Desk(stamp_blocks=True)
    desk.warm_up()
    desk.arm(*UNITS)
    return desk


def trigger_indices(desk, unit):
    return read_stamps(desk.blocks(unit))[0][:, 0].tolist()


def test_without_a_trigger_an_armed_unit_sends_only_heartbeats(armed):
    armed.wait(2)
    assert [one.kind for one in armed.messages("daq_0", BLOCK, HEARTBEAT)] == [HEARTBEAT] * 8


def test_each_unit_records_its_own_elements_on_every_trigger(armed):
    armed.fire()
    trigger, element = read_stamps(np.concatenate([armed.blocks(unit) for unit in UNITS], axis=1))
    assert trigger.tolist() == [[n] * 32 for n in range(12)]
    assert element.tolist() == [list(range(32))] * 12


def test_blocks_are_counted_and_timed_on_the_units_own_clock(armed):
    armed.fire()
    first, second = (armed.messages(unit, BLOCK) for unit in UNITS[:2])
    assert [block.count for block in first] == list(range(1, 13))
    gaps_s = np.diff([block.clock_s for block in first])
    assert gaps_s == pytest.approx([0.025, 0.025, 0.05] * 3 + [0.025, 0.025], abs=1e-8)
    assert abs(first[0].clock_s - second[0].clock_s) > 1


def test_recording_ends_with_the_count_a_disarm_or_the_connection(armed):
    armed.arm("daq_0", max_triggers=5)
    armed.command("daq_1", {"id": 2, "command": "disarm"})
    armed.link("daq_2").close()
    armed.connect("daq_2")
    armed.fire()
    assert [len(armed.blocks(unit)) for unit in UNITS] == [5, 0, 0, 12]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"samples": 0}, "samples"), ({"gain_db": "40"}, "gain_db"), ({"command": "x"}, "command")],
)
def test_a_bad_request_is_refused_with_its_cause(desk, changes, cause):
    reply = desk.command("daq_0", arm_request(desk.settings, id=7, **changes))
    assert reply["id"] == 7
    assert cause in reply["error"]


@pytest.mark.parametrize("line", ["", "[]", '{"id": true}', "[" * 4000, "\xff"], ids=range(5))
def test_a_line_that_is_no_request_is_refused(desk, line):
    desk.send("daq_0", line)
    desk.wait(0.01)
    assert "JSON object" in json.loads(desk.messages("daq_0", REPLY)[0].payload)["error"]


def test_a_unit_that_is_not_read_overflows_and_goes_on_counting(desk):
    desk.warm_up(30)
    desk.arm("daq_0")
    desk.fire(4)
    messages = desk.messages("daq_0", BLOCK, OVERFLOW)
    assert [message.kind for message in messages] == [BLOCK] * 59 + [OVERFLOW] * 31
    assert [message.count for message in messages] == list(range(1, 91))


def test_daq_overflow_drops_every_later_block(armed):
    armed.bench.inject("daq_overflow", after_pulses=4)
    armed.fire()
    kinds = [message.kind for message in armed.messages("daq_0", BLOCK, OVERFLOW)]
    assert kinds == [BLOCK] * 4 + [OVERFLOW] * 8


@pytest.mark.parametrize(
    ("fault", "recorded"),
    [
        ("daq_drop_frame", [0, 1, *range(3, 12)]),
        ("daq_extra_trigger", [0, 1, 2, STRAY, *range(3, 12)]),
    ],
)
def test_one_unit_can_slip_against_the_others(armed, fault, recorded):
    armed.bench.inject(fault, device="daq_2", after_pulses=2)
    armed.fire()
    assert trigger_indices(armed, "daq_2") == recorded
    assert trigger_indices(armed, "daq_3") == list(range(12))


def test_a_lost_unit_comes_back_once_the_fault_is_cleared(armed):
    armed.bench.inject("daq_unit_lost")
    with pytest.raises(LinkError):
        armed.read("daq_0")
    with pytest.raises(LinkError, match="refused"):
        armed.connect("daq_0")
    armed.bench.clear_faults()
    armed.connect("daq_0")
    assert armed.command("daq_0", {"id": 1, "command": "identify"})["channels"] == 8


@pytest.mark.parametrize(
    ("fault", "is_bad"),
    [
        ("dead_channels", lambda signal: np.ptp(signal) == 0),
        ("noisy_channels", lambda signal: signal[:, :20].std() > 200),
        ("clipped_channels", lambda signal: signal.max() == 2047),
    ],
)
def test_the_bench_names_the_channels_that_it_spoils(desk, fault, is_bad):
    desk.bench.inject(fault, device="daq_1", value=3)
    desk.warm_up()
    desk.arm(*UNITS)
    desk.fire()
    signal = np.concatenate([desk.blocks(unit) for unit in UNITS], axis=1)
    found = [element for element in range(32) if is_bad(signal[:, element])]
    assert found == desk.bench.bad_elements(fault)
    assert [element // 8 for element in found] == [1, 1, 1]
