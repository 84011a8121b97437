"""No run is left where nothing can move it."""

import json
import threading
from contextlib import suppress
from types import SimpleNamespace

import pytest

from generated import capstone
from tests import user_types as user
from tests.behaviour.test_approved_values import PAY
from tests.behaviour.test_parallel import FAN, bodies
from tests.durable import processes as p
from tests.durable.test_deploys import ITEMS
from tests.durable.test_runner import interrupt
from tests.support import build, capstone_bodies, edit, fail, nothing


def test_a_body_that_kills_its_process_is_recorded_and_fails_at_ten(tmp_path, gen):
    codes = [p.finish(p.spawn(p.die_in_research, tmp_path)) for _ in range(15)]
    assert codes == [-9] * 10 + [0] * 5
    shown = json.loads(gen("runs", "show", "1", "--json").out)
    assert [x["kind"] for x in shown["history"]].count("interrupted") == 10
    assert (shown["status"], shown["visited"]) == (
        "failed",
        ["research", "handle_error"],
    )
    assert shown["error"] == "`research` was interrupted 10 times in a row"


@pytest.mark.parametrize("how", ["resume", "stream"])
@pytest.mark.parametrize(("advances", "status"), [(True, "done"), (False, "failed")])
def test_only_interruptions_in_a_row_count(tmp_path, how, advances, status):
    module, calls = build(ITEMS), []

    def work(state, item):
        calls.append(item)
        if not advances or calls.count(item) == 1:
            interrupt()

    runs = module.Runner(SimpleNamespace(work=work), tmp_path / "db")
    runs.start(module.State(a=list(range(14))), id="1", advance=False)
    for _ in range(15):
        with suppress(KeyboardInterrupt):
            runs.resume("1") if how == "resume" else list(runs.stream("1"))
    assert (runs.get("1").status, len(calls)) == (status, 28 if advances else 10)


@pytest.mark.parametrize(
    ("node", "status"), [("draft", "ready"), ("publish", "in_doubt")]
)
def test_a_running_run_is_loaded_as_a_crash_would_leave_it(tmp_path, node, status):
    texts = []
    look = {node: lambda *_: texts.append(capstone.dumps(runs.get("1")))}
    runs = capstone.Runner(capstone_bodies(capstone, **look), tmp_path / "db")
    runs.send(runs.start(capstone.State(question="q"), id="1").id, "approve")
    assert json.loads(texts[0])["status"] == "running"
    assert capstone.loads(texts[0]).status == status


def test_a_value_made_unsavable_in_place_is_a_public_error(tmp_path):
    def pay(state, key):
        state.order.cents = threading.Lock()

    module = build(PAY)
    runs = module.Runner(SimpleNamespace(check=nothing, pay=pay), tmp_path / "db")
    runs.start(module.State(order=user.Order(cents=5)), id="1")
    with pytest.raises(module.StorageError, match="as it was last saved: `order`"):
        runs.send("1", "approve")
    assert [run.status for run in runs.list()] == ["in_doubt"]
    assert runs.resolve("1", happened=True).status == "done"


@pytest.mark.parametrize("work", ["", "each: {in: queue}, "])
def test_a_body_whose_update_cannot_be_saved_is_called_once(tmp_path, work):
    spec = edit(
        PAY,
        *("user_types:Order", "user_types:Unsavable"),
        *("order: Order", 'order: {type: "list[Order]", reducer: add}'),
        *("start: ask", "start: make"),
    )
    spec += f"      make: {{{work}writes: [order], retry: {{attempts: 3}}, next: ask}}"
    module, calls = build(spec), []

    def make(*args):
        calls.append(args)
        return {"order": [user.Unsavable(1)]}

    nodes = SimpleNamespace(make=make, check=nothing, pay=nothing)
    run = module.Runner(nodes, tmp_path / "db").start(module.State())
    assert (run.status, len(calls)) == ("failed", 1) and "`order`" in run.error


def test_a_branch_stops_trying_once_another_has_failed_for_good():
    calls, failed = [], []

    def right(state):
        failed.append(threading.current_thread())
        raise ValueError("for good")

    def left(state):
        calls.append(state)
        while not failed:
            threading.Event().wait(0.001)
        failed[0].join(60)
        fail()

    module = build(edit(FAN, "attempts: 2", "attempts: 3"))
    run = module.advance(module.start(), bodies(left=left, right=right))
    assert len(calls) == 1 and "failed in `right`" in run.error
