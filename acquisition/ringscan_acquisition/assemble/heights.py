"""The ring's height at any moment, from timestamped position reads.

At a known, steady speed each read bounds where the line z = offset + velocity × time can lie. The
bounds of all reads are intersected, and a stage that leaves that line is at fault.

A ring that has just stalled still fits the line for a while. So an encoder's reads are trusted only
for what holds even then: the ring never goes backwards, and never faster than it was told to. Reads
from before a pulse say how far it can have come, and reads from after it say how far it must have.
"""

import math
from collections import deque

from ringscan_acquisition.sweep import Sweep
from ringscan_acquisition.trouble import Trouble
from ringscan_drivers.roles import RESTING_SLIP_MM, StageReading
from ringscan_drivers.settings import StageSettings

_FOLLOWING_ERROR_MM = 0.03
_UNSEEN_SLIP_MM = 0.05
"""The most that a counted position can slip and still pass its proof at the switch."""
_READS_AFTER = 2
"""A height waits for this many later reads, so that one slow reply does not widen its bound."""


class Heights:
    """Positions in here are measured along the sweep, so that they grow with time."""

    def __init__(
        self, stage: StageSettings, sweep: Sweep, velocity_mm_s: float, evidence: str
    ) -> None:
        self._measured = evidence != "none" and not stage.absent
        self._slip_mm = _UNSEEN_SLIP_MM if evidence == "switch" else 0.0
        """How far the ring can be from the line, as far as that is known."""
        self._may_stall = evidence == "encoder" and bool(velocity_mm_s)
        """Unseen, between two reads. A stepper's count never does, and is proved afterwards."""
        if self._may_stall:
            self._slip_mm = math.inf
        self._resting = False
        self._stage = stage
        self._sweep = sweep
        self._sign, self._speed_mm_s = math.copysign(1, velocity_mm_s), abs(velocity_mm_s)
        self._low_mm, self._high_mm = -math.inf, math.inf
        self._reads: deque[StageReading] = deque()
        """Those of an encoder that the frames have not yet passed."""
        self._passed_high_mm = math.inf
        self._seen_until_s = -math.inf
        self._sound = True
        self.halted_s = math.inf

    @property
    def steady(self) -> bool:
        return self._low_mm > -math.inf

    def add(self, reading: StageReading) -> None:
        if not self._sound:
            return
        if not reading.homed:
            raise self._lose("lost its reference position")
        if reading.latest_s < self.halted_s or not self._speed_mm_s:
            self._narrow(reading)
        if self.steady and self._may_stall and not self._resting:
            self._reads.append(reading)
            self._resting = not reading.moving
            if self._resting and self._went_all_the_way(reading):
                self._slip_mm = RESTING_SLIP_MM
        self._seen_until_s = min(reading.earliest_s, self.halted_s)

    def lose(self) -> None:
        self._sound = False

    def time_at_s(self, z_mm: float) -> float:
        return (self._sign * z_mm - (self._low_mm + self._high_mm) / 2) / self._speed_mm_s

    def during(self, earliest_s: float, latest_s: float) -> tuple[float, float] | None:
        """Height and uncertainty of a pulse in that span, once the stage has been seen to be well
        after it. Pulses must be asked for in their order."""
        if not self.steady or latest_s > self._seen_until_s or self._awaits_reads(latest_s):
            return None
        low_mm, high_mm = self._by_the_encoder(earliest_s, latest_s)
        tolerance_mm = self._stage.z_tolerance_mm
        if high_mm - low_mm > 2 * tolerance_mm:  # It has no encoder, or a reply was slow.
            low_mm = max(low_mm, self._low_mm + self._speed_mm_s * earliest_s - self._slip_mm)
            high_mm = min(high_mm, self._high_mm + self._speed_mm_s * latest_s + self._slip_mm)
        z_mm, uncertainty_mm = self._sign * (low_mm + high_mm) / 2, (high_mm - low_mm) / 2
        if not 0 <= uncertainty_mm <= tolerance_mm or self._beyond(z_mm):
            return None
        return z_mm, max(uncertainty_mm, _FOLLOWING_ERROR_MM) if self._measured else math.nan

    def _awaits_reads(self, after_s: float) -> bool:
        """Once the ring brakes, all its reads are awaited, until it is at rest."""
        if self._resting or not (self._may_stall and self._sound):
            return False
        later = (it for it in self._reads if it.earliest_s >= after_s and self._at_speed(it))
        return sum(1 for _ in later) < _READS_AFTER

    def _by_the_encoder(self, earliest_s: float, latest_s: float) -> tuple[float, float]:
        reads, speed = self._reads, self._speed_mm_s
        while reads and reads[0].latest_s < earliest_s:
            self._passed_high_mm = min(self._passed_high_mm, self._offsets_mm(reads.popleft())[1])
        low_mm, high_mm = -math.inf, self._passed_high_mm + speed * latest_s
        for read in reads:
            along_mm = self._sign * read.z_mm
            behind_mm = speed * (read.latest_s - earliest_s) + _FOLLOWING_ERROR_MM
            ahead_mm = speed * max(latest_s - read.earliest_s, 0) + _FOLLOWING_ERROR_MM
            low_mm, high_mm = max(low_mm, along_mm - behind_mm), min(high_mm, along_mm + ahead_mm)
        return low_mm, high_mm

    def _offsets_mm(self, reading: StageReading) -> tuple[float, float]:
        along_mm = self._sign * reading.z_mm
        return (
            along_mm - self._speed_mm_s * reading.latest_s - _FOLLOWING_ERROR_MM,
            along_mm - self._speed_mm_s * reading.earliest_s + _FOLLOWING_ERROR_MM,
        )

    def _narrow(self, reading: StageReading) -> None:
        speed, sweep = self._speed_mm_s, self._sweep
        if not speed:
            if abs(reading.z_mm - sweep.start_mm) > _FOLLOWING_ERROR_MM:
                raise self._lose(f"moved to {reading.z_mm:.2f} mm when it should stand still")
        elif self._beyond(reading.z_mm) or (
            not self.steady and (reading.z_mm - sweep.steady_from_mm) * self._sign <= 0
        ):
            return
        low_mm, high_mm = self._offsets_mm(reading)
        low_mm, high_mm = max(self._low_mm, low_mm), min(self._high_mm, high_mm)
        if low_mm > high_mm or (speed and not reading.moving):
            raise self._lose(f"did not keep its speed, at {reading.z_mm:.2f} mm")
        self._low_mm, self._high_mm = low_mm, high_mm

    def _went_all_the_way(self, resting: StageReading) -> bool:
        """A ring that was stopped early, as by its knob, has slipped no step but is short."""
        speed = self._speed_mm_s
        braking_mm = 0.9 * speed**2 / (2 * self._stage.acceleration_mm_s2)
        halted_mm = self._low_mm + speed * self.halted_s + braking_mm
        due_mm = min(halted_mm, self._sign * self._sweep.target_mm)
        return self._sign * resting.z_mm >= due_mm - RESTING_SLIP_MM

    def _at_speed(self, reading: StageReading) -> bool:
        return reading.latest_s < self.halted_s and not self._beyond(reading.z_mm)

    def _beyond(self, z_mm: float) -> bool:
        return (z_mm - self._sweep.steady_until_mm) * self._sign * self._speed_mm_s > 0

    def _lose(self, problem: str) -> Trouble:
        self._sound, name = False, self._stage.name
        return Trouble(name, f"{name} {problem}.", "Check its power, and that nothing blocks it.")
