"""One `ringscan serve --simulate`, which the commands find as a user's would: with no settings."""

import json
import re
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest

from ringscan import Client
from ringscan.cli import main
from ringscan.testing import Bench
from tests.api.processes import command, private_environment, start_early
from tests.api.support import return_to_standby


@dataclass
class Service:
    home: Path
    client: Client
    bench: Bench


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    def json(self):
        return json.loads(self.stdout)


@pytest.fixture(scope="package")
def shared_service(tmp_path_factory):
    home = tmp_path_factory.mktemp("cli")
    with command(home, "serve", "--simulate", "--small", "--port", 0) as serving:
        url, token = serving.link()
        bench_url = re.search(r"control is at (\S+)", serving.stderr)[1]
        with Client(url, token) as client, closing(Bench(bench_url, pid=0)) as bench:
            yield Service(home, client, bench)
        serving.press_ctrl_c()
        assert serving.finish() == 0
        assert "Traceback" not in serving.stderr


@pytest.fixture(scope="package")
def whole_demo(tmp_path_factory):
    with command(tmp_path_factory.mktemp("demo"), "demo", "--small", "--json") as demo:
        yield demo


@pytest.fixture(scope="package", autouse=True)
def _start_the_demo_early(request):
    start_early(request, "whole_demo")


@pytest.fixture
def service(shared_service, ringscan, monkeypatch):
    for name, value in private_environment(shared_service.home).items():
        monkeypatch.setenv(name, value)
    yield shared_service
    return_to_standby(shared_service.client, shared_service.bench)


@pytest.fixture
def ringscan(capsys, monkeypatch, tmp_path):
    """Runs a command in this process, which is quick. Not for those that catch Ctrl-C."""
    for name, value in private_environment(tmp_path).items():
        monkeypatch.setenv(name, value)

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        return Result(ended.value.code, *capsys.readouterr())

    return run
