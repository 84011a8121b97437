"""Retrying a run that has failed."""

from types import SimpleNamespace

import pytest

from tests.behaviour.operating import Runs, on_runners
from tests.behaviour.test_waits import AGENT, TOOL, A, B, C, places
from tests.support import build, edit, fail

SPEC = """
    error_field: why
    state:
      n: {type: int, default: 0}
      marked: {type: bool, default: false}
      turn: int
      why: str
      ok: bool
      paid: bool
    start: think
    on_error: failed
    nodes:
      think:
        writes: [n]
        retry: {attempts: 2}
        limit: {max: 1, else: failed, counter: turn}
        on_exit: {n: n + 10}
        next: ask
      ask: {gate: {field: ok, covers: [n]}, on: {approve: pay, reject: failed}}
      pay: {irreversible: {guard: paid, approval: ok}, terminal: success}
      failed: {terminal: failure, body: false, on_enter: {marked: true}}
"""


class Flaky:
    """Fails while it is down, for the arguments that it is down for."""

    def __init__(self, result=None, error=ConnectionError, down=lambda *args: True):
        self.down, self.calls, self._result, self._error = down, [], result, error

    def __call__(self, *args):
        self.calls.append(args)
        if self.down and self.down(*args):
            raise self._error("down")
        return self._result and self._result(*args)


@on_runners
def test_the_node_is_due_again_as_it_was_with_all_its_attempts(drive):
    think = Flaky(lambda state: {"n": state.n + 1})
    runs = Runs(drive(build(SPEC), SimpleNamespace(think=think, pay=fail)))
    failed = runs.start(runs.State(), id="1")
    assert failed.state.marked and failed.state.why and failed.state.n == 10
    assert runs.retry("1").status == "failed" and len(think.calls) == 4
    think.down = None
    run = runs.retry("1", by="ann")
    assert (run.status, run.visited, run.error) == ("waiting", ("think", "ask"), "")
    assert run.state == runs.State(n=11, turn=1) and run.version > failed.version
    assert runs.get("1") == run
    assert [x.by for x in runs.history("1") if x.kind == "manual_retry"] == [
        None,
        "ann",
    ]
    with pytest.raises(ValueError, match="has not failed"):
        runs.retry("1")


@on_runners
@pytest.mark.parametrize("is_known", [True, False], ids=["declined", "resolved"])
def test_a_step_that_did_not_happen_keeps_its_approval_and_key(drive, is_known):
    module = build(SPEC)
    pay = Flaky(error=module.DidNotHappen if is_known else ConnectionError)
    runs = Runs(drive(module, SimpleNamespace(think=lambda state: None, pay=pay)))
    runs.start(runs.State(), id="1")
    runs.send("1", "approve")
    if not is_known:
        with pytest.raises(ValueError, match="has not failed"):
            runs.retry("1")
        runs.resolve("1", happened=False)
    pay.down = None
    run = runs.retry("1")
    assert (run.status, run.state.paid, run.error) == ("done", True, "")
    assert pay.calls[0][1] == pay.calls[1][1] and len(pay.calls) == 2


@on_runners
@pytest.mark.parametrize(
    "cleanup", ["{terminal: failure}", "{next: failed}", "{on: {seen: failed}}"]
)
def test_a_run_that_did_anything_after_the_failure_is_refused(drive, cleanup):
    spec = edit(SPEC, "on_error: failed", "on_error: undo")
    spec += f"      undo: {cleanup[:-1]}, on_error: failed}}\n"
    nodes = SimpleNamespace(think=fail, pay=fail, undo=lambda state: None)
    runs = Runs(drive(build(spec), nodes))
    runs.start(runs.State(), id="1")
    runs.send("1", "seen")
    before = runs.get("1")
    with pytest.raises(ValueError, match="did not go straight"):
        runs.retry("1")
    assert before.status == "failed" and runs.get("1") == before


@on_runners
def test_a_rejection_cannot_be_retried(drive):
    runs = Runs(drive(build(SPEC), SimpleNamespace(think=lambda state: None, pay=fail)))
    runs.start(runs.State(), id="1")
    runs.send("1", "reject")
    with pytest.raises(ValueError, match="did not go straight"):
        runs.retry("1")


@on_runners
def test_finished_items_are_kept(drive):
    spec = """
        state:
          items: {type: "list[int]", default: [1, 2, 3, 4]}
          out: {type: "list[int]", reducer: add}
        start: work
        on_error: failed
        nodes:
          work: {each: {in: items, concurrency: 1}, writes: [out], next: done}
          done: {terminal: success, body: false}
          failed: {terminal: failure, body: false}
    """
    work = Flaky(lambda _, item: {"out": [item]}, down=lambda _, item: item == 3)
    runs = Runs(drive(build(spec), SimpleNamespace(work=work)))
    assert runs.start(runs.State(), id="1").status == "failed"
    assert runs.retry("1").status == "failed"
    work.down = None
    runs.retry("1", advance=False)
    assert runs.resume("1").state.out == [1, 2, 3, 4]
    assert [item for _, item in work.calls] == [1, 2, 3, 3, 3, 4]


def with_receipts(drive, tool):
    act = Flaky(lambda state, key: {"results": [state.text]}, down=None)
    mail = Flaky(down=lambda state: state.text == "b")
    tool = edit(
        tool, "[results]\n        terminal: success", "[results]\n        next: mail"
    )
    tool += "      mail: {terminal: success}\n"
    nodes = SimpleNamespace(act=act, mail=mail, undo=lambda state: None)
    runs = Runs(drive(build(AGENT, tool), SimpleNamespace(review=nodes)))
    runs.start(runs.State(), id="1")
    runs.send("1", "approve", at=A)
    assert runs.send("1", "approve", at=B).status == "failed"
    mail.down = None
    return runs, act


@on_runners
def test_a_called_graph_goes_on_from_its_failed_node_and_repeats_no_effect(drive):
    runs, act = with_receipts(drive, TOOL)
    assert places(runs.retry("1")) == [(C, "waiting")]
    assert runs.send("1", "approve", at=C).state.results == ["a", "b", "c"]
    assert [state.text for state, _ in act.calls] == ["a", "b", "c"]


@on_runners
def test_a_called_graph_that_acted_and_compensated_is_refused(drive):
    tool = edit(TOOL, "on_error: failed", "on_error: undo")
    runs, act = with_receipts(
        drive, tool + "      undo: {terminal: failure, on_error: failed}\n"
    )
    with pytest.raises(ValueError, match="`tool` did not go straight"):
        runs.retry("1")
    assert len(act.calls) == 2


@on_runners
def test_a_plain_call_keeps_its_finished_nodes(drive):
    parent = """
        state: {out: {type: "list[str]", reducer: add}}
        start: use
        on_error: failed
        nodes:
          use: {call: {graph: inner, output: {out: out}}, next: done}
          done: {terminal: success, body: false}
          failed: {terminal: failure, body: false}
    """
    inner = """
        name: inner
        state: {out: {type: "list[str]", reducer: add}}
        start: one
        on_error: failed
        nodes:
          one: {writes: [out], next: two}
          two: {writes: [out], terminal: success}
          failed: {terminal: failure, body: false}
    """
    one, two = Flaky(lambda _: {"out": ["1"]}, down=None), Flaky(
        lambda _: {"out": ["2"]}
    )
    nodes = SimpleNamespace(use=SimpleNamespace(one=one, two=two))
    runs = Runs(drive(build(parent, inner), nodes))
    assert runs.start(runs.State(), id="1").status == "failed"
    two.down = None
    assert runs.retry("1").state.out == ["1", "2"] and len(one.calls) == 1


def test_a_run_that_failed_before_a_rename_is_retried_after_it(tmp_path):
    old = build(SPEC)
    old.Runner(SimpleNamespace(think=fail, pay=fail), tmp_path / "db").start(
        old.State(), id="1"
    )
    spec = edit(
        SPEC, "start: think", "start: plan", "think:", "plan:\n        was: think"
    )
    nodes = SimpleNamespace(plan=lambda state: None, pay=fail)
    runs = build(spec).Runner(nodes, tmp_path / "db")
    run = runs.retry("1")
    assert (run.visited, run.state.turn) == (("plan", "ask"), 1)
    assert {record.node for record in runs.history("1")} == {"plan"}
    assert [x.id for x in runs.list(node="ask")] == ["1"] and not runs.incompatible()
