"""Checks plans one at a time and off the event loop, so that checks cannot starve a scan."""

import asyncio

from ringscan_acquisition.plan_check import PlanEstimate, estimate_plan
from ringscan_acquisition.plans import Plan
from ringscan_acquisition.refusal import Refused
from ringscan_acquisition.rig import Rig
from ringscan_acquisition.scan.conditions import require_purpose
from ringscan_api.limits import MAX_WAITING_CHECKS
from ringscan_api.problems import ProblemError


class PlanChecker:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._dry_runs = 0
        # Two turns, so that a viewer's dry runs never hold up the operator's scan.
        self._dry_run_turn, self._scan_turn = asyncio.Lock(), asyncio.Lock()

    async def dry_run(self, plan: Plan) -> PlanEstimate:
        if self._dry_runs >= MAX_WAITING_CHECKS:
            raise ProblemError(
                "too-many-checks",
                f"{MAX_WAITING_CHECKS} plans are waiting to be checked, which is the limit.",
                "Send one plan at a time.",
            )
        self._dry_runs += 1
        try:
            async with self._dry_run_turn:
                return await self._estimate(plan)
        finally:
            self._dry_runs -= 1

    async def require_allowed(self, plan: Plan) -> Plan:
        """The plan as it was checked, with the rig's defaults filled in."""
        async with self._scan_turn:
            estimate = await self._estimate(plan)
        if refusal := estimate.refusal:
            raise ProblemError(refusal.kind, refusal.cause, refusal.remedy)
        return estimate.plan

    async def _estimate(self, plan: Plan) -> PlanEstimate:
        try:
            require_purpose(plan, aligning=False)
            return await asyncio.to_thread(estimate_plan, self._rig, plan)
        except Refused as refused:
            raise ProblemError(refused.kind, refused.cause, refused.remedy) from None
