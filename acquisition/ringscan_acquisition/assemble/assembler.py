"""Gives out a frame only once it is whole, lit and certain of every label."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from ringscan_acquisition.assemble.blocks import UnitBlocks
from ringscan_acquisition.assemble.burst import TRIGGER_TIME_ERROR_S, Burst
from ringscan_acquisition.assemble.dose import LiveDose, skin_pulses
from ringscan_acquisition.assemble.energies import (
    DeclaredEnergies,
    LaserEnergies,
    skin_energy_mj,
)
from ringscan_acquisition.assemble.heights import Heights
from ringscan_acquisition.assemble.loudness import LouderThanMetered, LoudnessCheck, loudness
from ringscan_acquisition.control.listener import Listener
from ringscan_acquisition.exposure import Train
from ringscan_acquisition.rig import Rig
from ringscan_acquisition.schedule import Schedule
from ringscan_acquisition.trouble import Trouble
from ringscan_drivers.roles import Block, EnergyReading, Firing, StageReading
from ringscan_storage.layout import FrameLabels, SkinPulse

HOLD_S = 2.0
"""How long a frame may wait for its parts. One slow reply costs 1 s; each second holds 123 MB."""
METER_DELAY_S = 0.05


class Assembler(Listener):
    def __init__(
        self,
        rig: Rig,
        schedule: Schedule,
        history: Train,
        store: Callable[[list[Block], FrameLabels], None],
        *,
        bed_empty: bool,
    ) -> None:
        self._bed_empty = bed_empty
        self._rig = rig
        self._schedule = schedule
        self._loudness = LoudnessCheck(rig, store)
        self.burst = Burst(schedule)
        self.units = [UnitBlocks(unit.name, self.burst) for unit in rig.digitisers]
        self.energies = [
            (DeclaredEnergies if laser.meter.absent else LaserEnergies)(
                n, self.burst, any_energy=bed_empty
            )
            for n, laser in enumerate(rig.lasers)
        ]
        self.dose = LiveDose(self.burst, history)
        self.heights: Heights | None = None
        self.newest_mj: dict[int, float] = {}
        self.trouble: Trouble | None = None
        """The first thing found wrong with the data or the light. It rules out `completed`."""
        self.frames = 0
        self._firing: Firing | None = None
        self._next = 0
        self._first_clock_s: float | None = None
        self._open_until_s = -math.inf
        closest_s = float(np.diff(schedule.time_s).min(initial=0.02))
        self._agreement_s = max(closest_s / 2, TRIGGER_TIME_ERROR_S)

    @property
    def whole(self) -> bool:
        return self.frames == len(self._schedule)

    @property
    def all_read(self) -> bool:
        return all(energies.complete for energies in self.energies)

    @property
    def last_pulse_by_s(self) -> float:
        """The latest that its labels may place it. The ring must not be halted before then."""
        return self.burst.latest_s(-1) + TRIGGER_TIME_ERROR_S

    def lasers_in_doubt(self) -> list[int]:
        """Those whose last readings need a test pulse, before their frames can be given out."""
        return [n for n, it in enumerate(self.energies) if it.unsettled or self._may_be_swapped(it)]

    def vouch(self) -> None:
        """They have had it."""
        with self._noting_trouble():
            for energies in self.energies:
                energies.vouch()
                energies.ended_well = True

    def hear_firing(self, firing: Firing) -> None:
        self._firing = firing
        self.burst.place_zero(firing.earliest_s, firing.latest_s)

    def hear_pulse(self, laser: int, reading: EnergyReading) -> None:
        with self._noting_trouble():
            source = self._rig.lasers[laser]
            pulse, trouble = self.energies[laser].add(reading)
            if pulse is not None:
                energy_mj = self.newest_mj[source.wavelength_nm] = skin_energy_mj(source, reading)
                # With trouble in hand the stop comes first. The report still counts this pulse.
                if not (trouble or self._bed_empty):
                    own = self.energies[laser]
                    trouble = self.dose.add(pulse, energy_mj, own.suspect, own.unlikely_run)
                    if trouble and own.suspect:
                        own.discredit(own.suspect[0], 1)
            if trouble:
                raise trouble
            if self.trouble is None and self.all_read and not self.lasers_in_doubt():
                for energies in self.energies:
                    energies.ended_well = True

    def hear_meter(self, laser: int, heard_until_s: float) -> None:
        self.energies[laser].heard_until_s = heard_until_s

    def hear_blocks(self, unit: int, blocks: list[Block]) -> None:
        with self._noting_trouble():
            for block in blocks:
                self.units[unit].add(block)

    def hear_stage(self, reading: StageReading) -> None:
        if self.heights:
            with self._noting_trouble():
                self.heights.add(reading)

    def hear_shutter_open(self, time_s: float) -> None:
        with self._noting_trouble():
            self._open_until_s = max(self._open_until_s, time_s)

    def lose(self, device: str | None) -> None:
        """What a device says after it has failed cannot be joined to what it said before."""
        for unit in self.units:
            unit.sound &= unit.name != device
        if self.heights and device == self._rig.stage.name:
            self.heights.lose()

    def require_progress(self, now_s: float) -> None:
        with self._noting_trouble():
            for energies in self.energies:
                if trouble := energies.overdue():
                    raise trouble
            if not self.whole and now_s > self.burst.latest_s(self._next) + HOLD_S:
                raise self.missing()

    def missing(self) -> Trouble:
        """Why the next frame cannot be stored."""
        pulse, rig = self._next, self._rig
        for unit in self.units:
            if unit.count <= max(pulse, 1) and unit.block(pulse) is None:
                return unit.slip(f"sent no data for pulse {unit.count}")
        energies = self.energies[int(self._schedule.laser_index[pulse])]
        if energies.energy_mj(pulse) is None:
            return energies.why_unknown(pulse)
        if self._open_until_s < self.burst.latest_s(pulse):
            # A shutter that fails says so itself. This one was asked too late, or answered so.
            cause = f"{rig.shutter.name} was not seen in time to be open after pulse {pulse}."
            return Trouble(None, cause, "Close other programs, and scan again.", latches=False)
        return Trouble(
            rig.stage.name,
            f"{rig.stage.name} did not give the height of pulse {pulse} to within "
            f"{rig.stage.z_tolerance_mm:g} mm.",
            "Check its cable, or choose a slower scan.",
        )

    def flush(self) -> None:
        """At the end: store the whole frames that wait behind one that never will be."""
        well = self.trouble is None and not any(map(self._may_be_swapped, self.energies))
        for energies in self.energies:
            energies.ended, energies.ended_well = True, well
        with self._noting_trouble():
            self._advance()
            while self._next < self._pulses_heard():
                self._release()
                self._advance()
            self._loudness.end()

    def skin_pulses(self, first_pulse_s: float, ended_s: float, closed_s: float) -> list[SkinPulse]:
        """Every pulse that may have reached the skin, given when the triggers had `ended_s` and
        when the shutter had `closed_s`."""
        dark_s, fired = min(ended_s, closed_s), 0
        if self.burst.begun:
            fired = self._schedule.count_until(dark_s - self.burst.earliest_zero_s)
        witnesses = [unit.count for unit in self.units if unit.sound and unit.ended]
        if witnesses and dark_s < math.inf:  # Otherwise the burst went on after they stopped.
            measured = [max(one.readings, default=-1) + 1 for one in self.energies]
            fired = min(fired, max(*witnesses, *measured))
        pulses = [
            pulse
            for one in self.energies
            for pulse in skin_pulses(
                self.burst, one, fired, first_pulse_s, closed_s + METER_DELAY_S
            )
        ]
        return sorted(pulses, key=lambda pulse: pulse.time_s)

    def _may_be_swapped(self, energies: LaserEnergies) -> bool:
        return any(map(energies.may_have_changed_places, self.energies))

    @contextmanager
    def _noting_trouble(self) -> Iterator[None]:
        try:
            yield
            self._advance()
        except Trouble as trouble:
            if isinstance(trouble, LouderThanMetered):
                self.energies[trouble.laser].discredit(trouble.from_pulse, trouble.factor)
            self.trouble = self.trouble or trouble
            raise

    def _advance(self) -> None:
        while self._firing and self.heights and self._next < len(self._schedule):
            pulse = self._next
            blocks = [block for unit in self.units if (block := unit.block(pulse))]
            if len(blocks) < len(self.units):
                return
            time_s = self._trigger_time_s(blocks, self._firing)
            since_first_s = blocks[0].unit_clock_s - (self._first_clock_s or 0)
            height = self.heights.during(time_s - TRIGGER_TIME_ERROR_S, time_s)
            if not self._give_out(blocks, time_s, since_first_s, height):
                return

    def _give_out(
        self,
        blocks: list[Block],
        latest_s: float,
        since_first_s: float,
        height: tuple[float, float] | None,
    ) -> bool:
        """The next frame, unless a label is still uncertain. Its pulse came by `latest_s`."""
        laser = self._schedule.laser_index[self._next]
        energy_mj = self.energies[laser].energy_mj(self._next)
        if energy_mj is None or height is None or self._open_until_s < latest_s:
            return False
        if not all(energies.rules_out_exchange(self._next) for energies in self.energies):
            return False
        source = self._rig.lasers[laser]
        labels = FrameLabels(
            pulse_index=self._next,
            time_s=since_first_s,
            wavelength_nm=source.wavelength_nm,
            z_mm=height[0],
            z_uncertainty_mm=height[1],
            energy_mj=energy_mj,
            fluence_mj_cm2=source.calibration.peak_fluence_mj_cm2(energy_mj),
        )
        self.frames += 1
        self._release()
        # With the bed empty an engineer may be moving the target, or the beam.
        heard = [] if self._bed_empty else [block.samples for block in blocks]
        self._loudness.add(blocks, labels, loudness(heard) if heard else None)
        return True

    def _pulses_heard(self) -> int:
        return min(unit.count for unit in self.units)

    def _trigger_time_s(self, blocks: list[Block], firing: Firing) -> float:
        """Steady intervals cannot show a missed first trigger. The moment of firing, and the
        other units, can."""
        times_s = [block.trigger_time_s for block in blocks]
        if self._first_clock_s is None:
            due_s = min(*times_s, firing.latest_s + self._schedule.time_s[0])
            if max(times_s) - due_s > self._agreement_s:
                self._firing = None
                raise self.units[int(np.argmax(times_s))].slip("missed the trigger of pulse 0")
            self._first_clock_s = blocks[0].unit_clock_s
        self.burst.follow(self._next, min(times_s))
        return min(times_s)

    def _release(self) -> None:
        for unit in self.units:
            unit.release(self._next)
        self._next += 1
