"""From a rig's description to its drivers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from ringscan_acquisition.rig import Rig
from ringscan_drivers import roles
from ringscan_drivers.links import Link, LinkOpener, Port
from ringscan_drivers.runtime import RealRuntime, Runtime
from ringscan_drivers.settings import DeviceSettings

T = TypeVar("T")


@dataclass(frozen=True)
class Drivers:
    """In the rig file's order. `meters[n]` watches `lasers[n]`."""

    generator: roles.PulseGenerator
    shutter: roles.Shutter
    lasers: list[roles.Laser]
    meters: list[roles.EnergyMeter]
    stage: roles.Stage
    thermometer: roles.Thermometer
    digitisers: list[roles.Digitiser]

    def in_order(self) -> list[roles.Device]:
        """That of `Rig.devices`."""
        beams = [one for pair in zip(self.lasers, self.meters, strict=True) for one in pair]
        return [
            self.generator,
            self.shutter,
            *beams,
            self.stage,
            self.thermometer,
            *self.digitisers,
        ]

    @cached_property
    def recorders(self) -> list[roles.RecordingDigitiser]:
        """The digitisers, if they record on board. Otherwise none."""
        return [unit for unit in self.digitisers if isinstance(unit, roles.RecordingDigitiser)]


def make_drivers(rig: Rig, open_link: LinkOpener, runtime: Runtime) -> Drivers:
    """Opens nothing. Raises ValueError, naming the key, for settings that no driver can use."""
    # Imported here, since clients import the plan check for its result, and need no drivers.
    from ringscan_drivers import registry

    keys = {settings.name: key for key, _, settings in rig.devices()}

    def make(known: Mapping[str, Callable[..., T]], settings: DeviceSettings, *more: object) -> T:
        key = keys[settings.name]
        if settings.driver not in known:
            raise ValueError(
                f"{key}.driver: there is no driver {settings.driver!r}; use {' or '.join(known)}"
            )
        try:
            return known[settings.driver](settings, *more, open_link, runtime)
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from error

    timings = [
        roles.LaserTiming(
            lamp_output=laser.lamp_output,
            q_switch_output=laser.q_switch_output,
            rate_hz=laser.rate_hz,
            delay_s=laser.delay_ms / 1e3,
            q_switch_delay_s=laser.q_switch_delay_us / 1e6,
        )
        for laser in rig.lasers
    ]
    drivers = Drivers(
        generator=make(registry.PULSE_GENERATORS, rig.pulse_generator, timings),
        shutter=make(registry.SHUTTERS, rig.shutter),
        lasers=[make(registry.LASERS, laser) for laser in rig.lasers],
        meters=[make(registry.ENERGY_METERS, one.meter, one.wavelength_nm) for one in rig.lasers],
        stage=make(registry.STAGES, rig.stage),
        thermometer=make(registry.THERMOMETERS, rig.thermometer),
        digitisers=[make(registry.DIGITISERS, unit) for unit in rig.digitisers],
    )
    _require_one_way_to_record(rig, drivers.recorders)
    return drivers


def unplugged_drivers(rig: Rig) -> Drivers:
    """For asking what the devices could do."""

    def open_nothing(port: Port) -> Link:
        raise RuntimeError(f"A driver opened {port.address} without being told to connect.")

    return make_drivers(rig, open_nothing, RealRuntime())


def _require_one_way_to_record(rig: Rig, recorders: list[roles.RecordingDigitiser]) -> None:
    if 0 < len(recorders) < len(rig.digitisers):
        raise ValueError("digitisers: some stream and some record on board; use one kind")
    for unit in recorders:
        try:
            unit.capacity(rig.sampling.capture())
        except ValueError as error:
            raise ValueError(f"sampling: {error}") from error
