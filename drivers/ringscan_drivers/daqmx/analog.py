"""An NI board's analog input as an energy meter or a thermometer."""

import base64
import math
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ringscan_drivers.abilities import Check
from ringscan_drivers.daqmx.session import Session
from ringscan_drivers.errors import DeviceError
from ringscan_drivers.links import LinkOpener
from ringscan_drivers.roles import EnergyReading
from ringscan_drivers.runtime import Runtime
from ringscan_drivers.settings import AnyCase, DeviceSettings, Table, ThermometerSettings

_RATE_HZ = 10_000
_POLL_S = 0.015
_TRIGGER_SHARE = 0.01
_BASELINE_SAMPLES = 16


class _Input(Table):
    range_v: float = Field(10, gt=0, le=10)
    terminals: Annotated[Literal["diff", "rse", "nrse"], AnyCase] = "diff"


class MeterOptions(_Input):
    mj_per_v: float = Field(gt=0)
    rise_ms: float = Field(4, ge=1, le=10)
    """The sensor's signal peaks within this time of a pulse."""


class ThermometerOptions(_Input):
    """Two points of a transmitter whose signal stays above 0 V, so that a cut wire shows."""

    low_v: float = Field(ge=0.4)
    low_c: float
    high_v: float
    high_c: float


def _load(session: Session, options: _Input, rate_hz: float | None) -> dict[str, Any]:
    held: dict[str, Any] = session.ask(
        "load_input",
        channel=session.input,
        range_v=options.range_v,
        terminals=options.terminals.upper(),
        rate_hz=rate_hz,
    )
    return held


def _volts(reply: dict[str, str]) -> NDArray[np.float32]:
    return np.frombuffer(base64.b64decode(reply["volts"]), "<f4")


class DaqmxMeter:
    """Samples a pyroelectric sensor without pause. A pulse is a rise of 1 % of the range, and its
    energy follows from the height of its peak above the moment before."""

    def __init__(
        self, settings: DeviceSettings, wavelength_nm: int, open_link: LinkOpener, runtime: Runtime
    ) -> None:
        self._options = settings.read_options(MeterOptions)
        self._session = Session(settings, open_link, runtime, analog=True)
        self._runtime = runtime
        self._readings: list[EnergyReading] = []

    def connect(self) -> str:
        identity, _ = self._session.open()
        self._rate_hz = float(_load(self._session, self._options, _RATE_HZ)["rate_hz"])
        self._rise = round(self._options.rise_ms / 1e3 * self._rate_hz)
        self._kept, self._first = np.empty(0, np.float32), 0
        self._readings, self._count, self._last_pulse = [], 0, 0
        # No pulse can be measured until there is a baseline before it.
        self._runtime.sleep((self._rise + _BASELINE_SAMPLES) / self._rate_hz)
        return f"{identity}, {self._session.input}"

    def disconnect(self) -> None:
        self._session.close()

    def read_pulses(self, timeout_s: float) -> list[EnergyReading]:
        deadline_s = self._runtime.now_s() + timeout_s
        self.check()
        while not self._readings and (left_s := deadline_s - self._runtime.now_s()) > 0:
            self._runtime.sleep(min(left_s, _POLL_S))
            self.check()
        readings, self._readings = self._readings, []
        return readings

    def check(self) -> None:
        reply = self._session.ask_once("read", channel=self._session.input)
        if reply["first"] != self._first + len(self._kept):  # The next period shows the gap.
            self._kept, self._first = self._kept[:0], reply["first"]
        self._kept = np.concatenate([self._kept, _volts(reply)])
        self._find_pulses()

    def checks(self) -> Iterator[Check]:
        top_mj = self._options.range_v * self._options.mj_per_v
        text = f"It reports pulses from {_TRIGGER_SHARE * top_mj:g} to {top_mj:g} mJ at its sensor."
        yield Check("note", text)

    def _find_pulses(self) -> None:
        volts, rise, options = self._kept, self._rise, self._options
        before = rise + _BASELINE_SAMPLES
        # A pulse is judged once its whole rise is in hand.
        start, end = before, len(volts) - rise
        if end <= start:
            return
        risen = (
            volts[start:end] - volts[start - rise : end - rise] > _TRIGGER_SHARE * options.range_v
        )
        for at in (start + np.flatnonzero(risen)).tolist():
            period = self._first + at - self._last_pulse
            if self._count and period < 2 * rise:
                continue
            peak_v = float(volts[at : at + rise].max())
            height_v = peak_v - float(volts[at - before : at - rise].mean())
            self._count, self._last_pulse = self._count + 1, self._first + at
            self._readings.append(
                EnergyReading(
                    height_v * options.mj_per_v,
                    self._count,
                    period / self._rate_hz,
                    self._runtime.now_s(),
                    "over range" if peak_v >= 0.999 * options.range_v else None,
                )
            )
        self._kept, self._first = volts[end - before :], self._first + end - before


class DaqmxThermometer:
    def __init__(
        self, settings: ThermometerSettings, open_link: LinkOpener, runtime: Runtime
    ) -> None:
        self._options = options = settings.read_options(ThermometerOptions)
        if not options.low_v < options.high_v <= options.range_v:
            raise ValueError("options.low_v, high_v and range_v must rise in that order")
        self._session = Session(settings, open_link, runtime, analog=True)
        self.resolution_c = math.inf  # Until the board has said how many bits it has.

    def connect(self) -> str:
        identity, _ = self._session.open()
        options = self._options
        bits = _load(self._session, options, None)["bits"]
        c_per_v = abs(options.high_c - options.low_c) / (options.high_v - options.low_v)
        self.resolution_c = c_per_v * 2 * options.range_v / 2**bits
        return f"{identity}, {self._session.input}"

    def disconnect(self) -> None:
        self._session.close()

    def temperature_c(self) -> float:
        options = self._options
        volts = float(_volts(self._session.ask("read", channel=self._session.input))[0])
        share = (volts - options.low_v) / (options.high_v - options.low_v)
        if not 0 <= share <= 1:
            raise DeviceError(
                f"reads {volts:.2f} V, outside its sensor's {options.low_v:g} to "
                f"{options.high_v:g} V",
                "Check the water sensor, its leads and its transmitter's power.",
            )
        return options.low_c + share * (options.high_c - options.low_c)
