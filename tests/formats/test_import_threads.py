"""An import hashes its source and syncs its frames on threads, while it reads on."""

import errno
import hashlib
import threading

import numpy as np
import pytest

from ringscan_storage import writer
from ringscan_storage.formats.incoming import Facts, Incoming
from ringscan_storage.formats.store import store
from ringscan_storage.reader import open_scan

FRAMES = np.random.default_rng(0).integers(-99, 99, (12, 4, 50), np.int16)
FACTS = Facts(
    element_xy_mm=np.array([[9.0, 0], [0, 9], [-9, 0], [0, -9]]),
    sample_rate_hz=40e6,
    first_sample_s=0,
    time_s=np.arange(12.0),
)


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_SYNC_SOONER_BYTES", 1)
    path = tmp_path / "source"
    path.write_bytes(np.random.default_rng(1).bytes(1_200_000))  # Several blocks of the hash.
    return path


def import_frames(source, files, frames=FRAMES):
    incoming = Incoming(FRAMES.shape, FRAMES.dtype, lambda _: iter(frames), files, FACTS)
    store(source, incoming, source.with_name("scan.zarr"), lambda *_: None)
    return open_scan(source.with_name("scan.zarr"))


def test_frames_stay_in_order_while_a_sync_is_under_way(source, monkeypatch):
    began, half_read = threading.Event(), threading.Event()
    sync = writer.ScanWriter.sync

    def slow_sync(self):
        began.set()
        assert half_read.wait(300)
        sync(self)

    def frames():
        assert began.wait(300)
        yield from FRAMES[:6]
        half_read.set()
        yield from FRAMES[6:]

    monkeypatch.setattr(writer.ScanWriter, "sync", slow_sync)
    scan = import_frames(source, [source, source], frames())

    np.testing.assert_array_equal([scan.read_frame(n) for n in range(scan.frames)], FRAMES)
    np.testing.assert_array_equal(scan.time_s, FACTS.time_s)
    digest = hashlib.sha256(2 * source.read_bytes()).hexdigest()
    assert scan.attributes["imported_from"]["sha256"] == digest


def test_a_failed_sync_ends_the_import_and_leaves_nothing(source, monkeypatch):
    def fail_once(_):
        if failures:
            raise failures.pop()

    failures = [OSError(errno.EIO, "Input/output error")]
    monkeypatch.setattr(writer.ScanWriter, "sync", fail_once)
    with pytest.raises(OSError, match="Input/output"):
        import_frames(source, [source])
    assert list(source.parent.iterdir()) == [source]


def test_a_source_that_cannot_be_hashed_ends_the_import_and_leaves_nothing(source):
    with pytest.raises(FileNotFoundError, match="gone"):
        import_frames(source, [source, source.with_name("gone")])
    assert list(source.parent.iterdir()) == [source]
