"""`ringscan list`."""

from typing import Annotated

import typer

from ringscan.cli.output import JsonFlag, print_json, stderr, stdout
from ringscan.cli.remote import reporting_errors
from ringscan.cli.table import print_table
from ringscan.client import Client
from ringscan_acquisition.status import ScanStatus
from ringscan_api.limits import MAX_PAGE_SIZE

_HEADING = ("ID", "STARTED", "SUBJECT", "VISIT", "SIDE", "KIND", "FRAMES", "OUTCOME", "")


def command(
    subject: Annotated[str | None, typer.Option(help="Only this subject's.")] = None,
    visit: Annotated[str | None, typer.Option(help="Only this visit's.")] = None,
    date: Annotated[str | None, typer.Option(help="Only this day's, as YYYY-MM-DD.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many to show.")] = 50,
    as_json: JsonFlag = False,
) -> None:
    """List scans, newest first."""
    scans: list[ScanStatus] = []
    cursor = None
    with reporting_errors(as_json), Client() as client:
        while len(scans) < limit:
            size = min(limit - len(scans), MAX_PAGE_SIZE)
            page = client.scan_page(
                subject=subject, visit=visit, date=date, limit=size, cursor=cursor
            )
            scans += page.items
            if (cursor := page.next) is None:
                break
    if as_json:
        print_json({"items": [scan.model_dump(mode="json") for scan in scans], "next": cursor})
    elif scans:
        print_table(_HEADING, [_row(scan) for scan in scans])
        if cursor:
            stderr.print("There are older scans. A higher --limit shows them.")
    else:
        stdout.print("No scans match." if subject or visit or date else "No scans yet.")


def _row(scan: ScanStatus) -> tuple[str, ...]:
    return (
        scan.id,
        f"{scan.started_utc.astimezone():%Y-%m-%d %H:%M}",
        scan.plan.subject,
        scan.plan.visit,
        scan.plan.side or "-",
        scan.plan.kind,
        f"{scan.frames}/{scan.frames_planned}",
        scan.outcome or scan.phase,
        "SIMULATED" if scan.simulated else "",
    )
