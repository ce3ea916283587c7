"""The thermometer's contract."""

from collections.abc import Callable
from typing import Protocol

import pytest

from ringscan_drivers.contracts.device import DeviceContract, Harness
from ringscan_drivers.errors import DeviceError
from ringscan_drivers.roles import Thermometer


class ThermometerHarness(Harness[Thermometer], Protocol):
    def set_water_c(self, temperature_c: float) -> None: ...

    def break_sensor(self) -> None: ...


class ThermometerContract(DeviceContract):
    tolerance_c = 0.05

    def calls(self, driver: Thermometer) -> list[Callable[[], object]]:
        return [driver.temperature_c]

    def exercise(self, harness: ThermometerHarness) -> None:
        for temperature_c in (35, 41.5, 8):
            harness.set_water_c(temperature_c)
            assert harness.driver.temperature_c() == pytest.approx(
                temperature_c, abs=self.tolerance_c
            )

    def test_a_broken_sensor_is_an_error_and_not_a_number(
        self, harness: ThermometerHarness
    ) -> None:
        harness.driver.connect()
        harness.break_sensor()
        with pytest.raises(DeviceError):
            harness.driver.temperature_c()
