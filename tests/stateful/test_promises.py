"""The quick run. `python -m tests.stateful --help` tells how to replay or lengthen it."""

from collections import Counter

import pytest

from tests.stateful.episodes import Options, application, play
from tests.stateful.subjects import SUBJECTS

SEEDS = {"order": range(6), "agent": range(4)}
# The fewest times that each thing must occur, or the run has shown too little.
ORDER = {
    "start": 40,
    "event with values": 20,
    "event without values": 100,
    "bad event": 5,
    "effect": 80,
    "paid without finance": 2,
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
AGENT = {
    "start": 30,
    "effect": 40,
    **{
        f"{what} {where}": least
        for what, least in (
            ("stay", 20),
            ("approved", 15),
            ("ended", 15),
            ("failed", 2),
        )
        for where in ("at the top", "in a child")
    },
    "answer from an older view": 20,
    "stale answer": 15,
    "ambiguous answer": 4,
    "answer to no wait": 15,
    "late event": 10,
    "resume with a timer due": 10,
    "duplicate send": 10,
    "duplicate resolve": 5,
    "doubt beside a wait": 8,
    "resolution: happened": 8,
    "resolution: retry": 8,
    "resolution: did not happen": 1,
    "key shared by two runs": 3,
    "crash": 60,
    "kill": 8,
    **{f"dies in {node}": 2 for node in ("plan", "intro", "prepare", "act")},
    "decline": 5,
    "time out": 10,
    "flake": 3,
    "hold": 10,
    "list": 3,
    "refused: IncompatibleRun": 20,
    "is done": 10,
}
LEAST = {"order": ORDER, "agent": AGENT}
# Their threads make a seed play differently each time, so only the long run has them.
UNREPEATABLE = ("side_by_side", "idempotent_side_by_side")


@pytest.fixture(scope="module", params=SUBJECTS)
def server(request):
    with application(request.param, targets=["postgres"]) as server:
        yield server


def play_all(server, seeds, options, database=None):
    counts = Counter()
    for seed in seeds:
        episode = play(server, seed, options, database)
        if episode.broken:
            pytest.fail(episode.report(), pytrace=False)
        counts += episode.counts
    return counts


def test_the_promises_hold_whatever_happens(server):
    subject, options = server.subject, Options(without=UNREPEATABLE)
    counts = play_all(server, SEEDS[subject], options)
    designs = [x for x in SUBJECTS[subject].designs if x not in options.without]
    least = LEAST[subject] | {f"swap to {name}": 2 for name in designs}
    assert not {kind: counts[kind] for kind in least if counts[kind] < least[kind]}


def test_they_hold_on_postgres(server, postgres_server):
    options = Options("postgres", real_kills=0.5, without=UNREPEATABLE)
    counts = play_all(server, [0], options, postgres_server)
    kinds = ("effect", "crash", "kill", "dies before", "dies committed", "hold")
    assert all(counts[kind] >= 2 for kind in kinds), counts
