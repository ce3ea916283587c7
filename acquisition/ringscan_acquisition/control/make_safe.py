"""Ends light and motion. Every device is told at once, so a hung one delays no other."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ringscan_acquisition.control.hardware import DeviceWorker, Hardware
from ringscan_acquisition.control.light import Light
from ringscan_acquisition.control.monitor import Monitor
from ringscan_acquisition.control.worker import Job
from ringscan_acquisition.trouble import Trouble, Urgency
from ringscan_drivers import roles
from ringscan_drivers.errors import DeviceError
from ringscan_drivers.runtime import Runtime

DEADLINE_S = 6.0
"""Long enough for a laser to connect and start its coolant."""
_RETRY_S = 0.3
_BRAKING_S = 2.0
_KEYS_OFF = "Turn the lasers' keys off."


@dataclass
class _Step:
    worker: DeviceWorker[Any]
    post: Callable[[], Job[Any]]
    job: Job[Any]
    posted_s: float
    tried: bool = False

    @property
    def confirmed(self) -> bool:
        return self.job.done and not self.job.trouble


class MakeSafe:
    def __init__(
        self,
        runtime: Runtime,
        hardware: Hardware,
        light: Light,
        monitor: Monitor,
        report: Callable[[Trouble], None],
    ) -> None:
        self._runtime = runtime
        self._hardware = hardware
        self._light = light
        self._monitor = monitor
        self._report = report
        self._steps: list[_Step] = []

    def begin(self, *, keep_lamps: bool) -> None:
        """Never waits, and is safe to repeat. What is not confirmed is tried until it is."""
        hardware, light, monitor = self._hardware, self._light, self._monitor
        self._steps = []
        self._add(hardware.generator, light.stop_triggers)
        self._add(hardware.shutter, partial(light.close_shutter, monitor.hear_shutter_closed))
        for n, laser in enumerate(hardware.lasers):
            disarm = partial(laser.do, lambda it: it.disarm())
            self._add(laser, disarm if keep_lamps else partial(light.stop_lamp, n))
        self._add(hardware.stage, partial(hardware.stage.do, self._halt, self._hear_braking))

    @property
    def settled(self) -> bool:
        """Each device has confirmed, or has been reported."""
        return all(step.tried or step.job.done for step in self._steps)

    @property
    def confirmed(self) -> bool:
        return all(step.confirmed for step in self._steps)

    @property
    def unconfirmed(self) -> list[str]:
        return [step.worker.name for step in self._steps if not step.confirmed]

    def has_confirmed(self, device: str) -> bool:
        return any(step.confirmed and step.worker.name == device for step in self._steps)

    def report_out_of_reach(self) -> None:
        """Call after a scan's light: a device that heard no stop is still carrying on."""
        for step in self._steps:
            if not (step.confirmed or step.worker.connected):
                name, is_stage = step.worker.name, step.worker is self._hardware.stage
                remedy = "Press the stage's hardware stop." if is_stage else _KEYS_OFF
                self._report(
                    Trouble(
                        name,
                        f"{name} could not be told to stop.",
                        remedy,
                        urgency=Urgency.NOT_STOPPED,
                    )
                )

    def tick(self) -> None:
        now_s = self._runtime.now_s()
        for step in self._steps:
            if step.job.trouble and now_s - step.posted_s > _RETRY_S:
                step.tried, step.job, step.posted_s = True, step.post(), now_s
            elif not step.job.done and not step.tried and now_s - step.posted_s > DEADLINE_S:
                step.tried, name = True, step.worker.name
                cause = f"{name} did not confirm a stop within {DEADLINE_S:g} s."
                self._report(Trouble(name, cause, _KEYS_OFF, urgency=Urgency.NOT_STOPPED))
                return

    def _add(self, worker: DeviceWorker[Any], post: Callable[[], Job[Any]]) -> None:
        worker.drop_queued()
        self._steps.append(_Step(worker, post, post(), self._runtime.now_s()))

    def _hear_braking(self, readings: list[roles.StageReading]) -> None:
        for reading in readings:
            self._monitor.hear_stage(reading)

    def _halt(self, stage: roles.Stage) -> list[roles.StageReading]:
        """The first reading bounds the last frames' heights, and the last is at rest."""
        stage.halt()
        deadline_s = self._runtime.now_s() + _BRAKING_S
        readings = [stage.read()]
        while readings[-1].moving:
            if readings[-1].earliest_s > deadline_s:
                raise DeviceError("did not stop", "Press the stage's hardware stop.")
            self._runtime.sleep(0.01)
            readings.append(stage.read())
        return readings
