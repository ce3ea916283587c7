"""A pytest plug-in that deals the tests out to xdist's workers, in shares that are always the same.

The tests of a share run in order on one worker. So what they have in common is made once, and what
a test finds in a shared service does not depend on which worker happened to be free.
"""

import pytest
from xdist.scheduler import LoadScopeScheduling

SHARES = [
    ("console/test_review.py", "console/test_trouble.py"),
    ("console/",),
    ("api/",),
    ("sequencer/test_processes.py",),
    ("cli/",),
    ("console/test_outages.py",),
    ("test_tutorials.py",),
    ("console/test_study.py",),
    ("console/test_reading.py",),
    ("windows/",),
    ("drivers/test_senders.py",),
    ("sequencer/test_faults.py",),
    ("sequencer/test_campaign.py",),
    ("analysis/",),
    ("imaging/",),
    ("study/",),
    ("formats/",),
    ("calibration/",),
]
"""The longest come first, but for those that would compile kernels beside the suite's own warm-up.
Every other file is a share of its own, and comes after these."""


def share_of(test_id):
    """Its place in the queue, and its name. The longest beginning that fits decides."""
    file = test_id.partition("::")[0]
    fitting = [
        (len(beginning), place)
        for place, share in enumerate(SHARES)
        for beginning in share
        if file.startswith(f"tests/{beginning}")
    ]
    return (max(fitting)[1], "") if fitting else (len(SHARES), file)


class _Scheduling(LoadScopeScheduling):
    def _split_scope(self, nodeid):
        return str(share_of(nodeid))


def pytest_xdist_make_scheduler(config, log):
    return _Scheduling(config, log)


def _says_realtime(path):
    return b"mark.realtime" in path.read_bytes()


def pytest_ignore_collect(collection_path, config):
    """Importing the other files would cost each worker seconds."""
    if config.option.markexpr == "realtime" and collection_path.match("test_*.py"):
        return not _says_realtime(collection_path) or None
    return None


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for path in {item.path for item in items if item.get_closest_marker("realtime")}:
        assert _says_realtime(path), f"{path} must name its marker, or its tests would never run."
    yield
    items.sort(key=lambda item: share_of(item.nodeid))
