"""The shutter's contract."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, Protocol

import pytest

from ringscan_drivers.contracts.device import DeviceContract, Harness
from ringscan_drivers.errors import DeviceError
from ringscan_drivers.roles import Shutter


class ShutterHarness(Harness[Shutter], Protocol):
    def blade_open(self) -> bool: ...

    def jam(self, position: Literal["open", "closed"]) -> None: ...

    def open_interlock(self) -> None: ...


def _stays_closed(harness: ShutterHarness) -> bool:
    for _ in range(40):
        if harness.blade_open():
            return False
        harness.runtime.sleep(0.005)
    return True


class ShutterContract(DeviceContract):
    def calls(self, driver: Shutter) -> list[Callable[[], object]]:
        return [lambda: driver.open_for(1), driver.close, driver.is_open, driver.interlock_open]

    def exercise(self, harness: ShutterHarness) -> None:
        shutter = harness.driver
        shutter.close()
        assert not shutter.is_open()
        assert not shutter.interlock_open()
        shutter.open_for(6)
        assert harness.blade_open()
        assert shutter.is_open()
        harness.runtime.sleep(4.5)
        shutter.close()
        assert _stays_closed(harness)

    def test_connect_and_close_never_open_it(self, harness: ShutterHarness) -> None:
        harness.driver.connect()
        for _ in range(2):
            assert harness.driver.close() is None
            assert _stays_closed(harness)

    def test_its_own_timer_closes_it_without_the_host(self, harness: ShutterHarness) -> None:
        for _ in range(2):
            harness.driver.connect()
            harness.driver.open_for(1)
            opened_s = harness.runtime.now_s()
            harness.driver.disconnect()
            harness.runtime.sleep(opened_s + 0.8 - self.slack_s - harness.runtime.now_s())
            assert harness.blade_open()
            harness.runtime.sleep(0.25 + 2 * self.slack_s)
            assert _stays_closed(harness)

    def test_close_returns_a_time_at_which_it_was_open(self, harness: ShutterHarness) -> None:
        harness.driver.connect()
        harness.driver.open_for(1)
        before_s = harness.runtime.now_s()
        seen_open_s = harness.driver.close()
        assert seen_open_s is not None
        assert before_s <= seen_open_s < before_s + 0.1 + self.slack_s
        assert _stays_closed(harness)

    def test_close_never_reopens_it_as_the_timer_runs_out(self, harness: ShutterHarness) -> None:
        harness.driver.connect()
        for wait_ms in range(250, 560, 10):
            harness.driver.open_for(0.5)
            harness.runtime.sleep(wait_ms / 1000)
            harness.driver.close()
            assert _stays_closed(harness)

    def test_close_of_a_long_opening_closes_or_says_so_in_time(
        self, harness: ShutterHarness
    ) -> None:
        harness.driver.connect()
        harness.driver.open_for(600)
        started_s, confirmed = harness.runtime.now_s(), False
        with suppress(DeviceError):
            harness.driver.close()
            confirmed = True
        assert harness.runtime.now_s() - started_s < 1 + self.slack_s
        assert confirmed == _stays_closed(harness)

    @pytest.mark.parametrize("duration_s", [0, -1, 1e9, math.nan])
    def test_a_time_that_it_cannot_keep_is_refused(
        self, harness: ShutterHarness, duration_s: float
    ) -> None:
        harness.driver.connect()
        with pytest.raises(DeviceError):
            harness.driver.open_for(duration_s)
        assert _stays_closed(harness)

    def test_a_blade_stuck_open_is_an_error(self, harness: ShutterHarness) -> None:
        harness.driver.connect()
        harness.driver.open_for(0.5)
        harness.jam("open")
        with pytest.raises(DeviceError):
            harness.driver.close()
        assert harness.driver.is_open()

    def test_a_blade_stuck_closed_is_an_error(self, harness: ShutterHarness) -> None:
        harness.driver.connect()
        harness.jam("closed")
        with pytest.raises(DeviceError):
            harness.driver.open_for(1)
        assert not harness.driver.is_open()

    def test_an_open_interlock_shows_and_keeps_it_closed(self, harness: ShutterHarness) -> None:
        harness.driver.connect()
        harness.open_interlock()
        assert harness.driver.interlock_open()
        with pytest.raises(DeviceError):
            harness.driver.open_for(1)
        assert _stays_closed(harness)
