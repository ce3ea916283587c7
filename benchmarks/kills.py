"""Kills and freezes the service's processes at random moments, and checks each recovery."""

import argparse
import itertools
import random
import sys
import tempfile
import traceback
from pathlib import Path

from tests.crashes import LIGHT_ENDS_WITHIN_S, PHASES, VICTIMS, crash

LONGEST_DELAY_S = {"preparing": 2.5, "ready": 1, "countdown": 2.5, "acquiring": 5, "saving": 0.2}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--freezes", type=int, default=15, help="15 cover each victim and phase")
    options = parser.parse_args()
    dice = random.Random(0)
    every_case = list(itertools.product(VICTIMS, PHASES))
    lit_cases = itertools.cycle([(victim, "acquiring") for victim in VICTIMS])
    all_well = True
    print("| Blow | Recovered | Longest light after it, one process living |\n| --- | --- | --- |")
    for blow, count in (("kill", options.kills), ("freeze", options.freezes)):
        cases = itertools.islice(itertools.chain(every_case, every_case, lit_cases), count)
        light_s = []
        for n, (victim, phase) in enumerate(cases):
            delay_s = dice.uniform(0, LONGEST_DELAY_S[phase])
            print(f"{blow} {n + 1}/{count}: {victim}, {phase} + {delay_s:.2f} s", file=sys.stderr)
            with tempfile.TemporaryDirectory(prefix="ringscan-benchmark-") as home:
                try:
                    result = crash(Path(home), blow, victim, phase, delay_s)
                except AssertionError:
                    traceback.print_exc()
                    continue
            light_s.append(0 if victim == "both" else result.light_after_s)
        longest = f"{max(light_s, default=0):.2f} s (limit {LIGHT_ENDS_WITHIN_S} s)"
        print(f"| {blow} | {len(light_s)} of {count} | {longest} |", flush=True)
        all_well &= len(light_s) == count
    return 0 if all_well else 1


if __name__ == "__main__":
    sys.exit(main())
