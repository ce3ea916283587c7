"""Fires one laser, briefly, into the closed shutter. Only its own meter may answer."""

import math

from ringscan_acquisition.assemble.burst import TRIGGER_TIME_ERROR_S
from ringscan_acquisition.assemble.energies import (
    PLAINLY_QUICK,
    UNCONFIRMED_S,
    too_slow_to_tell_lasers_apart,
    unseen_pulse,
)
from ringscan_acquisition.assemble.repeats import Repeats, frozen_meter
from ringscan_acquisition.control.listener import Listener
from ringscan_acquisition.control.station import Station
from ringscan_acquisition.control.worker import wait_for, wait_for_all
from ringscan_acquisition.rig import Rig, RigLaser
from ringscan_acquisition.trouble import Trouble, stray_pulse
from ringscan_drivers.roles import EnergyReading

TEST_PULSES = 3
_TIMING_PULSES = 24
"""For a meter that is not plainly quick enough."""
_LATE_SECONDS = 1e-6
"""The chance that is allowed of a whole second of late readings, which would fail the scan."""
_LATE_FOR_THE_NEXT_LASER = 0.25
"""The share that is allowed at any rate. A larger `delay_ms` costs nothing, so the bar is high."""
_COMMAND_S = 0.02
"""A reply to `fire` that takes longer was held up, which is no fault of the meter's."""
_READINGS_S = 2.0


class _Test(Listener):
    def __init__(self, rig: Rig, laser: int, pulses: int) -> None:
        self._rig = rig
        self._laser = laser
        self._pulses = pulses
        self.readings: list[EnergyReading] = []
        self.first_pulse_s = math.nan
        """The earliest that a scan would take it to be."""
        self.held_up_s = 0.0
        """How much earlier still, if no digitiser tells when the triggers came."""

    @property
    def delays_s(self) -> list[float]:
        period_s = 1 / self._rig.lasers[self._laser].rate_hz
        return [
            it.received_s - self.first_pulse_s - n * period_s for n, it in enumerate(self.readings)
        ]

    def hear_pulse(self, laser: int, reading: EnergyReading) -> None:
        fired, seen = self._rig.lasers[self._laser], self._rig.lasers[laser]
        if laser != self._laser:
            raise Trouble(
                fired.name,
                f"{fired.name} was triggered, and {seen.meter.name} saw a pulse from {seen.name}.",
                "Check that the lasers' trigger cables, or the meters, are not swapped.",
            )
        self.readings.append(reading)
        if len(self.readings) > self._pulses:
            raise stray_pulse(seen)


def measure_energy(station: Station, laser: int, lead_s: float) -> list[EnergyReading]:
    """Also shows that the meter is live, and that it reports before its laser's next pulse and
    within `lead_s`. Otherwise the scan's frames could not be labelled."""
    source, repeats = station.rig.lasers[laser], Repeats()
    test = _fire(station, laser, TEST_PULSES)
    if max(test.delays_s) + test.held_up_s > PLAINLY_QUICK * min(lead_s, 1 / source.rate_hz):
        _require_prompt(station.rig, source, _fire(station, laser, _TIMING_PULSES), lead_s)
    for reading in test.readings:
        repeats.add(reading.energy_mj)
    if repeats.run < TEST_PULSES or any(one.problem for one in test.readings):
        return test.readings
    return test.readings + fire_until_it_differs(station, laser, repeats, TEST_PULSES)


def fire_until_it_differs(
    station: Station, laser: int, repeats: Repeats, pulses: int
) -> list[EnergyReading]:
    """In bursts of `pulses`, until a reading has a problem or ends the run in `repeats`.
    Raises FalseMeter if none does."""
    readings: list[EnergyReading] = []
    run = repeats.run
    while repeats.run == run + len(readings) and not any(one.problem for one in readings):
        for reading in _fire(station, laser, pulses).readings:
            readings.append(reading)
            repeats.add(reading.energy_mj)
        if repeats.frozen:
            raise frozen_meter(station.rig.lasers[laser], repeats.run)
    return readings


def _require_prompt(rig: Rig, laser: RigLaser, test: _Test, lead_s: float) -> None:
    period_s, delays_s = 1 / laser.rate_hz, test.delays_s
    allowed: float = _LATE_SECONDS ** (1 / (UNCONFIRMED_S * laser.rate_hz))
    if lead_s < period_s:
        allowed = min(allowed, _LATE_FOR_THE_NEXT_LASER)

    def prompt(within_s: float) -> bool:
        return sum(delay_s >= within_s for delay_s in delays_s) <= allowed * len(delays_s)

    if prompt(min(lead_s, period_s) - test.held_up_s):
        return
    if prompt(min(lead_s, period_s)):
        generator = rig.pulse_generator.name
        raise Trouble(
            generator,
            f"{generator} took {1e3 * (_COMMAND_S + test.held_up_s):.0f} ms to start a burst, so "
            f"the readings of {laser.meter.name} cannot be matched to their pulses.",
            "Close other programs, check the generator's cable, or lower the laser's rate_hz.",
            latches=False,
        )
    if lead_s < period_s:
        raise too_slow_to_tell_lasers_apart(laser, lead_s, max(delays_s), latches=False)
    raise Trouble(
        laser.meter.name,
        f"{laser.meter.name} reports too late for {laser.rate_hz:g} Hz: it took up to "
        f"{1e3 * max(delays_s):.0f} ms, and the next pulse comes after {1e3 * period_s:.0f} ms.",
        "Check the meter and its cable, close other programs, or lower the laser's rate_hz.",
        latches=False,
    )


def _fire(station: Station, laser: int, pulses: int) -> _Test:
    loop, light, fired = station.loop, station.light, station.rig.lasers[laser]
    generator, source = station.hardware.generator, station.hardware.lasers[laser]
    counts = tuple(pulses * (n == laser) for n in range(len(station.rig.lasers)))
    loaded = generator.do(lambda it: it.load_burst(counts, trigger_digitiser=False))
    light.require_shutter_closed()
    wait_for(loop, loaded)

    armed = light.arm()
    wait_for_all(loop, source.do(lambda it: it.arm()), armed)
    loop.sleep(armed.result() - station.runtime.now_s())
    station.monitor.listener = test = _Test(station.rig, laser, pulses)
    try:
        firing = wait_for(loop, light.fire())
        zero_s = max(firing.earliest_s, firing.latest_s - _COMMAND_S) - TRIGGER_TIME_ERROR_S
        test.first_pulse_s = zero_s + fired.delay_ms / 1e3
        if station.recorders:
            test.held_up_s = max(firing.latest_s - firing.earliest_s - _COMMAND_S, 0)
        patience_s = _READINGS_S + pulses / fired.rate_hz
        if not loop.until(lambda: len(test.readings) == pulses, patience_s):
            raise unseen_pulse(fired)
        wait_for_all(loop, light.disarm(), source.do(lambda it: it.disarm()))
    except Trouble:
        if station.monitor.shutter_open is not False:  # Nothing has booked these pulses.
            station.ledger.doubt()
        raise
    finally:
        station.monitor.listener = None
    return test
