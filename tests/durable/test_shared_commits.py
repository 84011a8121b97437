"""The items of an `each` share commits, and a crash still keeps each that has finished."""

import asyncio
import contextvars
import threading
from types import SimpleNamespace

import pytest

from tests.behaviour.test_waits import AGENT, UNASKED
from tests.support import build, nothing

SPEC = """
allow: {no-failure-path: A test.}
state: {items: "list[int]", out: {type: "list[int]", reducer: add}}
start: work
nodes:
  work: {each: {in: items, concurrency: 8}, writes: [out], next: end}
  end: {terminal: success, body: false}
"""
BOTH = pytest.mark.parametrize("runner", ["Runner", "AsyncRunner"])


def start(runs, state, around_update):
    """Start a run whose every update is made by `around_update(update, change)`."""
    store = runs._archive.store
    lock = store.lock

    def watched(*run):
        held = lock(*run)
        update = held.update
        held.update = lambda change: around_update(update, change)
        return held

    store.lock = watched
    run = runs.start(state, id="1")
    return asyncio.run(run) if asyncio.iscoroutine(run) else run


def items_in(change):
    return [name for name, text in change.parts.items() if text and "[" in name]


@BOTH
def test_quick_items_share_commits_and_never_run_ahead_of_them(tmp_path, runner):
    module, begun, batches, told = build(SPEC), [], [], []
    all_started = threading.Barrier(8)

    def work(state, item):
        if runner == "Runner" and item < 8:
            all_started.wait(30)
        begun.append(item)
        return {"out": [item]}

    async def work_async(state, item):
        return work(state, item)

    def around_update(update, change):
        assert len(begun) <= sum(batches) + 8
        update(change)
        batches.append(len(items_in(change)))

    nodes = SimpleNamespace(work=work if runner == "Runner" else work_async)
    runs = getattr(module, runner)(nodes, tmp_path / "db", observe=told.append)
    run = start(runs, module.State(items=[*range(160)]), around_update)
    assert run.state.out == [*range(160)]
    assert sum(batches) == 160 and len(batches) < 50
    assert [record.number for record in told] == [*range(1, 163)]


@BOTH
def test_a_finished_item_is_saved_while_all_the_others_are_at_work(tmp_path, runner):
    module, saved = build(SPEC), threading.Event()

    def work(state, item):
        assert item == 0 or saved.wait(30)

    def around_update(update, change):
        update(change)
        if items_in(change) == ["work[0]"]:
            saved.set()

    runs = getattr(module, runner)(SimpleNamespace(work=work), tmp_path / "db")
    assert start(runs, module.State(items=[*range(20)]), around_update).status == "done"


@BOTH
def test_no_step_is_called_if_the_commit_of_its_attempt_fails(tmp_path, runner):
    module, acts, failures = build(AGENT, UNASKED), [], []

    def around_update(update, change):
        if any('"effect_pending":true' in (x or "") for x in change.parts.values()):
            failures.append(change)
            raise module.StorageError("the disk is full")
        update(change)

    def act(state, key):
        acts.append(key)

    tool = SimpleNamespace(prepare=nothing, again=nothing, act=act)
    runs = getattr(module, runner)(SimpleNamespace(review=tool), tmp_path / "db")
    with pytest.raises(module.StorageError, match="the disk is full"):
        start(runs, module.State(), around_update)
    assert len(failures) == 1 and not acts


TENANTS = """
name: tenants
allow: {no-failure-path: A test.}
state: {items: "list[int]"}
start: all
nodes:
  all: {each: {in: items}, call: {graph: tenant, input: {number: item}}, next: end}
  end: {terminal: success, body: false}
"""
TENANT = """
name: tenant
allow: {no-failure-path: A test.}
state: {number: int}
start: login
nodes:
  login: {next: use}
  use: {terminal: success}
"""


def test_an_item_keeps_its_thread_from_one_body_to_the_next(tmp_path):
    module, local, seen = build(TENANTS, TENANT), threading.local(), {}
    bodies = SimpleNamespace(
        login=lambda state: setattr(local, "number", state.number),
        use=lambda state: seen.update({state.number: local.number}),
    )
    runs = module.Runner(SimpleNamespace(all=bodies), tmp_path / "runs.db")
    assert runs.start(module.State(items=[*range(40)])).status == "done"
    assert seen == {number: number for number in range(40)}


@BOTH
def test_an_observer_sees_the_callers_context(tmp_path, runner):
    module, request, seen = build(SPEC), contextvars.ContextVar("request"), []
    runs = getattr(module, runner)(
        SimpleNamespace(work=nothing),
        tmp_path / "runs.db",
        observe=lambda record: seen.append(request.get(None)),
    )
    request.set("mine")
    start(runs, module.State(items=[1, 2]), lambda update, change: update(change))
    assert seen == ["mine"] * 4
