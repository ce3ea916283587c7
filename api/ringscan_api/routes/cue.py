"""The patient's display. A `display` token may read these routes and no others."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.responses import StreamingResponse

from ringscan_api.console_documents import Cue
from ringscan_api.cues import cue_of
from ringscan_api.problems import documented
from ringscan_api.routes.events import MEDIA_TYPE, stream_of
from ringscan_api.routes.parameters import Anyone, TheService

router = APIRouter(prefix="/cue", tags=["console"])


async def _listening(service: TheService, caller: Anyone) -> AsyncIterator[AsyncIterator[bytes]]:
    first = cue_of(service.live.snapshot)
    with service.cue_events.listening(first, lambda: service.may_listen(caller)) as stream:
        yield stream


@router.get("")
async def get_cue(service: TheService) -> Cue:
    """The breathing cue. It holds no subject, side or scan id."""
    return cue_of(service.live.snapshot)


@router.get(
    "/events",
    response_class=StreamingResponse,
    responses={
        200: stream_of("Cue", '{"seq": 41, "phase": "countdown", "countdown_left_s": 2.4, …}'),
        **documented("too-many-listeners"),
    },
)
async def cue_events(
    stream: Annotated[AsyncIterator[bytes], Depends(_listening)],
) -> StreamingResponse:
    """Server-sent events: the cue at once, on every change, and at least every 0.5 s."""
    return StreamingResponse(stream, media_type=MEDIA_TYPE)
