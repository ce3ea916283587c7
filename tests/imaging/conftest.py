import shutil

import pytest

from tests.imaging.scans import take


@pytest.fixture(scope="session")
def _small_scan(tmp_path_factory):
    return take(tmp_path_factory.mktemp("small") / "scan.zarr", duration_s=1, z_mm=(16, 24))


@pytest.fixture
def scan(_small_scan, tmp_path):
    """A short two-colour sweep on the small ring, which a test may change."""
    return shutil.copytree(_small_scan, tmp_path / "scan.zarr")
