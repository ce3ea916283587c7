"""`copies.json` in the data folder: where scans went. It outlives the scans and the index."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from ringscan.study.holdings import StudyError
from ringscan_storage.copies import Copy
from ringscan_storage.files import replace_file

FILE_NAME = "copies.json"
ARCHIVE = "archive"


class Register(BaseModel):
    copies: list[Copy] = []
    withdrawn: dict[str, str] = {}
    """The subject of each erased scan, by its id. A copy may carry an older label."""

    @classmethod
    def of(cls, data_dir: Path) -> Self:
        path = data_dir / FILE_NAME
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return cls()
        except ValidationError as error:
            raise StudyError(
                f"{path} is damaged: {error.errors()[0]['msg']}. It lists archives and exports, "
                "so restore it from a backup, or move it aside and keep it."
            ) from error

    def add(self, copies: Iterable[Copy]) -> None:
        """An archive's newer entry replaces its older one. Each export has its own."""
        merged = {
            (copy.path, copy.scan_id, None if copy.kind == ARCHIVE else copy.time_utc): copy
            for copy in (*self.copies, *copies)
        }
        self.copies = list(merged.values())

    def save(self, data_dir: Path) -> None:
        replace_file(data_dir / FILE_NAME, self.model_dump_json(indent=1).encode())
