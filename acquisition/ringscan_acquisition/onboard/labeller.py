"""Labels each pulse while its frame is still on board.

No block tells when a trigger came. So a pulse's moment is bounded by the generator's reply and by
the meters' readings, and the whole of that span goes into the uncertainty of its height.
"""

import math
from collections import deque
from typing import Any

from ringscan_acquisition.assemble.assembler import Assembler
from ringscan_drivers.roles import CLOCK_ERROR, Block, EnergyReading

_READINGS_KEPT = 60


class Labeller(Assembler):
    def __init__(self, *arguments: Any, bed_empty: bool) -> None:
        super().__init__(*arguments, bed_empty=bed_empty)
        self.units = []
        self._labelled_until = 0
        # A reading's arrival, less its pulse's time in the schedule, is never before time zero.
        self._recent_zeros_s: deque[float] = deque(maxlen=_READINGS_KEPT)
        self._first_zero_s = self._zero_by_s = math.inf

    @property
    def last_pulse_by_s(self) -> float:
        return max(super().last_pulse_by_s, self._span_s(-1)[1])

    def hear_pulse(self, laser: int, reading: EnergyReading) -> None:
        super().hear_pulse(laser, reading)
        pulse = next(reversed(self.energies[laser].readings), None)
        if pulse is not None and self._firing:
            self._follow_drift(float(self._schedule.time_s[pulse]), reading.received_s)

    def hear_blocks(self, unit: int, blocks: list[Block]) -> None:
        """There are none."""

    def triggers_sent(self, ended_s: float) -> range:
        """The counts that a unit may hold, if the generator was known to have stopped by then."""
        most = self._schedule.count_until(ended_s - self.burst.earliest_zero_s)
        most = max(most, self._labelled_until)
        return range(max(min(self._pulses_heard(), most), self._labelled_until), most + 1)

    def _follow_drift(self, time_s: float, received_s: float) -> None:
        """The generator's clock drifts from the computer's. The quickest readings show how far."""
        assert self._firing
        recent, allowed_s = self._recent_zeros_s, CLOCK_ERROR * time_s
        self._zero_by_s = min(self._zero_by_s, received_s - time_s + allowed_s)
        if len(recent) < _READINGS_KEPT:
            self._first_zero_s = min(self._first_zero_s, received_s - time_s)
        recent.append(received_s - time_s)
        drift_s = min(max(min(recent) - self._first_zero_s, -allowed_s), allowed_s)
        self.burst.place_zero(self._firing.earliest_s + drift_s, self._firing.latest_s + drift_s)

    def _pulses_heard(self) -> int:
        return max(max(one.readings, default=-1) + 1 for one in self.energies)

    def _span_s(self, pulse: int) -> tuple[float, float]:
        """The earliest and the latest that it can have come."""
        assert self._firing
        time_s = float(self._schedule.time_s[pulse])
        drift_s, zero_by_s = CLOCK_ERROR * time_s, min(self._firing.latest_s, self._zero_by_s)
        return self._firing.earliest_s + time_s - drift_s, zero_by_s + time_s + drift_s

    def _advance(self) -> None:
        while self._firing and self.heights and self._next < len(self._schedule):
            earliest_s, latest_s = self._span_s(self._next)
            since_first_s = float(self._schedule.time_s[self._next] - self._schedule.time_s[0])
            height = self.heights.during(earliest_s, latest_s)
            if not self._give_out([], latest_s, since_first_s, height):
                return
            self._labelled_until = self._next
