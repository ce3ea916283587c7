import os
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """Public reference data, which is kept beside the checkout and not in it."""
    if not SHARED_DATA.is_dir():
        missing = pytest.fail if os.environ.get("RINGSCAN_REQUIRE_ALL_TESTS") else pytest.skip
        missing("the reference data is not at ../shared/data")
    return SHARED_DATA
