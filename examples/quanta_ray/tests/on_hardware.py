"""The laser's contract on a real Quanta-Ray. It makes light, so pytest runs it only by name.

pytest -p ringscan_drivers.contracts.hardware -s -x --address COM3 tests/on_hardware.py
"""

import pytest

from ringscan_drivers.contracts.laser import ControlledLaserContract
from ringscan_drivers.ports import open_link
from ringscan_drivers.registry import LASERS
from ringscan_drivers.runtime import RealRuntime
from ringscan_drivers.settings import LaserSettings


class Attended:
    def __init__(self, attendant):
        self._attendant = attendant
        self.runtime = RealRuntime()
        settings = LaserSettings(
            name="laser",
            driver="quanta_ray",
            address=attendant.address,
            options={"watchdog_s": 110},  # Nothing feeds it while the attendant works.
            # The driver uses none of these: the attendant sends the triggers.
            wavelength_nm=1064,
            rate_hz=10,
            lamp_output=1,
            q_switch_output=3,
            q_switch_delay_us=200,
        )
        self.driver = LASERS["quanta_ray"](settings, open_link, self.runtime)

    def trigger(self, *, q_switch=True):
        inputs = "the lamp and the Q-switch" if q_switch else "the lamp alone"
        self._attendant.do(f"If the laser is on, let it simmer. Trigger {inputs} for a moment.")
        return self._attendant.saw("Did the lamp flash?"), self._attendant.saw("Did light come?")

    def set_interlock(self, *, is_open):
        self._attendant.do(f"{'Open' if is_open else 'Close'} the laser's external interlock.")


class TestRealQuantaRay(ControlledLaserContract):
    @pytest.fixture
    def harness(self, attendant):
        harness = Attended(attendant)
        yield harness
        harness.driver.connect()
        harness.driver.stop()
        harness.driver.disconnect()
