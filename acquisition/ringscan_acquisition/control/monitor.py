"""Watches every device, in every state, and raises the alarm when one is not as expected."""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from ringscan_acquisition.control.hardware import D, DeviceWorker, Hardware
from ringscan_acquisition.control.light import Light
from ringscan_acquisition.control.listener import Listener
from ringscan_acquisition.control.water import STALE_S, Water
from ringscan_acquisition.rig import Rig
from ringscan_acquisition.trouble import SignOfLight, Trouble, stray_pulse
from ringscan_drivers import roles
from ringscan_drivers.runtime import Runtime

T = TypeVar("T")

_PAUSE_S = 0.25
_LISTEN_S = 0.1
_METER_CHECK_S = 1.0
_LAST_READING_S = 0.3
"""A meter may report a pulse this long after the triggers have stopped."""


class Monitor:
    def __init__(
        self,
        rig: Rig,
        runtime: Runtime,
        hardware: Hardware,
        light: Light,
        water: Water,
        report: Callable[[Trouble], None],
    ) -> None:
        self._rig = rig
        self._runtime = runtime
        self._light = light
        self._report = report
        self.listener: Listener | None = None
        self.closely = False
        """Set from the countdown until the scan is saved."""
        self.problems: dict[str, str] = {}
        self.heard: set[str] = set()
        self.interlocks: dict[str, tuple[str, ...]] = {}
        self.shutter_open: bool | None = None
        self.stage: roles.StageReading | None = None
        self.water = water
        self._meter_checked_s = [-math.inf] * len(rig.lasers)

        self._watch(hardware.generator, lambda it: it.is_running(), self._hear_generator, 0.1)
        self._watch(hardware.shutter, self._look_at_shutter, self._hear_shutter, 0.04)
        self._watch(hardware.stage, lambda it: it.read(), self.hear_stage, 0.02)
        self._watch(hardware.thermometer, lambda it: it.temperature_c(), self.hear_water, _PAUSE_S)
        for n, (laser, meter) in enumerate(zip(hardware.lasers, hardware.meters, strict=True)):
            self._watch(laser, lambda it: it.status(), partial(self._hear_laser, n), 0.1)
            self._watch(meter, partial(self._listen_to_meter, n), partial(self._hear_meter, n), 0)
        for n, unit in enumerate(hardware.digitisers):
            self._watch(unit, lambda it: it.read_blocks(_LISTEN_S), partial(self.hear_unit, n), 0)

    @property
    def water_c(self) -> float | None:
        return self.water.temperature_c(self._runtime.now_s())

    def open_interlocks(self) -> tuple[str, ...] | None:
        names = [device.name for device in (*self._rig.lasers, self._rig.shutter)]
        found = [f"{name}: {one}" for name in names for one in self.interlocks.get(name, ())]
        return tuple(found) if found or all(name in self.interlocks for name in names) else None

    def forget(self, device: str) -> None:
        """Its link is down, so what it last said may no longer hold."""
        self.interlocks.pop(device, None)
        if device == self._rig.shutter.name:
            self.shutter_open = None
        elif device == self._rig.stage.name:
            self.stage = None
        elif device == self._rig.thermometer.name:
            self.water.forget()

    def tick(self) -> None:
        name = self._rig.thermometer.name
        if self.water.stale(self._runtime.now_s()) and name not in self.problems:
            cause = f"{name} has given no water temperature for {STALE_S:g} s."
            self._report(Trouble(name, cause, "Check its sensor, power and cable."))

    def hear_stage(self, reading: roles.StageReading) -> None:
        self.stage = reading
        if self.listener:
            self.listener.hear_stage(reading)

    def hear_shutter_closed(self, seen_open_s: float | None) -> None:
        self.shutter_open = False
        if self.listener and seen_open_s is not None:
            self.listener.hear_shutter_open(seen_open_s)

    def hear_unit(self, unit: int, blocks: list[roles.Block]) -> None:
        if self.listener:
            self.listener.hear_blocks(unit, blocks)
        elif blocks:
            name = self._rig.digitisers[unit].name
            cause = f"{name} was triggered while no laser was firing."
            raise Trouble(name, cause, "Check its trigger cable for noise.")

    def _watch(
        self,
        worker: DeviceWorker[D],
        look: Callable[[D], T],
        hear: Callable[[T], None],
        close_pause_s: float,
    ) -> None:
        def hear_and_report(value: T) -> None:
            self.heard.add(worker.name)
            self.problems.pop(worker.name, None)
            try:
                hear(value)
            except Trouble as trouble:
                self._report(trouble)

        def pause_s() -> float:
            return close_pause_s if self.closely or not close_pause_s else _PAUSE_S

        worker.watch(look, hear_and_report, pause_s)

    def _hear_generator(self, running: bool) -> None:
        name = self._rig.pulse_generator.name
        if self._light.generator.on is (not running):
            raise SignOfLight(
                name,
                f"{name} {'started' if running else 'stopped'} by itself.",
                "Check its power, and that nobody is using its keypad.",
            )

    def _look_at_shutter(self, shutter: roles.Shutter) -> tuple[float, bool, bool]:
        asked_s = self._runtime.now_s()
        is_open = shutter.is_open()
        # An open interlock drops the blade, so an open blade needs no second question.
        return asked_s, is_open, not is_open and shutter.interlock_open()

    def _hear_shutter(self, seen: tuple[float, bool, bool]) -> None:
        asked_s, self.shutter_open, interlock_open = seen
        name = self._rig.shutter.name
        if self.shutter_open and self.listener:
            self.listener.hear_shutter_open(asked_s)
        self._hear_interlocks(name, ("interlock",) if interlock_open else ())
        if self._light.shutter.on is (not self.shutter_open):
            state = "is open when it should be closed" if self.shutter_open else "fell shut"
            raise SignOfLight(name, f"{name} {state}.", "Check its blade, power and cable.")

    def _hear_laser(self, laser: int, status: roles.LaserStatus) -> None:
        name = self._rig.lasers[laser].name
        self._hear_interlocks(name, status.open_interlocks)
        if self._light.lamps[laser].on is (not status.lamp_on):
            raise SignOfLight(
                name,
                f"The lamp of {name} {'started' if status.lamp_on else 'stopped'} by itself.",
                "Check its power, key switch and front panel.",
            )

    def _hear_interlocks(self, name: str, open_interlocks: tuple[str, ...]) -> None:
        self.interlocks[name] = open_interlocks
        if open_interlocks:
            raise Trouble(
                name,
                f"{name} has an open interlock ({', '.join(open_interlocks)}).",
                "Close the doors and covers, and check the coolant.",
            )

    def hear_water(self, temperature_c: float) -> None:
        self.water.hear(temperature_c, self._runtime.now_s())

    def _listen_to_meter(
        self, laser: int, meter: roles.EnergyMeter
    ) -> tuple[float, list[roles.EnergyReading]]:
        # While lasers fire its readings show that it lives, and a slow reply would hold them up.
        due = self._runtime.now_s() - self._meter_checked_s[laser] > _METER_CHECK_S
        if due and not (self.closely or self.listener):
            meter.check()
            self._meter_checked_s[laser] = self._runtime.now_s()
        return self._runtime.now_s(), meter.read_pulses(
            _LISTEN_S / 2 if self.closely else _LISTEN_S
        )

    def _hear_meter(self, laser: int, heard: tuple[float, list[roles.EnergyReading]]) -> None:
        heard_until_s, readings = heard
        for reading in readings:
            if self.listener:
                try:
                    self.listener.hear_pulse(laser, reading)
                except Trouble as trouble:  # The readings behind it still count as dose.
                    self._report(trouble)
            elif reading.received_s > self._light.q_switches.off_s + _LAST_READING_S:
                self._report(stray_pulse(self._rig.lasers[laser]))
        if self.listener:
            self.listener.hear_meter(laser, heard_until_s)
