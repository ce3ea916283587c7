import gc
import os
from pathlib import Path

import pytest

from ringscan_storage import files

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

# By default, looking for garbage among the libraries' millions of objects takes a tenth of the run.
gc.set_threshold(50_000, 5, 5)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _private_state(tmp_path_factory):
    """ringscan remembers each device's state folder for its user, who is not these tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_STATE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
            patch.setenv(name, str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def _no_waiting_for_the_drive(request, monkeypatch):
    """Only a power cut shows what a flush did, and storage's tests model that. They flush for real,
    as do real processes and every test on Windows, which is strict about what it flushes."""
    for_real = request.path.parent.name == "storage" or request.node.get_closest_marker("realtime")
    if not for_real and os.name != "nt":
        monkeypatch.setattr(os, "fsync", os.fstat)
        monkeypatch.setattr(files, "_SYNCS_AT_ONCE", 1)  # With no waits, threads share nothing.


@pytest.fixture(scope="session")
def shared_data():
    """Public reference data, which is kept beside the checkout and not in it."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the reference data is not at ../shared/data")
    return SHARED_DATA


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where everything has been installed, a skip would hide a test that has stopped running."""
    report = yield
    if report.skipped and os.environ.get("RINGSCAN_REQUIRE_ALL_TESTS"):
        report.outcome, report.longrepr = "failed", f"No test may skip here. {report.longrepr}"
    return report
