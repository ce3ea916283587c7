"""How the time and memory of each command grow, from one input to another ten times its size.

    python -m benchmarks.growth [INPUT ...] [--keep DIR] [--profile]

Each command is one call of the library, and runs in a fresh process whose imports are done, so
`benchmarks.start_up` gives the rest of its time. Times are CPU seconds, with the numerical
libraries held to one thread. Memory is what the command adds to that process at its peak.
"""

import argparse
import cProfile
import io
import multiprocessing
import os
import pkgutil
import resource
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

os.environ.update(NUMBA_NUM_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import ringscan_analysis
from benchmarks.growth_analyses import ANALYSES
from benchmarks.growth_inputs import INPUTS, pacs_for
from ringscan.cli import COMMANDS, main

SCALES = 1, 10
ALLOWANCE = 1.2
"""Over the job's own growth, for the noise of a single timing."""


def import_everything():
    analyses = pkgutil.walk_packages(ringscan_analysis.__path__, "ringscan_analysis.")
    names = [one.name for one in analyses] + [module for module, *_ in COMMANDS.values()]
    for name in (*names, "ringscan.study.keeping", "ringscan.study.subjects", "highdicom"):
        if not name.endswith((".sam", ".shape_networks", ".embedding")):  # These need PyTorch.
            pkgutil.resolve_name(name)


def cost(line, profile_path):
    def peak_mb():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3

    profile, before_mb, before_s = (
        cProfile.Profile(time.thread_time),
        peak_mb(),
        time.process_time(),
    )
    with redirect_stdout(said := io.StringIO()), redirect_stderr(said):
        try:
            profile.runcall(main, line.split()) if profile_path else main(line.split())
        except SystemExit as ended:
            if ended.code:
                raise RuntimeError(f"ringscan {line}: {said.getvalue()[-400:]}") from None
    if profile_path:
        profile.dump_stats(profile_path)
    return time.process_time() - before_s, peak_mb() - before_mb


def in_a_fork(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(work, *arguments).result()


def costs_at(folder, make, scale, profile):
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "vault").mkdir(parents=True)
    with chdir(folder):
        lines = in_a_fork(make, scale)
        with pacs_for(lines):
            return [
                (line, *in_a_fork(cost, line, profile and f"{n}.prof"))
                for n, line in enumerate(lines)
            ]


def run():
    inputs = {make.__name__: make for make in (*INPUTS, *ANALYSES)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("inputs", nargs="*", default=inputs, help=", ".join(inputs))
    parser.add_argument("--keep", type=Path, help="keep the inputs and results here")
    parser.add_argument("--profile", action="store_true", help="leave cProfile's files among them")
    options = parser.parse_args()
    import_everything()
    job, met = SCALES[1] / SCALES[0], []
    print(f"| Command | Small, s | Large, s | Growth (the job's is {job:g}) | Memory, MB | |")
    print("| --- " * 6 + "|")
    for name in options.inputs:
        with tempfile.TemporaryDirectory(prefix="ringscan-benchmark-") as temporary:
            folder, make = options.keep or Path(temporary), inputs[name]
            both = [costs_at(folder / f"{name}-{n}", make, n, options.profile) for n in SCALES]
        print(f"| **{make.__doc__}** |" + " |" * 5)
        for (line, small_s, small_mb), (_, large_s, large_mb) in zip(*both, strict=True):
            met.append(large_s <= ALLOWANCE * job * small_s)
            print(
                f"| `{line}` | {small_s:.2f} | {large_s:.2f} | {large_s / small_s:.1f} "
                f"| {small_mb:.0f}, {large_mb:.0f} | {'met' if met[-1] else 'MISSED'} |",
                flush=True,
            )
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(run())
