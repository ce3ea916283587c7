"""The laser's contract."""

from collections.abc import Callable
from typing import Protocol

import pytest

from ringscan_drivers.contracts.device import DeviceContract, Harness
from ringscan_drivers.errors import DeviceError
from ringscan_drivers.roles import Laser, LaserStatus


class LaserHarness(Harness[Laser], Protocol):
    def trigger(self, *, q_switch: bool = True) -> tuple[bool, bool]:
        """Trigger the lamp, then the Q-switch. Return whether it flashed and whether light came."""

    def set_interlock(self, *, is_open: bool) -> None: ...


def _start(harness: LaserHarness) -> None:
    harness.driver.start_lamp()
    harness.trigger(q_switch=False)
    harness.driver.arm()


class LaserContract(DeviceContract):
    def calls(self, driver: Laser) -> list[Callable[[], object]]:
        return [driver.start_lamp, driver.arm, driver.disarm, driver.stop, driver.status]

    def exercise(self, harness: LaserHarness) -> None:
        _start(harness)
        assert harness.trigger() == (True, True)
        assert harness.driver.status() == LaserStatus((), lamp_on=True)
        harness.driver.stop()
        assert harness.driver.status() == LaserStatus((), lamp_on=False)

    def test_a_lamp_trigger_alone_gives_no_light(self, harness: LaserHarness) -> None:
        harness.driver.connect()
        _start(harness)
        assert harness.trigger(q_switch=False) == (True, False)

    def test_disarm_leaves_the_lamp_and_arm_restores_light(self, harness: LaserHarness) -> None:
        harness.driver.connect()
        _start(harness)
        harness.driver.disarm()
        assert harness.driver.status().lamp_on
        assert harness.trigger(q_switch=False) == (True, False)
        harness.driver.arm()
        assert harness.trigger() == (True, True)

    def test_stop_is_safe_in_any_state(self, harness: LaserHarness) -> None:
        harness.driver.connect()
        harness.driver.stop()
        harness.driver.stop()
        assert not harness.driver.status().lamp_on


class ControlledLaserContract(LaserContract):
    """For a laser that takes commands, and so can block its own light."""

    def test_light_needs_both_start_and_arm(self, harness: LaserHarness) -> None:
        harness.driver.connect()
        assert harness.trigger() == (False, False)
        with pytest.raises(DeviceError):
            harness.driver.arm()
        harness.driver.start_lamp()
        assert harness.trigger() == (True, False)

    def test_disarm_blocks_light_and_stop_ends_the_lamp(self, harness: LaserHarness) -> None:
        harness.driver.connect()
        _start(harness)
        harness.driver.disarm()
        assert harness.trigger() == (True, False)
        harness.driver.arm()
        harness.driver.stop()
        assert harness.trigger() == (False, False)

    def test_connect_blocks_a_laser_that_was_left_armed(self, harness: LaserHarness) -> None:
        harness.driver.connect()
        _start(harness)
        harness.driver.connect()
        assert not harness.trigger()[1]

    def test_an_open_interlock_shows_at_once_and_refuses_the_lamp(
        self, harness: LaserHarness
    ) -> None:
        harness.driver.connect()
        _start(harness)
        harness.set_interlock(is_open=True)
        assert harness.driver.status().open_interlocks
        with pytest.raises(DeviceError):
            harness.driver.start_lamp()
        harness.driver.stop()
        harness.set_interlock(is_open=False)
        assert harness.driver.status() == LaserStatus((), lamp_on=False)
        self.exercise(harness)
