"""A study on Dask distributed, one task a scan. Workers must see the scans at the same paths."""

from collections.abc import Iterator
from pathlib import Path

from distributed import Client, as_completed

from ringscan_imaging.errors import ImagingError
from ringscan_imaging.settings import Settings
from ringscan_imaging.study import Result, attempt, name_clashes

_CONNECT_S = 10


def run_on_cluster(
    address: str, scans: list[Path], out: Path, settings: Settings, force: bool = False
) -> Iterator[Result]:
    """Results come as they finish. The scheduler gives a dead worker's scan to another."""
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise ImagingError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        clashes = name_clashes(scans, out)
        yield from clashes.values()
        tasks = {
            client.submit(attempt, scan, out, settings, force, pure=False): scan
            for scan in scans
            if scan not in clashes
        }
        for task in as_completed(tasks, loop=client.loop):  # type: ignore[no-untyped-call]
            try:
                result = task.result()
            except Exception as error:  # noqa: BLE001 - Such as a scan that kills each worker.
                reason = f"The cluster gave up: {type(error).__name__}: {error}"
                result = Result(scan=tasks[task], status="failed", error=reason)
            yield result
