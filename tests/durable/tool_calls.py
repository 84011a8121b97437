"""Processes that answer three tool calls. They import little, so they start quickly."""

import importlib
import itertools
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

from tests.durable import processes as p

ANSWERS = {
    "review[0]/confirm": ("approve", None),
    "review[1]/confirm": ("approve", {"text": "B"}),
    "review[2]/confirm": ("reject", None),
}


def where(module):
    """For another process to import it."""
    return str(Path(module.__file__).parent.parent), module.__name__


def runner(located, folder, boundary=lambda: None):
    def act(state, key):
        boundary()
        p.note(folder, f"effect {state.text} {key}")
        boundary()
        return {"results": [f"did {state.text}"]}

    sys.path.append(located[0])
    nodes = SimpleNamespace(review=SimpleNamespace(act=act))
    return importlib.import_module(located[1]).Runner(nodes, folder / "runs.db")


def die_at_boundary(located, folder, number, together):
    passed = itertools.count()
    boundary = lambda: next(passed) == number and p.die()
    runs = runner(located, folder, boundary)
    module = sys.modules[located[1]]
    p.watch_commits(folder, boundary, type(runs._archive.store.database))
    runs.start(module.State(), id="1")
    for at, answer in ANSWERS.items():
        runs.send("1", *answer, at=at, advance=not together)
    runs.resume("1")


def answer(located, folder, barrier, at, version):
    runs = runner(located, folder)
    barrier.wait(60)
    while True:
        with suppress(sys.modules[located[1]].Busy):
            run = runs.send("1", *ANSWERS[at], at=at, version=version)
            return p.note(folder, "refused" if run.rejected else "accepted")
