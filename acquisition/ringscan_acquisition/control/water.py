"""What the thermometer says of the water, and whether it can be believed."""

import math

from ringscan_acquisition.rig import Rig
from ringscan_acquisition.trouble import Trouble, Urgency

STALE_S = 3.0
STUCK_S = 60.0
_ALIVE_S = 5.0
_FINE_C = 0.005
"""A sensor that resolves this always flickers. A coarser one may rightly rest for hours."""
_CHECK_THE_SENSOR = "Check the water sensor and its leads, and feel the water."


def implausible(name: str, temperature_c: float) -> Trouble | None:
    if 1 < temperature_c < 100:
        return None
    cause = f"{name} is broken: it reads {temperature_c:.1f} °C, which the tank cannot be."
    return Trouble(name, cause, _CHECK_THE_SENSOR)


def can_show_itself_stuck(thermometer: object) -> bool:
    return bool(getattr(thermometer, "resolution_c", math.inf) <= _FINE_C)


class Water:
    def __init__(self, rig: Rig, now_s: float, thermometer: object) -> None:
        self._name, self._limit_c = rig.thermometer.name, rig.water.abort_c
        self._thermometer = thermometer
        self._last_c = math.nan
        self._believed = False
        self._heard_s = now_s + STALE_S  # It has to connect first.
        self._changed_s = -math.inf
        self._same_since_s = now_s

    @property
    def _flickers(self) -> bool:
        """Asked afresh, since a driver may learn its resolution as it connects."""
        return can_show_itself_stuck(self._thermometer)

    def temperature_c(self, now_s: float) -> float | None:
        """None unless it is fresh and believable."""
        return self._last_c if self._believed and not self.stale(now_s) else None

    def stale(self, now_s: float) -> bool:
        return now_s - self._heard_s > STALE_S

    def alive(self, now_s: float) -> bool:
        """Whether it has just shown, as far as it can, that it is not stuck."""
        return not self._flickers or now_s - self._changed_s <= _ALIVE_S

    def forget(self) -> None:
        self._believed = False

    def hear(self, temperature_c: float, now_s: float) -> None:
        if temperature_c != self._last_c:
            self._same_since_s = now_s
            if not math.isnan(self._last_c):
                self._changed_s = now_s
        self._last_c, self._heard_s, self._believed = temperature_c, now_s, False
        name, limit_c = self._name, self._limit_c
        if trouble := implausible(name, temperature_c):
            raise trouble
        stuck = self._flickers and now_s - self._same_since_s > STUCK_S
        self._believed = not stuck
        if temperature_c >= limit_c:
            raise Trouble(
                name,
                f"The water is at {temperature_c:.1f} °C by {name}; the limit is {limit_c:g} °C.",
                "Take the patient out of the water now. Then check the heater.",
                urgency=Urgency.SCALDING,
            )
        if stuck:
            cause = f"{name} is stuck: it has read exactly {temperature_c:.3f} °C for a minute."
            raise Trouble(name, cause, _CHECK_THE_SENSOR)
