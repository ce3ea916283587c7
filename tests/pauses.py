"""A pytest plug-in that says whether the machine's own pauses may explain a run's failures.

The host of a virtual machine may stop a processor. The bench's devices then fall silent, and
ringscan rightly fails the scan. A load does not count: each watcher goes ahead of every process.
"""

import os
import sys
import threading
import time
from collections import defaultdict
from pathlib import Path

from tests.shares import share_of

PAUSE_S = 0.25
"""A reading is overdue 0.4 s after its pulse, and a pause adds to the usual delays."""
_TICK_S = 0.02


def pytest_addoption(parser):
    parser.addoption(
        "--files-to-repeat",
        type=Path,
        required=True,
        help="Gets the test files to run again, if every failure followed a pause.",
    )


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Pauses(config.option.files_to_repeat))


class _Pauses:
    """Tests of one share use the same services, so they are judged and repeated together."""

    def __init__(self, out_path):
        self._out_path = out_path
        self._watching = False
        self._pauses = []
        self._reports_by_share = defaultdict(list)
        self._verdict = None
        for processor in os.sched_getaffinity(0) if sys.platform == "linux" else ():
            threading.Thread(target=self._watch, args=(processor,), daemon=True).start()

    def _watch(self, processor):
        try:
            os.sched_setaffinity(0, {processor})
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
        except PermissionError:
            return
        self._watching, last_s = True, time.time()
        while True:
            time.sleep(_TICK_S)
            before_s, last_s = last_s, time.time()
            if last_s - before_s > PAUSE_S:
                self._pauses.append((before_s, last_s))

    def pytest_runtest_logreport(self, report):
        self._reports_by_share[share_of(report.nodeid)].append(report)

    def _follows_a_pause(self, failure, share):
        # A teardown checks what earlier shares did to a service too, which a repeat would not see.
        return failure.when != "teardown" and any(
            share[0].start < to_s and from_s < failure.stop for from_s, to_s in self._pauses
        )

    def pytest_sessionfinish(self, session):
        if not session.testsfailed or not self._watching:
            return
        paused = [
            share
            for share in self._reports_by_share.values()
            for report in share
            if report.failed and self._follows_a_pause(report, share)
        ]
        if len(paused) < session.testsfailed:
            self._verdict = "Not every failure followed a pause of the machine, so they all stand."
            return
        longest_s = max(to_s - from_s for from_s, to_s in self._pauses)
        self._verdict = (
            f"Each failure followed a pause of the machine, of up to {longest_s:.2f} s. "
            "Those tests and their neighbours run once more, and must pass now."
        )
        files = {report.fspath for share in paused for report in share}
        self._out_path.write_text("\n".join(sorted(files)), encoding="utf-8")

    def pytest_terminal_summary(self, terminalreporter):
        if self._verdict:
            terminalreporter.write_line(self._verdict)
