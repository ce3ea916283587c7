"""Scans, names and logs that lie where the list does not expect them."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from ringscan.study import keeping
from ringscan.study.access import opened
from ringscan.study.subjects import blank, correct, study_summary
from ringscan_api.study import mounts
from ringscan_api.study.errors import StudyError
from ringscan_imaging.pacs.outbox import Outbox, Transfer
from ringscan_storage.metadata import read_root, write_root
from ringscan_storage.reader import open_scan
from tests.formats.support import counts, geometry
from tests.study.support import contents, files_holding, take

NAME = "Jane Smith 1970-03-14"


@pytest.fixture
def imported(ringscan, tmp_path):
    np.savez(tmp_path / "in.npz", signals=counts(2, 5, 7), **geometry(5), wavelength_m=755e-9)
    return lambda out, *more: ringscan("import", tmp_path / "in.npz", "--out", out, *more)


def test_a_scan_in_anothers_folder_is_not_taken_for_that_one(study):
    keeping.archive(study.data, study.vault, [study.first.stem])
    shutil.rmtree(study.first)
    study.other.rename(study.first)
    theirs = contents(study.first)
    with pytest.raises(StudyError, match="not the one that was taken there"):
        correct(study.data, study.first.stem, subject="P009", reason="The wrong chart was open.")
    assert keeping.restore(study.data, [study.first.stem]).scans[0].status == "failed"
    (second := study.vault.with_name("second")).mkdir()
    assert keeping.archive(study.data, second, [study.first.stem], free=True).failed == 1
    assert contents(study.first) == theirs
    assert study.listed()[study.first.stem] == ("P001", "left", "damaged")

    study.first.rename(study.other)
    assert keeping.restore(study.data, [study.first.stem]).scans[0].status == "restored"
    assert [open_scan(one).identity.subject for one in (study.first, study.other)] == [
        "P001",
        "p-001",
    ]


def test_no_archive_is_begun_under_a_mount_point_that_lacks_its_drive(study, tmp_path, monkeypatch):
    (folder := tmp_path / "my vault/study").mkdir(parents=True)
    row = f"UUID=1 {tmp_path}/my\\040vault ext4 nofail 0 2\n"
    for name, rows in (("EXPECTED", f"#UUID=2 {folder} ext4\n\n{row}"), ("MOUNTED", "")):
        monkeypatch.setattr(mounts, name, tmp_path / name)
        (tmp_path / name).write_text(rows)
    with pytest.raises(StudyError, match="my vault is not mounted"):
        keeping.archive(study.data, folder, free=True)
    assert (list(folder.iterdir()), study.first.exists()) == ([], True)
    mounts.MOUNTED.write_text(row)
    assert keeping.archive(study.data, folder, [study.first.stem]).copied == 1


def test_a_scan_that_her_withdrawal_never_saw_is_set_aside(study):
    keeping.withdraw(study.data, "P001")
    stray = take(study.data, "from-the-laptop", "P001")
    assert (list(study.listed()), stray.exists()) == ([study.other.stem], False)
    assert [one.kind for one in study_summary(study.data).findings] == ["set_aside"]
    take(study.vault, "from-a-drawer", "P001")
    assert [one.status for one in keeping.restore(study.data, source=study.vault).scans] == [
        "withdrawn"
    ]
    assert len(keeping.withdraw(study.data, "P001").scans) == 2
    assert [path.parent for path in study.data.rglob("signal")] == [study.other]


def test_blanking_reaches_second_copies_older_logs_and_the_pacs_queue(study):
    scan = take(study.data, "named", NAME)
    shutil.copytree(scan, study.data / "spare" / scan.name)
    with opened(study.data) as records:
        records.log("prepare", plan={"subject": NAME})
    keeping.archive(study.data, study.vault)
    with closing(sqlite3.connect(study.data / "records.sqlite")) as connection:
        connection.executescript("DROP TRIGGER audit_is_not_updated; UPDATE audit SET actor = 'x'")
    keeping.restore(study.data, [])
    [aside] = (study.data / "set-aside").glob("records-*.sqlite")
    [archived] = study.vault.rglob("records.sqlite")
    shutil.copy(archived, archived.with_name("records-0123.sqlite"))
    (torn := aside.with_name("records-torn.sqlite")).write_bytes(NAME.encode() * 99)
    outbox = Outbox(study.data)
    outbox.work.mkdir(parents=True)
    outbox.add(Transfer(scan=scan.name, corrections=0, state="held", error=f"Not {NAME}."))
    (outbox.work / "image.dcm").write_text(NAME)
    correct(study.data, "named", subject="P004", reason="A name.")

    assert blank(study.data, NAME).files_left == [str(torn)]
    torn.unlink()
    assert files_holding(study.data, b"smith") == files_holding(study.vault, b"smith") == []
    assert [(one.state, one.error) for one in outbox.transfers()] == [("held", "Not [blanked].")]
    with closing(sqlite3.connect(aside)) as connection:
        assert connection.execute("SELECT DISTINCT actor FROM audit").fetchall() == [("x",)]


def test_blanking_erases_what_was_set_aside_and_names_her_archived_copy(study):
    scan = take(study.data, "named", NAME)
    keeping.archive(study.data, study.vault)
    keeping.withdraw(study.data, NAME)
    shutil.copytree(study.vault / scan.name, scan)
    assert blank(study.data, NAME).files_left == [str(study.vault / scan.name)]
    assert files_holding(study.data, b"smith") == []
    assert study_summary(study.data).findings == []


def test_a_name_is_blanked_in_an_imported_scan(study, imported):
    scan = study.data / "imported.zarr"
    assert imported(scan)[0] == 0
    root = read_root(scan)  # As if its source had carried the name.
    write_root(
        scan, root["attributes"] | {"subject": NAME}, root["consolidated_metadata"]["metadata"]
    )
    correct(study.data, scan, subject="P004", reason="A name.")
    assert len(blank(study.data, NAME).scan_ids) == 1
    assert (files_holding(study.data, b"smith"), open_scan(scan).identity.subject) == ([], "P004")


def test_an_import_takes_no_name_and_in_a_study_follows_its_rules(study, imported, tmp_path):
    keeping.withdraw(study.data, "p-001")
    for folder, subject, cause in (
        (tmp_path, NAME, "birth date"),
        (tmp_path, "Jane Smith", "a name"),
        (study.data, "Jane Smith", "a name"),
        (study.data, "p-001", "withdrawn"),
    ):
        status, _, err = imported(folder / "new.zarr", "--subject", subject)
        assert (status != 0, cause in err, (folder / "new.zarr").exists()) == (True, True, False)
    assert imported(tmp_path / "new.zarr", "--subject", "mouse")[0] == 0
    assert imported(study.data / "new.zarr", "--subject", "P002")[0] == 0


def test_the_study_commands_start_without_numpy():
    code = "import sys, ringscan.study.keeping, ringscan.study.subjects; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numpy" not in loaded


def test_archive_starts_without_what_only_the_service_needs():
    code = "import sys, ringscan.study.keeping; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"asyncio", "ringscan_api.console_documents"}.isdisjoint(loaded)
