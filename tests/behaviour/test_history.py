"""The audit trail: who did what to which values, with every attempt."""

import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace

import pytest

from tests.behaviour.operating import Runs, on_runners, until
from tests.behaviour.test_waits import AGENT, TOOL, A, tools
from tests.support import build, fail

SPEC = """
    events:
      approve: {amount: Decimal, why: {type: str, default: ""}}
    state:
      amount: {type: Decimal, default: "1"}
      log: {type: "list[str]", reducer: add, default: [zero]}
      text: {type: str, reducer: add, default: a}
      seen: {type: "dict[str, int]", reducer: merge, default: {a: 1}}
      whole: {type: "list[int]", default: [1]}
      ok: bool
      paid: bool
    start: draft
    on_error: failed
    nodes:
      draft: {writes: [log, text, seen, whole], retry: {attempts: 2}, next: ask}
      ask:
        gate: {field: ok, covers: [amount]}
        on: {approve: {to: pay, writes: [amount]}, reject: failed}
      pay: {irreversible: {guard: paid, approval: ok}, terminal: success}
      failed: {terminal: failure, body: false}
"""
WRITTEN = {"log": ["one"], "text": "b", "seen": {"b": 2}, "whole": [1, 2]}


def payments(drive):
    module = build(SPEC)

    def draft(state):
        context = module.context()
        context.note(attempt=context.attempt, cost=Decimal("0.5"), run=context.run_id)
        return fail() if context.attempt == 1 else WRITTEN

    return Runs(drive(module, SimpleNamespace(draft=draft, pay=fail)))


@on_runners
def test_it_says_who_did_what_to_which_values(drive, caplog):
    runs, began = payments(drive), datetime.now(UTC)
    runs.start(runs.State(), id="r1")
    assert runs.send("r1", "junk", by="eve").rejected
    runs.send("r1", "approve", {"amount": "2.50", "why": "agreed"}, by="ann")
    runs.resolve("r1", happened=True, by="bo")

    records = runs.history("r1")
    assert [(x.number, x.kind, x.node, x.by) for x in records] == [
        (1, "start", "draft", None),
        (2, "retry", "draft", None),
        (3, "node", "draft", None),
        (4, "event", "ask", "ann"),
        (5, "attempt", "pay", None),
        (6, "node", "pay", None),
        (7, "resolve", "pay", "bo"),
    ]
    start, retry, draft, event, _, pay, resolve = records
    assert start.changes["amount"] == Decimal(1) and start.changes["log"] == ["zero"]
    assert (retry.changes, draft.changes) == ({}, WRITTEN)
    assert sorted(draft.appended) == ["log", "seen", "text"]
    assert retry.notes == {"attempt": 1, "cost": "0.5", "run": "r1"}
    assert draft.notes["attempt"] == 2 and draft.error is draft.traceback is None
    assert (event.event, event.values) == ("approve", {"why": "agreed"})
    assert event.changes == {"amount": Decimal("2.50"), "ok": True}
    assert event.covered == {"amount": Decimal("2.50")} and not resolve.covered
    shown = event.as_dict()
    assert (shown["time"], shown["entered"]) == (event.time, ["pay"])
    assert "moves" not in shown and "by='ann'" in repr(event)
    assert resolve.changes == {"paid": True}
    for failed in (retry, pay):
        assert "boom" in failed.error and failed.seconds >= 0
        assert "in fail" in failed.traceback and "boom" in failed.traceback
    assert all(
        x.run_id == "r1" and abs(x.time - began) < timedelta(hours=1) for x in records
    )
    assert runs.history("r1", after=5) == records[5:] and not runs.history(
        "r1", after=9
    )

    logged = [
        x for x in caplog.records if x.name == "gen" and x.levelno == logging.ERROR
    ]
    assert [x.run_id for x in logged] == ["r1", "r1"]
    assert all(x.getMessage().startswith("run 'r1': `") and x.exc_info for x in logged)


@on_runners
def test_bad_arguments_are_refused(drive):
    runs, module = payments(drive), build(SPEC)
    before = runs.start(runs.State(), id="1")
    for after in (-1, "2", True):
        with pytest.raises(ValueError, match="`after` is the number"):
            runs.history("1", after=after)
    with pytest.raises(ValueError, match="`by` is a name"):
        runs.send("1", "reject", by=object())
    for read in (runs.history, lambda id: list(runs.watch(id))):
        with pytest.raises(module.UnknownRun):
            read("2")
    assert runs.get("1") == before


@on_runners
def test_a_watch_follows_the_run_to_its_end(drive):
    runs, seen = payments(drive), []
    runs.start(runs.State(), id="1")
    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(lambda: [*map(seen.append, runs.watch("1", after=1))])
        try:
            until(lambda: len(seen) == 2)
            runs.send("1", "approve", {"amount": 2})
            until(lambda: len(seen) == 5)
            assert not watching.done()
        finally:
            runs.send("1", "reject")
        runs.resolve("1", happened=False)
    assert seen == runs.history("1", after=1)


@on_runners
def test_each_attempt_of_an_item_has_a_record(drive):
    spec = """
        state: {items: {type: "list[int]", default: [1, 0]}}
        start: work
        on_error: failed
        nodes:
          work: {each: {in: items, concurrency: 1}, retry: {attempts: 2}, next: done}
          done: {terminal: success, body: false}
          failed: {terminal: failure, body: false}
    """
    module = build(spec)
    nodes = SimpleNamespace(work=lambda _, item: module.context().note(n=1 // item))
    runs = Runs(drive(module, nodes))
    runs.start(runs.State(), id="1")
    told = [(x.kind, x.place, x.notes, bool(x.traceback)) for x in runs.history("1")]
    assert told[1:] == [
        ("part", "work[0]", {"n": 1}, False),
        ("retry", "work[1]", {}, True),
        ("part", "work[1]", {}, True),
        ("node", None, {}, False),
    ]


@on_runners
def test_an_edit_in_a_called_graph_is_recorded(drive):
    runs = Runs(drive(build(AGENT, TOOL), tools()))
    waits = runs.start(runs.State(), id="1").waits
    assert [wait.covered for wait in waits] == [{"text": text} for text in "abc"]
    runs.send("1", "approve", {"text": "z"}, at=A, by="ann")
    _, event, _, act = runs.history("1")
    assert (event.node, event.place, event.by) == ("review", A, "ann")
    assert event.changes == {"text": "z", "ok": True}
    assert event.covered == {"text": "z"}
    assert act.changes == {"results": ["did z"], "sent": True}
