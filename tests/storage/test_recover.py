import itertools
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from ringscan_storage.journal import RECORD_BYTES
from ringscan_storage.reader import read_attributes, read_skin_pulses
from ringscan_storage.recover import Recovery, recover_scans
from ringscan_storage.verify import verify_scan
from tests.storage.scans import (
    ATTRIBUTES,
    FRAMES,
    assert_holds,
    begin,
    chunk,
    complete,
    contents,
    flip_bit,
    labels,
    signal,
    skin_pulses,
)


class Crash(BaseException):
    pass


@contextmanager
def crashing_after(steps):
    """From that step on, no call reaches the disk. A file dies just after it is opened."""
    counter = itertools.count()

    def counted(name, call):
        def step(*arguments, **options):
            left = steps - next(counter)
            if left == 0 and name == "open":
                os.close(call(*arguments, **options))
            if left <= 0:
                raise Crash
            return call(*arguments, **options)

        return step

    def open_counting_creation(path, flags, *rest, real=os.open, **options):
        call = counted("open", real) if flags & os.O_CREAT else real
        return call(path, flags, *rest, **options)

    with pytest.MonkeyPatch.context() as patch, suppress(Crash):
        for name in ("mkdir", "rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, counted(name, getattr(os, name)))
        patch.setattr(os, "open", open_counting_creation)
        yield


@pytest.fixture(autouse=True)
def _no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)


def assert_recovered(path, pulses):
    assert_holds(path, pulses)
    assert read_attributes(path)["outcome"] == "interrupted"
    assert not verify_scan(path).problems


def test_an_unfinished_scan_becomes_interrupted(tmp_path, path):
    begin(path, range(4)).update_attributes({"water_temperature_c": 35.1})
    (path / "annotations").mkdir()
    (path / "annotations/note.tmp").write_text("moved")
    (path / "zarr.json.tmp").write_text("{")
    assert recover_scans(tmp_path) == [Recovery(path, 4, None)]
    assert_recovered(path, range(4))
    attributes = read_attributes(path)
    assert "4 of 6 frames" in attributes["reason"]
    assert attributes["exposure"] == ATTRIBUTES["exposure"]
    assert attributes["water_temperature_c"] == 35.1
    assert read_skin_pulses(path) is None
    assert list(path.rglob("*.tmp")) == [path / "annotations/note.tmp"]
    assert recover_scans(tmp_path) == []


@pytest.mark.parametrize(
    ("damage", "pulses", "set_aside"),
    [
        (lambda p: os.truncate(p / "journal", 4 * RECORD_BYTES - 9), [0, 1, 2], [3]),
        (lambda p: os.truncate(p / "journal", 9 * RECORD_BYTES), [0, 1, 2, 3], []),
        (lambda p: os.truncate(p / "journal", 0), [], [0, 1, 2, 3]),
        (lambda p: flip_bit(p / "journal", RECORD_BYTES + 30), [0, 2, 3], [1]),
        (lambda p: os.truncate(chunk(p, 3), 50), [0, 1, 2], []),
        (lambda p: flip_bit(chunk(p, 1), 50), [0, 2, 3], []),
        (lambda p: shutil.rmtree(p / "signal/c/0"), [1, 2, 3], []),
    ],
    ids=["torn record", "zeros", "no records", "bad record", "torn chunk", "bad chunk", "no chunk"],
)
def test_every_whole_frame_is_kept_with_its_own_labels(tmp_path, path, damage, pulses, set_aside):
    begin(path, range(4))
    originals = [chunk(path, frame).read_bytes() for frame in set_aside]
    damage(path)
    assert recover_scans(tmp_path) == [Recovery(path, len(pulses), None)]
    assert_recovered(path, pulses)
    assert [file.read_bytes() for file in sorted(path.glob("unlabelled/*"))] == originals


def test_a_crash_at_any_step_of_a_scan_loses_no_stored_frame(tmp_path):
    outcomes = []
    for steps in itertools.count():
        path = tmp_path / str(steps) / "scan.zarr"
        writer, finished = None, False
        with crashing_after(steps):
            writer = begin(path, frames_planned=2, attributes={})
            for pulse in range(2):
                writer.append(signal(pulse), labels(pulse))
            writer.finish("completed", {}, skin_pulses(2))
            finished = True
        assert not any(recovery.error for recovery in recover_scans(path.parent))
        if writer is None:
            assert not list(path.parent.glob("*"))
            continue
        assert_holds(path, range(writer.frames))
        assert not verify_scan(path).problems
        outcomes.append(read_attributes(path)["outcome"])
        if finished:
            break
    assert outcomes.count("interrupted") > 50
    assert outcomes[-2:] == ["completed", "completed"]


def test_a_crash_at_any_step_of_recovery_loses_nothing_more(tmp_path):
    for steps in itertools.count():
        path = tmp_path / str(steps) / "scan.zarr"
        begin(path, range(FRAMES))
        os.truncate(chunk(path, 1), 20)
        flip_bit(path / "journal", 3 * RECORD_BYTES)
        recovered = None
        with crashing_after(steps):
            recovered = recover_scans(path.parent)
        recover_scans(path.parent)
        assert_recovered(path, [0, 2, 4, 5])
        assert [file.name for file in path.glob("unlabelled/*")] == ["3"]
        if recovered:
            break
    assert steps > 30


def test_recovery_goes_past_a_bad_scan_and_leaves_finished_ones_alone(tmp_path):
    bad, good = tmp_path / "a.zarr", tmp_path / "study" / "b.zarr"
    begin(bad, [0])
    (bad / "zarr.json").write_text("{")
    begin(good, [0])
    finished = complete(tmp_path / "c.zarr")
    (finished / "journal").touch()
    before = contents(bad), contents(finished)
    failed, recovered = recover_scans(tmp_path)
    assert (failed.path, recovered) == (bad, Recovery(good, 1, None))
    assert "zarr.json is damaged" in failed.error
    assert (contents(bad), contents(finished)) == before


WRITE_UNTIL_KILLED = """
import sys
from tests.storage.scans import begin, labels, signal
writer = begin(sys.argv[1], frames_planned=3000)
for pulse in range(3000):
    writer.append(signal(pulse), labels(pulse))
    print(pulse, flush=True)
"""


@pytest.mark.realtime
def test_a_killed_process_leaves_every_frame_that_it_stored(tmp_path, path):
    command = [sys.executable, "-c", WRITE_UNTIL_KILLED, path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]) as child:
        assert child.stdout.readline()
        time.sleep(0.03)
        child.kill()
        stored = 1 + len(child.stdout.readlines())
    (recovery,) = recover_scans(tmp_path)
    assert recovery.frames in (stored, stored + 1)
    assert_holds(path, range(recovery.frames))
