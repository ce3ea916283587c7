"""The stage's path for a plan. It crosses the range at constant speed; the ramps lie outside."""

import math
from dataclasses import dataclass

from ringscan_acquisition.plans import Plan, TimelapsePlan
from ringscan_acquisition.refusal import Refused
from ringscan_drivers.settings import StageSettings

# Constant-speed travel before the range, in which the stage is seen to be on time, and after it,
# which absorbs a late first pulse.
_STEADY_S = 0.25
_LEAST_STEADY_S = 0.06
_SLOWEST_MM_S = 0.01


@dataclass(frozen=True)
class Sweep:
    park_mm: float
    """Where the stage waits in ready."""
    steady_from_mm: float
    start_mm: float
    steady_until_mm: float
    target_mm: float
    velocity_mm_s: float


def plan_sweep(stage: StageSettings, plan: Plan) -> Sweep:
    if isinstance(plan, TimelapsePlan):
        require_in_travel(stage, "z_mm", plan.z_mm)
        return Sweep(plan.z_mm, plan.z_mm, plan.z_mm, plan.z_mm, plan.z_mm, 0.0)

    if stage.absent:
        raise Refused(
            "plan-not-possible",
            "A volume needs a motor stage, and this rig's is moved by hand.",
            "Set the ring's height, and ask for a timelapse at that z_mm.",
        )
    require_in_travel(stage, "z_start_mm", plan.z_start_mm)
    require_in_travel(stage, "z_end_mm", plan.z_end_mm)
    distance_mm = abs(plan.z_end_mm - plan.z_start_mm)
    speed_mm_s = distance_mm / plan.duration_s
    if speed_mm_s > stage.max_speed_mm_s:
        raise Refused(
            "plan-not-possible",
            f"{distance_mm:g} mm in {plan.duration_s:g} s is {speed_mm_s:.4g} mm/s, and the "
            f"stage's top speed is {stage.max_speed_mm_s:g} mm/s.",
            f"Allow at least {math.ceil(100 * distance_mm / stage.max_speed_mm_s) / 100:g} s, "
            "or shorten the range.",
        )
    if speed_mm_s < _SLOWEST_MM_S:
        raise Refused(
            "plan-not-possible",
            f"The stage cannot keep a speed as low as {speed_mm_s:.2g} mm/s.",
            "Widen the range, or ask for a timelapse.",
        )

    # The controller rounds its acceleration, so allow a tenth more.
    ramp_mm = 1.1 * speed_mm_s**2 / (2 * stage.acceleration_mm_s2)
    needed_mm = ramp_mm + _LEAST_STEADY_S * speed_mm_s
    low_mm, high_mm = sorted((plan.z_start_mm, plan.z_end_mm))
    if min(low_mm - stage.min_z_mm, stage.max_z_mm - high_mm) < needed_mm:
        margin_mm = math.ceil(needed_mm * 100) / 100
        raise Refused(
            "plan-not-possible",
            f"At {speed_mm_s:.3g} mm/s the stage needs {margin_mm:g} mm beyond each end of the "
            "range, to speed up and to brake.",
            f"Keep the range from {stage.min_z_mm + margin_mm:g} to "
            f"{stage.max_z_mm - margin_mm:g} mm.",
        )
    wanted_mm = ramp_mm + _STEADY_S * speed_mm_s
    ends_mm = [max(low_mm - wanted_mm, stage.min_z_mm), min(high_mm + wanted_mm, stage.max_z_mm)]
    sign = 1 if plan.z_end_mm > plan.z_start_mm else -1
    park_mm, target_mm = ends_mm[::sign]
    return Sweep(
        park_mm=park_mm,
        steady_from_mm=park_mm + sign * ramp_mm,
        start_mm=plan.z_start_mm,
        steady_until_mm=target_mm - sign * ramp_mm,
        target_mm=target_mm,
        velocity_mm_s=sign * speed_mm_s,
    )


def require_in_travel(stage: StageSettings, key: str, z_mm: float) -> None:
    if not stage.min_z_mm <= z_mm <= stage.max_z_mm:
        raise Refused(
            "plan-not-possible",
            f"{key} is {z_mm:g} mm, outside the stage's travel.",
            f"Choose a height from {stage.min_z_mm:g} to {stage.max_z_mm:g} mm.",
        )
