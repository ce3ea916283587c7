"""What a rig that is still being built has to declare, and what it lacks to scan a patient."""

from collections.abc import Collection

from ringscan_acquisition.rig import Rig


def declared_values(rig: Rig, wavelengths_nm: Collection[int]) -> list[str]:
    """The arrays and attributes of a scan that nothing calibrated has measured."""
    lasers = [laser for laser in rig.lasers if laser.wavelength_nm in wavelengths_nm]
    unmeasured = any(one.meter.absent or one.calibration.expires_on is None for one in lasers)
    return [
        *(["energy_mj", "fluence_mj_cm2"] if unmeasured else []),
        *(["z_mm"] if rig.stage.absent else []),
        *(["water_temperature_c"] if rig.thermometer.absent else []),
    ]


def needed_for_patients(rig: Rig) -> tuple[str, ...]:
    needs = [f"an energy meter for {laser.name}" for laser in rig.lasers if laser.meter.absent]
    needs += [
        f"a dated energy calibration for {laser.name}"
        for laser in rig.lasers
        if laser.calibration.expires_on is None
    ]
    devices = {
        "a shutter": rig.shutter,
        "a thermometer": rig.thermometer,
        "a motor stage": rig.stage,
    }
    return (*needs, *(name for name, device in devices.items() if device.absent))
