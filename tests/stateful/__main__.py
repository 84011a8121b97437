"""Play episodes until there are enough, under a cap on memory and time."""

import argparse
import itertools
import resource
import signal
import sys
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

from tests.postgres.server import Server
from tests.stateful.episodes import Options, application, play
from tests.stateful.processes import ROOT
from tests.stateful.stores import STORES
from tests.stateful.subjects import SUBJECTS


def parse():
    parser = argparse.ArgumentParser("python -m tests.stateful", description=__doc__)
    add, usual = parser.add_argument, Options()
    add("--subject", choices=SUBJECTS, default="order")
    add("--seed", type=int, default=0, help="of the first episode")
    add("--episodes", type=int, default=1, help="play at least this many")
    add("--kills", type=int, default=0, help="go on until this many real kills")
    add("--actions", type=int, default=usual.actions, help="in each episode")
    add(
        "--crashes",
        type=float,
        default=usual.crashes,
        help="the share of calls at risk",
    )
    add(
        "--real-kills", type=float, default=usual.real_kills, help="their share, 0 to 1"
    )
    add("--without", action="append", default=[], help="an action, trouble or design")
    add("--store", choices=STORES, default=usual.store)
    add("--gen", type=Path, default=ROOT, help="the checkout whose gen is tested")
    add("--keep-going", action="store_true", help="print one line for each failure")
    add(
        "--megabytes", type=int, default=1024, help="of address space, for each process"
    )
    add("--minutes", type=int, default=60)
    given = parser.parse_args()
    if not (given.gen / "gen" / "__init__.py").exists():
        parser.error(f"{given.gen} is not a checkout of gen")
    return given


def main():
    given = parse()
    without = tuple(given.without)
    options = Options(
        given.store, given.actions, given.crashes, given.real_kills, without
    )
    resource.setrlimit(resource.RLIMIT_AS, (given.megabytes << 20,) * 2)
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("Out of time."))
    signal.alarm(given.minutes * 60)
    counts, failed = Counter(), False
    targets = STORES[given.store].targets
    try:
        with (
            application(given.subject, given.gen.resolve(), without, targets) as server,
            Server() if "postgres" in targets else nullcontext() as database,
        ):
            for seed in itertools.count(given.seed):
                episode = play(server, seed, options, database)
                counts += episode.counts + Counter(episodes=1)
                if episode.broken:
                    failed = True
                    if not given.keep_going:
                        print(episode.report())
                        break
                    where = f"Seed {seed}, action {episode.counts['actions']}"
                    print(f"{where}: {episode.broken}", flush=True)
                if (
                    counts["episodes"] >= given.episodes
                    and counts["kill"] >= given.kills
                ):
                    break
    finally:
        print(", ".join(f"{kind}: {n}" for kind, n in sorted(counts.items())))
    return failed


sys.exit(main())
