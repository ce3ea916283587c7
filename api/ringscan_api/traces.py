"""Reads a few raw traces of a burst's newest frame from the disk."""

from pathlib import Path

import numpy as np

from ringscan_api.alignment_documents import Traces
from ringscan_api.limits import MAX_TRACE_SAMPLES
from ringscan_api.problems import ProblemError
from ringscan_storage.reader import ScanError, newest_frame, read_attributes

_SHOWN_BY_DEFAULT = 16


def read_traces(scan: Path, elements: list[int]) -> Traces | None:
    """With no `elements`, some from all around the ring."""
    try:
        frame, attributes = newest_frame(scan), read_attributes(scan)
    except ScanError as error:
        raise ProblemError("no-data", str(error), "Take another burst.") from None
    if frame is None:
        return None
    signal = frame.signal
    count, most = len(signal), MAX_TRACE_SAMPLES // signal.shape[1]
    shown = min(_SHOWN_BY_DEFAULT, count, most)
    elements = elements or [n * count // shown for n in range(shown)]
    if len(elements) > most or max(elements) >= count:
        raise ProblemError(
            "invalid-request",
            f"The ring has elements 0 to {count - 1}, and an answer holds {most} traces at most.",
            "Ask for fewer, or for others.",
        )
    middle = signal.mean(axis=1)
    peaks = np.maximum(signal.max(axis=1) - middle, middle - signal.min(axis=1))
    return Traces(
        frame=frame.index,
        wavelength_nm=round(frame.labels.wavelength_nm),
        energy_mj=frame.labels.energy_mj,
        z_mm=frame.labels.z_mm,
        simulated=attributes["simulated"],
        first_sample_us=1e6 * attributes["first_sample_s"],
        sample_rate_hz=attributes["sample_rate_hz"],
        full_scale=2 ** (attributes["rig"]["sampling"]["bits"] - 1),
        elements=elements,
        counts=signal[elements].tolist(),
        peaks=peaks.round().astype(int).tolist(),
    )
