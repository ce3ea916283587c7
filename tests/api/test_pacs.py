"""The running service sends to DCMTK's storescp, between scans."""

import psutil
import pydicom
import pytest

from ringscan import pacs
from ringscan_storage.annotations import read_exports
from tests.api.processes import children_running, free_port, until
from tests.api.support import SHORT
from tests.formats.dicom_peers import storescp

pytestmark = pytest.mark.realtime


def senders(service):
    return children_running(service.command, "ringscan_imaging.pacs")


def test_a_scan_is_sent_unasked_and_the_transfer_gives_way_to_the_next(service, tmp_path):
    client, data, port = service.client, service.data_dir, free_port()
    address = {"host": "127.0.0.1", "port": port, "ae_title": "STORE"}
    pacs.set_pacs(data, pacs.Destination(**address, automatic_after_minutes=0))
    try:
        with storescp(port, tmp_path, "--promiscuous") as receiver:
            psutil.Process(receiver.pid).suspend()  # So the transfer cannot finish first.
            plan = SHORT | {"subject": "K-77", "wavelengths_nm": [1064]}
            scan = client.wait(client.start(client.wait(client.prepare(plan), "ready")))
            until(lambda: senders(service))
            following = client.prepare(plan)
            until(lambda: not senders(service))
            assert [one.state for one in pacs.pacs_queue(data)] == ["waiting"]
            psutil.Process(receiver.pid).resume()
            client.abort(following)
            until(lambda: list(client.audit(action="sent_to_pacs")))
    finally:
        pacs.set_pacs(data, None)
    (image,) = map(pydicom.dcmread, tmp_path.iterdir())
    assert (image.PatientID, image.NumberOfFrames) == ("K-77", 10)
    assert [export.path for export in read_exports(scan.path)] == [f"STORE@127.0.0.1:{port}"]
    assert pacs.pacs_queue(data) == []
    logged = [one for one in client.audit(scan_id=scan.id) if "to" in one.detail]
    assert [(one.action, one.detail["to"]) for one in logged] == [
        (action, f"STORE@127.0.0.1:{port}") for action in ("sent_to_pacs", "exported")
    ]
