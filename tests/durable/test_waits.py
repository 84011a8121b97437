"""Waits and steps in called graphs, across processes, kills and deploys."""

import asyncio
import itertools
import json
import pickle
import signal
import sqlite3
import sys
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from types import SimpleNamespace
from unittest import mock

import pytest

from gen.operate.stored.runs import find_run, open_store
from tests.behaviour.test_waits import AGENT, TOOL, UNASKED, A, B, C, places, tools
from tests.durable import processes as p
from tests.durable.tool_calls import ANSWERS, answer, die_at_boundary, runner, where
from tests.support import Clock, build, edit


def recover(module, folder, most_in_doubt):
    """Finish the killed run as an operator would, check it, and say how it was found."""
    runs = runner(where(module), folder)
    try:
        found = runs.get("1")
    except module.UnknownRun:
        assert not p.effects(folder)
        return "never started"
    assert [run.id for run in runs.list(status=found.status)] == ["1"]
    run = runs.resume("1")
    doubts = [wait for wait in run.waits if wait.status == "in_doubt"]
    assert doubts == [wait for wait in found.waits if wait.status == "in_doubt"]
    assert len(doubts) <= most_in_doubt
    for wait in run.waits:
        if wait.status == "waiting":
            run = runs.send("1", *ANSWERS[wait.at], at=wait.at)
    for wait in doubts:
        text = wait.state.text
        outcome = {"happened": False, "retry": True}
        if any(line.split()[1] == text for line in p.effects(folder)):
            outcome = {"happened": True, "update": {"results": [f"did {text}"]}}
        run = runs.resolve("1", **outcome, at=wait.at, version=found.version)
    assert (run.status, run.state.results) == ("done", ["did a", "did B", "no c"])
    _, texts, keys = zip(*map(str.split, p.effects(folder)), strict=True)
    assert (sorted(texts), len(set(keys))) == (["B", "a"], 2)
    return found.status


@pytest.mark.parametrize("together", [False, True], ids=["in turn", "together"])
def test_killed_at_every_boundary(tmp_path, together):
    module, found = build(AGENT, TOOL), Counter()
    number = 0
    with p.forks_with(module) as fork:
        for turn in itertools.count():
            folder = tmp_path / str(turn)
            folder.mkdir()
            code = fork(die_at_boundary, where(module), folder, number, together)
            if code == 0:
                if "done" in found:
                    break
                number -= (
                    1  # two threads shared a commit, so this run had fewer boundaries
                )
                continue
            assert code == -signal.SIGKILL
            found[recover(module, folder, 1 + together)] += 1
            number += 1
    assert found.keys() == {"never started", "ready", "waiting", "in_doubt", "done"}


def test_three_people_answer_twice_each_from_their_own_processes(tmp_path):
    module, barrier = build(AGENT, TOOL), p.CONTEXT.Barrier(6)
    runs = runner(where(module), tmp_path)
    seen = runs.start(module.State(), id="1").version
    people = [
        p.spawn(answer, where(module), tmp_path, barrier, at, seen)
        for at in [*ANSWERS] * 2
    ]
    assert [p.finish(person) for person in people] == [0] * 6
    assert runs.get("1").state.results == ["did a", "did B", "no c"]
    kinds = Counter(line.split()[0] for line in p.log(tmp_path))
    assert kinds == {"accepted": 3, "refused": 3, "effect": 2}


def parts(path):
    with closing(sqlite3.connect(path)) as db:
        return dict(db.execute("SELECT name, data FROM parts"))


def test_one_of_a_thousand_waits_is_answered_without_rewriting_the_rest(tmp_path):
    module, nodes, statements = build(AGENT, TOOL), tools(), []
    runs = module.Runner(nodes, tmp_path / "db")
    run = runs.start(module.State(calls=[f"call {n}" for n in range(1000)]), id="1")
    assert len(run.waits) == 1000
    before = parts(tmp_path / "db")
    p.connection_of(runs).set_trace_callback(statements.append)
    run = runs.send("1", "approve", at="review[500]/confirm", version=run.version)
    assert (len(run.waits), nodes.effects[0][0]) == (999, "call 500")
    changed = {name for name, _ in before.items() ^ parts(tmp_path / "db").items()}
    assert changed == {"review[500]", "review[500]/tool"}
    assert 0 < sum(map(len, statements)) < 10_000


def test_a_runner_dates_each_wait(tmp_path):
    module, clock = build(AGENT, TOOL), Clock()
    runs = module.Runner(tools(doubtful="a"), tmp_path / "db", clock=clock)
    runs.start(module.State(), id="1")
    clock.pass_(hours=1)
    runs.send("1", "amend", {"text": "x"}, at=B)
    runs.send("1", "approve", at=A)
    assert [x.since for x in runs.get("1").waits] == [clock.now, *[clock.START] * 2]


@pytest.mark.parametrize("way", ["json", "pickle"])
def test_a_run_with_open_waits_is_a_value(way):
    module, nodes = build(AGENT, TOOL), tools()
    run = module.advance(module.start(), nodes)
    run = module.step(module.step(run, "approve", at=A), "reject", at=B)
    assert run.status == "ready"
    if way == "json":
        copy = module.loads(module.dumps(run))
    else:
        copy = pickle.loads(pickle.dumps(run))
    assert (copy, copy.waits) == (run, run.waits)
    assert module.advance(copy, nodes).waits == module.advance(run, nodes).waits
    assert nodes.effects[0] == nodes.effects[1]
    assert module.step(run, "approve", at=C) != module.step(run, "reject", at=C)


def test_an_answer_that_leaves_no_body_due_needs_no_advance():
    module = build(AGENT, TOOL)
    run = module.advance(module.start(), tools())
    for at, status in [(A, "waiting"), (B, "waiting"), (C, "done")]:
        run = module.step(run, "reject", at=at)
        assert run.status == status


def test_a_copy_taken_during_a_step_cannot_do_it_again(tmp_path):
    module, copies = build(AGENT, TOOL), []
    nodes = tools()
    nodes.review.act = lambda state, key: copies.append(runs.get("1"))
    runs = module.Runner(nodes, tmp_path / "db")
    runs.start(module.State(), id="1")
    runs.send("1", "approve", at=A)
    [copy] = copies
    assert copy.status == "running" and module.step(copy, "approve", at=B).rejected
    assert places(module.loads(module.dumps(copy)))[0] == ("review[0]/act", "in_doubt")


def part_way(path):
    """One item is done, one approved but not yet acted on, and one waits."""
    module = build(AGENT, TOOL)
    runs = module.Runner(tools(), path)
    runs.start(module.State(), id="1")
    runs.send("1", "approve", at=A)
    runs.send("1", "approve", at=B, advance=False)


@pytest.mark.parametrize(
    ("agent", "tool", "cause"),
    [
        ((), ("start: confirm", "start: ask", "confirm:", "ask:"), "`confirm`.*gone"),
        ((), ("covers: [text]", "covers: [text, results]"), "did not see `results`"),
        (("text: item", "text: item, results: results"), (), "what it takes back"),
        (
            ("graph: tool", "graph: other"),
            ("name: tool", "name: other"),
            "lost or done",
        ),
        ((", output: {results: results}", ""), (), r"review\[0\]"),
        (
            ("each: {in: calls, concurrency: 2}", "", "item", "\"'a'\""),
            (),
            "lost or done",
        ),
    ],
)
def test_a_child_that_has_waited_or_acted_is_never_begun_again(
    tmp_path, agent, tool, cause
):
    part_way(tmp_path / "db")
    before, module = parts(tmp_path / "db"), build(
        edit(AGENT, *agent), edit(TOOL, *tool)
    )
    with pytest.raises(module.IncompatibleRun, match=cause):
        module.Runner(tools(), tmp_path / "db").resume("1")
    assert parts(tmp_path / "db") == before


def test_a_child_keeps_what_it_was_given_and_takes_a_new_field(tmp_path):
    part_way(tmp_path / "db")
    tool = edit(TOOL, "ok: bool", "ok: bool\n      new: {type: int, default: 1}")
    module = build(edit(AGENT, "text: item", "text: item + '!'"), tool)
    runs = module.Runner(tools(), tmp_path / "db")
    run = runs.send("1", "approve", at=C)
    assert run.state.results == ["did a", "did b", "did c"]


def test_a_damaged_child_is_refused(tmp_path):
    part_way(tmp_path / "db")
    module = build(AGENT, TOOL)
    text = module.dumps(module.Runner(tools(), tmp_path / "db").get("1"))
    for key in json.loads(text)["children"]["review[1]"]["children"]["tool"]:
        document = json.loads(text)
        document["children"]["review[1]"]["children"]["tool"][key] = 1.5
        with pytest.raises(module.IncompatibleRun):
            module.loads(json.dumps(document))


class Killed(BaseException):
    pass


def test_an_idempotent_step_that_kills_every_process_ends_in_doubt(tmp_path):
    module = build(AGENT, edit(TOOL, "approval: ok", "approval: ok, idempotent: true"))
    nodes, keys = tools(), []

    def act(state, key):
        keys.append(key)
        raise Killed

    nodes.review.act = act
    runs = module.Runner(nodes, tmp_path / "db")
    runs.start(module.State(), id="1")
    runs.send("1", "approve", at=A, advance=False)
    for _ in range(15):
        with suppress(Killed):
            runs.resume("1")
    assert (len(keys), len(set(keys))) == (10, 1)
    [run] = runs.list(status="in_doubt")
    assert places(run)[:2] == [("review[0]/act", "in_doubt"), (B, "waiting")]


def two_approved(module, path):
    runs = module.Runner(tools(), path)
    runs.start(module.State(), id="1")
    for at in (A, B):
        runs.send("1", "approve", at=at, advance=False)
    return runs


def test_a_cancelled_call_finishes_and_saves_the_steps_of_its_children(tmp_path):
    module = build(AGENT, TOOL)
    runs = two_approved(module, tmp_path / "db")

    async def cancel_during_both():
        inside, go_on = asyncio.Barrier(3), asyncio.Event()

        async def act(state, key):
            await inside.wait()
            await go_on.wait()

        nodes = SimpleNamespace(review=SimpleNamespace(act=act))
        task = asyncio.create_task(
            module.AsyncRunner(nodes, tmp_path / "db").resume("1")
        )
        await inside.wait()
        task.cancel()
        for _ in range(20):
            await asyncio.sleep(0)
        assert runs.get("1").status == "running"
        go_on.set()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancel_during_both())
    assert places(runs.get("1")) == [(C, "waiting")]
    assert runs.send("1", "reject").status == "done"


@pytest.mark.parametrize("kind", ["Runner", "AsyncRunner"])
def test_one_step_that_escapes_leaves_the_one_beside_it_saved(tmp_path, kind):
    module, inside = build(AGENT, TOOL), threading.Barrier(2)
    runs = two_approved(module, tmp_path / "db")

    def act(state, key):
        inside.wait(30)
        if state.text == "a":
            raise Killed
        threading.Event().wait(0.2)  # most often, until the other has escaped

    nodes = SimpleNamespace(review=SimpleNamespace(act=act))
    with pytest.raises(Killed):
        result = getattr(module, kind)(nodes, tmp_path / "db").resume("1")
        asyncio.run(result)
    assert places(runs.get("1")) == [("review[0]/act", "in_doubt"), (C, "waiting")]


def test_ctrl_c_keeps_the_lock_until_a_childs_step_is_saved(tmp_path):
    module, statuses = build(AGENT, TOOL), []
    runs = two_approved(module, tmp_path / "db")
    inside = threading.Barrier(2, lambda: signal.pthread_kill(main, signal.SIGINT))

    def act(state, key):
        inside.wait(30)
        # The caller is waiting for the first thread, so that one is the last to end.
        threading.Event().wait(0.4 if state.text == "a" else 0.1)
        statuses.append(runs.get("1").status)

    main, nodes = threading.get_ident(), SimpleNamespace(
        review=SimpleNamespace(act=act)
    )
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            module.Runner(nodes, tmp_path / "db").resume("1")
    finally:
        signal.signal(signal.SIGINT, handler)
    assert statuses == ["running"] * 2
    assert places(runs.get("1")) == [(C, "waiting")]


def test_the_history_says_which_children_had_their_effect(tmp_path):
    module, nodes = build(AGENT, TOOL), tools()
    act = nodes.review.act

    def declining(state, key):
        if state.text == "b":
            raise module.DidNotHappen("declined")
        return act(state, key)

    nodes.review.act = declining
    runs = module.Runner(nodes, tmp_path / "db")
    runs.start(module.State(), id="1")
    runs.send("1", "approve", at=A)
    assert runs.send("1", "approve", at=B).visited == ("review", "failed")
    history = find_run(open_store(tmp_path / "db"), "1", None).details().history
    assert [(x.kind, x.place, bool(x.error)) for x in history[1:]] == [
        ("event", A, False),
        ("attempt", "review[0]/act", False),
        ("node", "review[0]/act", False),
        ("event", B, False),
        ("attempt", "review[1]/act", False),
        ("node", "review[1]/act", True),
        ("node", None, True),
    ]


def test_the_listed_status_follows_what_is_saved_not_what_a_thread_has_done(tmp_path):
    """Item 0 has ended but dies before its save, and item 1 is saved meanwhile."""
    module, inside, saved = build(AGENT, TOOL), threading.Barrier(2), threading.Event()
    runs, ended = two_approved(module, tmp_path / "db"), threading.Event()
    session = sys.modules[type(runs).__mro__[1].__module__].Session

    def act(state, key):
        inside.wait(30)
        assert state.text == "a" or ended.wait(30)

    def stage(self, part, real=session.stage):
        if part.path == ("review[0]",):
            ended.set()
            assert saved.wait(30)
            raise Killed
        staged = real(self, part)
        if part.path == ("review[1]",):
            staged.commit()
            saved.set()
        return staged

    nodes = SimpleNamespace(review=SimpleNamespace(act=act))
    with mock.patch.object(session, "stage", stage), pytest.raises(Killed):
        module.Runner(nodes, tmp_path / "db").resume("1")
    [run] = runs.list(status="in_doubt")
    assert places(run) == [("review[0]/act", "in_doubt"), (C, "waiting")]


def test_a_crash_beside_a_failed_item_is_listed_in_doubt_with_items_unstarted(tmp_path):
    module, acting, db = build(AGENT, UNASKED), threading.Event(), tmp_path / "db"

    def prepare(state):
        if state.text == "b":
            assert acting.wait(30)
            raise KeyError

    def act(state, key):
        acting.set()
        while "failed" not in parts(db).get("review[1]", ""):
            time.sleep(0.01)
        raise Killed

    bodies = SimpleNamespace(prepare=prepare, act=act, again=act)
    runs = module.Runner(SimpleNamespace(review=bodies), db)
    with pytest.raises(Killed):
        runs.start(module.State(), id="1")
    [run] = runs.list(status="in_doubt")
    assert places(run) == [("review[0]/act", "in_doubt")]


def test_a_wait_beside_a_failed_item_leaves_its_queue_until_a_retry(tmp_path):
    def act(state, key):
        raise module.DidNotHappen if state.text == "b" else ConnectionError

    module = build(AGENT, TOOL)
    nodes = SimpleNamespace(review=SimpleNamespace(act=act))
    runs = module.Runner(nodes, tmp_path / "runs.db")
    runs.start(module.State(), id="1")
    queues = open_store(tmp_path / "runs.db").queues
    runs.send("1", "approve", at=A)
    doubt, waiting = "agent in_doubt tool act", "agent waiting tool confirm"
    assert queues(9) == {doubt: 1, waiting: 2}
    assert places(runs.send("1", "approve", at=B)) == [("review[0]/act", "in_doubt")]
    assert queues(9) == {doubt: 1}
    assert runs.resolve("1", happened=True).status == "failed" and not queues(9)
    assert (C, "waiting") in places(runs.retry("1", advance=False))
    assert queues(9) == {waiting: 1}
