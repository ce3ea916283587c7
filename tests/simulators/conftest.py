import pytest

from ringscan_simulators.process import run_bench
from ringscan_simulators.settings import BenchSettings
from tests.simulators.desk import Desk
from tests.simulators.sockets import SocketBench


@pytest.fixture
def desk():
    return Desk()


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    """A small bench in a process of its own, which one module's tests share."""
    rig_path = tmp_path_factory.mktemp("bench") / "rig.toml"
    with run_bench(BenchSettings.small(stamp_blocks=True), rig_path):
        yield SocketBench(rig_path)
