"""The imaging process's own rules: room on the disk, and no compiling under light."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numba
import pytest
from numba.core import event

from ringscan_api.results.messages import Reconstruct
from ringscan_api.results.work import CompilerGate, reconstruct_within_budget
from ringscan_imaging.errors import ImagingError
from ringscan_imaging.progress import no_progress
from tests.imaging.scans import take


@pytest.fixture
def make(tmp_path):
    def make(name, budget_bytes):
        scan = take(tmp_path / f"{name}.zarr", duration_s=0.1, z_mm=(20, 20), wavelengths_nm=[1064])
        order = Reconstruct(scan, tmp_path / "shelf", budget_bytes)
        return reconstruct_within_budget(order, no_progress)

    return make


def test_the_oldest_give_up_their_room_and_a_users_files_stay(make, tmp_path):
    shelf = tmp_path / "shelf"
    assert make("b", 0) == []
    budget_bytes = 2.5 * sum(path.stat().st_size for path in shelf.rglob("*") if path.is_file())
    (shelf / "b/mine.txt").write_text("kept")
    assert [make(name, budget_bytes) for name in "acd"] == [[], ["b"], ["a"]]
    assert [path.parent.name for path in sorted(shelf.glob("*/image.ome.zarr"))] == ["c", "d"]
    assert [path.name for path in (shelf / "b").iterdir()] == ["mine.txt"]


def test_it_leaves_room_for_the_next_scans(make, tmp_path, monkeypatch):
    def nearly_full_once_it_is_made(_):
        made = any(tmp_path.glob("shelf/*/image.ome.zarr"))
        return SimpleNamespace(free=100_000 if made else 10**10)

    monkeypatch.setattr(shutil, "disk_usage", nearly_full_once_it_is_made)
    with pytest.raises(ImagingError, match="free for scans"):
        make("a", 1e9)
    assert not (tmp_path / "shelf/a").exists()


def test_the_compiler_waits_until_the_scan_is_over():
    waiting, over = threading.Event(), threading.Event()
    between_scans = SimpleNamespace(wait=lambda: (waiting.set(), over.wait()))
    with (
        event.install_listener("numba:run_pass", CompilerGate(between_scans)),
        ThreadPoolExecutor() as threads,
    ):
        doubled = threads.submit(numba.njit(lambda x: 2 * x), 21)
        held = waiting.wait(60) and not doubled.done()
        over.set()
        assert (held, doubled.result()) == (True, 42)
