"""A short sweep through a breast with one plain lesion, for readers to mark."""

from ringscan import VolumePlan
from ringscan_api.examples import EXAMPLES
from ringscan_simulators.settings import Lesion
from tests.imaging.scans import MEDIUM, take

LESION = Lesion(x_mm=16, y_mm=12, z_mm=26, long_axis_mm=16, short_axis_mm=12, vessel_mm_per_mm2=1.2)
BENCH = MEDIUM.model_copy(update={"lesions": (LESION,)})


def take_case(path, duration_s=0.5, z_mm=(22, 30), purpose="patient", subject="P001"):
    """With all the attributes that a service needs to list it."""
    plan = VolumePlan(kind="volume", subject=subject, side="left", purpose=purpose)
    begun = {name: EXAMPLES["Scan"][name] for name in ("operator", "started_utc")}
    listed = begun | {
        "id": path.stem,
        "subject": subject,
        "plan": plan.model_dump(mode="json"),
        "reason": None,
        "exposure": None,
        "warnings": [],
    }
    return take(path, BENCH, duration_s, z_mm, (1064,), **listed)
