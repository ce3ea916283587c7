"""A finished scan's review, and the job that reconstructs it."""

import asyncio

from fastapi import APIRouter

from ringscan_acquisition.phases import Phase
from ringscan_api.documents import Scan
from ringscan_api.problems import ProblemError, documented
from ringscan_api.results.review import has_current_look, read_review
from ringscan_api.review_documents import Review
from ringscan_api.routes.parameters import Operator, ScanId, TheService

router = APIRouter(prefix="/scans/{scan_id}", tags=["review"])

_SETTLED = ("none", "done")
"""A quick look that failed is tried again only when an operator asks."""


@router.get("/review", responses=documented("unknown-scan"))
async def get_review(scan_id: ScanId, service: TheService) -> Review:
    """Checks, pulses, notes and pictures. A scan that has no current checks is queued for them."""
    scan = await service.find_scan(scan_id)
    if scan.phase is not Phase.DONE:
        return Review(scan=scan)
    # The jobs' states were taken first, so that a job shown as done has its files shown too.
    fields = await asyncio.to_thread(read_review, scan, service.jobs.shelf)
    if "axes" not in fields and scan.reconstruction.state == "done":
        service.jobs.note_gone(scan_id)
        scan = scan.model_copy(
            update={"reconstruction": service.results.get(scan_id).reconstruction}
        )
    could_be_checked = scan.frames and "pulses" in fields and scan.quick_look.state in _SETTLED
    wanted = could_be_checked and scan.plan.purpose != "alignment"
    if wanted and not await asyncio.to_thread(has_current_look, scan):
        service.jobs.ask("quick_look", scan_id)
        scan = scan.model_copy(update={"quick_look": service.results.get(scan_id).quick_look})
    return Review(scan=scan, **fields)


@router.post(
    "/reconstruction",
    status_code=202,
    responses=documented("forbidden", "unknown-scan", "not-done", "no-data"),
)
async def reconstruct_scan(scan_id: ScanId, service: TheService, caller: Operator) -> Scan:
    """Queue the full reconstruction. One that is current or under way is not made twice."""
    scan = await service.find_finished_scan(scan_id)
    if not scan.frames:
        raise ProblemError("no-data", f"Scan {scan_id} has no frames.", "Take the scan again.")
    service.audit.append("reconstruct", caller.name, scan_id)
    if scan.quick_look.state != "done":
        service.jobs.ask("quick_look", scan_id)
    service.jobs.ask("reconstruction", scan_id)
    return service.results.added_to(scan)


@router.delete("/reconstruction", responses=documented("forbidden", "unknown-scan"))
async def cancel_reconstruction(scan_id: ScanId, service: TheService, caller: Operator) -> Scan:
    """Cancel the job, if it is waiting or running. A finished reconstruction stays."""
    scan = await service.find_scan(scan_id)
    service.audit.append("reconstruct_cancelled", caller.name, scan_id)
    service.jobs.cancel("reconstruction", scan_id)
    return service.results.added_to(scan)
