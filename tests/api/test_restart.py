"""Starting a service: on a rig or folder that is taken, and on what an earlier one left."""

import shutil
import ssl
from pathlib import Path

import pytest
import trustme

from ringscan import ApiError, Client, Unreachable
from ringscan_simulators.process import run_bench
from ringscan_simulators.settings import BenchSettings
from tests.api.processes import command
from tests.api.support import LONG, SHORT

pytestmark = pytest.mark.realtime


@pytest.fixture(scope="module")
def second_rig(tmp_path_factory):
    with run_bench(BenchSettings.small(), tmp_path_factory.mktemp("rig") / "rig.toml") as bench:
        yield bench.rig_path


def test_a_second_service_on_the_same_rig_or_data_folder_is_refused(service, second_rig, tmp_path):
    alias = tmp_path / "alias.toml"
    alias.symlink_to(service.rig_path)
    serve = (tmp_path, "serve", "--port", 0, "--rig")
    with (
        command(*serve, alias, "--data", tmp_path / "data") as same_rig,
        command(*serve, second_rig, "--data", service.data_dir) as same_data,
    ):
        assert (same_rig.finish(), same_data.finish()) == (1, 1)
    assert "already using the rig" in same_rig.stderr
    assert "already using the data folder" in same_data.stderr
    assert service.client.rig().state == "standby"


def test_the_index_is_rebuilt_and_records_outlast_a_restart(
    service, completed, second_rig, tmp_path
):
    completed = service.client.wait_for_jobs(completed, timeout_s=120)
    data_dir = tmp_path / "data"
    for name in ("a.zarr", "b-copy.zarr"):
        shutil.copytree(completed.path, data_dir / name)
    (data_dir / "foreign.zarr").mkdir()
    serve = (tmp_path, "serve", "--port", 0, "--rig", second_rig, "--data")

    with command(*serve, data_dir) as first, Client(*first.link()) as client:
        [found] = client.scans()
        lost_with_the_index = {"path", "prepare_checks", "energy_mj", "reconstruction"}
        assert found.model_dump(exclude=lost_with_the_index) == completed.model_dump(
            exclude=lost_with_the_index
        )
        viewer = client.add_token("screen", "viewer").token
        revoked = client.add_token("gone", "operator").token
        client.revoke_token("gone")
        stopped = client.prepare(SHORT)
        fault = client.stop().fault
        first.press_ctrl_c()
        assert first.finish() == 0
    assert "b-copy.zarr is not listed" in first.stderr
    assert "foreign.zarr is not listed" in first.stderr

    moved = data_dir.rename(tmp_path / "moved")
    with command(*serve, moved) as second:
        url, token = second.link()
        assert token == first.link()[1]
        with Client(url, viewer) as client:
            scans = list(client.scans())
            assert client.rig().fault == fault
            actions = [entry.action for entry in client.audit()]
        with Client(url, revoked) as client, pytest.raises(ApiError, match="revoked"):
            client.rig()
    assert [(scan.id, scan.outcome) for scan in scans] == [
        (stopped.id, "aborted"),
        (completed.id, "completed"),
    ]
    assert scans[1].verdict == "good"
    assert Path(scans[1].path) == moved / "a.zarr"
    counted = ("service_started", "service_stopped", "fault", "scan_ended")
    assert [actions.count(action) for action in counted] == [2, 1, 1, 1]


def test_over_tls_a_plan_over_the_limit_is_refused(second_rig, tmp_path):
    authority, trusting = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.configure_trust(trusting)
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    issued.private_key_pem.write_to_path(tmp_path / "key.pem")
    tls = ("--tls-cert", tmp_path / "cert.pem", "--tls-key", tmp_path / "key.pem")
    hot_spot = tmp_path / "rig.toml"
    hot_spot.write_text(second_rig.read_text().replace("peak_to_mean = 1", "peak_to_mean = 3"))

    with command(tmp_path, "serve", "--port", 0, "--rig", hot_spot, *tls) as serving:
        url, token = serving.link()
        assert url.startswith("https://127.0.0.1:")
        with Client(url, token, tls=trusting) as client:
            assert client.check(LONG).refusal.kind == "exposure-over-limit"
            with pytest.raises(ApiError, match="It would pass with") as refusal:
                client.prepare(LONG)
            assert (refusal.value.status, list(client.scans())) == (422, [])
        with Client(url, token) as client, pytest.raises(Unreachable, match="SSL_CERT_FILE"):
            client.rig()
        with Client(url.replace("https", "http"), token) as client, pytest.raises(Unreachable):
            client.rig()
