"""What `make test` runs: the real-time tests, and the others in the time that those leave free.

Arguments are passed on to every run of pytest.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import pytest

from ringscan_drivers.priority import lower_priority, lower_session_priority

PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "tests.shares", "--no-loadscope-reorder"]
REAL_TIME = ["-m", "realtime", "-n", "3"]
"""A fourth worker would only take time from the other half, and margin from these."""
VIRTUAL = ["-m", "not realtime", "-n", "2", "--timeout", "1200"]
"""The timeout is on the wall clock, and these get only what is left of the processor."""
WARM_UP = "from ringscan_imaging.jobs.warm_up import warm_up; warm_up()"
KEEP_MEMORY = (
    "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=4294967296:"
    "glibc.malloc.top_pad=16777216:glibc.malloc.hugetlb=1"
)
"""Or glibc returns each large array's pages to the kernel, which must clear them for the next.
The real-time tests keep the allocator that a lab has."""


def run_in_real_time(arguments):
    """Failures that followed a pause of the machine get one more run."""
    command = [*PYTEST, *REAL_TIME, *arguments]
    with TemporaryDirectory() as folder:
        to_repeat = Path(folder, "files")
        run = subprocess.run([*command, "-p", "tests.pauses", f"--files-to-repeat={to_repeat}"])
        if run.returncode == pytest.ExitCode.TESTS_FAILED and to_repeat.exists():
            run = subprocess.run([*command, *to_repeat.read_text("utf-8").splitlines()])
    return run


def main(arguments):
    # The tests start hundreds of processes. Each would compile ringscan, and spin idle threads.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with TemporaryFile() as report, TemporaryDirectory(ignore_cleanup_errors=True) as tables:
        os.environ["RINGSCAN_BENCH_CACHE"] = tables
        virtual = subprocess.Popen(
            [*PYTEST, *VIRTUAL, *arguments],
            stdout=report,
            stderr=report,
            start_new_session=True,
            env=os.environ | {"GLIBC_TUNABLES": KEEP_MEMORY},
        )
        try:
            lower_priority(virtual.pid)
            lower_session_priority(virtual.pid, lowered=True)
            # Once, and not in each of the first services, beside its first scan.
            subprocess.run([sys.executable, "-c", WARM_UP], check=True)
            print("The real-time tests. The others are running too, and report below.", flush=True)
            real_time = run_in_real_time(arguments)
            print("The tests on the virtual clock.", flush=True)
            virtual.wait()
        finally:
            if virtual.poll() is None:  # Ctrl-C does not reach another session.
                os.killpg(virtual.pid, signal.SIGTERM)
        report.seek(0)
        sys.stdout.buffer.write(report.read())
    return real_time.returncode or virtual.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
