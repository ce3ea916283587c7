"""The routes that need no token."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from ringscan_api.documents import Health
from ringscan_api.problems import ProblemError, documented
from ringscan_api.routes.parameters import TheService

router = APIRouter(tags=["service"])


@router.get("/health", responses=documented("starting"))
async def health(service: TheService) -> Health:
    """200 once the service has started, whether the rig is in standby or in fault."""
    if not service.started.is_set():
        raise ProblemError("starting", "The service is starting.", "Try again in a moment.")
    return Health()


@router.get("/", include_in_schema=False)
async def home() -> PlainTextResponse:
    return PlainTextResponse(
        "ringscan is running. For research use only.\n\n"
        "Run `ringscan status` in a terminal, or read /openapi.json for the API.\n"
    )
