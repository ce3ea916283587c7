"""Stand-ins for devices that a lab does not have yet. They measure nothing and protect nobody, so
a rig that names one scans phantoms only, and its scans mark these values as declared."""

import math

from ringscan_drivers.roles import EnergyReading, StageReading
from ringscan_drivers.runtime import Runtime
from ringscan_drivers.settings import DeviceSettings


class _Absent:
    identity: str

    def __init__(self, settings: DeviceSettings, runtime: Runtime) -> None:
        if settings.address is not None:
            raise ValueError(f"address is given, but the {settings.driver} driver has no port")
        self._runtime = runtime

    def connect(self) -> str:
        return self.identity

    def disconnect(self) -> None:
        """There is no port to free."""


class NoMeter(_Absent):
    identity = "No energy meter: the energy is declared"

    def read_pulses(self, timeout_s: float) -> list[EnergyReading]:
        self._runtime.sleep(timeout_s)
        return []

    def check(self) -> None:
        """There is nothing to ask."""


class NoShutter(_Absent):
    """Only the pulse generator starts and ends the light."""

    identity = "No shutter"
    _open_until_s = -math.inf

    def open_for(self, duration_s: float) -> None:
        self._open_until_s = self._runtime.now_s() + duration_s

    def close(self) -> float | None:
        seen_open_s = self._runtime.now_s() if self.is_open() else None
        self._open_until_s = -math.inf
        return seen_open_s

    def is_open(self) -> bool:
        return self._runtime.now_s() < self._open_until_s

    def interlock_open(self) -> bool:
        return False


class NoThermometer(_Absent):
    identity = "No thermometer: the water temperature is declared"

    def __init__(self, settings: DeviceSettings, runtime: Runtime) -> None:
        super().__init__(settings, runtime)
        declared_c = settings.options.get("temperature_c")
        if isinstance(declared_c, bool | str | None) or not 0 < declared_c < 39:
            raise ValueError(
                "options.temperature_c must give the water's temperature, from 0 to 39 °C, "
                "since the speed of sound depends on it"
            )
        self._declared_c = float(declared_c)

    def temperature_c(self) -> float:
        return self._declared_c


class ManualStage(_Absent):
    """The ring is wherever the plan says that somebody has put it."""

    identity = "Stage moved by hand: z is declared"
    _z_mm = 0.0

    def read(self) -> StageReading:
        now_s = self._runtime.now_s()
        return StageReading(self._z_mm, now_s, now_s, moving=False, homed=True)

    def start_homing(self) -> None:
        """It needs no reference."""

    def start_move(self, z_mm: float, *, speed_mm_s: float) -> float:
        self._z_mm = z_mm
        return speed_mm_s

    def halt(self) -> None:
        """It never moves by itself."""

    def clear_faults(self) -> None:
        """It latches nothing."""
