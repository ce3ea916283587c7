import pytest

from ringscan_simulators.virtual import VirtualRuntime
from tests.drivers.transcript import Transcript


@pytest.fixture
def runtime():
    with VirtualRuntime() as runtime:
        yield runtime


@pytest.fixture
def link(runtime):
    return Transcript(runtime)
