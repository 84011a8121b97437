"""`context()`, `observe` and `around`."""

import asyncio
import threading
from collections import deque
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import SimpleNamespace

import pytest

from tests.support import build, edit, fail

SPEC = """
    state:
      items: {type: "list[int]", default: [1, 2]}
      n: {type: int, default: 0}
    start: first
    on_error: failed
    nodes:
      first: {writes: [n], next: again}
      again: {retry: {attempts: 2}, timeout: 30s, next: spread}
      spread: {each: {in: items}, next: done}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""
CALLS = [("again", 1), ("again", 2), ("first", 1), ("spread", 1), ("spread", 1)]


def bodies(module, act=lambda context: None):
    def body(state, *item):
        act(context := module.context())
        if (context.node, context.attempt) == ("again", 1):
            fail()
        return {"n": 5} if context.node == "first" else None

    return SimpleNamespace(first=body, again=body, spread=body)


def test_a_body_knows_its_run_node_and_attempt(drive):
    module, seen = build(SPEC), []
    run = drive(module, bodies(module, seen.append)).start()
    assert run.status == "done" and {x.run_id for x in seen} == {run.id}
    assert sorted((x.node, x.attempt) for x in seen) == CALLS
    assert {x.place for x in seen} == {None, "spread[0]", "spread[1]"}
    with pytest.raises(RuntimeError, match="is for a body"):
        module.context()


@pytest.fixture(
    params=[
        "advance",
        "stream",
        "advance_async",
        "stream_async",
        "Runner",
        "AsyncRunner",
    ]
)
def finish(request, tmp_path):
    """Runs a new run called `1` to its end, with these hooks."""

    async def last(runs):
        return [run async for run in runs][-1]

    def call(module, nodes, **hooks):
        entry, state = getattr(module, request.param), module.State()
        if isinstance(entry, type):
            result = entry(nodes, tmp_path / "db", **hooks).start(state, id="1")
        else:
            result = entry(module.start(state, id="1"), nodes, **hooks)
        if request.param.startswith("stream"):
            result = last(result) if "async" in request.param else [*result][-1]
        return asyncio.run(result) if asyncio.iscoroutine(result) else result

    call.is_async = "async" in request.param.lower()
    return call


def test_an_observer_gets_each_emit_before_the_record_of_its_node(finish):
    module, told, threads = build(SPEC), [], set()

    def observe(record):
        told.append(record)
        threads.add(threading.current_thread())

    finish(module, bodies(module, lambda x: x.emit([x.attempt])), observe=observe)
    told = [x for x in told if x.kind != "start"]
    assert [(x.kind, x.node, x.data) for x in told if not x.place] == [
        ("emit", "first", [1]),
        ("node", "first", None),
        ("emit", "again", [1]),
        ("retry", "again", None),
        ("emit", "again", [2]),
        ("node", "again", None),
        ("node", "spread", None),
    ]
    assert sorted((x.place, x.kind) for x in told if x.place) == [
        (f"spread[{n}]", kind) for n in (0, 1) for kind in ("emit", "part")
    ]
    assert told[1].changes == {"n": 5} and {x.run_id for x in told} == {"1"}
    numbers = sorted(x.number for x in told if x.kind != "emit")
    assert numbers == [*range(numbers[0], numbers[0] + 6)]
    assert not finish.is_async or threads == {threading.current_thread()}


def test_around_wraps_each_call_and_sees_its_exception(finish):
    module, span, ended, inside = build(SPEC), ContextVar("span"), [], []

    @contextmanager
    def around(context):
        token = span.set((context.node, context.attempt))
        try:
            yield
        except Exception as error:
            ended.append(str(error))
            raise
        finally:
            span.reset(token)

    run = finish(
        module, bodies(module, lambda _: inside.append(span.get())), around=around
    )
    assert (run.status, sorted(inside), ended) == ("done", CALLS, ["boom"])


@contextmanager
def failing_afterwards(context):
    try:
        yield
    finally:
        raise KeyError("exporter down")


@pytest.mark.parametrize(
    "hooks",
    [
        {"observe": fail},
        {"around": fail},
        {"around": lambda context: None},
        {"around": lambda context: suppress(Exception)},
        {"around": failing_afterwards},
    ],
)
def test_no_hook_changes_the_run(finish, hooks):
    module, seen = build(SPEC), []

    def act(context):
        seen.append((context.node, context.attempt))
        context.emit(1)
        context.note(odd=object(), nan=float("nan"), self={(1, 2): 3})

    run = finish(module, bodies(module, act), **hooks)
    assert (run.status, run.state.n, sorted(seen)) == ("done", 5, CALLS)


def test_an_observer_cannot_edit_a_value(finish):
    spec = edit(SPEC, "type: int, default: 0", 'type: "Queue | None", default: null')
    module = build(spec + '    types: {Queue: "collections:deque"}\n')

    def first(state):
        return {"n": deque([1])}

    def observe(record):
        if record.changes.get("n"):
            record.changes["n"].append(2)

    nodes = SimpleNamespace(**vars(bodies(module)) | {"first": first})
    assert finish(module, nodes, observe=observe).state.n == deque([1])


def test_a_hook_that_would_never_run_is_refused(finish):
    async def observe(record):
        pass

    module = build(SPEC)
    with pytest.raises(TypeError, match="`observe` must be a plain function"):
        finish(module, bodies(module), observe=observe)


def test_a_spec_may_use_the_new_names_itself():
    types = "    types: {Record: {a: int}, Context: [x], context: [y]}\n"
    module = build(SPEC + types)
    assert module.Record(a=1).a == 1 and "number" in module.Record_._fields
    with pytest.raises(RuntimeError, match="is for a body"):
        module.context_()
