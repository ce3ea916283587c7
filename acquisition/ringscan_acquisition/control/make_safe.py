"""Ends light and motion. Every device is told at once, so a hung one delays no other."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ringscan_acquisition.control.expected import Expected
from ringscan_acquisition.control.hardware import DeviceWorker, Hardware
from ringscan_acquisition.control.loop import Loop
from ringscan_acquisition.control.monitor import Monitor
from ringscan_acquisition.control.worker import Job
from ringscan_acquisition.trouble import Trouble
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
        loop: Loop,
        hardware: Hardware,
        expected: Expected,
        monitor: Monitor,
        report: Callable[[Trouble], None],
    ) -> None:
        self._runtime = runtime
        self._loop = loop
        self._hardware = hardware
        self._expected = expected
        self._monitor = monitor
        self._report = report
        self._steps: list[_Step] = []
        self._lamps_to_stop = 0
        self.shutter_closed_s = math.inf

    def begin(self, *, keep_lamps: bool) -> None:
        """Never waits, and is safe to repeat. What is not confirmed is tried until it is."""
        hardware, expected = self._hardware, self._expected
        expected.shutter_open = expected.generator_running = None
        expected.q_switches_off_s = self.shutter_closed_s = math.inf
        self._steps = []
        self._add(hardware.generator, lambda it: it.stop(), self._triggers_stopped)
        self._add(hardware.shutter, self._close, self._shutter_closed)
        if not keep_lamps:
            expected.lamps_on, self._lamps_to_stop = None, len(hardware.lasers)
        for laser in hardware.lasers:
            if keep_lamps:
                self._add(laser, lambda it: it.disarm(), lambda _: None)
            else:
                self._add(laser, lambda it: it.stop(), self._lamp_stopped)
        self._add(hardware.stage, self._halt, self._monitor.hear_stage)

    @property
    def settled(self) -> bool:
        """Each device has confirmed, or has been reported."""
        return all(step.tried or step.job.done for step in self._steps)

    @property
    def confirmed(self) -> bool:
        return all(step.confirmed for step in self._steps)

    def has_confirmed(self, device: str) -> bool:
        return any(step.confirmed and step.worker.name == device for step in self._steps)

    def report_out_of_reach(self) -> None:
        """Call after a scan's light: a device that heard no stop is still carrying on."""
        for step in self._steps:
            if not (step.confirmed or step.worker.connected):
                name, is_stage = step.worker.name, step.worker is self._hardware.stage
                remedy = "Press the stage's hardware stop." if is_stage else _KEYS_OFF
                self._report(Trouble(name, f"{name} could not be told to stop.", remedy))

    def tick(self) -> None:
        now_s = self._runtime.now_s()
        for step in self._steps:
            if step.job.trouble and now_s - step.posted_s > _RETRY_S:
                step.tried, step.job, step.posted_s = True, step.post(), now_s
            elif not step.job.done and not step.tried and now_s - step.posted_s > DEADLINE_S:
                step.tried, name = True, step.worker.name
                cause = f"{name} did not confirm a stop within {DEADLINE_S:g} s."
                self._report(Trouble(name, cause, _KEYS_OFF))
                return

    def _add(
        self, worker: DeviceWorker[Any], work: Callable[[Any], Any], then: Callable[[Any], None]
    ) -> None:
        steps = self._steps

        def if_current(value: object) -> None:
            if steps is self._steps:
                then(value)

        worker.drop_queued()
        post = partial(worker.do, work, if_current)
        steps.append(_Step(worker, post, post(), self._runtime.now_s()))

    def _triggers_stopped(self, _: None) -> None:
        self._expected.generator_running = False
        self._expected.q_switches_off_s = self._runtime.now_s()

    def _close(self, shutter: roles.Shutter) -> None:
        if (seen_open_s := shutter.close()) is not None:
            self._loop.post(partial(self._monitor.hear_shutter_open, seen_open_s))

    def _shutter_closed(self, _: None) -> None:
        self._expected.shutter_open = self._monitor.shutter_open = False
        self.shutter_closed_s = self._runtime.now_s()

    def _lamp_stopped(self, _: None) -> None:
        self._lamps_to_stop -= 1
        if not self._lamps_to_stop:
            self._expected.lamps_on = False

    def _halt(self, stage: roles.Stage) -> roles.StageReading:
        stage.halt()
        deadline_s = self._runtime.now_s() + _BRAKING_S
        while (reading := stage.read()).moving:
            if reading.earliest_s > deadline_s:
                raise DeviceError("did not stop", "Press the stage's hardware stop.")
            self._runtime.sleep(0.01)
        return reading
