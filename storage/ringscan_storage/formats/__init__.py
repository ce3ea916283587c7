"""Other people's data, turned into scans."""

from collections.abc import Callable
from pathlib import Path

from ringscan_storage.formats.npz import import_npz
from ringscan_storage.layout import ScanError

IMPORTERS: dict[str, Callable[[Path, Path], None]] = {".npz": import_npz}


def import_scan(source: Path, out: Path) -> None:
    """Raises ScanError for a source that cannot be used, and FileExistsError if `out` exists."""
    if not source.is_file():
        raise ScanError(f"There is no file {source}.")
    importer = IMPORTERS.get(source.suffix.lower())
    if importer is None:
        raise ScanError(
            f"{source} is of no known format. These can be read: {', '.join(IMPORTERS)}."
        )
    if out.suffix != ".zarr":
        raise ScanError(f"A scan's name ends in .zarr: try {out}.zarr.")
    importer(source, out)
