"""Which pulse each of a meter's readings belongs to.

Readings are chained by the meter's own counter and clock. The chain could still be one pulse out,
if the first was dark or a record went missing as the counter wrapped. A reading that arrives
before its laser's next pulse rules that out, and confirms all before it.

Two lasers of one rate keep their beat if their cables are exchanged. But the first laser's readings
then cannot come before the second's pulses, however quick its meter. So one that does is the proof,
and no frame of either laser is labelled without it.
"""

import math
from copy import copy
from dataclasses import replace

import numpy as np

from ringscan_acquisition.assemble.burst import Burst
from ringscan_acquisition.assemble.repeats import Repeats, frozen_meter
from ringscan_acquisition.headroom import RESERVED_RUN
from ringscan_acquisition.rig import RigLaser
from ringscan_acquisition.trouble import Trouble, stray_pulse
from ringscan_drivers.roles import CLOCK_ERROR, EnergyReading

ENERGY_BAND = 0.2
"""A pulse may differ from its laser's set energy by this share."""
_OVERDUE_S = 0.4
UNCONFIRMED_S = 1.0
"""The longest that a meter may go without one reading that comes in time."""
PLAINLY_QUICK = 0.75
"""A meter that takes under this share of the time that it has needs no further timing."""
_EARLY_S = 0.02
_IN_DOUBT_S = 1.6
"""The longest that a frame waits for a different reading, which shows that its own was live."""
_OFF_BEAT_S = 0.001
_BEAT_READINGS = 2
"""From a meter with no clock, only this many further readings show that one was on its beat."""
_SUSPICIONS_PER_SCAN = 0.01


def skin_energy_mj(laser: RigLaser, reading: EnergyReading) -> float:
    """A reading with a problem is only a lower bound, so it counts as the laser's maximum."""
    energy_mj = reading.energy_mj * laser.calibration.pickoff_factor
    return float(np.fmax(energy_mj, laser.max_energy_mj)) if reading.problem else energy_mj


def energy_trouble(
    laser: RigLaser, reading: EnergyReading, *, latches: bool, any_energy: bool
) -> Trouble | None:
    if reading.problem:
        return Trouble(
            laser.meter.name,
            f"{laser.meter.name} could not measure a pulse from {laser.name}: {reading.problem}.",
            "Check the laser's energy, and the meter and its cable.",
        )
    energy_mj = skin_energy_mj(laser, reading)
    if any_energy or abs(energy_mj / laser.energy_mj - 1) <= ENERGY_BAND:
        return None
    return Trouble(
        laser.name,
        f"{laser.name} gave a pulse energy of {energy_mj:.0f} mJ, more than "
        f"{100 * ENERGY_BAND:g} % from its set {laser.energy_mj:g} mJ.",
        "Check the laser's energy setting, lamp and optics.",
        latches=latches,
    )


def unseen_pulse(laser: RigLaser) -> Trouble:
    return Trouble(
        laser.meter.name,
        f"{laser.meter.name} gave no energy reading for a pulse of {laser.name}.",
        "Check that the laser fires (key, interlocks, the generator's gate, trigger cables), "
        "and check the meter.",
    )


def too_slow_to_tell_lasers_apart(
    laser: RigLaser, lead_s: float, took_s: float, *, latches: bool
) -> Trouble:
    # The later laser's delay must stay under one period.
    room_s = 1 / laser.rate_hz - laser.delay_ms / 1e3
    first = "" if took_s <= PLAINLY_QUICK * room_s else "lower both lasers' rate_hz, and then "
    return Trouble(
        laser.meter.name,
        f"{laser.meter.name} did not report the pulses of {laser.name} within the "
        f"{1e3 * lead_s:g} ms before the next laser's, so the two cannot be told apart.",
        f"Check that the lasers' trigger cables are not swapped. If they are not, {first}raise "
        "the later laser's delay_ms in the rig file.",
        latches=latches,
    )


class LaserEnergies:
    def __init__(self, index: int, burst: Burst, *, any_energy: bool) -> None:
        self._any_energy = any_energy
        self.laser = burst.schedule.lasers[index]
        self._burst = burst
        self._lead_s = burst.schedule.lead_s(index)
        self.pulses: list[int] = np.flatnonzero(burst.schedule.laser_index == index).tolist()
        self.readings: dict[int, EnergyReading] = {}
        """By pulse index."""
        self.unplaced: list[EnergyReading] = []
        self.heard_until_s = 0.0
        self._next = self._confirmed = 0
        self._sequence = 0
        self._chained = self._gapless = True
        self.ended_well = self.ended = False
        self._vouched = False
        self._repeats = Repeats()
        self._false_by: float | None = None

    @property
    def complete(self) -> bool:
        return self._next == len(self.pulses)

    @property
    def unsettled(self) -> bool:
        """Whether all the readings are in, and the last is unconfirmed or may be a frozen one."""
        if self._vouched or not (self.readings and self.complete):
            return False
        return self._repeats.run > 1 or len(self.readings) == 1 or self._confirmed < self._next

    def may_have_changed_places(self, other: "LaserEnergies") -> bool:
        """Whether this laser's newest reading could be of a pulse in the other's later turn.
        Either meter's clock would show such a change of beat."""
        if self._vouched or not (self.readings and other.readings):
            return False
        pulse, later = next(reversed(self.readings)), next(reversed(other.readings))
        own, others = self.readings[pulse], other.readings[later]
        clockless = math.isnan(own.period_s) and math.isnan(others.period_s)
        return clockless and pulse < later and own.received_s >= self._burst.earliest_s(later)

    def vouch(self) -> None:
        """A later pulse has shown that the meter is live, and that the cables are as they were."""
        self._vouched = True
        if self._gapless:
            self._confirmed = self._next

    def repeats_so_far(self) -> Repeats:
        return copy(self._repeats)

    @property
    def unlikely_run(self) -> bool:
        return self._repeats.chance * len(self.pulses) < _SUSPICIONS_PER_SCAN

    @property
    def suspect(self) -> list[int]:
        """The pulses of a run of equal readings that is unlikely or long, but not yet proof."""
        run = self._repeats.run
        return list(self.readings)[-run:] if self.unlikely_run or run >= RESERVED_RUN else []

    @property
    def maybe_frozen(self) -> list[int]:
        """The pulses of the newest run. Its first was live, if it differs from one before it."""
        first = len(self.readings) - self._repeats.run
        return list(self.readings)[first + (first > 0) :]

    def add(self, reading: EnergyReading) -> tuple[int | None, Trouble | None]:
        """The pulse that it belongs to, if any, and what is wrong, if anything."""
        turn = self._place(reading)
        trouble = energy_trouble(self.laser, reading, latches=True, any_energy=self._any_energy)
        if turn is None:
            self._chained = False
            self.unplaced.append(reading)
            return None, trouble if reading.problem else stray_pulse(self.laser)
        if turn != self._next:
            self._gapless = False
            trouble = trouble or unseen_pulse(self.laser)
        pulse = self.pulses[turn]
        self.readings[pulse] = reading
        self._next, self._sequence = turn + 1, reading.sequence
        if self._gapless and self._confirms(reading, pulse):
            self._confirmed = self._next
        self._repeats.add(reading.energy_mj, last=self.complete)
        if self._false_by:
            self.discredit(pulse, self._false_by)
        elif self._repeats.frozen:
            self.discredit_last_run()
            trouble = trouble or frozen_meter(self.laser, self._repeats.run)
        return pulse, trouble

    def discredit(self, from_pulse: int, factor: float) -> None:
        """From then on each pulse counts as `factor` times its reading, or the laser's maximum."""
        self._false_by = factor
        for pulse, it in self.readings.items():
            if pulse >= from_pulse:
                self.readings[pulse] = replace(it, energy_mj=factor * it.energy_mj, problem="false")

    def discredit_last_run(self) -> None:
        self.discredit(list(self.readings)[-self._repeats.run], 1)

    def energy_mj(self, pulse: int) -> float | None:
        """Only once it is certain that the reading is this pulse's, and sound."""
        reading = self.readings.get(pulse)
        # A first reading has no period before it, so the next one must vouch for it.
        needed = 1 if self.ended_well or len(self.pulses) == 1 else 2
        if reading is None or reading.problem or self._confirmed < needed:
            return None
        in_doubt = min(self._repeats.run, int(_IN_DOUBT_S * self.laser.rate_hz))
        if self.ended_well or (self.complete and not self.unsettled):
            in_doubt = 0
        elif self.ended:
            in_doubt = len(self.maybe_frozen)
        live = min(self._next - in_doubt, self._confirmed)
        if math.isnan(reading.period_s) and not self.ended_well:
            live = min(live, self._confirmed - _BEAT_READINGS)
        certain = live > 0 and pulse <= self.pulses[live - 1]
        return skin_energy_mj(self.laser, reading) if certain else None

    def rules_out_exchange(self, pulse: int) -> bool:
        """Whether this laser is known not to have fired in another's turn, up to that pulse."""
        unconfirmed = self.pulses[self._confirmed : self._confirmed + 1]
        return self._lead_s == math.inf or not unconfirmed or pulse < unconfirmed[0]

    def overdue(self) -> Trouble | None:
        for turn, patience_s in ((self._next, _OVERDUE_S), (self._confirmed, UNCONFIRMED_S)):
            pulse = self.pulses[turn] if turn < len(self.pulses) else None
            if pulse is not None and self.heard_until_s > self._burst.latest_s(pulse) + patience_s:
                return self.why_unknown(pulse)
        return None

    def why_unknown(self, pulse: int) -> Trouble:
        if pulse not in self.readings or self._confirmed == self._next:
            return unseen_pulse(self.laser)
        if self._gapless and self._lead_s < math.inf:
            took_s = self.readings[pulse].received_s - self._burst.earliest_s(pulse)
            return too_slow_to_tell_lasers_apart(self.laser, self._lead_s, took_s, latches=True)
        laser, meter = self.laser, self.laser.meter.name
        return Trouble(
            meter,
            f"{meter} gave no energy reading for a pulse of {laser.name}, or reports too late for "
            f"{laser.rate_hz:g} Hz.",
            "Check that the laser fires, check the meter and its cable, and close other programs.",
        )

    def _confirms(self, reading: EnergyReading, pulse: int) -> bool:
        delay_s = reading.received_s - self._burst.earliest_s(pulse)
        # Once the lasers have been told apart, a meter's own clock would show a change of turn.
        told_apart = self._confirmed and not math.isnan(reading.period_s)
        if delay_s >= self._lead_s and not told_apart:
            return False
        return self.complete or delay_s < 1 / self.laser.rate_hz

    def _place(self, reading: EnergyReading) -> int | None:
        if not self._chained or reading.sequence < 0:
            return None
        turn = 0
        if self._next and math.isnan(reading.period_s):  # Only promptness can prove such a chain.
            turn = self._next
        elif self._next:
            periods = round(reading.period_s * self.laser.rate_hz)
            if periods < 1 or abs(reading.period_s - periods / self.laser.rate_hz) > _OFF_BEAT_S:
                return None
            unreported = max(reading.sequence - self._sequence - 1, 0)
            turn = self._next - 1 + unreported + periods
        if turn >= len(self.pulses):
            return None
        pulse = self.pulses[turn]
        slack_s = min(CLOCK_ERROR * self._burst.schedule.time_s[pulse] + _OFF_BEAT_S, _EARLY_S)
        early = reading.received_s < self._burst.earliest_s(pulse) - slack_s
        return None if early else turn


class DeclaredEnergies(LaserEnergies):
    """A laser with no meter. Frames get its set energy, and the dose counts its maximum."""

    @property
    def complete(self) -> bool:
        return True

    def energy_mj(self, pulse: int) -> float:
        return self.laser.energy_mj

    def rules_out_exchange(self, pulse: int) -> bool:
        return True

    def overdue(self) -> None:
        return None
