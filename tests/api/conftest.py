"""One real service on the small bench, shared by these tests and left in standby by each."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import httpx2
import pytest

from ringscan import Client
from ringscan.testing import Bench
from ringscan_simulators.process import run_bench
from ringscan_simulators.settings import BenchSettings
from tests.api.processes import Command, command
from tests.api.support import CONSOLE_ORIGIN, pulses, return_to_standby


@dataclass
class Service:
    url: str
    token: str
    client: Client
    bench: Bench
    home: Path
    data_dir: Path
    rig_path: Path
    command: Command

    def http(self, token=None):
        headers = {"authorization": f"Bearer {token}"} if token else {}
        return httpx2.Client(
            base_url=f"{self.url}/api/v1",
            headers=headers,
            trust_env=False,
            verify=False,
            timeout=30,
        )


@pytest.fixture(scope="package")
def shared_service(tmp_path_factory):
    home = tmp_path_factory.mktemp("api")
    data_dir, rig_path = home / "data", home / "rig.toml"
    options = ["--port", 0, "--data", data_dir, "--allow-origin", CONSOLE_ORIGIN]
    with (
        run_bench(BenchSettings.small(), rig_path) as process,
        closing(Bench(process.url, process.pid)) as bench,
        command(home, "serve", "--rig", rig_path, *options) as serving,
    ):
        url, token = serving.link()
        with Client(url, token) as client:
            yield Service(url, token, client, bench, home, data_dir, rig_path, serving)
        serving.press_ctrl_c()
        assert serving.finish() == 0
        assert "Traceback" not in serving.stderr


@pytest.fixture
def service(shared_service):
    yield shared_service
    return_to_standby(shared_service.client, shared_service.bench)


@pytest.fixture
def operator(service):
    with service.http(service.token) as http:
        yield http


@pytest.fixture(scope="package")
def viewer_token(shared_service):
    return shared_service.client.add_token("ward-screen", "viewer").token


@pytest.fixture
def viewer(service, viewer_token):
    with service.http(viewer_token) as http:
        yield http


@pytest.fixture
def stranger(service):
    with service.http() as http:
        yield http


@pytest.fixture(scope="package")
def first_scan(shared_service):
    """A completed two-colour volume, with the pulses that the bench saw. Its labels are hostile."""
    before = len(pulses(shared_service.bench))
    plan = {
        "kind": "volume",
        "subject": "../../x'; DROP TABLE scans",
        "visit": "C:\\..\\nul",
        "position": "/tmp/<b>",
        "side": "right",
        "duration_s": 0.5,
        "z_end_mm": 1.5,
    }
    scan = shared_service.client.run(plan)
    assert scan.outcome == "completed", scan.reason
    return scan, pulses(shared_service.bench)[before:]


@pytest.fixture
def completed(first_scan):
    return first_scan[0]
