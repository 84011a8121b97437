"""Timers and backoffs in a store: across restarts and deploys, and on the real clock."""

import asyncio
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from tests.behaviour.test_error_classes import keyed
from tests.behaviour.test_time import DAY, EXPIRING, ORDER, RETRIED, START
from tests.behaviour.test_waits import AGENT, TOOL, A, B, C, tools
from tests.durable.test_waits import Killed
from tests.support import CAPSTONE, Clock, build, capstone_bodies, edit, fail, nothing

NODES = SimpleNamespace(charge=nothing)


def due_column(path):
    with closing(sqlite3.connect(path)) as db:
        [(due,)] = db.execute("SELECT due FROM runs")
    return due and datetime.fromtimestamp(due / 1e6, UTC)


@pytest.mark.parametrize("kind", ["Runner", "AsyncRunner"])
def test_a_timer_fires_by_the_real_clock(tmp_path, kind):
    module = build(edit(ORDER, "14d", "300ms"))

    def call(method, *args, **options):
        runs = getattr(module, kind)(NODES, tmp_path / "db")
        result = getattr(runs, method)(*args, **options)
        return asyncio.run(result) if kind == "AsyncRunner" else result

    due = call("start", module.State(), id="1").due_at
    time.sleep(max(0, (due - datetime.now(UTC)).total_seconds()) + 0.01)
    assert call("send", "1", "pay").rejected
    assert call("resume", "1").current == "expired"


def test_the_store_knows_the_earliest_time_of_a_runs_children(tmp_path):
    module, clock = (
        build(
            AGENT,
            edit(
                EXPIRING,
                "amend: {writes",
                "amend: {to: confirm, writes",
                "gate:",
                "limit: {max: 2, else: failed}\n        gate:",
            ),
        ),
        Clock(),
    )
    runs = module.Runner(tools(), tmp_path / "db", clock=clock)
    runs.start(module.State(), id="1")
    clock.pass_(minutes=10)
    for at, minutes in [(A, 60), (B, 60), (C, 70)]:
        run = runs.send("1", "amend", {"text": "x"}, at=at)
        assert (
            due_column(tmp_path / "db")
            == run.due_at
            == START + timedelta(minutes=minutes)
        )
    runs.send("1", "abort", at=A)
    assert due_column(tmp_path / "db") is None


def test_stream_fires_what_is_due(tmp_path):
    module, clock = build(ORDER), Clock()
    runs = module.Runner(SimpleNamespace(charge=fail), tmp_path / "db", clock=clock)
    runs.start(module.State(), id="1")
    runs.send("1", "pay")
    assert not list(runs.stream("1"))
    clock.pass_(days=1)
    [run] = runs.stream("1")
    assert run.visited[-2:] == ("charge", "dunning")


def test_a_runner_sleeps_through_a_long_backoff_without_the_lock(tmp_path, monkeypatch):
    module, seen, errors = build(RETRIED), [], [KeyError(), KeyError()]

    def work(state):
        if errors:
            raise errors.pop()

    def sleep(seconds):
        run = runs.get("1")
        seen.append((round(seconds, -1), run.status, run.due_at == due_column(db)))

    monkeypatch.setattr("time.sleep", sleep)
    db = tmp_path / "db"
    runs = module.Runner(SimpleNamespace(work=work), db)
    assert runs.start(module.State(), id="1").status == "done"
    assert seen == [(60, "ready", True), (120, "ready", True)]


def test_restarts_during_a_long_backoff_are_not_interruptions(tmp_path):
    module, clock, calls = build(RETRIED), Clock(), []
    nodes = SimpleNamespace(work=lambda _: None if calls else calls.append(1) or fail())
    first = module.Runner(nodes, tmp_path / "db", clock=clock).start(
        module.State(), id="1"
    )
    for _ in range(12):
        runs = module.Runner(nodes, tmp_path / "db", clock=clock)
        assert runs.resume("1").due_at == first.due_at and not list(runs.stream("1"))
    clock.pass_(minutes=1)
    assert runs.resume("1").status == "done"


def test_a_deploy_keeps_a_due_time_drops_a_timer_or_counts_a_new_one(tmp_path):
    clock, untimed = Clock(), edit(
        ORDER,
        "after: {delay: 14d, to: expired}",
        "",
        "{pay: charge}",
        "{pay: charge, stop: expired}",
    )

    def runs(spec):
        return build(spec).Runner(NODES, tmp_path / "db", clock=clock)

    runs(ORDER).start(build(ORDER).State(), id="timed")
    runs(untimed).start(build(untimed).State(), id="untimed")
    clock.pass_(days=3)
    shorter = runs(edit(ORDER, "14d", "2d"))
    assert shorter.get("timed").due_at == START + 14 * DAY
    assert shorter.get("untimed").due_at == START + 2 * DAY
    assert shorter.resume("untimed").current == "expired"
    clock.pass_(days=30)
    assert runs(untimed).send("timed", "pay").status == "done"


def test_an_attempt_that_may_have_happened_keeps_its_key_through_a_deploy(tmp_path):
    keys = []

    def work(state, key):
        keys.append(key)
        raise Killed

    def runs(key):
        spec = edit(keyed("order"), "key: order", f"idempotent: true{key}")
        return build(spec), build(spec).Runner(
            SimpleNamespace(work=work), tmp_path / "db"
        )

    choices = ["", ", key: order", ", key: order + '2'"]
    for id in choices:
        module, first = runs(id)
        first.start(module.State(), id=id, advance=False)
        for key in [id, *choices]:
            with pytest.raises(Killed):
                runs(key)[1].resume(id)
    assert [len(set(keys[n : n + 4])) for n in (0, 4, 8)] == [1, 1, 1]
    assert len(set(keys)) == 3


@pytest.mark.parametrize("now", [START.replace(tzinfo=None), 5])
def test_a_time_needs_a_zone(tmp_path, now):
    module = build(ORDER)
    with pytest.raises(ValueError, match="`now` must be a datetime with a zone"):
        module.tick(module.start(), now=now)
    runs = module.Runner(NODES, tmp_path / "db", clock=lambda: now)
    with pytest.raises(ValueError, match="`clock` returns must be a datetime"):
        runs.start(module.State(), id="1")
    assert not runs.list()


def test_only_a_graph_with_timers_reads_the_clock(monkeypatch):
    module = build(CAPSTONE)
    nodes = capstone_bodies(module)
    monkeypatch.setattr("time.time", fail)
    run = module.advance(module.start(module.State(question="q")), nodes)
    assert module.tick(run) is run and run.due_at is None
    assert module.advance(module.step(run, "approve"), nodes).status == "done"


def test_nobody_is_kept_through_a_backoff_while_other_waits_are_open(
    tmp_path, monkeypatch
):
    retried = "      act:\n        retry: {attempts: 2, backoff: 1h}\n"
    module, nodes, slept = (
        build(AGENT, edit(TOOL, "      act:\n", retried)),
        tools(),
        [],
    )
    errors = [module.DidNotHappen()]

    def act(state, key):
        if errors:
            raise errors.pop()

    nodes.review.act = act
    monkeypatch.setattr("time.sleep", slept.append)
    runs = module.Runner(nodes, tmp_path / "db")
    runs.start(module.State(), id="1")
    runs.send("1", "approve", at=A)
    runs.send("1", "approve", at=B)
    assert (runs.resume("1").status, list(runs.stream("1")), slept) == ("ready", [], [])
    assert runs.send("1", "reject", at=C).status == "done" and len(slept) == 1
