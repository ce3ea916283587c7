"""A folder of results belongs to the analysis that its result.json names."""

import json
import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePath

import numpy as np

from ringscan_analysis.errors import AnalysisError
from ringscan_storage.files import replace_file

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


def write_document(folder: Path, document: Mapping[str, object]) -> None:
    """This claims the folder. Write it first, so that a run cut short can be repeated."""
    folder.mkdir(parents=True, exist_ok=True)
    replace_file(folder / DOCUMENT, json.dumps(plain(document), indent=2).encode())


def plain(value: object) -> object:
    """For JSON. NumPy's values and paths are converted, and NaN and infinity become None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, PurePath) else value
