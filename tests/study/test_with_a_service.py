"""A coordinator's day with the service running. The tests share one service, and run in order."""

import csv
import io
import shutil
import threading
from types import SimpleNamespace

import pytest

from ringscan import ApiError, Client
from ringscan.cli.operate import list_scans
from ringscan.study import keeping, subjects
from ringscan_api.study.turns import GIVING_WAY
from tests.api.processes import command, until
from tests.api.support import SHORT
from tests.storage.scans import chunk, flip_bit
from tests.study.support import Study, contents, files_holding, take

pytestmark = pytest.mark.realtime

NAME = "Jane Smith 1970-03-14"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    home = tmp_path_factory.mktemp("served")
    (home / "vault").mkdir()
    owners = {"a": "P001", "b": "P001", "c": "P002", "gone": "P003", "named": NAME, "slip": "p-002"}
    first, second, other, *_ = (take(home / "data", *one) for one in owners.items())
    study = Study(home / "data", home / "vault", first, second, other)
    keeping.archive(study.data, study.vault, ["a"], free=True)
    keeping.withdraw(study.data, "P003")
    with command(home, "serve", "--simulate", "--small", "--port", 0, "--data", study.data) as run:
        url, token = run.link()
        with Client(url, token) as client:
            yield SimpleNamespace(study=study, client=client, url=url, token=token)
        assert "Traceback" not in run.stderr


@pytest.mark.parametrize(
    ("subject", "kind"),
    [
        *((slip, "look-alike") for slip in ("p001", "P-001", "P\u200b001", "\u0420001")),
        ("P003", "withdrawn-subject"),
        ("Mary Jones 1961-05-02", "not-a-pseudonym"),
    ],
)
def test_a_wrong_pseudonym_is_refused_before_anything_is_stored(served, subject, kind):
    client = served.client
    assert client.study.check_subject(subject).problem == kind
    for attempt in (
        lambda: client.prepare(SHORT | {"subject": subject}),
        lambda: client.correct("c", subject=subject, reason="A slip."),
    ):
        with pytest.raises(ApiError) as refusal:
            attempt()
        assert (refusal.value.status, refusal.value.kind) == (422, kind)
    assert not list(client.audit(action="prepare")) + list(client.audit(action="correction"))
    assert files_holding(served.study.data, b"jones") == []


def test_a_withdrawal_needs_the_folder_to_itself(ringscan, served):
    before = contents(served.study.second)
    status, _, err = ringscan(*served.study.withdraw("P001", "--yes"))
    assert (status, "end it first" in err, contents(served.study.second)) == (1, True, before)


def test_corrections_from_anywhere_reach_the_list_and_the_study_page(ringscan, served, monkeypatch):
    study, client = served.study, served.client
    client.correct("a", side="right", visit="2", reason="Corrected in the archive.")
    subjects.correct(study.data, "b", position="outer", reason="By the command.")
    [hers] = client.study.subjects("P001")
    lacks = {v.visit: [(one.side, one.position) for one in v.lacks] for v in hers.visits}
    assert lacks == {"1": [("left", "centre"), ("right", "centre")], "2": [("left", "centre")]}
    copies = {s.id: [(c.place, c.current) for c in s.copies] for v in hers.visits for s in v.scans}
    assert copies == {"a": [("archive", True)], "b": [("data", True)]}

    monkeypatch.setenv("RINGSCAN_URL", served.url)
    monkeypatch.setenv("RINGSCAN_TOKEN", served.token)
    monkeypatch.setattr(list_scans, "MAX_PAGE_SIZE", 1)
    monkeypatch.setattr(list_scans, "_DEFAULT_LIMIT", 1)
    rows = csv.DictReader(io.StringIO(ringscan("list", "--csv", "--subject", "P001")[1]))
    assert {(row["side"], row["visit"], row["position"], row["path"]) for row in rows} == {
        ("left", "1", "outer", str(study.second)),
        ("right", "2", "centre", str(study.vault / "a.zarr")),
    }


def test_subjects_are_merged_blanked_and_enrolled_again(served):
    client = served.client
    assert client.study.summary().look_alikes == [["P002", "p-002"]]
    assert client.study.merge("p-002", into="P002", reason="One woman.").scan_ids == ["slip"]
    with pytest.raises(ApiError, match="Correct those first"):
        client.study.blank(NAME)
    client.correct("named", subject="P004", reason="A name.")
    assert client.study.blank(NAME).scan_ids == ["named"]
    assert files_holding(served.study.data, b"smith") == []
    client.study.enrol("P003")
    assert client.study.check_subject("P003").state == "known"
    assert client.study.check_audit().intact
    rows = list(csv.DictReader(io.StringIO(client.study.audit_csv().decode("utf-8-sig"))))
    assert (rows[-1]["action"], rows[-1]["actor"]) == ("enrolled", "operator")


def test_backup_and_archive_give_way_to_a_scan_and_then_take_it(served):
    study, client = served.study, served.client
    with pytest.raises(ApiError, match="No backup"):
        client.study.back_up_now()
    scan = client.wait(client.prepare(SHORT), "ready")
    steps = []
    arguments = {"progress": lambda _, step: steps.append(step), "free": True}
    by_hand = threading.Thread(
        target=lambda: keeping.archive(study.data, study.vault, ["c"], **arguments)
    )
    by_hand.start()
    until(lambda: GIVING_WAY in steps)
    keeping.schedule_backup(study.data, study.vault)
    client.start(scan)

    def ends_with_nothing_copied():
        """The vault is looked at first, since copying may rightly begin soon after the end."""
        copied = [path.name for path in study.vault.glob("*.zarr*")]
        ended = client.scan(scan).phase == "done"
        assert ended or copied == ["a.zarr"]
        return ended

    until(ends_with_nothing_copied)
    assert client.wait(scan).outcome == "completed"
    client.cancel_reconstruction(scan)
    client.wait_for_jobs(scan, timeout_s=300)
    by_hand.join()

    until(lambda: client.study.summary().one_copy_scans == 2)
    until(lambda: client.study.backup().state == "idle")
    freed = [one.subject for one in client.study.subjects(only="one_copy")]
    assert freed == ["P001", "P002"]
    assert (study.vault / f"{scan.id}.zarr").is_dir()

    drive = study.unplug()
    client.study.back_up_now()
    until(lambda: client.study.backup().state == "failed")
    assert "not mounted" in client.study.backup().error
    study.vault.rmdir()
    drive.rename(study.vault)
    keeping.schedule_backup(study.data, study.vault, free_after_days=0)
    until(lambda: client.scan(scan).path == str(study.vault / f"{scan.id}.zarr"))
    until(lambda: not list(study.data.glob("*.zarr")))
    keeping.schedule_backup(study.data, None)


@pytest.mark.parametrize(
    "harm", [lambda path: flip_bit(path, 20), lambda path: shutil.rmtree(path.parent)]
)
def test_a_damaged_frame_is_not_served_until_it_is_repaired(served, harm):
    study, client = served.study, served.client

    def frame():
        return client._connection.send("GET", "/scans/b/data/signal/c/1/0/0").content

    keeping.restore(study.data, ["b"])
    good = frame()
    harm(chunk(study.second, 1))
    with pytest.raises(ApiError, match="Frame 1 is"):
        frame()
    assert [one.subject for one in client.study.subjects(only="damaged")] == ["P001"]
    assert "Frame 1" in client.scan("b").damage
    assert keeping.restore(study.data, ["b"]).scans[0].status == "repaired"
    assert (frame(), client.scan("b").damage) == (good, None)


def test_another_scan_in_its_folder_is_not_served(served):
    study, client = served.study, served.client
    shutil.rmtree(study.second)
    shutil.copytree(study.vault / "c.zarr", study.second)
    with pytest.raises(ApiError, match="not the one that was taken there"):
        client._connection.send("GET", "/scans/b/data/signal/c/1/0/0")
    assert "holds scan c" in client.scan("b").damage
