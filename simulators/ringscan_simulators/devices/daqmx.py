"""NI boards, as NI-DAQmx's tasks show them. The real ones have no wire, so these take the requests
that the drivers would otherwise carry out through the `nidaqmx` package."""

import base64
import json
import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ringscan_simulators.devices.sensors import Sensor, WaterSensor, usual_j
from ringscan_simulators.devices.trigger_source import TriggerSource
from ringscan_simulators.devices.wire import WireDevice
from ringscan_simulators.settings import BenchSettings

TRANSMITTER = {"low_v": 1.0, "low_c": -10.0, "high_v": 5.0, "high_c": 90.0}
_USUAL_V = 2.0
_RISE_S, _PEAK_S, _DECAY_S = 0.002, 0.0002, 0.003
_NOISE_V = 2e-4
_RESERVED, _NO_SUCH_CHANNEL, _NO_SUCH_TASK, _READ_TOO_SLOWLY = -50103, -200170, -200088, -200279
_BUFFER_S = 30


def sensor_mj_per_v(wavelength_nm: int, settings: BenchSettings) -> float:
    return 1e3 * usual_j(wavelength_nm, settings) / _USUAL_V


class DaqmxError(Exception):
    def __init__(self, code: int, text: str) -> None:
        super().__init__(text)
        self.code = code


class _Board(WireDevice):
    """Each request is a method. A program's tasks end with its connection."""

    serial = False
    longest_request = 2**24
    counters = 4

    def drop_connection(self) -> None:
        super().drop_connection()
        self.power_up()

    def answer(self, request: str) -> str:
        try:
            fields = json.loads(request)
            reply = {"id": fields.pop("id")}
            call = getattr(self, f"call_{fields.pop('call')}")
            try:
                reply["result"] = call(**fields)
            except DaqmxError as error:
                reply |= {"code": error.code, "error": str(error)}
        except (ValueError, KeyError, AttributeError, TypeError):
            return ""
        return json.dumps(reply) + "\n"

    def call_describe(self, device: str) -> dict[str, Any]:
        product = "PCIe-6612" if self.counters > 4 else "PCIe-6321"
        return {
            "product": f"{product} SIMULATED",
            "serial": 0x51,
            "simulated": False,
            "counters": self.counters,
        }


@dataclass
class _Train:
    output: int
    delay_s: float
    periods_s: list[float]
    count: int | None
    late_s: float
    """How long after its pulse begins the edge comes that its laser acts on."""
    trigger: str | None
    state: str = "committed"


class CounterBoard(_Board, TriggerSource):
    """Its outputs pass an AND gate, which the door's switch holds open."""

    reserved: frozenset[str] = frozenset()
    """Counters that another program has."""

    def power_up(self) -> None:
        self.counters = self.settings.devices.counters
        self._trains: dict[str, _Train] = {}
        self._started_s = math.inf

    def has_run_since(self, time_s: float) -> bool:
        running = any(train.state == "running" for train in self._trains.values())
        return running and self._started_s <= time_s

    def call_load_train(
        self,
        channel: str,
        delay_s: float,
        width_s: float,
        gaps_s: list[float],
        count: int | None,
        idle_high: bool,
        trigger: list[str] | None,
    ) -> dict[str, Any]:
        output = int(channel.rpartition("ctr")[2]) + 1
        if output > self.counters:
            raise DaqmxError(_NO_SUCH_CHANNEL, "The physical channel does not exist.")
        if channel in self.reserved:
            raise DaqmxError(_RESERVED, "The specified resource is reserved.")
        periods_s = [round(gap_s + width_s, 8) for gap_s in gaps_s]
        late_s = width_s * (idle_high != (output in self.settings.devices.active_low_outputs))
        source = trigger[0].rpartition("/")[2] if trigger else None
        self._trains[channel] = _Train(output, max(delay_s, 2e-8), periods_s, count, late_s, source)
        return {"period_s": periods_s[0], "count": count, "retriggerable": False}

    def call_start(self, channels: list[str]) -> None:
        for channel in channels:
            if (train := self._trains.get(channel)) is None:
                raise DaqmxError(_NO_SUCH_TASK, "The task is invalid or does not exist.")
            train.state = "waiting"
            if train.trigger is None:
                self._started_s = self.timeline.now_s()
                self._begin(train)

    def call_is_running(self, channel: str) -> bool:
        return channel in self._trains and self._trains[channel].state in ("waiting", "running")

    def call_clear(self, channels: list[str]) -> None:
        for channel in channels:
            self._trains.pop(channel, None)

    def _begin(self, train: _Train) -> None:
        train.state = "running"
        self.timeline.call_at(self.timeline.now_s() + train.delay_s, partial(self._pulse, train, 0))

    def _pulse(self, train: _Train, number: int) -> None:
        if not any(train is one for one in self._trains.values()):
            return
        now_s = self.timeline.now_s()
        for other in self._trains.values():
            if other.state == "waiting" and other.trigger == f"Ctr{train.output - 1}InternalOutput":
                self._begin(other)
        if self.settings.devices.gate == "none" or "gate_held" not in self.faults:
            self.timeline.call_at(now_s + train.late_s, partial(self._on_output, train.output))
        if number + 1 == train.count:
            train.state = "done"
        else:
            period_s = max(train.periods_s[number % len(train.periods_s)], 0.001)
            self.timeline.call_at(now_s + period_s, partial(self._pulse, train, number + 1))


def _samples(first: int, volts: Any) -> dict[str, Any]:
    return {"first": first, "volts": base64.b64encode(np.asarray(volts, "<f4").tobytes()).decode()}


class _AnalogInput(_Board):
    bits = 16

    def power_up(self) -> None:
        self._range_v: float | None = None
        self._pulses: list[tuple[float, float]] = []

    def call_load_input(
        self, channel: str, range_v: float, terminals: str, rate_hz: float | None
    ) -> dict[str, Any]:
        self._range_v, self._rate_hz = range_v, rate_hz or 0.0
        self._started_s, self._samples_read = self.timeline.now_s(), 0
        self._noise = np.random.default_rng(self.random.getrandbits(32))
        return {"rate_hz": rate_hz, "bits": self.bits}

    def _task_range_v(self) -> float:
        if self._range_v is None:
            raise DaqmxError(_NO_SUCH_TASK, "The task is invalid or does not exist.")
        return self._range_v


class AnalogMeter(_AnalogInput, Sensor):
    """A pyroelectric sensor, whose signal rises to a rounded peak and dies away."""

    def absorb(self, energy_j: float) -> None:
        volts = 1e3 * self.sensed_j(energy_j) / sensor_mj_per_v(self._wavelength_nm, self.settings)
        silent = "meter_silent" in self.faults or self._range_v is None
        if not (silent or self.happens_once("meter_drop_record")):
            self._pulses.append((self.timeline.now_s(), volts))

    def call_read(self, channel: str) -> dict[str, Any]:
        range_v, now_s, first = self._task_range_v(), self.timeline.now_s(), self._samples_read
        end = int((now_s - self._started_s) * self._rate_hz)
        if end - first > _BUFFER_S * self._rate_hz:
            raise DaqmxError(_READ_TOO_SLOWLY, "The application cannot keep up with the hardware.")
        volts = self._noise.normal(0.01, _NOISE_V, end - first)
        for time_s, peak_v in self._pulses:
            age_s = self._started_s + np.arange(first, end) / self._rate_hz - time_s
            rise = np.sin(np.pi / 2 * np.clip(age_s / _RISE_S, 0, 1)) ** 2
            volts += (
                peak_v
                * rise
                * np.exp(-((np.maximum(age_s - _RISE_S - _PEAK_S, 0) / _DECAY_S) ** 2))
            )
        self._pulses = [pulse for pulse in self._pulses if now_s - pulse[0] < 5 * _DECAY_S]
        self._samples_read = end
        return _samples(first, volts.clip(-range_v, range_v))


class AnalogThermometer(_AnalogInput, WaterSensor):
    def call_read(self, channel: str) -> dict[str, Any]:
        self._task_range_v()
        low_v, low_c, high_v, high_c = TRANSMITTER.values()
        volts = low_v + (self.sensed_c() - low_c) * (high_v - low_v) / (high_c - low_c)
        return _samples(0, [0 if "water_sensor_broken" in self.faults else volts])
