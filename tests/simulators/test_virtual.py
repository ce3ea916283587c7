import pytest

from ringscan_simulators.virtual import VirtualRuntime
from tests.simulators.desk import Desk


@pytest.fixture
def runtime():
    with VirtualRuntime() as runtime:
        yield runtime


def race(seed):
    trace = []
    with VirtualRuntime(seed) as runtime:
        mailbox = runtime.mailbox()

        def work(number):
            for _ in range(5):
                runtime.sleep(0.125)
                mailbox.put(number)

        for number in range(10):
            runtime.spawn("worker", lambda number=number: work(number))
        while (number := mailbox.get(1)) is not None:
            trace.append((runtime.now_s(), number))
    return tuple(trace)


def ticker(runtime, ticks):
    def tick():
        try:
            while True:
                runtime.sleep(1)
                ticks.append(runtime.now_s())
        finally:
            ticks.append("unwound")

    return tick


def test_the_seed_alone_orders_a_race():
    assert len(race(0)) == 50
    assert len({race(0) for _ in range(20)}) == 1
    assert len({race(seed) for seed in range(20)}) == 20


def test_the_seed_alone_decides_a_scan():
    def scan(seed):
        desk = Desk(seed=seed)
        desk.warm_up()
        desk.arm("daq_0")
        desk.fire()
        return desk.bench.pulses, desk.read("daq_0")

    assert scan(1) == scan(1)
    assert all(one != other for one, other in zip(scan(1), scan(2), strict=True))


def test_a_mailbox_wakes_on_an_item_or_at_its_deadline(runtime):
    mailbox = runtime.mailbox()
    runtime.call_at(2, lambda: mailbox.put("item"))
    results = [(mailbox.get(timeout_s), runtime.now_s()) for timeout_s in (0, 1, 5, 5)]
    assert results == [(None, 0), (None, 1), ("item", 2), (None, 7)]


def test_one_item_goes_to_one_of_two_waiting_tasks(runtime):
    mailbox, got = runtime.mailbox(), []
    for _ in range(2):
        runtime.spawn("taker", lambda: got.append((mailbox.get(3), runtime.now_s())))
    runtime.sleep(1)
    mailbox.put("item")
    runtime.sleep(5)
    assert got == [("item", 1), (None, 3)]


def test_a_tasks_error_reaches_the_caller_with_its_name(runtime):
    runtime.spawn("divider", lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError, match="divider"):
        runtime.sleep(1)


def test_a_killed_group_and_its_children_never_clean_up_in_time(runtime):
    killed, spared = [], []
    with runtime.group("instrument"):
        runtime.spawn("parent", lambda: runtime.spawn("child", ticker(runtime, killed)))
    runtime.spawn("other", ticker(runtime, spared))
    runtime.sleep(1.5)
    runtime.kill("instrument")
    runtime.sleep(2)
    assert (killed, spared) == ([1], [1, 2, 3])
    runtime.close()
    assert killed[-1] == spared[-1] == "unwound"


def test_a_frozen_group_resumes_late(runtime):
    ticks = []
    with runtime.group("instrument"):
        runtime.spawn("ticker", ticker(runtime, ticks))
    runtime.sleep(1.5)
    runtime.freeze("instrument")
    runtime.sleep(3)
    runtime.thaw("instrument")
    runtime.sleep(1.25)
    assert ticks == [1, 4.5, 5.5]


def test_the_wall_clock_can_jump_alone(runtime):
    before = runtime.now_utc()
    runtime.sleep(10)
    runtime.step_wall_clock(-3600)
    assert (runtime.now_utc() - before).total_seconds() == -3590
    assert runtime.now_s() == 10
