"""A cancel and a retry under SIGKILL, at every boundary of a body or a commit."""

import gc
import itertools
import signal

import pytest

from tests.durable import processes as p
from tests.durable.operations import (
    cancel_during,
    die_at_boundary,
    retry_after_failing,
    runner,
)
from tests.postgres.admin import outlive
from tests.support import build

SPEC = """
    state: {ok: bool, paid: bool, refunded: bool}
    start: ask
    on_error: failed
    on_cancel: wind_up
    nodes:
      ask: {gate: {field: ok, covers: []}, on: {approve: reserve}}
      reserve: {next: pay}
      pay: {irreversible: {guard: paid, approval: ok}, next: pack}
      pack: {next: collect}
      collect: {on: {collected: done}}
      wind_up: {body: false, next: [{when: paid, to: refund}, {to: cancelled}]}
      refund: {irreversible: {guard: refunded, approval: ok}, next: cancelled}
      done: {terminal: success, body: false}
      cancelled: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""


def killed_runs(operation, node, tmp_path, new_place):
    """For each boundary, a new runner over the run that was killed there."""
    module = build(SPEC)
    with p.forks_with(module) as fork:
        for number in itertools.count():
            where = new_place(folder := tmp_path / str(number))
            runner(module, folder).start(module.State(), id="1")
            arguments = (module.__name__, operation, node, folder, number)
            if (code := fork(die_at_boundary, *arguments)) == 0:
                return
            assert code == -signal.SIGKILL
            gc.collect()  # closes the connections of our own earlier runners
            outlive(where)
            yield runner(module, folder), folder


def settle(runs, folder):
    """Go on as an operator would, who answers a doubt with the truth."""
    run = runs.resume("1")
    if run.status == "in_doubt":
        happened = run.current in p.log(folder)
        run = runs.resolve("1", happened=happened, retry=not happened)
    return run


@pytest.mark.parametrize("node", ["reserve", "pay", "collect"])
def test_a_cancel_is_not_lost_and_what_was_paid_is_refunded_once(
    tmp_path, new_place, node
):
    acknowledged = set()
    for runs, folder in killed_runs(cancel_during, node, tmp_path, new_place):
        before, run = p.log(folder), settle(runs, folder)
        acknowledged.add("acknowledged" in before)
        if "acknowledged" in before:
            assert not {"reserve", "pack"} & {*p.log(folder)[len(before) :]}
        else:
            run = runs.cancel("1", by="ops")
        log = p.log(folder)
        assert (run.current, run.visited.count("wind_up")) == ("cancelled", 1)
        assert log.count("pay") == log.count("refund") == run.state.paid
        assert [x.by for x in runs.history("1") if x.kind == "cancel"] == ["ops"]
        if node == "reserve" and "acknowledged" in before:
            assert not run.state.paid
    assert False in acknowledged and (True in acknowledged or node == "collect")


@pytest.mark.parametrize("node", ["pay", "pack"])
def test_a_retry_is_whole_or_absent_and_pays_once(tmp_path, new_place, node):
    found = set()
    for runs, folder in killed_runs(retry_after_failing, node, tmp_path, new_place):
        kinds = [x.kind for x in runs.history("1")]
        found.add((runs.get("1").status, "manual_retry" in kinds))
        run = settle(runs, folder)
        if run.current == "ask":
            run = runs.send("1", "approve")
        if run.status == "failed":
            run = runs.retry("1")
        assert run.visited == ("ask", "reserve", "pay", "pack", "collect")
        assert p.log(folder).count("pay") == 1 and "refund" not in p.log(folder)
    assert {("failed", False), ("ready", True)} <= found
    assert ("failed", True) not in found
