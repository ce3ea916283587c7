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
_NO_JOB = {"state": "none", "progress": 0, "step": None, "error": None}
_SCAN = {
    "id": SCAN_ID,
    "plan": _PLAN,
    "path": f"/data/{SCAN_ID}.zarr",
    "simulated": True,
    "operator": "operator",
    "started_utc": "2027-01-05T09:30:00Z",
    "phase": "ready",
    "started": False,
    "outcome": None,
    "reason": None,
    "frames": 0,
    "frames_planned": 400,
    "frames_on_board": None,
    "downloaded": None,
    "exposure": _EXPOSURE,
    "ready_expires_in_s": 118.5,
    "countdown_left_s": None,
    "acquiring_left_s": None,
    "test_pulse_due": False,
    "prepare_checks": [{"name": "shutter", "state": "passed", "detail": None}],
    "energy_mj": {"1064": 1600},
    "live_ratio": None,
    "warnings": [],
    "damage": None,
    "verdict": None,
    "verdict_summary": None,
    "quick_look": _NO_JOB,
    "deformation": _NO_JOB,
    "reconstruction": _NO_JOB,
}
_DONE_SCAN = _SCAN | {
    "phase": "done",
    "started": True,
    "outcome": "completed",
    "frames": 400,
    "ready_expires_in_s": None,
    "verdict": "good",
    "verdict_summary": "good",
    "quick_look": _NO_JOB | {"state": "done", "progress": 1},
    "reconstruction": _NO_JOB | {"state": "running", "progress": 0.4, "step": "Back-projecting"},
}
_NOTE = {"time_utc": "2027-01-05T09:32:00Z", "author": "operator", "text": "She coughed."}
_CORRECTION = {
    "time_utc": "2027-01-05T09:35:00Z",
    "author": "operator",
    "reason": "Entered as right in error.",
    "old": {"subject": "P001", "side": "right"},
    "new": {"subject": "P001", "side": "left"},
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
    "unmonitored_interlocks": [],
    "water_temperature_c": 35,
    "z_mm": 25,
    "free_disk_bytes": 500_000_000_000,
    "needed_for_patients": [],
    "devices": {
        "shutter": {
            "role": "shutter",
            "driver": "sc10",
            "label": "Shutter",
            "connected": True,
            "identity": "SC10",
            "problem": None,
        }
    },
}

EXAMPLES: Final[dict[str, dict[str, Any]]] = {
    "RigStatus": _RIG,
    "Scan": _SCAN,
    "Note": _NOTE,
    "Correction": _CORRECTION,
    "Review": {
        "scan": _DONE_SCAN,
        "checks": [
            {
                "name": "signal",
                "passed": True,
                "finding": "the signal is 24 dB above the noise",
                "value": 24.2,
                "limit": 6,
                "unit": "dB",
                "remedy": None,
                "verdict": "good",
            }
        ],
        "channels": ["good", "dead"],
        "channel_angles_deg": [0, 0.7],
        "pulses": {
            "time_s": [0, 0.05],
            "wavelength_nm": [1064, 1064],
            "energy_mj": [1603.1, 1588.4],
            "z_mm": [25, 25],
        },
        "notes": [_NOTE],
        "corrections": [_CORRECTION],
        "stale": False,
        "pictures": [
            {
                "name": "quick-look.png",
                "kind": "quick-look",
                "title": "Quick look",
                "wavelength_nm": None,
                "stale": False,
            }
        ],
        "axes": None,
        "no_map_because": None,
        "problem": None,
    },
    "Setup": {
        "protocols": [
            {
                "name": "Elastography",
                "description": "A time-lapse at one height, while the patient breathes normally.",
                "kind": "timelapse",
                "plan": {
                    key: _PLAN[key] for key in ("kind", "wavelengths_nm", "duration_s", "z_mm")
                },
                "positions": ["centre"],
            }
        ],
        "lasers": [{"name": "nd_yag", "wavelength_nm": 1064, "rate_hz": 20, "energy_mj": 1600}],
        "water": {"min_start_c": 33, "max_start_c": 37, "abort_c": 39},
        "travel": {"min_z_mm": -5, "max_z_mm": 45},
        "countdown_s": 3,
        "ready_expiry_s": 120,
        "elements": 512,
        "bench": True,
    },
    "Subject": {
        "subject": "P001",
        "scans": 4,
        "last_utc": "2027-01-05T09:30:00Z",
        "visits": [{"visit": "1", "scans": 4, "last_utc": "2027-01-05T09:30:00Z"}],
    },
    "Cue": {
        "seq": 41,
        "phase": "countdown",
        "kind": "volume",
        "duration_s": 13,
        "countdown_left_s": 2.4,
        "acquiring_left_s": None,
        "test_pulse_due": False,
        "simulated": True,
        "known": True,
        "light_possible": True,
    },
    "BenchFault": {
        "name": "energy_low",
        "description": "Pulse energy is multiplied by the value.",
        "lasting": True,
        "devices": ["nd_yag", "alexandrite"],
        "default_value": 0.5,
        "value_range": [0, 1],
    },
    "Snapshot": {"seq": 41, "rig": _RIG, "scan": None, "heard": True},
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
