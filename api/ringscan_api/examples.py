"""Answers to show in the OpenAPI document, by the name of their schema."""

from typing import Any, Final

SCAN_ID: Final = "20270105-093000-5f3a9c"

_PLAN = {
    "kind": "timelapse",
    "subject": "P001",
    "side": "left",
    "purpose": "patient",
    "visit": "1",
    "position": "centre",
    "gain_db": 40,
    "wavelengths_nm": [1064],
    "duration_s": 20,
    "z_mm": 25,
}
_EXPOSURE = {
    "basis": "planned",
    "worst_ratio": 0.42,
    "window_s": 10,
    "upper_ratio": 0.52,
    "pulses": 400,
    "unmeasured_pulses": 0,
    "beams": [
        {
            "wavelength_nm": 1064,
            "pulses": 400,
            "fluence_mj_cm2": 20.37,
            "beam_diameter_mm": 100,
            "peak_to_mean": 1,
            "meter_uncertainty": 0.2,
            "calibrated_on": "2026-12-01",
        }
    ],
    "summary": "Planned skin exposure (simulated): 42 % of the ANSI Z136.1 skin limit …",
}
_SCAN = {
    "id": SCAN_ID,
    "plan": _PLAN,
    "path": f"/data/{SCAN_ID}.zarr",
    "simulated": True,
    "operator": "operator",
    "started_utc": "2027-01-05T09:30:00Z",
    "phase": "ready",
    "outcome": None,
    "reason": None,
    "frames": 0,
    "frames_planned": 400,
    "exposure": _EXPOSURE,
    "ready_expires_in_s": 118.5,
    "countdown_left_s": None,
    "acquiring_left_s": None,
    "prepare_checks": [{"name": "shutter", "state": "passed", "detail": None}],
    "energy_mj": {"1064": 1600},
    "live_ratio": None,
    "warnings": [],
}
_RIG = {
    "name": "Simulated bench",
    "state": "standby",
    "simulated": True,
    "fault": None,
    "starting": False,
    "light_possible": False,
    "lamps": "warm",
    "warm_in_s": None,
    "shutter_open": False,
    "open_interlocks": [],
    "water_temperature_c": 35,
    "z_mm": 25,
    "free_disk_bytes": 500_000_000_000,
    "devices": {
        "shutter": {
            "role": "shutter",
            "driver": "sc10",
            "connected": True,
            "identity": "SC10",
            "problem": None,
        }
    },
}

EXAMPLES: Final[dict[str, dict[str, Any]]] = {
    "RigStatus": _RIG,
    "ScanStatus": _SCAN,
    "Snapshot": {"seq": 41, "rig": _RIG, "scan": None},
    "PlanEstimate": {
        "plan": _PLAN,
        "frames": 400,
        "bytes": 1_638_400_000,
        "z_step_mm": {"1064": 0},
        "exposure": _EXPOSURE,
        "refusal": None,
    },
    "AuditEntry": {
        "id": 17,
        "time_utc": "2027-01-05T09:30:06Z",
        "action": "start",
        "actor": "operator",
        "scan_id": SCAN_ID,
        "detail": {},
    },
}
