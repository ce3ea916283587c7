"""What must hold before a scan, apart from its exposure. None of these latches a fault."""

from datetime import date

from ringscan_acquisition.plans import Plan
from ringscan_acquisition.refusal import Refused
from ringscan_acquisition.rig import Rig

_SPARE_BYTES = 100_000_000
_FRAME_OVERHEAD_BYTES = 16_384


def require_calibration(rig: Rig, plan: Plan, today: date) -> None:
    for laser in rig.lasers:
        if laser.wavelength_nm in plan.wavelengths_nm and today > laser.calibration.expires_on:
            raise Refused(
                "calibration-expired",
                f"The energy calibration of {laser.name} expired on "
                f"{laser.calibration.expires_on}.",
                "Calibrate it, enter the result in the rig file, and restart the service.",
            )


def require_water(rig: Rig, water_c: float | None) -> None:
    low_c, high_c = rig.water.min_start_c, rig.water.max_start_c
    if water_c is None:
        cause = f"{rig.thermometer.name} has no fresh water temperature."
        raise Refused("unfit-to-scan", cause, "Check its sensor, power and cable.")
    if not low_c <= water_c <= high_c:
        raise Refused(
            "unfit-to-scan",
            f"The water is at {water_c:.1f} °C by {rig.thermometer.name}, and a scan needs "
            f"{low_c:g} to {high_c:g} °C.",
            f"Let it {'warm' if water_c < low_c else 'cool'}, and check the heater's setting.",
        )


def require_room(rig: Rig, frames: int, free_bytes: int) -> None:
    """Noise does not compress, so room is needed for the raw size."""
    needed_bytes = frames * (rig.frame_bytes + _FRAME_OVERHEAD_BYTES) + _SPARE_BYTES
    if free_bytes < needed_bytes:
        raise Refused(
            "unfit-to-scan",
            f"The disk has {free_bytes / 1e9:.2f} GB free, and this scan needs "
            f"{needed_bytes / 1e9:.2f} GB.",
            "Move earlier scans to another disk, or choose a shorter scan.",
        )
