"""What every driver must do, and what every driver with a link must do as well."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol, TypeVar

import pytest

from ringscan_drivers.errors import DeviceError, LinkError
from ringscan_drivers.roles import Device
from ringscan_drivers.runtime import Runtime

D_co = TypeVar("D_co", bound=Device, covariant=True)

LONGEST_FAILURE_S = 3.5


class Harness(Protocol[D_co]):
    """A driver that is not yet connected, and a view of its device that does not go through it."""

    @property
    def driver(self) -> D_co: ...

    @property
    def runtime(self) -> Runtime: ...


class LinkHarness(Harness[Device], Protocol):
    def requests_sent(self) -> int: ...

    def delay_reply(self, request: int, delay_s: float) -> None:
        """Hold up the first reply after that many requests in all, and every reply behind it."""

    def garble_reply(self, request: int) -> None:
        """Turn part of the first reply after that many requests in all to noise."""

    def hang(self) -> None:
        """The link stays up, but the device obeys and sends nothing."""

    def unplug(self) -> None: ...

    def repair(self) -> None:
        """Undo all of the above."""


class DeviceContract:
    """A subclass supplies the fixture `harness`."""

    slack_s = 0.0
    """How far the computer and the harness may be out in time. Raise it on the real clock."""

    def exercise(self, harness: Any) -> None:
        """Use the connected driver, and assert that it told the truth. It can be repeated."""
        raise NotImplementedError

    def calls(self, driver: Any) -> list[Callable[[], object]]:
        """Every method of the role that needs the device."""
        raise NotImplementedError

    def test_connect_gives_an_identity_of_one_line(self, harness: Harness[Device]) -> None:
        identity = harness.driver.connect()
        assert identity.strip()
        assert identity.isprintable()

    def test_disconnect_is_safe_in_any_state_and_frees_the_port(
        self, harness: Harness[Device]
    ) -> None:
        harness.driver.disconnect()
        identity = harness.driver.connect()
        harness.driver.disconnect()
        harness.driver.disconnect()
        assert harness.driver.connect() == identity
        self.exercise(harness)

    def test_connect_can_be_repeated(self, harness: Harness[Device]) -> None:
        assert harness.driver.connect() == harness.driver.connect()
        self.exercise(harness)


class LinkContract(DeviceContract):
    """Add this beside the role's suite for a device that has a link."""

    def test_every_call_fails_before_connect(self, harness: LinkHarness) -> None:
        for call in self.calls(harness.driver):
            with pytest.raises(DeviceError):
                call()

    @pytest.mark.parametrize("failure", ["hang", "unplug"])
    def test_every_call_to_a_dead_device_fails_in_time_and_connect_mends_it(
        self, harness: LinkHarness, failure: str
    ) -> None:
        driver = harness.driver
        for call in [driver.connect, *self.calls(driver)]:
            driver.connect()
            getattr(harness, failure)()
            for _ in range(2):
                started_s = harness.runtime.now_s()
                with pytest.raises(LinkError):
                    call()
                assert harness.runtime.now_s() - started_s < LONGEST_FAILURE_S + self.slack_s
            harness.repair()
        driver.connect()
        self.exercise(harness)

    def test_any_one_garbled_reply_changes_no_result(self, harness: LinkHarness) -> None:
        self._spoil_each_reply(harness, harness.garble_reply)

    @pytest.mark.parametrize("delay_s", [0.7, 1.2, 2.2])
    def test_any_one_late_reply_changes_no_result(
        self, harness: LinkHarness, delay_s: float
    ) -> None:
        self._spoil_each_reply(harness, lambda request: harness.delay_reply(request, delay_s))

    def _spoil_each_reply(self, harness: LinkHarness, spoil: Callable[[int], None]) -> None:
        """The driver may fail, but never with a wrong result, and must then work as before."""
        harness.driver.connect()
        self.exercise(harness)
        before = harness.requests_sent()
        self.exercise(harness)
        requests = harness.requests_sent() - before
        assert requests > 0
        for request in range(1, requests + 1):
            spoil(harness.requests_sent() + request)
            try:
                self.exercise(harness)
            except LinkError:
                with suppress(DeviceError):  # The late reply may still be on its way.
                    self.exercise(harness)
                harness.runtime.sleep(10)
                self.exercise(harness)
            harness.repair()
