"""A step is called only with the values that were approved."""

import heapq
import pickle
from types import SimpleNamespace

import pytest

from tests.support import build, edit, nothing
from tests.user_types import Order, Unsavable

PAY = """
    types: {Order: "tests.user_types:Order"}
    state:
      order: Order
      queue: {type: "list[int]", default: [1]}
      cents: {type: int, default: 5}
      ok: bool
      paid: bool
    start: ask
    on_error: failed
    nodes:
      ask: {gate: {field: ok}, on: {approve: check, reject: failed}}
      check: {next: pay}
      pay:
        irreversible: {guard: paid, approval: ok}
        retry: {attempts: 2}
        terminal: success
      failed: {terminal: failure, body: false}
"""
EDITS = {
    "order": lambda state: setattr(state.order, "cents", 500),
    "queue": lambda state: heapq.heappush(state.queue, 0),
    "cents": lambda state: object.__setattr__(state, "cents", 500),
}


def paying(check=nothing):
    paid = []

    def pay(state, key):
        paid.append((state.order.cents, list(state.queue), state.cents))

    return SimpleNamespace(check=check, pay=pay), paid


@pytest.mark.parametrize("field", EDITS)
def test_an_edit_in_place_after_the_gate_is_never_paid(drive, request, field):
    nodes, paid = paying(EDITS[field])
    runs = drive(build(PAY), nodes)
    run = runs.send(runs.start(order=Order(cents=5)), "approve")
    if "temporal" in request.node.name:  # each body there edits a copy of its own
        assert (run.status, paid) == ("done", [(5, [1], 5)])
    else:
        assert (run.status, paid) == ("failed", [])
        assert f"`{field}` has changed since it was approved at `ask`" in run.error


def approve(module, nodes, order, between=lambda run: run):
    run = module.step(module.start(module.State(order=order)), "approve")
    return module.advance(between(run), nodes)


def test_nor_is_one_by_the_step_itself_before_its_retry():
    module, calls = build(PAY), []

    def pay(state, key):
        calls.append(state.order.cents)
        state.order.cents *= 100
        raise module.DidNotHappen

    run = approve(module, SimpleNamespace(check=nothing, pay=pay), Order(cents=5))
    assert (calls, run.status) == ([5], "failed")


@pytest.mark.parametrize(
    "change",
    [
        ("field: ok}", "field: ok, covers: [cents]}"),
        ("        retry:", "        allow: {stale-approval: A test.}\n        retry:"),
    ],
    ids=["not covered", "waived"],
)
def test_only_what_is_covered_and_not_waived_is_held(change):
    nodes, paid = paying(EDITS["order"])
    run = approve(build(edit(PAY, *change)), nodes, Order(cents=5))
    assert (run.status, paid) == ("done", [(500, [1], 5)])


@pytest.mark.parametrize("edits", [False, True])
def test_the_approval_travels_with_the_run(edits):
    module = build(PAY)
    for between in (
        lambda run: module.loads(module.dumps(run)),
        lambda run: pickle.loads(pickle.dumps(run)),
    ):
        nodes, paid = paying(EDITS["order"] if edits else nothing)
        approve(module, nodes, Order(cents=5), between)
        assert len(paid) == (not edits)


@pytest.mark.parametrize("edits", [False, True])
def test_a_value_that_cannot_be_saved_is_held_in_memory_too(edits):
    module = build(edit(PAY, "user_types:Order", "user_types:Unsavable"))
    nodes, paid = paying(EDITS["order"] if edits else nothing)
    approve(module, nodes, Unsavable(5))
    assert len(paid) == (not edits)


def test_a_new_approval_is_of_the_new_values():
    back = ("check: {next: pay}", "check: {goto: [pay, ask]}")
    module = build(edit(PAY, *back, "start:", "allow: {unbounded-wait: x}\n    start:"))
    targets = iter(["ask", "pay"])

    def check(state):
        target = next(targets)
        state.order.cents += target == "ask"
        return module.Command(target)

    nodes, paid = paying(check)
    run = approve(module, nodes, Order(cents=5))
    module.advance(module.step(run, "approve"), nodes)
    assert paid == [(6, [1], 5)]


@pytest.mark.parametrize("edits", [False, True])
def test_a_waiver_to_reuse_an_approval_holds_the_first_use_only(edits):
    spec = edit(
        PAY,
        *("approval: ok}", "approval: ok, reset: again}"),
        *(
            "terminal: success",
            "allow: {gate-bypass: Instalments.}\n        next: again",
        ),
    )
    spec += """\
      again: {writes: [cents], limit: {max: 1, else: done}, next: pay}
      done: {terminal: success, body: false}
"""
    nodes, paid = paying(EDITS["order"] if edits else nothing)
    nodes.again = lambda state: {"cents": 6}
    approve(build(spec), nodes, Order(cents=5))
    assert paid == ([] if edits else [(5, [1], 5), (5, [1], 6)])


def test_a_refused_event_changes_nothing_even_by_a_reducer_that_edits_in_place():
    spec = edit(
        PAY,
        *(
            "order: Order",
            'order: {type: Order, reducer: "tests.user_types:add_in_place"}',
        ),
        *(
            "approve: check",
            "approve: {to: check, when: cents < 9, writes: [order, cents]}",
        ),
    )
    module, (nodes, paid) = build(spec), paying()
    run = module.start(module.State(order=Order(cents=5)))
    assert module.step(run, "approve", {"order": Order(cents=1), "cents": 9}).rejected
    module.advance(module.step(run, "approve", version=0), nodes)
    assert paid == [(5, [1], 5)]
