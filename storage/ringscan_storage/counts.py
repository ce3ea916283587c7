"""Whether a scan's frames are the ones that its attributes and its plan say it has."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Problem(NamedTuple):
    message: str
    frame: int | None = None


def count_problems(
    attributes: Mapping[str, Any], frames: int, labels: Mapping[str, NDArray[Any]]
) -> Iterator[Problem]:
    """`labels` holds only the arrays that could be read."""
    completed = attributes.get("outcome") == "completed"
    yield from _disagreement(frames, attributes.get("frames"), "the attribute `frames` says")
    planned = attributes.get("frames_planned")
    if completed or not isinstance(planned, int) or frames > planned:
        yield from _disagreement(frames, planned, "the attribute `frames_planned` says")
    if "pulse_index" in labels:
        yield from _pulse_order(labels["pulse_index"], completed)
    if "time_s" in labels:
        for frame in (np.flatnonzero(np.diff(labels["time_s"]) < 0) + 1).tolist():
            yield Problem(f"Frame {frame} is timed before frame {frame - 1}.", frame)
    if "wavelength_nm" in labels and attributes.get("plan") and attributes.get("rig"):
        yield from _against_plan(attributes, labels["wavelength_nm"], completed)


def _disagreement(frames: int, claimed: object, source: str) -> Iterator[Problem]:
    if claimed == frames:
        return
    message = f"The signal has {frames} frames, but {source} {claimed}"
    if isinstance(claimed, int) and claimed >= 0:
        first = min(frames, claimed)
        yield Problem(f"{message}: they disagree from frame {first} on.", first)
    else:
        yield Problem(f"{message}.")


def _pulse_order(pulse_index: NDArray[Any], completed: bool) -> Iterator[Problem]:
    steps = np.diff(pulse_index, prepend=-1)
    for frame in np.flatnonzero(steps != 1 if completed else steps < 1).tolist():
        fault = "a completed scan has no gap" if steps[frame] > 1 else "it is out of order"
        yield Problem(f"Frame {frame} is of pulse {pulse_index[frame]}: {fault}.", frame)


def _against_plan(
    attributes: Mapping[str, Any], wavelength_nm: NDArray[Any], completed: bool
) -> Iterator[Problem]:
    plan, rig = attributes["plan"], attributes["rig"]
    try:
        rates_hz = {laser["wavelength_nm"]: laser["rate_hz"] for laser in rig["lasers"]}
        # 4.35 s at 100 Hz is 435 pulses, though the floats' product is just under.
        planned = {
            nm: math.floor(round(plan["duration_s"] * rates_hz[nm], 6))
            for nm in plan["wavelengths_nm"]
        }
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        yield Problem(f"The stored plan and rig do not give each laser's pulse count: {error!r}.")
        return
    for nm, pulses in planned.items():
        stored = int(np.count_nonzero(wavelength_nm == nm))
        if stored > pulses or (completed and stored < pulses):
            yield Problem(f"There are {stored} frames at {nm} nm, but the plan has {pulses}.")
    for frame in np.flatnonzero(~np.isin(wavelength_nm, list(planned))).tolist():
        yield Problem(f"Frame {frame} is at {wavelength_nm[frame]:g} nm, not in the plan.", frame)
