"""Brings the index into line with the scans on disk, which are the truth."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from pathlib import Path

from ringscan_acquisition.phases import Outcome, Phase
from ringscan_acquisition.status import ScanStatus
from ringscan_api.live import without_timers
from ringscan_api.records.index import Listing, ScanIndex
from ringscan_storage.reader import read_attributes

logger = logging.getLogger(__name__)

_NOT_RECOVERED = (
    "The service stopped before this scan ended, and no frames of it could be recovered. "
    "Take the scan again."
)
_SCANS_BETWEEN_YIELDS = 50


async def reconcile(index: ScanIndex, log_end: Callable[[ScanStatus], None]) -> list[ScanStatus]:
    """Call while no scan runs. Ends the scans that a crash cut short, and returns the new ones."""
    listings = await index.listings()
    changed = await asyncio.to_thread(_read_changed, index.data_dir, listings)
    cut = {scan_id for scan_id, listing in listings.items() if not listing.done}
    for count, (scan, modified_ns) in enumerate(changed):
        if scan.id in listings and (indexed := await index.get(scan.id)):
            scan = scan.model_copy(update={"prepare_checks": indexed.prepare_checks})
        index.put(scan, modified_ns)
        if scan.id in cut:
            cut.remove(scan.id)
            log_end(scan)
        if count % _SCANS_BETWEEN_YIELDS == 0:
            await asyncio.sleep(0)
    for scan_id in cut:
        if lost := await index.get(scan_id):
            end = {"phase": Phase.DONE, "outcome": Outcome.INTERRUPTED, "reason": _NOT_RECOVERED}
            lost = without_timers(lost).model_copy(update={**end, "frames": 0})
            index.put(lost)
            log_end(lost)
    return [scan for scan, _ in changed if scan.id not in listings]


def _read_changed(data_dir: Path, listings: Mapping[str, Listing]) -> list[tuple[ScanStatus, int]]:
    """Oldest first. A scan that has not changed since it was indexed costs one `stat`."""
    folders = {folder.name: folder for folder in sorted(data_dir.glob("*.zarr"))}
    read_at_ns = {listing.folder: listing.modified_ns for listing in listings.values()}
    homes = {key: listing.folder for key, listing in listings.items() if listing.folder in folders}
    changed = []
    for name, folder in folders.items():
        try:
            modified_ns = (folder / "zarr.json").stat().st_mtime_ns
            if read_at_ns.get(name) == modified_ns:
                continue
            scan = _read(folder)
        except Exception as error:  # noqa: BLE001  A foreign folder can be wrong in any way.
            logger.warning("%s is not listed, as it is not a scan of a rig: %r", folder, error)
            continue
        if homes.setdefault(scan.id, name) == name:
            changed.append((scan, modified_ns))
        else:
            logger.warning("%s is not listed, as it is a copy of %s.", folder, homes[scan.id])
    return sorted(changed, key=lambda found: found[0].started_utc)


def _read(folder: Path) -> ScanStatus:
    stored = read_attributes(folder)
    return ScanStatus.model_validate(
        {
            "id": stored["id"],
            "plan": {**stored["plan"], "subject": stored["subject"], "side": stored["side"]},
            "path": str(folder),
            "simulated": stored["simulated"],
            "operator": stored["operator"],
            "started_utc": stored["started_utc"],
            "phase": Phase.DONE,
            "outcome": stored["outcome"] or Outcome.INTERRUPTED,
            "reason": stored["reason"] if stored["outcome"] else _NOT_RECOVERED,
            "frames": stored["frames"],
            "frames_planned": stored["frames_planned"],
            "exposure": stored["exposure"],
            "warnings": stored["warnings"],
        }
    )
