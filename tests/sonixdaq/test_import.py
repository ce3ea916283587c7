"""One rig file must mean the same to a scan and to an import of that scan's downloads."""

import shutil

import numpy as np
import pytest

from ringscan_acquisition.onboard.notes import Notes
from ringscan_simulators.rig_file import write_rig_file
from ringscan_storage.reader import open_scan
from tests.formats.support import counts, signals
from tests.formats.test_daq import write_unit
from tests.imaging.command import run


def test_downloads_import_as_the_scan_stored_them(make_rig, tmp_path, monkeypatch, capsys):
    def edit(document):
        document["sampling"]["time_offset_us"] = 0.5
        first, second = document["digitisers"]
        first["name"], second["name"] = "west", "east"
        write_rig_file(tmp_path / "rig.toml", document)

    monkeypatch.setattr(Notes, "discard", lambda _: None)
    taken = make_rig(samples=40, edit_rig=edit).boot().take("timelapse", duration_s=0.2)
    stored = open_scan(taken.path)
    downloads = shutil.copytree(stored.path / "on_board", tmp_path / "downloads")
    command = ("import", downloads, "--rig", tmp_path / "rig.toml", "--out")
    assert run(capsys, *command, tmp_path / "a.zarr")[0] == 0

    ours, theirs = stored.attributes, open_scan(tmp_path / "a.zarr").attributes
    first = (ours["first_sample_s"] - theirs["first_sample_s"]) * ours["sample_rate_hz"]
    assert first == pytest.approx(round(first))
    imported = signals(tmp_path / "a.zarr")[..., round(first) : round(first) + 40]
    assert np.array_equal(imported, signals(stored.path))

    for name in ("west", "east"):  # As another program would record them.
        write_unit(downloads / name, counts(2, 128, 40))
    status, _, err = run(capsys, *command, tmp_path / "b.zarr")
    assert (status, "Give --first-sample-us" in err) == (2, True)
    assert run(capsys, *command, tmp_path / "b.zarr", "--first-sample-us", 0)[0] == 0
    assert open_scan(tmp_path / "b.zarr").attributes["first_sample_s"] == 0
