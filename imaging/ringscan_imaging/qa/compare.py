"""Today's measurement against the baseline's."""

from dataclasses import dataclass

import numpy as np

from ringscan_imaging.errors import ImagingError
from ringscan_imaging.geometry import Doubles, Flags
from ringscan_imaging.qa.measure import Measurement

ENERGY_CHANGE = 0.10
ENERGY_SPREAD = 0.05
SIGNAL_CHANGE = 0.20
CHANNEL_CHANGE_DB = 3.0
WIDTH_CHANGE = 0.15
MOST_BAD_SHARE = 0.05
WIDEST_POINT_WAVELENGTHS = 2
"""A point in focus is half of one wide. Against a baseline that is none, anything would pass."""


@dataclass(frozen=True)
class Finding:
    name: str
    passed: bool
    finding: str


def setting(one: Measurement) -> str:
    """What two measurements must share to be compared."""
    colours = " and ".join(map(str, sorted(one.energy)))
    kind = "simulated" if one.simulated else "real"
    parts = f"{len(one.channels)} elements{'' if one.energy_measured else ' and declared energies'}"
    return f"the {kind} rig {one.rig!r}, with {parts}, at {colours} nm"


def _require_comparable(today: Measurement, baseline: Measurement) -> None:
    if setting(today) != setting(baseline):
        raise ImagingError(
            f"This scan is of {setting(today)}, and the baseline of {setting(baseline)}. "
            "Give another --history, or --new-baseline."
        )


def signal_share(today: Measurement, baseline: Measurement) -> float:
    return float(np.median(today.sensitivity) / np.median(baseline.sensitivity))


def channel_change_db(today: Measurement, baseline: Measurement) -> Doubles:
    """Of each element, apart from what the whole ring gained or lost. Silence shows as -40 dB."""
    now, then = (
        np.maximum(np.divide(one.sensitivity, np.median(one.sensitivity)), 0.01)
        for one in (today, baseline)
    )
    return np.asarray(20 * np.log10(now / then))


def newly_bad(today: Measurement, baseline: Measurement) -> Flags:
    changed = np.abs(channel_change_db(today, baseline)) > CHANNEL_CHANGE_DB
    return np.asarray((changed | _bad(today)) & ~_bad(baseline))


def compare(today: Measurement, baseline: Measurement) -> list[Finding]:
    _require_comparable(today, baseline)
    findings = []
    for nm, energy in today.energy.items() if today.energy_measured else ():
        change = energy.mean_mj / baseline.energy[nm].mean_mj - 1
        findings.append(
            Finding(
                f"energy {nm} nm",
                abs(change) <= ENERGY_CHANGE and energy.spread <= ENERGY_SPREAD,
                f"{energy.mean_mj:.4g} mJ, {change:+.1%} (limit ±{ENERGY_CHANGE:.0%}); "
                f"spread {energy.spread:.1%} (limit {ENERGY_SPREAD:.0%})",
            )
        )
    change = signal_share(today, baseline) - 1
    words = f"{change:+.1%} for each mJ (limit ±{SIGNAL_CHANGE:.0%})"
    findings.append(Finding("signal", abs(change) <= SIGNAL_CHANGE, words))

    bad, new = _bad(today), np.flatnonzero(newly_bad(today, baseline))
    change_db = channel_change_db(today, baseline)
    named = [
        f"{n} ({today.channels[n] if bad[n] else f'{change_db[n]:+.1f} dB'})" for n in new[:8]
    ] + ["..."] * (len(new) > 8)
    words = f"{bad.sum()} of {len(bad)} are bad (limit {MOST_BAD_SHARE:.0%}); "
    words += f"changed: {', '.join(named) or 'none'}"
    findings.append(Finding("channels", not named and bool(bad.mean() <= MOST_BAD_SHARE), words))

    change = today.width_mm / baseline.width_mm - 1
    words = f"{today.width_mm:.3f} mm, {change:+.1%} (limit +{WIDTH_CHANGE:.0%})"
    widest_mm = WIDEST_POINT_WAVELENGTHS * today.sound_wavelength_mm
    if not (is_point := today.width_mm <= widest_mm):
        words += f"; no point is over {widest_mm:.2g} mm: check the phantom and the calibration"
    findings.append(Finding("resolution", is_point and change <= WIDTH_CHANGE, words))
    return findings


def _bad(measurement: Measurement) -> Flags:
    return np.asarray(np.array(measurement.channels) != "good")
