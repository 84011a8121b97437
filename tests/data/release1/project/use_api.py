"""Use each documented name of a generated module: python use_api.py RESULTS"""

import asyncio
import contextvars
import copy
import dataclasses
import inspect
import json
import logging
import logging.handlers
import pickle
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import get_args, is_typeddict

import clerk
from bodies import BATCH_STATE, BODIES, ORDER, ORDER_STATE, Calls, watched
from observing import kinds, plain, raised, report, seen, signature

from generated import batch, conditions, desk, door, expense, order, poll

FUNCTIONS = (
    *("start", "step", "advance", "advance_async", "stream", "stream_async"),
    *("resolve", "events", "is_event", "dumps", "loads"),
)
METHODS = ("start", "send", "resolve", "resume", "stream", "get", "delete", "list")
EXCEPTIONS = ("Busy", "IncompatibleRun", "RunExists", "StorageError", "UnknownRun")
NAMES = (
    *FUNCTIONS,
    *EXCEPTIONS,
    *("State", "Run", "Node", "Event", "Nodes", "AsyncNodes", "Runner", "AsyncRunner"),
    *("Command", "Replace", "DidNotHappen", "TRANSITIONS", "ON_ERROR", "LIMITS"),
)
CLAIM = expense.State(cents=5)


def new_file():
    return Path(tempfile.mkdtemp(dir=".")) / "runs.db"


def throw(error):
    def body(*arguments):
        raise error

    return body


def brief(run):
    return [run.status, run.current, run.version, bool(run.error), bool(run.rejected)]


def names(module):
    """What the module offers, and its types and tables."""
    ours = {name: getattr(module, name) for name in NAMES if hasattr(module, name)}
    for name, value in vars(module).items():
        if name.endswith(("Update", "Command")) and not name.startswith("_"):
            ours[name] = value
    updates = {name: kind for name, kind in ours.items() if is_typeddict(kind)}
    limits = ours.get("LIMITS", {})
    return {
        "offers": dict.fromkeys(ours, True),
        "offers as functions": {
            name: signature(ours[name]) for name in FUNCTIONS if name in ours
        },
        "Node": get_args(module.Node),
        "Event": get_args(module.Event),
        "State": [[f.name, f.kw_only] for f in dataclasses.fields(module.State)],
        "protocols": {
            name: sorted(
                member
                for member in {*vars(kind), *inspect.get_annotations(kind)}
                if not member.startswith("_") or member == "_2fa"
            )
            for name, kind in ours.items()
            if name.endswith("Nodes")
        },
        "updates": {
            name: [sorted(kind.__optional_keys__), sorted(kind.__required_keys__)]
            for name, kind in updates.items()
        },
        "commands": {
            name: get_args(get_args(kind)[0])
            for name, kind in ours.items()
            if name.endswith("Command") and name != "Command"
        },
        "TRANSITIONS": plain(list(module.TRANSITIONS.items())),
        "ON_ERROR": ours.get("ON_ERROR"),
        "LIMITS": {n: [x.max, x.otherwise, x.counter] for n, x in limits.items()},
    }


def classes():
    command = order.Command(goto="a", update={"b": 1})
    runners = [
        kind(clerk, new_file()) for kind in (expense.Runner, expense.AsyncRunner)
    ]
    line = order.Line(sku="tea")
    return {
        "bases": {n: kinds(getattr(order, n)) for n in (*EXCEPTIONS, "DidNotHappen")},
        "shared by graphs": [getattr(order, n) is getattr(poll, n) for n in EXCEPTIONS],
        "offers": [{m: signature(getattr(r, m)) for m in METHODS} for r in runners],
        "Command": [command.goto, command.update, order.Command("a").update],
        "Replace": [order.Replace([1]).value, order.Replace(1) == order.Replace(1)],
        "a Literal": get_args(order.Speed),
        "a record": plain(line),
        "frozen": [
            raised(setattr, line, "sku", ""),
            raised(setattr, CLAIM, "memo", ""),
        ],
        "keyword-only": [raised(order.Line, "tea"), raised(expense.State, 5)],
    }


def starting():
    first, second = door.start(), door.start(door.State(code="1"), id="x")
    return {
        "named": seen(second),
        "random ids differ": first.id != door.start().id,
        "a wrong type": raised(expense.start, expense.State(cents="5")),
        "a bool for an int": raised(expense.start, expense.State(cents=True)),
        "an owned field": raised(
            expense.start, expense.State(cents=5, manager_ok=True)
        ),
        "a missing body": raised(expense.advance, expense.start(CLAIM), object()),
    }


def a_run_is_a_value():
    run = order.advance(order.start(ORDER_STATE, id="1"), Calls(order).nodes)
    copies = [copy.copy(run), copy.deepcopy(run), pickle.loads(pickle.dumps(run))]
    later, document = order.step(run, "approve"), json.loads(order.dumps(run))
    return {
        "run": seen(run),
        "copies": [other == run for other in [*copies, later]],
        "prints": "review" in repr(run),
        "visited": type(run.visited).__name__,
        "immutable": raised(setattr, run, "status", "done") is not None,
        "read-only": [
            raised(lambda: run.state.lines.append(1)),
            raised(lambda: run.state.extra["quote 1"][-1].clear()),
        ],
        "plain to read": [
            isinstance(run.state.tags, list),
            isinstance(run.state.extra, dict),
            json.dumps(run.state.extra),
        ],
        "dumps": [type(document["format"]).__name__, document["graph"]],
        "loads": order.loads(order.dumps(run).encode()) == run,
        "another graph's": raised(poll.loads, order.dumps(run)),
        "only ready moves": order.advance(run, Calls(order).nodes) == run,
    }


def stepping():
    run = door.start(id="1")
    late = door.step(run, "enter", {"code": "1234"})
    refused = {
        "unknown": door.step(run, "kick"),
        "late": door.step(late, "enter"),
        "old version": door.step(run, "enter", version=7),
        "undeclared value": door.step(run, "enter", {"pin": "1"}),
        "wrong type": door.step(run, "enter", {"code": 1234}),
    }
    alarm = run
    for _ in range(3):
        alarm = door.step(run=alarm, event="enter", values={"code": "0"})
    return {
        **{name: seen(run) for name, run in refused.items()},
        "cleared": seen(door.step(refused["unknown"], "enter", version=0)),
        "opened": seen(late),
        "limit": seen(alarm, words=True),
        "a refusal in words": str(refused["old version"].rejected),
        "events": [door.events(run), door.events(late)],
        "is_event": [door.is_event(text) for text in ("enter", "kick", None, [])],
    }


def each_form_of_condition():
    box = conditions.Box(size=2)
    other = conditions.State(n=7, s="abc", xs=[1, 2, 3], d={"a": 1}, box=box, flag=True)
    runs = [conditions.start(), conditions.start(other)]
    return {
        event: [brief(conditions.step(run, event)) for run in runs]
        for event in conditions.events(runs[0])
    }


def desk_bodies(**changed):
    bodies = {
        "continue_": lambda state: {"notes": [{"text": "n"}], "text": "x", "sum": 2},
        "first": lambda state: {"notes": [desk.Note(text="first", score=1)]},
        "second": lambda state: {"notes": [{"text": "second"}], "votes": {"no": 1}},
        "_2fa": lambda state, key: {"text": desk.Replace("sent")},
    }
    return SimpleNamespace(**bodies | changed)


def at_the_desk():
    run, stops = desk.start(id="1"), {}
    for name, event, values in [
        ("a limit that is a field", "on", {"mood": "busy"}),
        ("no condition holds", "vote", {"votes": {"yes": 1}}),
        ("not a member", "on", {"mood": "sad"}),
        ("branches", "on", {"mood": "calm"}),
        ("the graph's row", "010", None),
        ("the reducer comes first", "vote", {"votes": {"yes": 2}, "pin": 4}),
    ]:
        run = desk.advance(desk.step(run, event, values), desk_bodies())
        stops[name] = seen(run)
    return stops | {
        "events": desk.events(desk.start()),
        "the node's row wins": brief(desk.step(desk.start(), "quit")),
    }


def broken_bodies():
    run = desk.step(desk.start(id="1"), "on")
    changes = {
        "raises": {"continue_": throw(RuntimeError("boom"))},
        "outside writes": {"continue_": lambda state: {"sum": 1, "mood": "busy"}},
        "an owned field": {"continue_": lambda state: {"tries": 0}},
        "wrong type": {"continue_": lambda state: {"text": "x", "sum": 1.5}},
        "NaN": {"first": lambda s: {"notes": [{"text": "", "score": float("nan")}]}},
        "a failure terminal": {"continue_": lambda state: {"sum": 101}},
        "a branch raises": {"first": throw(RuntimeError("boom"))},
        "a branch replaces": {"first": lambda state: {"notes": desk.Replace([])}},
        "returns nothing": {"continue_": lambda state: None},
    }
    results = {n: seen(desk.advance(run, desk_bodies(**x))) for n, x in changes.items()}
    log = logging.handlers.BufferingHandler(100)
    logging.getLogger("gen").addHandler(log)
    error = desk.advance(run, desk_bodies(**changes["raises"])).error
    astray = SimpleNamespace(ask=lambda state: poll.Command(goto="failed"))
    stopping = desk_bodies(continue_=throw(KeyboardInterrupt()))
    return results | {
        "the error names the cause": ["continue" in error, "boom" in error],
        "logged": [record.exc_info[0].__name__ for record in log.buffer],
        "outside goto": seen(
            poll.advance(poll.start(poll.State(wanted=1), id=""), astray)
        ),
        "passes through": raised(desk.advance, run, stopping),
    }


def four_drivers():
    run, results = batch.start(BATCH_STATE, id="1"), {}

    async def streamed(nodes):
        return [each async for each in batch.stream_async(run, nodes)]

    for name, drive in {
        "advance": lambda nodes: [batch.advance(run, nodes)],
        "advance_async": lambda nodes: [asyncio.run(batch.advance_async(run, nodes))],
        "stream": lambda nodes: list(batch.stream(run, nodes)),
        "stream_async": lambda nodes: asyncio.run(streamed(nodes)),
    }.items():
        calls = Calls(batch)
        runs = drive(calls.nodes)
        results[name] = [[*map(brief, runs)], seen(runs[-1]), len(calls.made())]
    variable, found = contextvars.ContextVar("variable"), set()
    variable.set("carried")
    nodes = watched(BODIES[batch], lambda *call: found.add(variable.get(None)))
    batch.advance(run, nodes)
    asyncio.run(batch.advance_async(run, nodes))
    empty = batch.start(batch.State(words=[]), id="1")
    mixed = expense.advance_async(expense.start(CLAIM, id="1"), clerk.Async())
    return results | {
        "calls": calls.made(),
        "context variables": sorted(found),
        "an empty list": seen(batch.advance(empty, Calls(batch).nodes)),
        "async def": seen(asyncio.run(mixed)),
    }


def irreversible_steps():
    def approved(**changed):
        calls = []
        nodes = watched(ORDER | changed, lambda *call: calls.append(call))
        run = order.advance(order.start(ORDER_STATE, id="1"), nodes)
        run = order.advance(order.step(run, "approve"), nodes)
        keys = [call[2] for call in calls if call[2:]]
        return run, [brief(run), [call[0] for call in calls], len(set(keys))]

    outcomes = {
        "returns": lambda state, key: None,
        "did not happen": throw(order.DidNotHappen("declined")),
        "raises": throw(RuntimeError("boom")),
        "returns a bad update": lambda state, key: {"total": 1},
    }
    doubt, _ = approved(charge=outcomes["raises"])
    return {
        **{
            f"{step} {name}": approved(**{step: body})[1]
            for step in ("charge", "mail")
            for name, body in outcomes.items()
        },
        "happened": seen(
            order.resolve(doubt, happened=True, update={"receipts": ["r"]})
        ),
        "not happened": brief(order.resolve(doubt, happened=False)),
        "retry": brief(order.resolve(doubt, happened=False, retry=True)),
        "a bad update": raised(
            order.resolve, doubt, happened=True, update={"total": 1}
        ),
        "not in doubt": raised(order.resolve, approved()[0], happened=True),
    }


class Awaited:
    """An `AsyncRunner`, called as a `Runner` is."""

    def __init__(self, nodes, path):
        self._runner = expense.AsyncRunner(nodes, path)

    def __getattr__(self, name):
        method = getattr(self._runner, name)
        return lambda *arguments, **options: asyncio.run(method(*arguments, **options))

    def stream(self, id):
        async def every():
            return [run async for run in self._runner.stream(id)]

        return asyncio.run(every())


def durable(kind):
    path, inside = new_file(), []

    class Nodes(clerk.Nodes):
        def pay_large(self, state, key):
            other = expense.Runner(clerk, str(path))
            inside.extend([other.get("b").status, raised(other.resume, "b")])
            inside.append(raised(other.delete, "b"))
            raise RuntimeError("boom")

    def ids(**options):
        return [run.id for run in runs.list(**options)]

    runs, damaged = kind(Nodes(), path), new_file()
    damaged.write_bytes(b"not a database" * 100)
    return {
        "start": seen(runs.start(CLAIM, id="a")),
        "start only": seen(
            runs.start(expense.State(cents=10**6), id="b", advance=False)
        ),
        "stream": [*map(brief, runs.stream("b"))],
        "any text is an id": runs.start(CLAIM, id="c'; -- 茶/\0").id,
        "list": [ids(), ids(limit=2), ids(after="a"), ids(status="done")],
        "an old version": seen(runs.send("a", "approve", version=0)),
        "a refusal saves nothing": seen(runs.get("a")),
        "send only": seen(runs.send("a", "approve", {"memo": "ok"}, advance=False)),
        "resume": seen(runs.resume("a")),
        "two gates": [brief(runs.send("b", "approve", version=v)) for v in (1, 2)],
        "while it is driven": inside,
        "in doubt": ids(status="in_doubt"),
        "retry": brief(runs.resolve("b", happened=False, retry=True, advance=False)),
        "in doubt again": brief(runs.resume("b")),
        "resolve": seen(runs.resolve("b", happened=True, update={})),
        "not in doubt": raised(runs.resolve, "b", happened=True),
        "taken": raised(runs.start, CLAIM, id="a"),
        "delete": [runs.delete("a"), ids(limit=1)],
        "unknown": [
            *(raised(method, "a") for method in (runs.get, runs.resume, runs.delete)),
            raised(runs.send, "a", "approve"),
            raised(runs.resolve, "a", happened=True),
        ],
        "the id is free": brief(runs.start(CLAIM, id="a")),
        "a random id": runs.get(runs.start(CLAIM).id).status,
        "damaged": raised(lambda: kind(clerk, damaged).list()),
    }


cases = {
    f"the names in {module.__name__}": lambda module=module: names(module)
    for module in (batch, desk, door, expense, order)
}
for case in (
    *(classes, starting, a_run_is_a_value, stepping, each_form_of_condition),
    *(at_the_desk, broken_bodies, four_drivers, irreversible_steps),
):
    cases[case.__name__.replace("_", " ")] = case
cases["Runner"] = lambda: durable(expense.Runner)
cases["AsyncRunner"] = lambda: durable(Awaited)
report(cases)
