"""The rig and its scan together: once, or as a stream."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends
from fastapi.responses import StreamingResponse

from ringscan_api.documents import Snapshot
from ringscan_api.problems import documented
from ringscan_api.routes.parameters import Anyone, TheService

router = APIRouter(tags=["rig"])

MEDIA_TYPE = "text/event-stream"


def stream_of(document: str, example: str) -> dict[str, Any]:
    return {
        "description": f"Each event's `data` is a whole `{document}`, as JSON.",
        "content": {MEDIA_TYPE: {"schema": {"type": "string"}, "example": f"data: {example}\n\n"}},
    }


async def _listening(service: TheService, caller: Anyone) -> AsyncIterator[AsyncIterator[bytes]]:
    first = service.live.snapshot
    with service.events.listening(first, lambda: service.may_listen(caller)) as stream:
        yield stream


@router.get("/snapshot")
async def get_snapshot(service: TheService) -> Snapshot:
    """What the next event would hold, for clients that poll. It does not touch the disk."""
    return service.live.snapshot


@router.get(
    "/events",
    response_class=StreamingResponse,
    responses={
        200: stream_of("Snapshot", '{"seq": 41, "rig": {"state": "standby", …}, "scan": null}'),
        **documented("too-many-listeners"),
    },
)
async def events(stream: Annotated[AsyncIterator[bytes], Depends(_listening)]) -> StreamingResponse:
    """Server-sent events: a whole snapshot at once, on every change, and at least every 0.5 s."""
    return StreamingResponse(stream, media_type=MEDIA_TYPE)
