"""Lets benches in different processes share a phantom's tables, through a folder of the user's."""

import hashlib
import os
import pickle
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TypeVar

from ringscan_simulators.scene import Scene

T = TypeVar("T")

FOLDER_VARIABLE = "RINGSCAN_BENCH_CACHE"


def kept_on_disk(work_out: Callable[[Scene], T]) -> Callable[[Scene], T]:
    @wraps(work_out)
    def look_up(scene: Scene) -> T:
        if not (folder := os.environ.get(FOLDER_VARIABLE)):
            return work_out(scene)
        key = hashlib.sha256(_source() + repr(scene).encode()).hexdigest()
        path = Path(folder, f"{work_out.__name__}-{key}.pickle")
        tables: T
        if path.exists():
            with path.open("rb") as file:
                tables = pickle.load(file)
            return tables
        tables = work_out(scene)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=folder, delete=False) as draft:
            pickle.dump(tables, draft, protocol=5)
        Path(draft.name).replace(path)
        return tables

    return look_up


@cache
def _source() -> bytes:
    """Tables that other code worked out must not be found."""
    return b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
