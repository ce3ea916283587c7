"""The stage's motion: legs of constant acceleration, so that position is exact at any time."""

import math
from typing import NamedTuple

from ringscan_simulators.timeline import Timeline


class _Leg(NamedTuple):
    start_s: float
    position: float
    speed: float
    acceleration: float


class Carriage:
    """Positions are in any one unit."""

    def __init__(self, timeline: Timeline, position: float) -> None:
        self._timeline = timeline
        self._legs = [_Leg(timeline.now_s(), position, 0, 0)]

    @property
    def position(self) -> float:
        return self._state()[0]

    @property
    def speed(self) -> float:
        return self._state()[1]

    @property
    def rest_s(self) -> float:
        """When it comes, or came, to rest."""
        return self._legs[-1].start_s

    @property
    def busy(self) -> bool:
        return self._timeline.now_s() < self.rest_s

    def stop_dead(self) -> None:
        self._legs = [_Leg(self._timeline.now_s(), self.position, 0, 0)]

    def brake(self, acceleration: float) -> None:
        speed = self.speed
        self.stop_dead()
        self._add(abs(speed) / acceleration, speed, -math.copysign(acceleration, speed))

    def move(self, target: float, top_speed: float, acceleration: float, delay_s: float) -> None:
        """Brake if moving, wait, then follow a trapezoid."""
        self.brake(acceleration)
        self._add(delay_s, 0, 0)
        distance = target - self._legs[-1].position
        if distance:
            sign = math.copysign(1, distance)
            speed = min(top_speed, math.sqrt(abs(distance) * acceleration))
            ramp_s = speed / acceleration
            self._add(ramp_s, 0, sign * acceleration)
            self._add(max(abs(distance) / speed - ramp_s, 0), sign * speed, 0)
            self._add(ramp_s, sign * speed, -sign * acceleration)
            self._legs[-1] = self._legs[-1]._replace(position=target)

    def _add(self, duration_s: float, speed: float, acceleration: float) -> None:
        start_s, position, _, _ = self._legs.pop()
        end = position + speed * duration_s + acceleration * duration_s**2 / 2
        self._legs.append(_Leg(start_s, position, speed, acceleration))
        self._legs.append(_Leg(start_s + duration_s, end, 0, 0))

    def _state(self) -> tuple[float, float]:
        now_s = self._timeline.now_s()
        leg = next(leg for leg in reversed(self._legs) if leg.start_s <= now_s)
        elapsed_s = now_s - leg.start_s
        gained = leg.acceleration * elapsed_s
        return leg.position + (leg.speed + gained / 2) * elapsed_s, leg.speed + gained
