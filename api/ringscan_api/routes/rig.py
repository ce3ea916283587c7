"""The rig as a whole."""

from typing import Literal

from fastapi import APIRouter

from ringscan_acquisition.messages import RigCommand
from ringscan_acquisition.status import RigStatus
from ringscan_api.documents import Caller
from ringscan_api.problems import documented
from ringscan_api.routes.parameters import Anyone, Operator, TheService
from ringscan_api.service import Service

router = APIRouter(prefix="/rig", tags=["rig"])


@router.get("")
async def get_rig(service: TheService) -> RigStatus:
    """The state, the fault and each device."""
    return service.live.snapshot.rig


@router.post("/stop", responses=documented("no-answer"))
async def stop(service: TheService, caller: Anyone) -> RigStatus:
    """Stop everything and latch a fault. A viewer may, at any time. Not an emergency stop."""
    return await _command(service, caller, "stop")


@router.post("/reset", responses=documented("forbidden", "cause-remains", "busy", "in-fault"))
async def reset(service: TheService, caller: Operator) -> RigStatus:
    """Clear the fault and return to standby. Nothing resumes."""
    return await _command(service, caller, "reset")


@router.post("/warmup", responses=documented("forbidden", "busy", "in-fault"))
async def warmup(service: TheService, caller: Operator) -> RigStatus:
    """Turn the lamps on ahead of a visit, with Q-switches off and the shutter closed."""
    return await _command(service, caller, "warmup")


@router.post("/shutdown", responses=documented("forbidden", "busy", "in-fault"))
async def shutdown(service: TheService, caller: Operator) -> RigStatus:
    """Turn the lamps off. The service keeps running."""
    return await _command(service, caller, "shutdown")


async def _command(
    service: Service, caller: Caller, action: Literal["stop", "reset", "warmup", "shutdown"]
) -> RigStatus:
    answer = service.supervisor.send(RigCommand(action=action, operator=caller.name))
    service.audit.append(action, caller.name)
    await answer
    return service.live.snapshot.rig
