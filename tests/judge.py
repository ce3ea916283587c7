"""The rules that must hold whatever happens, judged by the bench and the disk alone."""

import numpy as np
import pytest

from ringscan_simulators.stamps import read_stamps
from ringscan_storage.reader import open_scan, read_skin_pulses
from tests.exposure.oracle import worst_ratio

Z_TOLERANCE_MM = 0.25


def skin_ratio(bench):
    return worst_ratio(
        [(one.time_s, one.wavelength_nm, one.fluence_mj_cm2) for one in bench.pulses]
    )


def _as_read(energy_mj, bench):
    """An EnergyMax gives four digits. The others count in steps of their range."""
    counted = set(bench.settings.devices.meters) != {"energymax"}
    return pytest.approx(energy_mj, rel=6e-4, abs=1.5 if counted else 0)


def assert_at_rest(bench):
    assert not bench.emitting
    assert not bench.shutter_open
    assert not bench.stage_moving


def assert_true_to_the_bench(path, bench, first_trigger=0, pulses=None):
    """Each stored frame is one lit trigger's data, from every unit, under that trigger's labels.

    `first_trigger` is how many the bench had sent before this scan; `pulses` are this scan's.
    """
    scan = open_scan(path)
    triggers = bench.triggers[first_trigger:]
    assert np.all(np.diff(scan.pulse_index) > 0)
    for frame in range(scan.frames):
        indices, elements = read_stamps(scan.read_frame(frame))
        assert set(indices) == {first_trigger + scan.pulse_index[frame]}, f"frame {frame} slipped"
        assert list(elements) == list(range(scan.elements))
        trigger = triggers[scan.pulse_index[frame]]
        assert trigger.reached_skin, f"frame {frame} is dark"
        assert scan.wavelength_nm[frame] == trigger.wavelength_nm
        assert scan.time_s[frame] == pytest.approx(trigger.time_s - triggers[0].time_s, abs=1e-6)
        measured_mj = trigger.energy_mj * bench.settings.meter_gain
        assert scan.energy_mj[frame] == _as_read(measured_mj, bench), f"frame {frame}"
        error_mm = abs(scan.z_mm[frame] - trigger.z_mm)
        if (bound_mm := scan.attributes["z_uncertainty_mm"]) is not None:
            assert error_mm <= bound_mm <= Z_TOLERANCE_MM, f"frame {frame}"
        else:
            assert "z_mm" in scan.attributes["declared"]
            assert error_mm <= Z_TOLERANCE_MM or bench.stage.faults, f"frame {frame}"

    outcome = scan.attributes["outcome"]
    assert outcome is not None
    assert scan.attributes["simulated"] is True
    if outcome == "completed":
        assert scan.frames == scan.attributes["frames_planned"] == len(triggers)
        assert "z_mm" not in scan.attributes["declared"]
    else:
        assert scan.attributes["reason"]
    if pulses is not None and (booked := read_skin_pulses(path)) is not None:
        for wavelength_nm in (1064, 755):
            counts = [
                sum(one.wavelength_nm == wavelength_nm for one in it) for it in (booked, pulses)
            ]
            assert counts[0] >= counts[1], f"light at {wavelength_nm} nm is not on record"
    return scan
