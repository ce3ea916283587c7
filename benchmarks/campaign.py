"""The seeded fault campaign at full length. tests/campaign.py has its rules."""

import argparse
import logging
import sys
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.campaign import run_campaign_seed


def run(seed):
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory(prefix="ringscan-benchmark-") as folder:
        try:
            return run_campaign_seed(seed, Path(folder))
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
    with ProcessPoolExecutor(options.processes) as pool:
        for done, result in enumerate(pool.map(run, seeds, chunksize=10), 1):
            passed += filter(None, [result])
            if done % 250 == 0:
                print(f"{done} of {options.runs} runs", file=sys.stderr, flush=True)
    print(f"{options.runs} runs, {options.runs - len(passed)} violations.")
    print(f"Highest skin exposure: {max(one.worst_ratio for one in passed):.3f} of the limit.")
    for field in ("mishap", "phase", "outcome"):
        counts = Counter(str(getattr(one, field)) for one in passed).most_common()
        print(f"By {field}: {', '.join(f'{name} {count}' for name, count in counts)}.")
    return 0 if len(passed) == options.runs else 1


if __name__ == "__main__":
    sys.exit(main())
