import pytest

from tests.simulators.desk import Desk


@pytest.fixture
def desk():
    return Desk()
