"""A folder of results belongs to the analysis that its result.json names."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ringscan_analysis.errors import AnalysisError

DOCUMENT = "result.json"
REPORT = "report.html"


def require_own_folder(folder: Path | None, method: str, names: Iterable[str] = ()) -> None:
    """A command may replace its own earlier results, but no other's, and no file of the user's.

    `names` are the files that it would write or remove, besides the document and the report.
    """
    if folder is None:
        return
    if folder.exists() and not folder.is_dir():
        raise AnalysisError(f"{folder} is a file. Name a folder for the results.")
    if (folder / DOCUMENT).exists():
        with suppress(ValueError, AttributeError):
            earlier: Mapping[str, object] = json.loads((folder / DOCUMENT).read_bytes())
            if method in (earlier.get("method"), earlier.get("analysis")):
                return
        raise AnalysisError(f"{folder} holds another analysis's results. Choose another folder.")
    for name in (REPORT, *names):
        if (folder / name).exists():
            raise AnalysisError(f"The result would replace {folder / name}. Choose another folder.")
