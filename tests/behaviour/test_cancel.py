"""Cancelling a saved run."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tests.behaviour.operating import RUNNERS, Held, Runs, forever, on_runners, until
from tests.behaviour.test_waits import AGENT, TOOL, A, B, places, tools
from tests.support import build, edit, fail

PLAIN = """
    state:
      log: {type: "list[str]", reducer: add}
      left: {type: int, default: 0}
      ok: bool
      paid: bool
    start: reserve
    on_error: failed
    nodes:
      reserve: {writes: [log], next: ask}
      ask:
        gate: {field: ok, covers: []}
        on_exit: {left: left + 1}
        after: {delay: 1d, to: release}
        on: {approve: pack, reject: release}
      pack: {writes: [log], next: pay}
      pay: {irreversible: {guard: paid, approval: ok}, writes: [log], next: thank}
      thank: {terminal: success}
      release: {writes: [log], next: confirm}
      confirm: {on: {seen: failed}}
      failed: {terminal: failure, body: false}
"""
SPEC = PLAIN + "    on_cancel: release\n"


def shop(drive, spec=SPEC, **bodies):
    def logs(name):
        return lambda *args: {"log": [name]}

    names = ("reserve", "pack", "pay", "release")
    usual = {name: logs(name) for name in names} | {"thank": lambda state: None}
    return Runs(drive(build(spec), SimpleNamespace(**usual | bodies)))


@on_runners
def test_a_waiting_run_goes_to_on_cancel_once(drive):
    runs = shop(drive)
    before = runs.start(runs.State(), id="1")
    run = runs.cancel("1", by="ann")
    assert run.visited == ("reserve", "ask", "release", "confirm")
    assert (run.state.log, run.state.left) == (["reserve", "release"], 1)
    assert not run.state.ok and run.version > before.version and run.due_at is None
    assert runs.cancel("1", by="bo") == run == runs.get("1")
    [record] = [x for x in runs.history("1") if x.kind == "cancel"]
    assert (record.by, record.node, record.changes) == ("ann", "ask", {"left": 1})
    assert runs.send("1", "seen") == runs.cancel("1")


@on_runners
def test_with_no_on_cancel_it_ends_and_nothing_moves_it(drive):
    runs = shop(drive, PLAIN)
    runs.start(runs.State(), id="1")
    run = runs.cancel("1")
    assert (run.status, run.current, run.state.left) == ("cancelled", "ask", 0)
    assert run.waits == () and run.due_at is None
    assert "cancelled" in runs.send("1", "approve").rejected.reason
    assert runs.resume("1") == runs.cancel("1") == run
    until(runs.list)  # Temporal's index may lag
    assert [x.id for x in runs.list(status="cancelled")] == ["1"]
    assert [x.kind for x in runs.watch("1")] == ["start", "node", "cancel"]
    with pytest.raises(ValueError, match="has not failed"):
        runs.retry("1")


@on_runners
def test_what_cannot_be_cancelled_is_refused_and_left(drive):
    runs, module = shop(drive, pay=fail), build(SPEC)
    runs.start(runs.State(), id="1")
    doubt = runs.send("1", "approve")
    with pytest.raises(ValueError, match="in doubt at `pay`: resolve"):
        runs.cancel("1")
    with pytest.raises(ValueError, match="`by` is a name"):
        runs.cancel("1", by=7)
    assert runs.get("1") == doubt
    assert runs.resolve("1", happened=True).status == "done"
    with pytest.raises(ValueError, match="is done"):
        runs.cancel("1")
    with pytest.raises(module.UnknownRun):
        runs.cancel("2")


@on_runners
def test_a_cancel_during_a_node_stops_the_step_after_it(drive):
    pack = Held({"log": ["pack"]})
    runs = shop(drive, pack=pack)
    runs.start(runs.State(), id="1")
    with pack.during(runs.send, "1", "approve") as sent:
        assert runs.cancel("1", by="ann").status == "running"
    assert sent.result().state.log == ["reserve", "pack", "release"]
    assert not sent.result().state.paid and "attempt" not in runs.kinds("1")
    assert [x.by for x in runs.history("1") if x.kind == "cancel"] == ["ann"]


@on_runners
def test_a_cancel_during_the_last_node_before_a_wait_is_not_lost(drive):
    reserve = Held()
    runs = shop(drive, reserve=reserve)
    with reserve.during(runs.start, runs.State(), id="1") as started:
        runs.cancel("1")
    assert started.result().visited == ("reserve", "ask", "release", "confirm")


@on_runners
def test_an_irreversible_step_is_finished_first(drive):
    pay = Held({"log": ["pay"]})
    runs = shop(drive, pay=pay)
    runs.start(runs.State(), id="1")
    with pay.during(runs.send, "1", "approve") as sent:
        runs.cancel("1")
    run = sent.result()
    assert run.state.paid and run.state.log[-2:] == ["pay", "release"]
    assert run.visited[-4:] == ("pay", "thank", "release", "confirm")


@on_runners
@pytest.mark.parametrize(
    "answer", [{"happened": True}, {"happened": False, "retry": True}]
)
def test_a_request_that_meets_a_doubt_waits_for_the_resolution(drive, answer):
    pay = Held(fail)
    runs = shop(drive, pay=pay)
    runs.start(runs.State(), id="1")
    with pay.during(runs.send, "1", "approve") as sent:
        runs.cancel("1")
    assert sent.result().status == runs.resume("1").status == "in_doubt"
    run = runs.resolve("1", **answer)
    assert (run.current, run.state.paid, pay.calls) == (
        "confirm",
        answer["happened"],
        1,
    )


@on_runners
def test_a_request_lapses_if_the_run_ends_first(drive):
    thank = Held()
    runs = shop(drive, thank=thank)
    runs.start(runs.State(), id="1")
    with thank.during(runs.send, "1", "approve") as sent:
        runs.cancel("1")
    assert sent.result().status == runs.resume("1").status == "done"
    assert runs.kinds("1")[-2:] == ["node", "late_cancel"]


@on_runners
def test_a_run_that_failed_with_a_request_pending_is_not_retried(drive):
    def decline(*args):
        raise build(SPEC).DidNotHappen("declined")

    pay = Held(decline)
    runs = shop(drive, pay=pay)
    runs.start(runs.State(), id="1")
    with pay.during(runs.send, "1", "approve") as sent:
        runs.cancel("1", by="ann")
    assert sent.result().status == "failed" and runs.history("1")[-1].by == "ann"
    with pytest.raises(ValueError, match="cannot be retried: it was cancelled"):
        runs.retry("1")
    assert pay.calls == 1


@on_runners
def test_work_at_on_cancel_is_not_done_twice(drive):
    release = Held({"log": ["release"]})
    runs = shop(drive, release=release)
    runs.start(runs.State(), id="1")
    with release.during(runs.send, "1", "reject") as sent:
        runs.cancel("1")
    assert (sent.result().current, release.calls) == ("confirm", 1)


@pytest.mark.parametrize(
    "drive", [x for x in RUNNERS if x in ("sqlite-async", "temporal")], indirect=True
)
def test_an_async_body_is_stopped_and_may_clean_up(drive):
    began, cleaned = threading.Event(), []

    async def pack(state):
        began.set()
        try:
            await forever()
        finally:
            cleaned.append(True)

    runs = shop(drive, pack=pack)
    runs.start(runs.State(), id="1")
    with ThreadPoolExecutor(1) as pool:
        sent = pool.submit(runs.send, "1", "approve")
        assert began.wait(60)
        runs.cancel("1")
    run = sent.result()
    assert (run.state.log, run.error, cleaned) == (["reserve", "release"], "", [True])
    assert "interrupted" not in runs.kinds("1")


@on_runners
def test_no_item_starts_after_a_cancel_and_none_is_merged(drive):
    spec = """
        state:
          items: {type: "list[int]", default: [1, 2, 3, 4]}
          out: {type: "list[int]", reducer: add}
        start: work
        nodes:
          work: {each: {in: items, concurrency: 1}, writes: [out], next: done}
          done: {terminal: success, body: false}
          failed: {terminal: failure, body: false}
        on_error: failed
    """
    work = Held(lambda state, item: {"out": [item]})
    runs = Runs(drive(build(spec), SimpleNamespace(work=work)))
    with work.during(runs.start, runs.State(), id="1") as started:
        runs.cancel("1")
    run = started.result()
    assert (run.status, run.state.out, work.calls) == ("cancelled", [], 1)


@on_runners
def test_a_child_s_doubt_is_resolved_first_and_its_waits_end(drive):
    nodes = tools(doubtful="a")
    agent = edit(AGENT, "on_error: failed", "on_error: failed\n    on_cancel: failed")
    runs = Runs(drive(build(agent, TOOL), nodes))
    runs.start(runs.State(), id="1")
    runs.send("1", "approve", at=A)
    with pytest.raises(ValueError, match=r"in doubt at `review\[0\]/act`"):
        runs.cancel("1")
    assert places(runs.resolve("1", happened=True, at="review[0]/act"))
    run = runs.cancel("1")
    assert (run.status, run.waits) == ("failed", ())
    assert run.error == "a cancellation at `review` led to `failed`"
    assert runs.send("1", "approve", at=B).rejected and len(nodes.effects) == 1
