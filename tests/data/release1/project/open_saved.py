"""Open each run in `../saved`, and take it to its end.

python open_saved.py RESULTS sync|async
"""

import asyncio
import json
import pickle
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from functools import cache, partial
from pathlib import Path

from bodies import Calls
from observing import gen, report, seen

from generated import batch, order, poll

SAVED = Path("../saved")
ASYNC = sys.argv[2] == "async"
MODULES = {"order": order, "poll": poll, "batch": batch}
# Each database's runs, as [graph, id, the bodies that fail in a second trial].
RUNS = json.loads((SAVED / "index.json").read_text())


class InMemory:
    def __init__(self, module, nodes):
        self.module, self.nodes = module, nodes

    def resume(self, run):
        if ASYNC:
            return asyncio.run(self.module.advance_async(run, self.nodes))
        return self.module.advance(run, self.nodes)

    def send(self, run, event):
        return self.resume(self.module.step(run, event, version=run.version))

    def resolve(self, run, **verdict):
        return self.resume(self.module.resolve(run, **verdict))


class InDatabase:
    def __init__(self, module, nodes, path):
        self.runner = (module.AsyncRunner if ASYNC else module.Runner)(nodes, path)

    def call(self, method, *arguments, **options):
        result = getattr(self.runner, method)(*arguments, **options)
        return asyncio.run(result) if ASYNC else result

    def resume(self, run):
        return self.call("resume", run.id)

    def send(self, run, event):
        return self.call("send", run.id, event, version=run.version)

    def resolve(self, run, **verdict):
        return self.call("resolve", run.id, **verdict)


def finish(driver, run, calls):
    """Each stop on the way to the end. An order goes round until its limit."""
    stops = []
    while run.status not in ("done", "failed") and len(stops) < 20:
        if run.status == "ready":
            run = driver.resume(run)
        elif run.status == "in_doubt":
            run = driver.resolve(run, happened=False, retry=not stops)
        else:
            run = driver.send(run, "approve" if run.current == "review" else "again")
        stops.append([run.status, run.current, run.version])
    return {"stops": stops, "end": seen(run), "calls": calls.made()}


def value(path):
    module = MODULES[path.name.partition("-")[0]]
    load = pickle.loads if path.suffix == ".pickle" else module.loads
    run, calls = load(path.read_bytes()), Calls(module)
    return {
        "opened": seen(run, words=True),
        "events": module.events(run),
        "equals its JSON": run == module.loads(path.with_suffix(".json").read_text()),
        "survives dumps": module.loads(module.dumps(run)) == run,
        "survives pickle": pickle.loads(pickle.dumps(run)) == run,
        **finish(InMemory(module, calls.nodes), run, calls),
    }


def copied(name):
    """A copy of the database, and of the log that a killed process left beside it."""
    folder = Path(tempfile.mkdtemp(dir="."))
    for path in SAVED.glob(f"{name}*"):
        shutil.copy(path, folder)
    return folder / name


def printed(*words):
    code, out = gen(*words, "--json")
    assert code == 0, out
    return json.loads(out)


def settled(summary):
    """Without what the release printed wrongly for a run that died in an effect."""
    if summary["id"].startswith("killed in charge"):
        return {k: v for k, v in summary.items() if k not in ("version", "error")}
    return summary


def show(path, graph, id):
    return settled(printed("runs", "show", id, "--graph", graph, "--db", path))


def stored(path, graph, id, failing=()):
    calls = Calls(MODULES[graph], failing)
    driver = InDatabase(MODULES[graph], calls.nodes, path)
    run, before = driver.call("get", id), show(path, graph, id)
    ending = finish(driver, run, calls)
    after = show(path, graph, id)
    return {
        "opened": seen(run, words=True),
        "printed": before,
        **ending,
        "the end is saved": seen(driver.call("get", id)) == ending["end"],
        "printed afterwards": {
            "visited": after["visited"],
            "history": after["history"][: len(before["history"])],
        },
    }


@cache
def in_a_copy(name, *run):
    return stored(copied(name), *run)


def failing_on(name, graph, id, failing):
    """How many attempts are left shows only if the body goes on failing."""
    result = stored(copied(name), graph, id, failing)
    attempts = [call for call in result["calls"] if call[0] in failing]
    return {"stops": result["stops"], "end": result["end"], "attempts": attempts}


def in_one_file(name):
    """Going on with one run must not disturb the others in its file."""
    path = copied(name)
    return {
        f"{graph} {id}": stored(path, graph, id) == in_a_copy(name, graph, id)
        for graph, id, _ in RUNS[name]
    }


def content(path):
    with closing(sqlite3.connect(path)) as database:
        version = database.execute("PRAGMA user_version").fetchone()
        return version, list(database.iterdump())


def only_reading(name):
    path, listed = copied(name), {}
    summaries = [settled(run) for run in printed("runs", "list", "--db", path)]
    for graph, module in MODULES.items():
        driver = InDatabase(module, Calls(module).nodes, path)
        for status in (
            None,
            "ready",
            "running",
            "waiting",
            "in_doubt",
            "done",
            "failed",
        ):
            runs = driver.call("list", status=status)
            listed[f"{graph} {status}"] = [
                [run.id, run.status, run.version, run == driver.call("get", run.id)]
                for run in runs
            ]
    for graph, id, _ in RUNS[name]:
        show(path, graph, id)
    graph, id, _ = RUNS[name][0]
    drawn, _ = gen("diagram", "--run", id, "--graph", graph, "--db", path)
    return {
        "printed": summaries,
        "listed": listed,
        "diagram's exit status": drawn,
        "unchanged": content(path) == content(copied(name)),
    }


cases = {
    path.name: partial(value, path)
    for path in sorted(SAVED.glob("*-*"))
    if path.suffix in (".json", ".pickle")
}
for name, runs in RUNS.items():
    cases[f"{name}: only reading"] = partial(only_reading, name)
    cases[f"{name}: all in one file"] = partial(in_one_file, name)
    for graph, id, failing in runs:
        cases[f"{name}: {graph} {id}"] = partial(in_a_copy, name, graph, id)
        if failing:
            trial = partial(failing_on, name, graph, id, failing)
            cases[f"{name}: {graph} {id}, failing on"] = trial
report(cases)
