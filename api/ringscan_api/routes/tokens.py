"""Named tokens."""

from fastapi import APIRouter

from ringscan_api.documents import Caller, NewToken, Page, TokenInfo, TokenName, TokenRequest
from ringscan_api.problems import ProblemError, documented
from ringscan_api.records.tokens import OWNER
from ringscan_api.routes.parameters import Anyone, Operator, TheService

router = APIRouter(tags=["access"])


@router.get("/me")
async def who_am_i(caller: Anyone) -> Caller:
    """The name and role of the token that was sent."""
    return Caller(name=caller.name, role=caller.role)


@router.get("/tokens", responses=documented("forbidden"))
async def list_tokens(service: TheService, _: Operator) -> Page[TokenInfo]:
    """The named tokens, on one page and without their secrets."""
    return Page[TokenInfo](items=service.tokens.newest_first(), next=None)


@router.post(
    "/tokens",
    status_code=201,
    responses=documented("forbidden", "token-not-added", "records-unavailable"),
)
async def add_token(wanted: TokenRequest, service: TheService, caller: Operator) -> NewToken:
    """Make a token. Its name stands in the audit log, and in the scans that it takes."""
    if wanted.role == "engineer" and caller.role != "engineer" and caller is not OWNER:
        raise ProblemError(
            "forbidden",
            "Only an engineer, or the service's own token, may make an engineer's token.",
            "Ask one of them.",
        )
    token = await service.tokens.add(wanted.name, wanted.role)
    service.audit.append("token_added", caller.name, name=token.name, role=token.role)
    return token


@router.delete(
    "/tokens/{name}",
    status_code=204,
    responses=documented("forbidden", "unknown-token", "records-unavailable"),
)
async def revoke_token(name: TokenName, service: TheService, caller: Operator) -> None:
    """The token stops working at once, and its event streams end."""
    service.tokens.revoke(name)
    service.audit.append("token_revoked", caller.name, name=name)
    await service.audit.flush()
