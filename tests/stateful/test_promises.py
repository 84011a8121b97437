"""The quick run. `python -m tests.stateful --help` tells how to replay or lengthen it."""

from collections import Counter

import pytest

from tests.stateful.episodes import Options, application, play
from tests.stateful.stores import STORES

SEEDS = range(6)
# The fewest times that each thing must occur, or the run has shown too little.
LEAST = {
    "start": 40,
    "event with values": 20,
    "event without values": 100,
    "bad event": 5,
    "effect": 80,
    "duplicate start": 5,
    "duplicate send": 20,
    "duplicate resolve": 10,
    "duplicate meets a doubt": 2,
    "resolution: happened": 8,
    "resolution: retry": 5,
    "resolution: did not happen": 1,
    "crash": 60,
    "kill": 10,
    **{
        f"dies {when}": 8
        for when in (
            "before",
            "between rows",
            "uncommitted",
            "committed",
            "entered",
            "leaving",
        )
    },
    **{
        f"dies in {node}": 2
        for node in ("draft", "ask", "annotate", "pay", "pack", "ship")
    },
    "decline": 5,
    "time out": 10,
    "edit": 5,
    "hold": 10,
    "restart": 5,
    "list": 5,
    "refused: IncompatibleRun": 20,
    "refused: rejected": 30,
    "is done": 10,
    "copy": 5,
    "copy from a body": 5,
}


@pytest.mark.parametrize("store", STORES)
def test_the_promises_hold_whatever_happens(store):
    options, counts = Options(store), Counter()
    with application() as server:
        for seed in SEEDS:
            episode = play(server, seed, options)
            if episode.broken:
                pytest.fail(episode.report(), pytrace=False)
            counts += episode.counts
    least = LEAST | {f"swap to {name}": 2 for name in options.designs}
    assert not {kind: counts[kind] for kind in least if counts[kind] < least[kind]}
