"""The ASGI application: the routes, behind their guards."""

from collections.abc import Collection
from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from ringscan_api import error_handlers
from ringscan_api.documents import Problem
from ringscan_api.endpoint import OWN_HEADER
from ringscan_api.examples import EXAMPLES
from ringscan_api.guards import SiteGuard, TokenGuard
from ringscan_api.problems import described, documented
from ringscan_api.records.recorder import SOFTWARE_VERSION
from ringscan_api.routes import audit, data, events, home, plans, rig, scans, tokens
from ringscan_api.service import Service

# Stop's router is first, since routes are tried in order.
API_ROUTERS = (
    rig.router,
    scans.router,
    plans.router,
    data.router,
    events.router,
    audit.router,
    tokens.router,
)


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Adds what FastAPI cannot see: the guard's token, the problem document and examples."""
        schema = super().openapi()
        schema["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        for name, example in EXAMPLES.items():
            schema["components"]["schemas"][name]["examples"] = [example]
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        for path, operations in schema["paths"].items():
            for operation in operations.values():
                operation["security"] = [{"token": []}] if path.startswith("/api") else []
        return schema


def create_app(service: Service, hosts: Collection[str], origins: Collection[str]) -> ASGIApp:
    app = _Api(
        title="ringscan",
        version=SOFTWARE_VERSION,
        summary="Control and acquisition for panoramic breast photoacoustic CT.",
        description="For research use only. This software is not a safety device.",
        docs_url=None,  # FastAPI's own pages load their scripts from the network.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    error_handlers.install(app)
    api = APIRouter(
        prefix="/api/v1",
        responses={**documented("unauthenticated"), "default": described("Any other problem.")},
    )
    for router in API_ROUTERS:
        api.include_router(router)
    app.include_router(api)
    app.include_router(home.router)
    # A browser's preflight carries no token, so CORS lies between the two guards.
    cross_origin = CORSMiddleware(
        TokenGuard(app, service),
        allow_origins=list(origins),
        allow_methods=["GET", "HEAD", "POST", "DELETE"],
        allow_headers=["authorization", "range"],
        expose_headers=["content-range", "location", OWN_HEADER],
    )
    return SiteGuard(cross_origin, service, hosts, origins)
