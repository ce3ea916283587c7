import pytest

from tests.storage.scans import complete


@pytest.fixture
def path(tmp_path):
    return tmp_path / "scan.zarr"


@pytest.fixture
def scan(path):
    return complete(path)
