"""Reading the audit log."""

from typing import Annotated

from fastapi import APIRouter, Query

from ringscan_acquisition.plans import Label
from ringscan_api.documents import Action, AuditEntry, Page
from ringscan_api.routes.parameters import Paging, TheService

router = APIRouter(prefix="/audit", tags=["records"])


class AuditQuery(Paging):
    action: Action | None = None
    actor: Label | None = None
    scan_id: Label | None = None


@router.get("")
async def read_audit(
    query: Annotated[AuditQuery, Query()], service: TheService
) -> Page[AuditEntry]:
    """Who did what, and each refusal, fault, phase and scan's end. Newest first."""
    return await service.audit.page(
        query.limit, query.cursor, action=query.action, actor=query.actor, scan_id=query.scan_id
    )
