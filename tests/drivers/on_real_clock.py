"""The roles' suites on the real clock and real sockets, as a plug-in runs them on its hardware.

It takes minutes, so pytest runs it only by name: pytest tests/drivers/on_real_clock.py
"""

import functools
from datetime import date

import pytest

from ringscan_drivers.contracts.digitiser import DigitiserContract
from ringscan_drivers.contracts.energy_meter import EnergyMeterContract
from ringscan_drivers.contracts.laser import ControlledLaserContract
from ringscan_drivers.contracts.pulse_generator import PulseGeneratorContract
from ringscan_drivers.contracts.shutter import ShutterContract
from ringscan_drivers.contracts.stage import StageContract
from ringscan_drivers.contracts.thermometer import ThermometerContract
from ringscan_drivers.ports import open_link
from ringscan_drivers.runtime import RealRuntime
from ringscan_simulators.bench import Bench
from ringscan_simulators.live import LiveBench
from ringscan_simulators.rig_file import rig_document
from tests.drivers import harnesses


@functools.cache
def _sockets(settings):
    live = LiveBench(settings)
    live.spawn(live.run)
    return live


class _LiveCables:
    def __init__(self, _, settings):
        self.live = _sockets(settings)
        # New devices for each test, behind the same sockets, which last as long as the process.
        with self.live.now() as before:
            self.live._bench = self.bench = Bench(before.timeline, settings)
        self.open_link = open_link

    def rig_document(self):
        return rig_document(self.bench.settings, self.live.ports, date(2026, 1, 1))


class _Live:
    """A virtual bench's harness, with each look taken while the live bench is held still."""

    def __init__(self, harness):
        self._harness = harness

    def __getattr__(self, name):
        found = getattr(self._harness, name)
        return functools.partial(self._call, found) if callable(found) else found

    def _call(self, method, *arguments, **named):
        with self._harness._virtual.live.now():
            return method(*arguments, **named)


class _Laser(harnesses.QuantelOnBench):
    def trigger(self, *, q_switch=True):
        head, timeline = self.bench.lasers[0], self.bench.timeline
        since_s = timeline.now_s()
        head.trigger_lamp()
        timeline.step_to(since_s + head.design.q_switch_delay_us / 1e6)
        if q_switch:
            head.trigger_q_switch()
        return head.last_flash_s >= since_s, head.last_light_s >= since_s


def live(harness_type):
    @pytest.fixture
    def harness(self, monkeypatch):
        monkeypatch.setattr(harnesses, "VirtualBench", _LiveCables)
        harness = harness_type(RealRuntime())
        yield _Live(harness)
        harness.driver.disconnect()

    return harness


class OnRealClock:
    slack_s = 0.1


class TestQuantel(OnRealClock, ControlledLaserContract):
    harness = live(_Laser)


class TestZaber(OnRealClock, StageContract):
    harness = live(harnesses.StageOnBench)


class TestSc10(OnRealClock, ShutterContract):
    harness = live(harnesses.ShutterOnBench)


class TestQuantumComposers(OnRealClock, PulseGeneratorContract):
    harness = live(harnesses.GeneratorOnBench)


class TestEnergyMax(OnRealClock, EnergyMeterContract):
    harness = live(harnesses.MeterOnBench)


class TestLakeShore(OnRealClock, ThermometerContract):
    harness = live(harnesses.ThermometerOnBench)


class TestStreamDigitiser(OnRealClock, DigitiserContract):
    harness = live(harnesses.DigitiserOnBench)
