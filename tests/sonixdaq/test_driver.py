"""The driver alone, over its real pipes."""

import sys

import pytest

from ringscan_drivers.errors import DeviceError
from ringscan_drivers.ports import open_link
from ringscan_drivers.runtime import RealRuntime
from ringscan_drivers.settings import DigitiserSettings
from ringscan_drivers.sonixdaq.driver import SonixDaq
from ringscan_simulators.sonixdaq.library import LIBRARY


@pytest.mark.realtime
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"python": "no-such-python"}, "cannot start its worker with no-such-python"),
        ({"library": "no-such.dll"}, "-bit Python cannot load no-such.dll"),
        ({}, "0 units match '#0'; the library lists none"),
    ],
)
def test_a_unit_that_cannot_be_reached_says_why(stand_in, tmp_path, options, cause):
    good = {"python": sys.executable, "library": str(stand_in / LIBRARY), "firmware": str(tmp_path)}
    settings = DigitiserSettings(name="u", driver="sonixdaq", address="#0", options=good | options)
    driver = SonixDaq(settings, open_link, RealRuntime())
    with pytest.raises(DeviceError, match=cause):
        driver.connect()
    driver.disconnect()
