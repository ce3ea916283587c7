"""The contract of one digitiser unit."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np
import pytest
from numpy.typing import NDArray

from ringscan_drivers.contracts.device import DeviceContract, Harness
from ringscan_drivers.errors import DeviceError
from ringscan_drivers.roles import Block, Capture, Digitiser

CAPTURE = Capture(samples=64, sample_rate_hz=40e6, first_sample_s=24e-6, gain_db=40, max_triggers=5)


class DigitiserHarness(Harness[Digitiser], Protocol):
    @property
    def channels(self) -> int: ...

    def trigger(self) -> int:
        """Trigger the unit now, and return a number that it leaves in the samples."""

    def marks(self, samples: NDArray[np.int16]) -> tuple[int, list[int]]:
        """From a block: its trigger's number, and the channel that each row came from."""

    def fill_buffer(self) -> None:
        """Make the unit drop the data of its next trigger."""


def _triggers(harness: DigitiserHarness, count: int) -> list[tuple[int, float]]:
    sent = []
    for _ in range(count):
        time_s = harness.runtime.now_s()
        sent.append((harness.trigger(), time_s))
        harness.runtime.sleep(0.025)
    return sent


def _check(
    harness: DigitiserHarness, blocks: list[Block], sent: list[tuple[int, float]], slack_s: float
) -> None:
    assert [block.trigger_count for block in blocks] == list(range(1, len(sent) + 1))
    for block, (number, time_s) in zip(blocks, sent, strict=True):
        assert block.samples.dtype == np.int16
        assert block.samples.shape == (harness.channels, CAPTURE.samples)
        assert harness.marks(block.samples) == (number, list(range(harness.channels)))
        interval_s = block.unit_clock_s - blocks[0].unit_clock_s
        assert interval_s == pytest.approx(time_s - sent[0][1], abs=0.001 + slack_s)
        assert -1e-6 < block.trigger_time_s - time_s < 0.005 + slack_s


class DigitiserContract(DeviceContract):
    def calls(self, driver: Digitiser) -> list[Callable[[], object]]:
        return [lambda: driver.arm(CAPTURE), lambda: driver.read_blocks(2), driver.disarm]

    def exercise(self, harness: DigitiserHarness) -> None:
        harness.driver.arm(CAPTURE)
        sent = _triggers(harness, 2)
        blocks = harness.driver.read_blocks(0.1)
        sent += _triggers(harness, 2)
        _check(harness, blocks + harness.driver.disarm(), sent, self.slack_s)

    def test_triggers_count_only_while_it_is_armed(self, harness: DigitiserHarness) -> None:
        harness.driver.connect()
        _triggers(harness, 2)
        self.exercise(harness)
        _triggers(harness, 2)
        assert harness.driver.read_blocks(0.1) == []
        assert harness.driver.disarm() == []

    def test_arm_drops_the_blocks_of_an_earlier_capture(self, harness: DigitiserHarness) -> None:
        harness.driver.connect()
        harness.driver.arm(replace(CAPTURE, samples=96))
        _triggers(harness, 2)
        self.exercise(harness)

    def test_it_stops_at_max_triggers(self, harness: DigitiserHarness) -> None:
        harness.driver.connect()
        harness.driver.arm(CAPTURE)
        sent = _triggers(harness, CAPTURE.max_triggers + 2)
        _check(harness, harness.driver.disarm(), sent[: CAPTURE.max_triggers], self.slack_s)

    def test_a_long_wait_for_the_first_trigger_is_no_error(self, harness: DigitiserHarness) -> None:
        harness.driver.connect()
        harness.driver.arm(CAPTURE)
        harness.runtime.sleep(3)
        assert harness.driver.read_blocks(2) == []
        sent = _triggers(harness, 1)
        _check(harness, harness.driver.disarm(), sent, self.slack_s)

    def test_an_overflow_is_an_error_after_the_good_blocks(self, harness: DigitiserHarness) -> None:
        harness.driver.connect()
        harness.driver.arm(CAPTURE)
        sent = _triggers(harness, 2)
        harness.fill_buffer()
        _triggers(harness, 1)
        blocks: list[Block] = []
        with pytest.raises(DeviceError):
            blocks.extend(block for _ in range(4) for block in harness.driver.read_blocks(0.1))
        _check(harness, blocks, sent, self.slack_s)

    def test_a_setting_that_it_cannot_hold_is_refused(self, harness: DigitiserHarness) -> None:
        harness.driver.connect()
        with pytest.raises(DeviceError):
            harness.driver.arm(replace(CAPTURE, gain_db=1000))
        self.exercise(harness)
