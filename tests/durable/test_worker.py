"""What a worker does with the runs that it finds, on both runners."""

import asyncio
import itertools
import sqlite3
import sys
import threading
import time
from collections import Counter
from contextlib import closing, contextmanager, nullcontext, suppress
from types import SimpleNamespace

import pytest

from tests.behaviour.test_time import EXPIRING
from tests.behaviour.test_waits import AGENT, TOOL, A, B, tools
from tests.support import Clock, build, edit, fail, nothing

JOB = """
name: job
state: {name: str, ok: bool, paid: bool}
start: prepare
on_error: failed
nodes:
  prepare: {retry: {attempts: 2, backoff: 60}, next: ask}
  ask:
    gate: {field: ok}
    after: {delay: 1h, to: expire}
    on: {approve: pay, reject: failed}
  pay: {irreversible: {guard: paid, approval: ok}, next: ship}
  ship: {terminal: success}
  expire: {terminal: success}
  failed: {terminal: failure, body: false}
"""
TIMER = "    after: {delay: 1h, to: expire}\n"
UNTIMED = edit(JOB, TIMER, "", "reject: failed", "reject: expire")
ENDLESS = edit(
    JOB,
    "{retry: {attempts: 2, backoff: 60}, next: ask}",
    "\n    allow: {unbounded-loop: It is a test.}"
    "\n    next: [{when: \"name == 'endless'\", to: prepare}, {to: ask}]",
)


def until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def sql(path, query, *values):
    with closing(sqlite3.connect(path, timeout=60)) as db, db:
        return db.execute(query, values).fetchall()


class Shop:
    """One store, a runner to look at it with, and workers of one kind."""

    def __init__(self, kind, path):
        self.kind, self.path, self.clock, self.calls = kind, path, Clock(), []
        self.deploy(JOB)

    def deploy(self, *specs, nodes=None, **bodies):
        def body(name):
            def call(state, *key):
                self.calls.append((name, state.name))
                return bodies.get(name, nothing)(state)

            return call

        names = ("prepare", "pay", "ship", "expire")
        self.nodes = nodes or SimpleNamespace(**{name: body(name) for name in names})
        self.module = build(*specs)
        self.runs = self.module.Runner(self.nodes, self.path, clock=self.clock)

    def start(self, *ids, advance=False):
        for id in ids:
            self.runs.start(self.module.State(name=id), id=id, advance=advance)

    def at(self, id):
        return self.runs.get(id).current

    def worker(self, **hooks):
        hooks = {"clock": self.clock} | hooks
        return getattr(self.module, self.kind)(self.nodes, self.path, **hooks)

    def work(self, worker=None, **options):
        result = (worker or self.worker()).work(**{"until_idle": True} | options)
        return result and asyncio.run(result)

    @contextmanager
    def working(self, worker=None, **options):
        stop = threading.Event()
        options |= {"until_idle": False, "stop": stop}
        thread = threading.Thread(target=self.work, args=[worker], kwargs=options)
        thread.start()
        try:
            yield stop
            assert thread.is_alive() or stop.is_set()
        finally:
            stop.set()
            thread.join(60)
        assert not thread.is_alive()

    def due(self, id):
        """In seconds after the clock's start. 0 is at once."""
        [(due,)] = sql(self.path, "SELECT due FROM runs WHERE id = ?", id)
        return due and due / 1e6 - Clock.START.timestamp()


@pytest.fixture(params=["Runner", "AsyncRunner"])
def shop(request, tmp_path):
    return Shop(request.param, tmp_path / "runs.db")


def count_locks(worker):
    store, locked = worker._archive.store, Counter()
    lock = store.lock
    store.lock = lambda graph, id: locked.update([id]) or lock(graph, id)
    return locked


def test_it_drives_what_is_ready_and_fires_what_is_due(shop):
    shop.start("a", "b")
    assert shop.due("a") == 0
    shop.work()
    assert (shop.at("a"), shop.due("a")) == ("ask", 3600)
    shop.runs.send("a", "approve", advance=False)
    shop.clock.pass_(hours=1)
    shop.work()
    assert [(run.current, run.status) for run in shop.runs.list()] == [
        ("ship", "done"),
        ("expire", "done"),
    ]
    assert len(shop.calls) == len(set(shop.calls)) == 5
    assert shop.due("a") is shop.due("b") is None


def test_a_run_that_its_runner_leaves_ready_waits_for_no_poll(shop, monkeypatch):
    agenda = sys.modules[f"{shop.module.__package__}._runtime.durable.worker.agenda"]
    monkeypatch.setattr(agenda, "POLL", 3600)
    worker, state = shop.worker(), shop.module.State

    def start(id):
        started = worker.start(state(name=id), id=id, advance=False)
        return asyncio.run(started) if shop.kind == "AsyncRunner" else started

    with shop.working(worker) as stop:
        for id in "ab":
            start(id)
            until(lambda id=id: shop.at(id) == "ask")
        stop.set()
        start("c")  # so that it sees the stop


def test_it_uses_the_runners_hooks(shop):
    seen, wrapped = [], []
    shop.start("a")
    around = lambda context: nullcontext(wrapped.append(context.run_id))
    shop.work(shop.worker(observe=seen.append, around=around))
    assert ([record.kind for record in seen], wrapped) == (["node"], ["a"])


def test_it_locks_no_run_that_has_nothing_to_do(shop):
    shop.start("waits", "ends", advance=True)
    shop.runs.send("ends", "reject")
    shop.start("ready")
    locked = count_locks(worker := shop.worker())
    shop.work(worker)
    assert locked == {"ready": 1}


def test_a_long_backoff_holds_no_slot(shop):
    shop.deploy(JOB, prepare=lambda state: fail() if state.name == "a" else None)
    shop.start("a", "b")
    shop.work(shop.worker(clock=None), concurrency=1)
    assert shop.calls == [("prepare", "a"), ("prepare", "b")]
    assert shop.runs.get("a").status == "ready"
    shop.work()  # by this clock, the minute is long past
    assert shop.runs.get("a").status == "failed"


def test_a_due_that_is_too_early_is_put_right(shop):
    shop.deploy(JOB, prepare=fail)
    shop.start("a", advance=True)
    assert shop.due("a") == 60
    sql(shop.path, "UPDATE runs SET due = 0")
    shop.work()
    assert (shop.due("a"), len(shop.calls)) == (60, 1)


class Crash(BaseException):
    pass


def crash_after_save(runs, number):
    """The save is on disk, and no later one is."""
    database, saves = runs._archive.store.database, itertools.count()
    write = database.write

    def watched(work):
        if (count := next(saves)) <= number:
            result = write(work)
        if count >= number:
            raise Crash
        return result

    database.write = watched


@pytest.mark.parametrize("work", ["calls that wait", "items that back off"])
def test_after_a_crash_at_any_save_it_leaves_nothing_for_resume(shop, work):
    call = "call: {graph: tool, input: {text: item}, output: {results: results}}"
    for number in itertools.count():
        if work == "calls that wait":
            shop.deploy(AGENT, EXPIRING, nodes=tools())
        else:
            nodes = SimpleNamespace(review=lambda _, x: None if x == "a" else fail())
            spec = edit(AGENT, call, "retry: {attempts: 2, backoff: 60}")
            shop.deploy(spec, nodes=nodes)
        id = str(number)
        doomed = shop.module.Runner(shop.nodes, shop.path, clock=shop.clock)
        crash_after_save(doomed, number)
        with suppress(Crash):
            doomed.start(shop.module.State(), id=id)
            doomed.send(id, "approve", at=B)
            break
        for _ in range(2):
            shop.work()
            run, records = shop.runs.get(id), shop.runs.history(id)
            due = run.due_at and (run.due_at - Clock.START).total_seconds()
            assert shop.due(id) == due
            assert shop.runs.resume(id) == run
            # A doubt is for a person, and is recorded when the run is next opened.
            gained = [x.kind for x in shop.runs.history(id, after=len(records))]
            assert gained in ([], ["interrupted"] * (run.status == "in_doubt"))
            shop.clock.pass_(hours=1)
        assert run.status in ("done", "failed", "in_doubt")
    assert number > 3


def test_workers_that_share_a_store_do_nothing_twice(shop):
    ids = [str(n) for n in range(40)]
    shop.start(*ids)
    with shop.working(), shop.working(), shop.working():
        for id in ids:  # a send as soon as the wait shows is never `Busy`
            until(lambda id=id: shop.runs.get(id).status == "waiting")
            assert not shop.runs.send(id, "approve", advance=False).rejected
        until(lambda: len(shop.runs.list(status="done")) == len(ids))
    assert len(shop.calls) == len(set(shop.calls)) == 3 * len(ids)


def test_concurrency_is_reached_and_not_passed(shop):
    barrier, inside, most = threading.Barrier(3), [], []

    def prepare(state):
        inside.append(state.name)
        barrier.wait(60)
        most.append(len(inside))
        inside.remove(state.name)

    shop.deploy(JOB, prepare=prepare)
    shop.start(*"abcdefghi")
    shop.work(concurrency=3)
    assert (max(most), len(shop.runs.list(status="waiting"))) == (3, 9)


def test_it_asks_about_each_run_once(shop):
    shop.deploy(UNTIMED)
    shop.start(*map(str, range(20)))
    worker, asked = shop.worker(), Counter()
    store = worker._archive.store
    for ask in (store.find, store.is_locked):
        count = lambda *run, ask=ask: asked.update([ask.__name__]) or ask(*run)
        setattr(store, ask.__name__, count)
    with pytest.MonkeyPatch.context() as patch:  # on a slow machine too
        patch.setattr(
            f"{shop.module.__package__}._runtime.durable.worker.job._SLICE", 600
        )
        shop.work(worker, concurrency=2)
    assert len(shop.calls) == 20 and asked == {"find": 20, "is_locked": 20}


@pytest.mark.parametrize("loses_a_race", [False, True])
def test_it_takes_the_oldest_first_until_it_meets_a_rival(shop, loses_a_race):
    ids = [f"{number:02}" for number in range(20)]
    shop.start("first", *ids)
    worker = shop.worker()
    store, lock = worker._archive.store, worker._archive.store.lock
    lost = ["first"] * loses_a_race
    store.lock = lambda graph, id: None if id in lost else lock(graph, id)
    shop.work(worker, concurrency=1)
    order = [name for _, name in shop.calls if name != "first"]
    assert sorted(order) == ids and (order != ids) == loses_a_race


def test_a_busy_run_is_passed_over(shop):
    shop.start("a", "b")
    lock = shop.runs._archive.store.lock("job", "a")
    shop.work()
    lock.release()
    assert shop.calls == [("prepare", "b")]


def test_a_timer_fires_while_every_slot_is_taken(shop):
    go = threading.Event()
    shop.start("timed", advance=True)
    shop.deploy(JOB, prepare=lambda state: go.wait(60) and None)
    shop.start("slow", *map(str, range(20)))
    with shop.working(concurrency=1):
        until(lambda: ("prepare", "slow") in shop.calls)
        shop.clock.pass_(hours=1)
        until(lambda: shop.at("timed") == "expire")
        go.set()
        until(lambda: ("expire", "timed") in shop.calls)
    assert shop.calls.index(("expire", "timed")) < 6  # it did not wait for the twenty


def test_an_endless_run_gives_up_its_slot(shop):
    shop.deploy(ENDLESS, prepare=lambda state: time.sleep(0.01))
    shop.start("endless", "other")
    with shop.working(concurrency=1):
        until(lambda: shop.at("other") == "ask")
        count = len(shop.calls)
        until(lambda: len(shop.calls) > count)
    assert {record.kind for record in shop.runs.history("endless")} == {"start", "node"}


@pytest.mark.parametrize("renamed", [False, True])
def test_a_timer_that_a_deploy_added_fires(shop, renamed):
    shop.deploy(UNTIMED)
    shop.start("old", advance=True)
    shop.clock.pass_(minutes=45)
    shop.start("new", advance=True)
    shop.clock.pass_(minutes=30)
    assert shop.due("old") is None
    moved = edit(JOB, "next: ask", "next: check", "  ask:", "  check:\n    was: ask")
    shop.deploy(moved if renamed else JOB)
    shop.work()
    assert (shop.runs.get("old").status, shop.due("new")) == ("done", 105 * 60)
    locked = count_locks(worker := shop.worker())
    shop.work(worker)
    assert not locked


def test_a_timer_added_to_a_called_graph_fires(shop):
    shop.deploy(AGENT, TOOL, nodes=tools())
    shop.runs.start(shop.module.State(), id="1")
    assert shop.due("1") is None
    shop.deploy(AGENT, EXPIRING, nodes=tools())
    shop.clock.pass_(hours=1)
    shop.work()
    assert shop.runs.get("1").state.results == ["late"] * 3


def test_a_timer_beside_a_doubt_fires_and_a_cancel_waits_for_the_doubt(shop, caplog):
    shop.deploy(AGENT, EXPIRING, nodes=tools(doubtful="a"))
    shop.runs.start(shop.module.State(), id="1")
    shop.runs.send("1", "approve", at=A)
    shop.runs._archive.store.request_cancel("agent", "1", '{"by": "ann"}')
    assert shop.due("1") == 3600
    caplog.clear()
    with shop.working():
        until(lambda: "in doubt" in caplog.text)
        shop.clock.pass_(hours=1)
        until(lambda: len(shop.runs.get("1").waits) == 1)
    assert shop.due("1") is None
    assert shop.runs.resolve("1", happened=True).state.results == ["late"] * 2


def test_a_ready_part_beside_a_doubt_and_a_cancel_does_not_spin(shop, caplog):
    shop.deploy(AGENT, TOOL, nodes=tools(doubtful="a"))
    shop.runs.start(shop.module.State(), id="1")
    shop.runs.send("1", "approve", at=A)
    shop.runs.send("1", "approve", at=B, advance=False)
    shop.runs._archive.store.request_cancel("agent", "1", '{"by": null}')
    caplog.clear()
    locked = count_locks(worker := shop.worker())
    with shop.working(worker):
        until(lambda: "in doubt" in caplog.text)
        time.sleep(0.6)
    assert (locked["1"], len(caplog.records), len(shop.nodes.effects)) == (2, 1, 1)


def test_it_carries_out_a_request_to_cancel(shop):
    shop.start("waits", advance=True)
    shop.start("ready")
    for id in ("waits", "ready"):
        shop.runs._archive.store.request_cancel("job", id, '{"by": "ann"}')
    shop.work()
    assert {run.status for run in shop.runs.list()} == {"cancelled"}
    assert (shop.runs.history("ready")[-1].by, len(shop.calls)) == ("ann", 1)


def test_runs_that_cannot_be_opened_are_logged_once_and_left_alone(shop, caplog):
    shop.deploy(f"version: 2\n{JOB}")
    shop.start("newer")
    shop.deploy(edit(JOB, "ok: bool", "ok: bool, extra: {type: int, default: 1}"))
    unfit = [f"unfit{n}" for n in range(250)]
    shop.start(*unfit)
    shop.deploy(JOB)
    shop.start("torn", "lost", "good")
    sql(shop.path, "UPDATE runs SET document = '{\"starts\"' WHERE id = 'torn'")
    key = "(SELECT key FROM runs WHERE id = 'lost')"
    sql(shop.path, f"UPDATE history SET record = '?' WHERE run = {key}")
    as_format_1 = (
        "document = json_remove(document, '$.trail')"  # or it reads no history
    )
    sql(shop.path, f"UPDATE runs SET {as_format_1} WHERE id = 'lost'")
    before = sql(shop.path, "SELECT * FROM runs WHERE id != 'good'")
    locked = count_locks(worker := shop.worker())
    shop.work(worker)
    assert shop.calls == [("prepare", "good")]
    logged = sorted(record.run_id for record in caplog.records)
    assert logged == sorted([*unfit, "newer", "torn", "lost"])
    assert all(repr(x.run_id) in x.getMessage() for x in caplog.records)
    assert ({locked[id] for id in unfit}, locked["newer"]) == ({1}, 0)
    assert sql(shop.path, "SELECT * FROM runs WHERE id != 'good'") == before


def test_a_body_that_exits_fails_its_run_and_not_the_worker(shop):
    def prepare(state):
        if state.name == "a":
            raise SystemExit

    shop.deploy(JOB, prepare=prepare)
    shop.start("a", "b")
    shop.work()
    assert "interrupted 10 times" in shop.runs.get("a").error
    assert shop.at("b") == "ask"


def test_it_outlasts_a_store_that_is_away(shop, caplog):
    shop.start("a", advance=True)
    away = shop.path.with_name("away")
    with shop.working(shop.worker()):
        shop.path.rename(away)
        until(lambda: "waiting for its store" in caplog.text)
        shop.clock.pass_(hours=1)
        away.rename(shop.path)
        until(lambda: ("expire", "a") in shop.calls)
    assert caplog.text.count("waiting for its store") == 1


def test_a_stop_lets_the_node_finish_and_starts_no_other(shop):
    go = threading.Event()
    shop.deploy(JOB, pay=lambda state: go.wait(60) and None)
    shop.start("a", advance=True)
    shop.runs.send("a", "approve", advance=False)
    with shop.working() as stop:
        until(lambda: ("pay", "a") in shop.calls)
        stop.set()
        go.set()
    assert (shop.at("a"), shop.runs.get("a").status) == ("ship", "ready")
    shop.work()
    assert "interrupted" not in [record.kind for record in shop.runs.history("a")]


def test_a_stop_does_not_wait_out_a_short_backoff(shop):
    shop.deploy(edit(JOB, "backoff: 60", "backoff: 5"), prepare=fail)
    shop.start("a")
    with shop.working(drain=2):
        until(lambda: len(shop.runs.history("a")) == 2)
    assert (shop.runs.get("a").status, shop.due("a")) == ("ready", 5)


@pytest.mark.parametrize("node", ["pay", "ship"])
def test_a_body_that_outlasts_the_drain_keeps_its_lock(shop, node, caplog):
    go = threading.Event()
    shop.deploy(JOB, **{node: lambda state: go.wait(60) and None})
    shop.start("a", advance=True)
    shop.runs.send("a", "approve", advance=False)
    with shop.working(drain=0) as stop:
        until(lambda: (node, "a") in shop.calls)
        stop.set()
        until(lambda: "`drain` is over" in caplog.text)
        shop.work()
        assert shop.runs.get("a").status == "running"
        go.set()
    until(lambda: shop.runs.get("a").status != "running")
    assert shop.calls.count((node, "a")) == 1
    assert shop.runs.get("a").state.paid


def test_cancelling_the_task_drains_and_then_stops_an_async_body(tmp_path):
    module, inside, go = build(JOB), [], asyncio.Event()

    async def prepare(state):
        inside.append(state.name)
        await (go.wait() if state.name == "quick" else asyncio.sleep(600))

    async def main():
        nodes = SimpleNamespace(prepare=prepare, pay=fail, ship=fail, expire=fail)
        runs = module.AsyncRunner(nodes, tmp_path / "db")
        for id in ("quick", "slow"):
            await runs.start(module.State(name=id), id=id, advance=False)
        task = asyncio.create_task(runs.work(drain=1))
        while len(inside) < 2:
            await asyncio.sleep(0.005)
        task.cancel()
        await asyncio.sleep(0.01)
        go.set()
        with pytest.raises(asyncio.CancelledError):
            await task
        return [run.status for run in await runs.list()]

    assert asyncio.run(main()) == ["waiting", "ready"]


@pytest.mark.parametrize(
    "name, value",
    [
        *[("concurrency", x) for x in (0, 1.5, True, "8")],
        *[("drain", x) for x in (-1, float("nan"), None, "30s")],
        ("until_idle", "no"),
        ("stop", True),
    ],
)
def test_a_bad_argument_is_refused(shop, name, value):
    with pytest.raises(ValueError, match=f"`{name}` is"):
        shop.work(**{name: value})
