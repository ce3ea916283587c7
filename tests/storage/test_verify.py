import json
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest
import zarr

from ringscan_storage.metadata import read_root, write_root
from ringscan_storage.recover import recover_scans
from tests.exposure.command import run
from tests.storage.scans import (
    ATTRIBUTES,
    FRAMES,
    begin,
    chunk,
    contents,
    flip_bit,
    labels,
    measured,
    signal,
    skin_pulses,
)


@pytest.fixture
def verify(capsys, path):
    def verify():
        status, output, _ = run(capsys, "verify", path, "--json")
        return status, json.loads(output)

    return verify


@pytest.fixture
def assert_finds(verify):
    def assert_finds(text, frame=None):
        status, report = verify()
        assert (status, report["ok"]) == (1, False)
        assert [p for p in report["problems"] if text in p["message"] and p["frame"] == frame]

    return assert_finds


def rewrite_attributes(scan, **changes):
    """With a fresh checksum, as if the writer itself had been wrong."""
    root = read_root(scan)
    write_root(scan, root["attributes"] | changes, root["consolidated_metadata"]["metadata"])


def test_a_whole_scan_passes_and_is_not_changed(capsys, scan, verify):
    (scan / "annotations").mkdir()
    (scan / "annotations/notes.jsonl").write_text("anything")
    before = contents(scan)
    status, report = verify()
    assert (status, report["problems"], report["frames"]) == (0, [], FRAMES)
    expected = measured(skin_pulses())["exposure"]["worst_ratio"]
    assert report["exposure"]["worst_ratio"] == pytest.approx(expected)
    text = run(capsys, "verify", scan)[1]
    assert all(word in text for word in ("SIMULATED", "completed", "20.1 %", "OK"))
    assert contents(scan) == before


def test_a_flipped_bit_in_any_file_is_found(scan, verify):
    rng = random.Random(1)
    for file, (content, _) in sorted(contents(scan).items()):
        for _ in range(60 if file == scan / "zarr.json" else 3):
            byte, bit = rng.randrange(len(content)), rng.randrange(8)
            flip_bit(file, byte, bit)
            assert verify()[0] != 0, (file, byte, bit)
            file.write_bytes(content)


def test_any_missing_file_is_found(scan, verify):
    for file, (content, _) in contents(scan).items():
        file.unlink()
        assert verify()[0] == 1, file
        file.write_bytes(content)


def test_each_bad_frame_is_named(scan, verify, assert_finds):
    flip_bit(chunk(scan, 0), 99)
    shutil.rmtree(scan / "signal/c/1")
    second, third = chunk(scan, 2).read_bytes(), chunk(scan, 3).read_bytes()
    chunk(scan, 2).write_bytes(third)
    chunk(scan, 3).write_bytes(second)
    zarr.open_array(scan / "signal", mode="r+")[4] = signal(99)
    shutil.copytree(scan / "signal/c/5", scan / "signal/c/8")
    assert_finds("Frame 0 is damaged", 0)
    assert_finds("Frame 1 is missing", 1)
    assert_finds("Frame 2 holds the data of frame 3", 2)
    assert_finds("Frame 3 holds the data of frame 2", 3)
    assert_finds("Frame 4 is not the data that was recorded", 4)
    assert_finds("Frame 8 is stray", 8)
    assert len(verify()[1]["problems"]) == 6


def test_a_label_array_of_another_length_is_found(scan, assert_finds):
    zarr.open_array(scan / "z_mm", mode="r+").resize((4,))
    assert_finds("z_mm has 4 values: they disagree from frame 4 on", 4)


def test_a_label_edited_in_place_is_found(scan, assert_finds):
    zarr.open_array(scan / "z_mm", mode="r+")[3] = 17
    assert_finds("z_mm is not the data that was recorded")


@pytest.mark.parametrize(
    ("name", "value", "text"),
    [
        ("pulse_index", 9, "no gap"),
        ("pulse_index", 1, "out of order"),
        ("time_s", 0, "timed before"),
        ("wavelength_nm", 532, "not in the plan"),
    ],
)
def test_a_label_that_cannot_be_right_names_its_frame(scan, assert_finds, name, value, text):
    zarr.open_array(scan / name, mode="r+")[3] = value
    assert_finds(text, 3)


@pytest.mark.parametrize(
    ("changes", "text", "frame"),
    [
        ({"frames": 5}, "`frames` says 5", 5),
        ({"frames_planned": 7}, "`frames_planned` says 7", 6),
        ({"plan": ATTRIBUTES["plan"] | {"duration_s": 0.25}}, "4 frames at 1064 nm", None),
        ({"plan": "volume"}, "stored plan", None),
        ({"outcome": "fine"}, "outcome is 'fine'", None),
        (measured(skin_pulses(3)), "stored exposure ratio", None),
        (measured(skin_pulses(3)), "counts 3 pulses", None),
    ],
)
def test_an_attribute_that_disagrees_is_found(scan, assert_finds, changes, text, frame):
    rewrite_attributes(scan, **changes)
    assert_finds(text, frame)


def test_an_edited_attribute_is_found(scan, assert_finds):
    zarr.open_group(scan, mode="r+").attrs["side"] = "right"
    assert_finds("attributes in zarr.json fail their checksum")


def test_an_excess_counts_though_its_frame_was_not_stored(path, assert_finds):
    pulses = [*skin_pulses(2), replace(skin_pulses()[2], fluence_mj_cm2=120)]
    begin(path, range(2)).finish("failed", measured(pulses), pulses)
    assert_finds("over the limit: 120.0 %")


def test_an_unfinished_scan_fails_until_it_is_recovered(capsys, path, verify, assert_finds):
    begin(path, range(3))
    assert_finds("unfinished")
    recover_scans(path.parent)
    status, report = verify()
    assert (status, report["outcome"], report["exposure"]["source"]) == (0, "interrupted", "frames")
    assert "stored frames only" in run(capsys, "verify", path)[1]


@pytest.mark.parametrize("unknown", [{"fluence_mj_cm2": np.nan}, {"wavelength_nm": 266}])
def test_imported_data_passes_without_an_exposure(path, verify, unknown):
    writer = begin(path, frames_planned=1, attributes={})
    writer.append(signal(0), replace(labels(0), **unknown))
    writer.finish("completed", {}, None)
    status, report = verify()
    assert (status, report["exposure"]) == (0, None)


def test_a_scans_text_cannot_drive_the_terminal(capsys, path):
    begin(path).finish("aborted", {"reason": "\x1b[2J[red]\nOK"}, [])
    assert "aborted. ?[2J[red]?OK" in run(capsys, "verify", path)[1]


def test_what_is_not_a_scan_exits_with_2(path, verify):
    assert verify()[0] == 2
    path.mkdir()
    status, report = verify()
    assert status == 2
    assert "not a scan" in report["error"]
