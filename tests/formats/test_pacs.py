"""Transfers to DCMTK's storescp, on loopback."""

import shutil
import sqlite3
import time
from contextlib import closing

import numpy as np
import pydicom
import pytest
from pydicom import uid
from pynetdicom.acse import ACSE

from ringscan import pacs
from ringscan_imaging.jobs.reconstruct import reconstruct
from ringscan_imaging.pacs.outbox import Destination, Outbox
from ringscan_imaging.settings import Settings
from ringscan_storage import annotations
from ringscan_storage.register import Register
from ringscan_storage.remarks import Identity, Withdrawn
from tests.api.processes import free_port
from tests.formats.dicom_peers import dciodvfy, storescp


@pytest.fixture
def data(scan, image):
    Register(scan.parent).create()
    shutil.copytree(image, scan.parent / "reconstructions" / "scan")
    return scan.parent


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def inbox(tmp_path_factory):
    return tmp_path_factory.mktemp("inbox")


@pytest.fixture
def command(ringscan, data, port):
    def run(*arguments):
        return ringscan("pacs", *arguments, "--data", data)

    assert run("set", "--host", "127.0.0.1", "--port", port, "--ae-title", "STORE")[0] == 0
    return run


def received(inbox):
    return sorted(map(pydicom.dcmread, inbox.iterdir()), key=lambda image: image.SeriesNumber)


def exports(scan):
    return [(export.format, export.path) for export in annotations.read_exports(scan)]


def logged(data):
    with closing(sqlite3.connect(data / "records.sqlite")) as connection:
        query = "SELECT action FROM audit WHERE detail LIKE '%STORE%' ORDER BY position"
        return [action for (action,) in connection.execute(query)]


def test_nothing_is_queued_or_sent_until_a_pacs_is_set(ringscan, data, scan):
    for arguments in (["send", scan], ["send", "--later", scan], ["echo"]):
        status, _, message = ringscan("pacs", *arguments, "--data", data)
        assert (status, "No PACS is set" in message) == (1, True)
    assert not (data / "pacs").exists()
    assert exports(scan) == []


@pytest.mark.parametrize("syntax", ["+xe", "+xi"], ids=["explicit", "implicit only"])
def test_the_pacs_receives_what_an_export_holds(ringscan, command, data, scan, port, inbox, syntax):
    with storescp(port, inbox, "--promiscuous", syntax):
        assert "takes Photoacoustic Images" in command("echo")[1]
        assert command("send", "scan")[:2] == (0, "scan.zarr: sent.\n")
    assert exports(scan) == [("dicom", f"STORE@127.0.0.1:{port}")]
    assert logged(data) == ["study_changed", "exported", "sent_to_pacs"]
    assert command("queue")[1] == "The queue is empty.\n"
    assert not Outbox(data).work.exists()

    ringscan("export", data / "reconstructions/scan", "--format", "dicom", "--out", data / "out")
    for image, file in zip(received(inbox), received(data / "out"), strict=True):
        assert (image.SOPClassUID, image.PatientID) == (uid.PhotoacousticImageStorage, "P001")
        assert (image.StudyInstanceUID, image.ImageComments) == (
            file.StudyInstanceUID,
            file.ImageComments,
        )
        assert np.array_equal(image.pixel_array, file.pixel_array)


def test_an_old_pacs_is_refused_until_secondary_capture_is_chosen(command, scan, port, inbox):
    with storescp(port, inbox, classes=[uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage]):
        for arguments in (["echo"], ["send", scan]):
            status, printed, message = command(*arguments)
            assert status == 1
            assert "does not take Photoacoustic Images" in printed + message
            assert "--secondary-capture" in printed + message
        assert received(inbox) == exports(scan) == []

        command(
            "set", "--host", "127.0.0.1", "--port", port, "--ae-title", "A", "--secondary-capture"
        )
        assert command("send")[0] == 0
    first, _ = received(inbox)
    assert first.SOPClassUID == uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    assert (first.PatientID, first.ImageLaterality, first.SyntheticData) == ("P001", "L", "YES")
    assert (first.PixelSpacing, first.SliceLocationVector) == ([4, 4], [19, 18, 17, 16])
    assert [line for line in dciodvfy(first.filename) if line.startswith("Error")] == []


def test_a_refusal_is_named_though_the_pacs_hung_up_first(command, scan, port, inbox, monkeypatch):
    def held_up(acse, send_request=ACSE.send_request):
        send_request(acse)
        time.sleep(0.3)

    monkeypatch.setattr(ACSE, "send_request", held_up)
    with storescp(port, inbox, "--refuse"):
        assert "refused the connection: No reason given" in command("send", scan)[1]


def test_a_transfer_waits_out_a_pacs_that_is_down_or_breaks_off(command, data, scan, port, inbox):
    assert "Nothing answers at STORE@127.0.0.1" in command("send", scan)[1]
    assert (exports(scan), Outbox(data).due()) == ([], [])
    with storescp(port, inbox, "--refuse"):
        assert "refused the connection" in command("send")[1]
    with storescp(port, inbox, "--promiscuous", "--abort-after"):
        assert "broke off" in command("send")[1]
    assert logged(data) == ["study_changed", "exported"]
    with storescp(port, inbox, "--promiscuous"):
        assert command("send")[0] == 0
    assert (len(received(inbox)), len(exports(scan))) == (2, 1)


@pytest.mark.parametrize("at_step", [None, "Sending"], ids=["while queued", "while it is written"])
def test_a_corrected_scan_is_held_until_someone_sends_it_again(
    command, data, scan, port, inbox, at_step
):
    def correct(_share=0, step=None):
        if step == at_step and not annotations.read_corrections(scan):
            annotations.correct(scan, Identity(subject="P002", side="left"), "me", "mixed up")

    command("send", "--later", scan)
    correct()
    with storescp(port, inbox, "--promiscuous"):
        (held,) = pacs.send_to_pacs(data, progress=correct)
        assert (held.state, "corrected after it was queued" in held.error) == ("held", True)
        assert command("send")[1] == "Nothing is due to be sent.\n"
        assert received(inbox) == exports(scan) == []

        reconstruct(scan, data / "reconstructions", Settings(pixel_mm=4, speed_m_s=1500))
        assert command("send", scan)[0] == 0
    assert [image.PatientID for image in received(inbox)] == ["P002", "P002"]


def test_a_withdrawn_scan_leaves_the_queue_unsent(command, data, scan, port, inbox):
    (queued,) = pacs.queue_for_pacs(data, [scan])
    assert "P001" not in (data / "pacs/queue/scan.json").read_text()
    annotations.add_remark(scan, lambda _: Withdrawn(time_utc=queued.queued_utc, author="me"))
    with storescp(port, inbox, "--promiscuous"):
        assert [one.state for one in pacs.send_to_pacs(data)] == ["withdrawn"]
    assert received(inbox) == pacs.pacs_queue(data) == []


def test_a_cancelled_or_damaged_entry_is_not_sent(command, data, scan, port, inbox):
    command("send", "--later", scan)
    assert command("cancel", "scan")[0] == 0
    assert "not in the queue" in command("cancel", "scan")[2]
    (data / "pacs/queue/scan.json").write_text("{")
    with storescp(port, inbox, "--promiscuous"):
        assert command("send")[0] == 0
    assert "is damaged" in command("queue")[1]
    assert received(inbox) == []


@pytest.mark.parametrize(
    ("option", "value"),
    [("--port", 70000), ("--ae-title", "A\\B"), ("--ae-title", "X" * 17), ("--host", "a b")],
)
def test_a_bad_address_is_refused_by_name(command, data, port, option, value):
    given = {"--host": "127.0.0.1", "--port": port, "--ae-title": "OTHER"} | {option: value}
    status, _, message = command("set", *(part for pair in given.items() for part in pair))
    assert (status, message.startswith(option)) == (2, True)
    assert Outbox(data).destination() == Destination(host="127.0.0.1", port=port, ae_title="STORE")
