"""What routes take. Dependencies are `async`, so that none waits for the thread pool."""

from typing import Annotated

from fastapi import Depends, Path, Request
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from ringscan_api.documents import Caller
from ringscan_api.examples import SCAN_ID
from ringscan_api.limits import DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE
from ringscan_api.problems import ProblemError
from ringscan_api.service import Service


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _anyone(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


async def _operator(request: Request) -> Caller:
    caller = await _anyone(request)
    if caller.role not in ("operator", "engineer"):
        raise ProblemError(
            "forbidden",
            f"The token {caller.name} is a viewer's, which may only read and stop.",
            "Use an operator's token.",
        )
    return caller


async def _engineer(request: Request) -> Caller:
    caller = await _anyone(request)
    if caller.role != "engineer":
        raise ProblemError(
            "forbidden",
            f"Alignment mode is for engineers, and the token {caller.name} is not an engineer's.",
            "`ringscan token add NAME --role engineer` makes one. Put it in RINGSCAN_TOKEN.",
        )
    return caller


TheService = Annotated[Service, Depends(_service)]
Anyone = Annotated[Caller, Depends(_anyone)]
Operator = Annotated[Caller, Depends(_operator)]
Engineer = Annotated[Caller, Depends(_engineer)]
ScanId = Annotated[str, Path(max_length=100, pattern=r"^[A-Za-z0-9._-]+$", examples=[SCAN_ID])]
SearchText = Annotated[str, StringConstraints(strip_whitespace=True, max_length=64)]


class Paging(BaseModel):
    model_config = ConfigDict(extra="forbid")

    limit: int = Field(DEFAULT_PAGE_SIZE, ge=1, le=MAX_PAGE_SIZE)
    cursor: str | None = Field(
        None, pattern=r"^[0-9]{1,18}$", description="The `next` of the page before."
    )


class Searching(Paging):
    q: SearchText | None = Field(None, description="Part of a subject, in any case.")
