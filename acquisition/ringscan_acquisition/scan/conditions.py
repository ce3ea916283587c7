"""What must hold before a scan, apart from its exposure. None of these latches a fault."""

from datetime import date

from ringscan_acquisition.plans import MAX_ALIGNMENT_S, Plan
from ringscan_acquisition.refusal import Refused
from ringscan_acquisition.rig import Rig

_SPARE_BYTES = 100_000_000
_FRAME_OVERHEAD_BYTES = 16_384


def require_purpose(plan: Plan, *, aligning: bool) -> None:
    """An alignment burst is held to no skin limit, so no ordinary request may ask for one."""
    if (plan.purpose == "alignment") != aligning:
        raise Refused(
            "plan-not-possible",
            "The purpose `alignment` is for alignment mode, and for nothing else.",
            "Give patient or phantom as a scan's purpose, or use `ringscan align`.",
        )
    if aligning and plan.duration_s > MAX_ALIGNMENT_S:
        cause = f"duration_s is {plan.duration_s:g}, which is too long for an alignment burst."
        raise Refused("plan-not-possible", cause, f"Ask for {MAX_ALIGNMENT_S} s or less.")


def require_calibration(rig: Rig, plan: Plan, today: date) -> None:
    for laser in rig.lasers:
        used = plan.purpose != "alignment" and laser.wavelength_nm in plan.wavelengths_nm
        if used and today > (laser.calibration.expires_on or today):
            raise Refused(
                "calibration-expired",
                f"The energy calibration of {laser.name} expired on "
                f"{laser.calibration.expires_on}.",
                "Calibrate it, enter the result in the rig file, and restart the service.",
            )


def require_water(rig: Rig, plan: Plan, water_c: float | None) -> None:
    low_c, high_c = rig.water.min_start_c, rig.water.max_start_c
    if water_c is None:
        cause = f"{rig.thermometer.name} has no fresh water temperature."
        raise Refused("unfit-to-scan", cause, "Check its sensor, power and cable.")
    if plan.purpose == "patient" and not low_c <= water_c <= high_c:
        raise Refused(
            "unfit-to-scan",
            f"The water is at {water_c:.1f} °C by {rig.thermometer.name}, and a scan needs "
            f"{low_c:g} to {high_c:g} °C.",
            f"Let it {'warm' if water_c < low_c else 'cool'}, and check the heater's setting.",
        )


def require_room(frame_bytes: int, frames: int, free_bytes: int) -> None:
    """Noise does not compress, so room is needed for the raw size."""
    needed_bytes = frames * (frame_bytes + _FRAME_OVERHEAD_BYTES) + _SPARE_BYTES
    if free_bytes < needed_bytes:
        raise Refused(
            "unfit-to-scan",
            f"The disk has {free_bytes / 1e9:.2f} GB free, and this scan needs "
            f"{needed_bytes / 1e9:.2f} GB.",
            "Move earlier scans to another disk, or choose a shorter scan.",
        )
