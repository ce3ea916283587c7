"""Notes and corrections. Each is in the audit log before it is in the scan."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sized
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import APIRouter

from ringscan_api.documents import Scan
from ringscan_api.limits import MAX_ANNOTATIONS
from ringscan_api.problems import ProblemError, documented
from ringscan_api.review_documents import CorrectionRequest, NoteRequest
from ringscan_api.routes.parameters import Operator, ScanId, TheService
from ringscan_api.service import Service
from ringscan_storage import annotations
from ringscan_storage.remarks import Correction, Identity, Note

router = APIRouter(prefix="/scans/{scan_id}", tags=["review"])

_RESPONSES = documented(
    "forbidden",
    "unknown-scan",
    "not-done",
    "no-data",
    "too-many-annotations",
    "scan-unwritable",
    "invalid-request",
    "records-unavailable",
)


@router.post("/notes", status_code=201, responses=_RESPONSES)
async def add_note(
    scan_id: ScanId, note: NoteRequest, service: TheService, caller: Operator
) -> Note:
    """Keep a note inside a finished scan. Notes cannot be changed or removed."""
    async with _annotating(service, scan_id, annotations.read_notes) as scan:
        # Its text stays out of the log, which cannot be edited and is kept apart from the scan.
        service.audit.append("note", caller.name, scan_id, characters=len(note.text))
        await service.audit.flush()
        return await asyncio.to_thread(annotations.add_note, scan.path, caller.name, note.text)


@router.post("/corrections", status_code=201, responses=_RESPONSES)
async def correct_scan(
    scan_id: ScanId, wanted: CorrectionRequest, service: TheService, caller: Operator
) -> Correction:
    """Correct the subject or side. The old value is kept, and earlier results become stale."""
    async with _annotating(service, scan_id, annotations.read_corrections) as scan:
        old = Identity(subject=scan.plan.subject, side=scan.plan.side)
        new = Identity(subject=wanted.subject or old.subject, side=wanted.side or old.side)
        if new == old:
            raise ProblemError(
                "invalid-request", "The correction changes nothing.", "Give a new subject or side."
            )
        service.audit.append(
            "correction", caller.name, scan_id, old=old, new=new, reason=wanted.reason
        )
        await service.audit.flush()
        correction = await asyncio.to_thread(
            annotations.correct, scan.path, new, caller.name, wanted.reason
        )
        service.follow_correction(scan, new)
    return correction


@asynccontextmanager
async def _annotating(
    service: Service, scan_id: str, read: Callable[[str], Sized]
) -> AsyncIterator[Scan]:
    async with service.annotating:
        scan = await service.find_finished_scan(scan_id)
        try:
            if not await asyncio.to_thread(Path(scan.path).is_dir):
                raise ProblemError(
                    "no-data",
                    f"Scan {scan_id} has no folder: it ended before it was ready, or was moved.",
                    "If it was moved, put it back in the data folder.",
                )
            if len(await asyncio.to_thread(read, scan.path)) >= MAX_ANNOTATIONS:
                raise ProblemError(
                    "too-many-annotations",
                    f"Scan {scan_id} has {MAX_ANNOTATIONS} of these, which is the limit.",
                    "Keep further remarks in the study's own records.",
                )
            yield scan
        except OSError as error:
            raise ProblemError(
                "scan-unwritable",
                f"Scan {scan_id} was not changed. {str(error).rstrip('.')}.",
                "Check the disk, and run `ringscan verify` on the scan.",
            ) from error
