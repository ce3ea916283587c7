"""The drivers that a rig file can name, by role.

Making a driver opens nothing. It raises ValueError for settings that the driver cannot use.
"""

from collections.abc import Callable, Mapping, Sequence

from ringscan_drivers import roles
from ringscan_drivers.devices.energymax import EnergyMaxMeter
from ringscan_drivers.devices.lakeshore import LakeShore224Thermometer
from ringscan_drivers.devices.quantel import QuantelLaser
from ringscan_drivers.devices.quantum_composers import QuantumComposersGenerator
from ringscan_drivers.devices.sc10 import Sc10Shutter
from ringscan_drivers.devices.stream_digitiser import StreamDigitiser
from ringscan_drivers.devices.triggered_laser import TriggeredLaser
from ringscan_drivers.devices.zaber import ZaberStage
from ringscan_drivers.links import LinkOpener
from ringscan_drivers.runtime import Runtime
from ringscan_drivers.settings import (
    DeviceSettings,
    DigitiserSettings,
    LaserSettings,
    PulseGeneratorSettings,
    ShutterSettings,
    StageSettings,
    ThermometerSettings,
)

LASERS: Mapping[str, Callable[[LaserSettings, LinkOpener, Runtime], roles.Laser]] = {
    "quantel": QuantelLaser,
    "triggered": lambda settings, *_: TriggeredLaser(settings),
}
STAGES: Mapping[str, Callable[[StageSettings, LinkOpener, Runtime], roles.Stage]] = {
    "zaber": ZaberStage
}
PULSE_GENERATORS: Mapping[
    str,
    Callable[
        [PulseGeneratorSettings, Sequence[roles.LaserTiming], LinkOpener, Runtime],
        roles.PulseGenerator,
    ],
] = {"quantum_composers": QuantumComposersGenerator}
ENERGY_METERS: Mapping[
    str, Callable[[DeviceSettings, int, LinkOpener, Runtime], roles.EnergyMeter]
] = {"energymax": EnergyMaxMeter}
SHUTTERS: Mapping[str, Callable[[ShutterSettings, LinkOpener, Runtime], roles.Shutter]] = {
    "sc10": Sc10Shutter
}
THERMOMETERS: Mapping[
    str, Callable[[ThermometerSettings, LinkOpener, Runtime], roles.Thermometer]
] = {"lakeshore_224": LakeShore224Thermometer}
DIGITISERS: Mapping[str, Callable[[DigitiserSettings, LinkOpener, Runtime], roles.Digitiser]] = {
    "stream": StreamDigitiser
}
