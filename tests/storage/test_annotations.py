import json

import pytest
import xarray

from ringscan_storage import annotations
from ringscan_storage.annotations import add_note, correct, read_corrections, read_notes
from ringscan_storage.layout import ScanError
from ringscan_storage.reader import read_attributes
from ringscan_storage.remarks import Identity
from ringscan_storage.verify import verify_scan
from tests.imaging.scans import SMALL, begin, take

ENTERED, RIGHT = Identity(subject="P001", side="left"), Identity(subject="Ø 7", side="right")


@pytest.fixture
def scan(tmp_path):
    return take(tmp_path / "scan.zarr", duration_s=0.2)


def test_corrections_keep_each_old_value_and_leave_the_scan_intact(scan):
    problems = verify_scan(scan).problems
    made = [correct(scan, RIGHT, "ana", "Mixed up."), correct(scan, ENTERED, "bo", "No.")]
    made.append(correct(scan, RIGHT, "ana", "Yes."))
    assert read_corrections(scan) == made
    assert [one.old for one in made] == [ENTERED, RIGHT, ENTERED]
    stored = xarray.open_zarr(scan, chunks=None, consolidated=True)
    assert (stored.attrs["subject"], stored.attrs["side"]) == ("Ø 7", "right")
    assert verify_scan(scan).problems == problems


def test_a_correction_cut_short_never_happened(scan, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(annotations, "write_root", full_disk)
        with pytest.raises(OSError, match="No space"):
            correct(scan, RIGHT, "ana", "Lost.")
    assert (read_corrections(scan), read_attributes(scan)["side"]) == ([], "left")
    correct(scan, RIGHT, "ana", "Kept.")
    assert [one.reason for one in read_corrections(scan)] == ["Kept."]


def test_a_correction_does_not_vouch_for_edited_attributes(scan):
    root = json.loads((scan / "zarr.json").read_text())
    root["attributes"]["sample_rate_hz"] *= 2
    (scan / "zarr.json").write_text(json.dumps(root))
    with pytest.raises(ScanError, match="fail their checksum"):
        correct(scan, RIGHT, "ana", "Mixed up.")


def test_damaged_notes_are_reported_and_not_overwritten(scan):
    notes = [add_note(scan, "ana", text) for text in ("One\ntwo", "Drei ✓")]
    assert read_notes(scan) == notes
    file = scan / "annotations/notes.json"
    file.write_bytes(cut := file.read_bytes()[:-9])
    with pytest.raises(ScanError, match="damaged"):
        add_note(scan, "ana", "More")
    assert file.read_bytes() == cut


def test_a_running_scan_takes_neither(tmp_path):
    writer = begin(tmp_path / "scan.zarr", SMALL, 1)
    with pytest.raises(ScanError, match="not finished"):
        add_note(writer.path, "ana", "Early")
    with pytest.raises(ScanError, match="not finished"):
        correct(writer.path, RIGHT, "ana", "Early")
