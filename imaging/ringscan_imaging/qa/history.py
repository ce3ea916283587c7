"""A folder of past measurements: one JSON file for each, and a copy of the baseline's."""

from pathlib import Path

from pydantic import ValidationError

from ringscan_imaging.errors import ImagingError
from ringscan_imaging.qa.measure import Measurement
from ringscan_storage.files import replace_file

_BASELINE = "baseline.json"
_PREFIX = "scan-"


class History:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def baseline(self) -> Measurement | None:
        path = self.folder / _BASELINE
        return _read(path) if path.exists() else None

    def oldest_first(self) -> list[Measurement]:
        found = map(_read, self.folder.glob(f"{_PREFIX}*.json"))
        return sorted(found, key=lambda one: one.taken_utc)

    def add(self, measurement: Measurement, *, as_baseline: bool) -> None:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        content = measurement.model_dump_json().encode()
        replace_file(self.folder / f"{_PREFIX}{measurement.scan_id}.json", content)
        if as_baseline:
            replace_file(self.folder / _BASELINE, content)


def _read(path: Path) -> Measurement:
    try:
        return Measurement.model_validate_json(path.read_text("utf-8-sig", errors="replace"))
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise ImagingError(f"{path} is damaged: {cause}. Restore it, or delete it.") from None
