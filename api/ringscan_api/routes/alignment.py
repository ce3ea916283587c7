"""Alignment mode. Every command needs an engineer, who declares each time that the bed is empty."""

import asyncio
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, NonNegativeInt

from ringscan_acquisition.messages import Align, Command, Move, RigCommand
from ringscan_acquisition.status import RigStatus
from ringscan_api.alignment_documents import BurstRequest, Declaration, Jog, Traces
from ringscan_api.documents import Action, Caller, Scan
from ringscan_api.problems import ProblemError, documented
from ringscan_api.routes.parameters import Engineer, ScanId, TheService
from ringscan_api.routes.scans import begin_countdown, begin_preparing
from ringscan_api.service import Service
from ringscan_api.traces import read_traces

router = APIRouter(prefix="/alignment", tags=["alignment"])

_REFUSALS = ("forbidden", "invalid-request", "busy", "in-fault", "records-unavailable")


class TraceQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    element: list[NonNegativeInt] = []


@router.post("/home", responses=documented(*_REFUSALS, "plan-not-possible"))
async def home_stage(_: Declaration, service: TheService, caller: Engineer) -> RigStatus:
    """Move the ring to its home sensor. The answer comes once it is there."""
    return await _command(service, caller, "align_home", Move(z_mm=None, operator=caller.name))


@router.post("/jog", responses=documented(*_REFUSALS, "plan-not-possible"))
async def jog_stage(jog: Jog, service: TheService, caller: Engineer) -> RigStatus:
    """Move the ring to a height. The answer comes once it is there."""
    move = Move(z_mm=jog.z_mm, operator=caller.name)
    return await _command(service, caller, "align_jog", move, z_mm=jog.z_mm)


@router.post("/lamps", responses=documented(*_REFUSALS))
async def flash_lamps(_: Declaration, service: TheService, caller: Engineer) -> RigStatus:
    """Lamps only, with Q-switches off and the shutter closed. `/rig/shutdown` ends it."""
    command = RigCommand(action="warmup", operator=caller.name)
    return await _command(service, caller, "align_lamps", command)


@router.post(
    "/bursts",
    status_code=201,
    responses=documented(*_REFUSALS, "plan-not-possible", "unfit-to-scan"),
)
async def prepare_burst(
    burst: BurstRequest, service: TheService, caller: Engineer, response: Response
) -> Scan:
    """Start preparing a burst. No skin limit applies. Follow, abort and stop it as any scan."""
    plan = burst.plan(service.rig.lasers[0].wavelength_nm)
    service.audit.append("align_burst", caller.name, plan=plan, bed_empty=True)
    return await begin_preparing(service, Align(plan=plan, operator=caller.name), response)


@router.post(
    "/bursts/{scan_id}/start", responses=documented(*_REFUSALS, "unknown-scan", "not-ready")
)
async def start_burst(
    scan_id: ScanId, _: Declaration, service: TheService, caller: Engineer
) -> Scan:
    """Begin the countdown of a `ready` burst. A repeat gives 200, and never fires twice."""
    await _find_burst(service, scan_id)
    service.audit.append("start", caller.name, scan_id, bed_empty=True)
    return await begin_countdown(service, caller, scan_id)


@router.get(
    "/bursts/{scan_id}/traces",
    response_model=Traces,
    responses={
        204: {"description": "No frame is stored yet."},
        **documented("forbidden", "unknown-scan", "no-data", "invalid-request"),
    },
)
async def get_traces(
    scan_id: ScanId, query: Annotated[TraceQuery, Query()], service: TheService, _: Engineer
) -> Response:
    """The newest frame's energy and raw traces. Repeat `element` to choose them."""
    burst = await _find_burst(service, scan_id)
    traces = None
    if burst.frames:
        async with service.reading_traces:  # In turn, so that readers cannot starve the writer.
            traces = await asyncio.to_thread(read_traces, Path(burst.path), query.element)
    if traces is None:
        return Response(status_code=204)
    return Response(traces.model_dump_json(), media_type="application/json")


async def _command(
    service: Service, caller: Caller, action: Action, command: Command, **detail: float
) -> RigStatus:
    service.audit.append(action, caller.name, None, bed_empty=True, **detail)
    await service.audit.flush()
    await service.supervisor.send(command)
    return service.live.snapshot.rig


async def _find_burst(service: Service, scan_id: str) -> Scan:
    scan = await service.find_scan(scan_id)
    if scan.plan.purpose != "alignment":
        raise ProblemError(
            "unknown-scan", f"Scan {scan_id} is not an alignment burst.", "Use /scans for it."
        )
    return scan
