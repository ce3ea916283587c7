"""The routes that need no token: the health check, and the console's own files."""

from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse

from ringscan_api.documents import Health
from ringscan_api.problems import ProblemError, documented
from ringscan_api.routes.parameters import TheService

router = APIRouter(tags=["service"])

_CONSOLE = Path(__file__).parents[1] / "console"
# Not from `mimetypes`: the Windows registry often calls .js plain text, which no browser runs.
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_ASSETS = {
    path.relative_to(_CONSOLE).as_posix(): path
    for path in _CONSOLE.rglob("*")
    if path.suffix in _MEDIA_TYPES
}
# Pictures need the token, so they arrive as blobs. Trusted types make the browser itself refuse
# to parse any string as HTML.
_PAGE_POLICY = (
    "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)


@router.get("/health", responses=documented("starting"))
async def health(service: TheService) -> Health:
    """200 once the service has started, whether the rig is in standby or in fault."""
    if not service.started.is_set():
        raise ProblemError("starting", "The service is starting.", "Try again in a moment.")
    return Health()


@router.get("/", include_in_schema=False)
async def console() -> FileResponse:
    return _page("index.html")


@router.get("/patient", include_in_schema=False)
async def patient_display() -> FileResponse:
    return _page("patient.html")


@router.get("/console/{name:path}", include_in_schema=False)
async def console_asset(name: str) -> FileResponse:
    if name not in _ASSETS:
        raise HTTPException(404)
    return FileResponse(_ASSETS[name], media_type=_MEDIA_TYPES[_ASSETS[name].suffix])


def _page(name: str) -> FileResponse:
    return FileResponse(
        _CONSOLE / name, media_type="text/html", headers={"content-security-policy": _PAGE_POLICY}
    )
