"""The rig and its scan together: once, or as a stream."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.responses import StreamingResponse

from ringscan_acquisition.status import Snapshot
from ringscan_api.problems import documented
from ringscan_api.routes.parameters import Anyone, TheService

router = APIRouter(tags=["rig"])

_MEDIA_TYPE = "text/event-stream"
_STREAM = {
    "description": "Each event's `data` is a whole `Snapshot`, as JSON.",
    "content": {
        _MEDIA_TYPE: {
            "schema": {"type": "string"},
            "example": 'data: {"seq": 41, "rig": {"state": "standby", …}, "scan": null}\n\n',
        }
    },
}


async def _listening(service: TheService, caller: Anyone) -> AsyncIterator[AsyncIterator[bytes]]:
    def allowed() -> bool:
        return service.tokens.still_valid(caller) and not service.ended

    with service.events.listening(service.live.snapshot, allowed) as stream:
        yield stream


@router.get("/snapshot")
async def get_snapshot(service: TheService) -> Snapshot:
    """What the next event would hold, for clients that poll. It does not touch the disk."""
    return service.live.snapshot


@router.get(
    "/events",
    response_class=StreamingResponse,
    responses={200: _STREAM, **documented("too-many-listeners")},
)
async def events(stream: Annotated[AsyncIterator[bytes], Depends(_listening)]) -> StreamingResponse:
    """Server-sent events: a whole snapshot at once, on every change, and at least every 0.5 s."""
    return StreamingResponse(stream, media_type=_MEDIA_TYPE)
