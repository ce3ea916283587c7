import errno
import os
import threading
from dataclasses import replace

import numpy as np
import pytest

from ringscan_storage import files
from ringscan_storage.layout import ScanError
from ringscan_storage.reader import open_scan, read_attributes, read_skin_pulses
from ringscan_storage.verify import verify_scan
from tests.storage.scans import (
    FRAMES,
    assert_holds,
    begin,
    chunk,
    complete,
    contents,
    labels,
    signal,
    skin_pulses,
)

SYNCS_FOLDERS = pytest.mark.skipif(os.name == "nt", reason="Windows cannot sync a folder")


def state(path):
    if path.is_file():
        return path.read_bytes()
    return {entry.name for entry in path.iterdir()} - {"reserve", "journal", "zarr.json.tmp"}


class Disk:
    """Knows what each file and folder held when it was last synced."""

    def __init__(self, monkeypatch, folder):
        self.folder, self.synced = folder, {}
        monkeypatch.setattr(os, "fsync", self.fsync)

    def fsync(self, descriptor):
        inode = os.fstat(descriptor).st_ino
        for path in self.paths():
            if path.stat().st_ino == inode:
                self.synced[inode] = state(path)

    def paths(self):
        return [self.folder, *(p for p in self.folder.rglob("*") if p.name != "reserve")]

    def at_risk(self):
        return [p for p in self.paths() if self.synced.get(p.stat().st_ino) != state(p)]


def test_a_finished_scan_holds_what_was_given(scan):
    assert_holds(scan, range(FRAMES))
    attributes = read_attributes(scan)
    assert (attributes["format_version"], attributes["outcome"]) == (1, "completed")
    assert (attributes["frames_planned"], attributes["z_uncertainty_mm"]) == (FRAMES, 0.2)
    assert read_skin_pulses(scan) == skin_pulses()
    assert not {"journal", "reserve"} & {entry.name for entry in scan.iterdir()}


@SYNCS_FOLDERS
def test_nothing_is_at_risk_after_create_or_sync(tmp_path, path, monkeypatch):
    disk = Disk(monkeypatch, tmp_path)
    writer = begin(path)
    assert not disk.at_risk()
    assert read_attributes(path)["outcome"] is None
    for pulse in range(2):
        writer.append(signal(pulse), labels(pulse))
        assert chunk(path, pulse) in disk.at_risk()
        writer.sync()
        assert not disk.at_risk()


@SYNCS_FOLDERS
def test_the_outcome_is_written_only_after_all_else_is_durable(tmp_path, path, monkeypatch):
    disk = Disk(monkeypatch, tmp_path)
    writer = begin(path, range(FRAMES))
    seen = []

    def fsync(descriptor):
        # From when the outcome can be read, only its own rename may be left to sync.
        if read_attributes(path)["outcome"]:
            seen.append((disk.at_risk(), os.fstat(descriptor).st_ino))
        disk.fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)
    writer.finish("completed", {}, skin_pulses())
    assert seen == [([], path.stat().st_ino)]


def test_a_sync_is_due_by_the_clock_or_sooner_after_a_burst(path):
    frame = np.zeros((8, 1_000_000), np.int16)  # 16 MB
    writer = begin(path, samples=frame.shape[1])
    writer.append(frame, labels(0))
    assert (writer.sync_is_due(0.19), writer.sync_is_due(0.2)) == (False, True)
    writer.append(frame, labels(1))
    assert writer.sync_is_due(0)
    writer.sync()
    assert not writer.sync_is_due(0)


def test_append_goes_on_while_a_sync_is_stalled(path, monkeypatch):
    writer = begin(path, range(2))
    stalled, released = threading.Event(), threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: (stalled.set(), released.wait(300)))
    syncing = threading.Thread(target=writer.sync)
    syncing.start()
    assert stalled.wait(300)
    for pulse in range(2, FRAMES):
        writer.append(signal(pulse), labels(pulse))
    assert syncing.is_alive()
    released.set()
    writer.finish("completed", {}, None)
    syncing.join()
    writer.sync()
    assert_holds(path, range(FRAMES))


def test_a_scan_is_never_overwritten_or_finished_twice(path):
    writer = begin(path, [0])
    writer.finish("aborted", {}, None)
    before = contents(path)
    with pytest.raises(FileExistsError):
        begin(path)
    for change in (
        lambda: writer.append(signal(1), labels(1)),
        lambda: writer.update_attributes({"side": "right"}),
        lambda: writer.finish("failed", {}, None),
    ):
        with pytest.raises(ScanError, match="cannot be changed"):
            change()
    assert contents(path) == before


@pytest.mark.parametrize(
    ("pulses", "cause"), [([0, 1], "2 of 6 frames"), ([0, 1, 2, 4, 5, 6], "frame 3 is of pulse 4")]
)
def test_completed_needs_every_planned_frame(path, pulses, cause):
    writer = begin(path, pulses)
    with pytest.raises(ScanError, match=cause):
        writer.finish("completed", {}, None)
    assert read_attributes(path)["outcome"] is None
    writer.finish("failed", {"outcome": "completed"}, None)
    assert read_attributes(path)["outcome"] == "failed"
    assert_holds(path, pulses)


def test_one_failed_sync_rules_out_completed_and_loses_nothing(path, monkeypatch):
    def fail(_):
        raise OSError(errno.EIO, "Input/output error")

    writer = begin(path, range(FRAMES))
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail)
        with pytest.raises(OSError, match="Input/output"):
            writer.sync()
    writer.sync()
    with pytest.raises(ScanError, match="the disk failed"):
        writer.finish("completed", {}, None)
    writer.finish("failed", {}, None)
    assert_holds(path, range(FRAMES))


def test_a_chunk_that_vanished_is_not_counted(path):
    writer = begin(path, range(FRAMES))
    chunk(path, 2).unlink()
    with pytest.raises(ScanError, match="not complete"):
        writer.finish("completed", {}, None)
    writer.finish("failed", {}, None)
    assert_holds(path, [0, 1, 3, 4, 5])
    assert writer.frames == 5


def test_a_scan_can_be_finished_on_a_full_disk(path, monkeypatch):
    def blocks():
        return sum(-(-entry.stat().st_size // 4096) or 1 for entry in path.rglob("*"))

    def limited_open(*arguments, **options):
        if blocks() >= capacity:
            open(*arguments, **options).close()  # noqa: PTH123
            raise OSError(errno.ENOSPC, "No space left on device")
        return open(*arguments, **options)  # noqa: PTH123

    writer = begin(path, range(3))
    capacity = blocks()
    monkeypatch.setattr(files, "open", limited_open, raising=False)
    with pytest.raises(OSError, match="No space"):
        writer.append(signal(3), labels(3))
    writer.finish("failed", {"reason": "The disk is full."}, skin_pulses())
    assert_holds(path, range(3))
    assert not verify_scan(path).problems


def test_a_frame_that_does_not_fit_is_refused(path):
    writer = begin(path, frames_planned=1)
    for wrong in (signal(0).T, signal(0).astype(np.int32), signal(0).astype(float)):
        with pytest.raises(ScanError, match="this scan holds"):
            writer.append(wrong, labels(0))
    writer.append(np.asfortranarray(signal(0)).astype(">i2"), labels(0))
    with pytest.raises(ScanError, match="already stored"):
        writer.append(signal(1), labels(1))
    assert_holds(path, [0])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32, np.float64])
def test_imported_data_keeps_its_type_and_its_unknowns(path, dtype):
    writer = begin(path, frames_planned=1, dtype=dtype, attributes={"gain_db": np.nan})
    frame = np.abs(signal(0) // 16).astype(dtype)
    writer.append(frame, replace(labels(0), energy_mj=np.nan, z_uncertainty_mm=np.nan))
    writer.finish("completed", {}, None)
    scan = open_scan(path)
    np.testing.assert_array_equal(scan.read_frame(0), frame, strict=True)
    assert np.isnan(scan.energy_mj[0])
    assert scan.attributes["gain_db"] is scan.attributes["z_uncertainty_mm"] is None
    assert not verify_scan(path).problems


@pytest.mark.skipif(os.name == "nt", reason="Windows has no file modes")
def test_a_scan_is_private_whatever_the_umask(path):
    umask = os.umask(0)
    try:
        complete(path)
    finally:
        os.umask(umask)
    modes = {(entry.is_dir(), entry.stat().st_mode & 0o777) for entry in [path, *path.rglob("*")]}
    assert modes == {(True, 0o700), (False, 0o600)}
