"""Dry runs."""

from typing import Annotated

from fastapi import APIRouter, Body

from ringscan_acquisition.plan_check import PlanEstimate
from ringscan_acquisition.plans import Plan
from ringscan_api.problems import documented
from ringscan_api.routes.parameters import TheService

router = APIRouter(prefix="/plans", tags=["scans"])

PlanBody = Annotated[
    Plan,
    Body(
        discriminator="kind",
        openapi_examples={
            "volume": {
                "summary": "A 13 s breath-hold scan in two colours",
                "value": {"kind": "volume", "subject": "P001", "side": "left"},
            },
            "timelapse": {
                "summary": "A 20 s time-lapse at one height",
                "value": {"kind": "timelapse", "subject": "P001", "side": "left", "z_mm": 25},
            },
            "phantom": {
                "summary": "A phantom, which needs no side",
                "value": {"kind": "volume", "subject": "wires", "purpose": "phantom"},
            },
        },
    ),
]


@router.post(
    "/check", responses=documented("invalid-request", "plan-not-possible", "too-many-checks")
)
async def check_plan(plan: PlanBody, service: TheService) -> PlanEstimate:
    """Frames, bytes and exposure, with `refusal` set if it is over the limit. Touches no device."""
    return await service.plans.dry_run(plan)
