"""The seeded fault campaign at full length. tests/campaign.py has its rules."""

import argparse
import gc
import logging
import shutil
import sys
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from ringscan_simulators.sonixdaq import library
from tests.campaign import run_campaign_seed


def run(stand_in, seed):
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory(prefix="ringscan-benchmark-") as folder:
        # The library's folder names the ports of one bench, so runs cannot share it.
        own, rig = shutil.copytree(stand_in, Path(folder, "stand-in")), Path(folder, "rig")
        rig.mkdir()
        try:
            return run_campaign_seed(seed, rig, own)
        except Exception:  # noqa: BLE001  Any failure is a violation, and the others still run.
            print(f"Seed {seed}:\n{traceback.format_exc()}", file=sys.stderr, flush=True)
            return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--processes", type=int)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.runs)
    passed = []
    gc.freeze()  # Collections would otherwise take a tenth of the time.
    gc.set_threshold(50_000)
    with tempfile.TemporaryDirectory() as stand_in, ProcessPoolExecutor(options.processes) as pool:
        library.build(Path(stand_in))
        each = map if options.processes == 1 else partial(pool.map, chunksize=10)
        for done, result in enumerate(each(partial(run, Path(stand_in)), seeds), 1):
            passed += filter(None, [result])
            if done % 100 == 0:
                print(
                    f"{done} of {options.runs} runs, {done - len(passed)} violations",
                    file=sys.stderr,
                    flush=True,
                )
    print(f"{options.runs} runs, {options.runs - len(passed)} violations.")
    print(f"Highest skin exposure: {max(one.worst_ratio for one in passed):.3f} of the limit.")
    for name in sorted({one.arrangement for one in passed}):
        runs = [one for one in passed if one.arrangement == name]
        stops_s = [one.stop_s for one in runs if one.stop_s is not None]
        print(
            f"{name}: {len(runs)} runs; of {len(stops_s)} stops amid light, the latest pulse came "
            f"{1000 * max(stops_s, default=0):.0f} ms after."
        )
    for field in ("mishap", "phase", "outcome"):
        counts = Counter(str(getattr(one, field)) for one in passed).most_common()
        print(f"By {field}: {', '.join(f'{name} {count}' for name, count in counts)}.")
    return 0 if len(passed) == options.runs else 1


if __name__ == "__main__":
    sys.exit(main())
