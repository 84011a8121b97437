"""The long comparison: `python -m tests.rules --specs 10000`."""

import argparse
import json
import logging
import resource
import signal
import sys
import traceback
from collections import Counter

from tests.rules.trial import Trial

COLUMNS = ("faults", "safe", "safe by values", "refused")


def parse():
    parser = argparse.ArgumentParser(prog="python -m tests.rules")
    add = parser.add_argument
    add("--specs", type=int, default=10_000)
    add("--seed", type=int, default=0, help="the first")
    add(
        "--build-every", type=int, default=1, help="run the code of one spec in so many"
    )
    add("--refusals", action="store_true", help="print each safe thing that is refused")
    add("--megabytes", type=int, default=2048, help="of address space")
    add("--minutes", type=int, default=120)
    return parser.parse_args()


def report(seen):
    kinds = sorted({key[0] for key in seen if key[-1] in COLUMNS and len(key) == 2})
    print(" " * 16, *(f"{column:>14}" for column in COLUMNS))
    for kind in kinds:
        print(f"{kind:16}", *(f"{seen[kind, column]:14}" for column in COLUMNS))
    for key in sorted(seen, key=str):
        if key[0] not in kinds:
            print(f"{key if isinstance(key, str) else ' '.join(key)}: {seen[key]}")


def main():
    given, seen = parse(), Counter({"disagreements": 0})
    resource.setrlimit(resource.RLIMIT_AS, (given.megabytes << 20,) * 2)
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("Out of time."))
    signal.alarm(given.minutes * 60)
    logging.disable()
    try:
        for seed in range(given.seed, given.seed + given.specs):
            trial = Trial(seed, seen)
            try:
                trial.compare()
                if seed % given.build_every == 0:
                    trial.run()
            except Exception:  # noqa: BLE001 - go on, to count them all
                seen["disagreements"] += 1
                spec, why = json.dumps(trial.spec), traceback.format_exc(-2)
                print(f"seed {seed}: {spec}\n{why}", flush=True)
            if given.refusals and trial.refusals:
                print(f"seed {seed} refused: {trial.refusals}", flush=True)
    finally:
        report(seen)
    return (
        seen["disagreements"] or 100 * seen["safe specs refused"] > seen["safe specs"]
    )


if __name__ == "__main__":
    sys.exit(bool(main()))
