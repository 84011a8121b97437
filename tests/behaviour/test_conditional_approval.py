"""An approval with a `when` is tested just when that holds, or raises."""

from types import SimpleNamespace

import pytest

from tests.support import build, edit, nothing
from tests.user_types import Order

EXPENSE = """
    name: expense
    types: {Order: "tests.user_types:Order"}
    state:
      cents: {type: int, default: 0}
      order: {type: Order, default: {cents: 1}}
      ok: bool
      paid: bool
    start: idle
    on_error: failed
    allow: {unbounded-wait: A test.}
    nodes:
      idle:
        on:
          claim:
            - {when: cents > 500, to: finance, writes: [cents]}
            - {to: check, writes: [cents]}
      finance: {gate: {field: ok}, on: {approve: check, reject: failed}}
      check: {next: pay}
      pay:
        irreversible: {guard: paid, reset: idle, approval: {field: ok, when: cents > 500}}
        retry: {attempts: 2}
        next: idle
      failed: {terminal: failure, body: false}
"""


class Payer:
    def __init__(self, check=nothing):
        self.check, self.paid = check, []

    def pay(self, state, key):
        self.paid.append(state.cents)


def claim(runs, run, cents):
    run = runs.send(run, "claim", {"cents": cents})
    return runs.send(run, "approve") if run.current == "finance" else run


def set_cents(state, cents):
    object.__setattr__(state, "cents", cents)


def test_each_round_needs_an_approval_only_if_it_is_large(drive):
    """The later small claims meet an approval that stands, used and of other values."""
    runs = drive(build(EXPENSE), nodes := Payer())
    run, amounts = runs.start(), [500, 501, 7, 900, 900, 1]
    for cents in amounts:
        run = claim(runs, run, cents)
    assert (nodes.paid, run.visited.count("finance"), run.error) == (amounts, 3, "")


def test_an_approval_beside_it_is_always_tested(drive, request):
    spec = edit(
        EXPENSE,
        "approval: {field: ok, when: cents > 500}",
        "approval: [seen, {field: ok, when: cents > 500}]",
        "      paid:",
        "      seen: bool\n      paid:",
        "      check: {next: pay}",
        "      check: {gate: {field: seen}, on: {approve: last}}\n      last: {next: pay}",
    )
    nodes = Payer()
    nodes.last = lambda state: setattr(state.order, "cents", 2)
    runs = drive(build(spec), nodes)
    run = runs.send(claim(runs, runs.start(), 5), "approve")
    if "temporal" in request.node.name:  # each body there edits a copy of its own
        assert (run.state.order.cents, nodes.paid) == (1, [5])
    else:
        assert "`order` has changed" in run.error and nodes.paid == []


def test_in_a_called_graph(drive):
    parent = """
        start: claim
        on_error: failed
        nodes:
          claim: {call: {graph: expense}, next: done}
          done: {terminal: success, body: false}
          failed: {terminal: failure, body: false}
    """
    child = edit(EXPENSE, "next: idle", "terminal: success", "reset: idle, ", "")
    runs = drive(build(parent, child), SimpleNamespace(claim=(nodes := Payer())))
    assert runs.send(runs.start(), "claim", {"cents": 5}).status == "done"
    run = runs.send(runs.start(), "claim", {"cents": 600})
    assert (run.status, nodes.paid) == ("waiting", [5])
    assert (runs.send(run, "approve").status, nodes.paid) == ("done", [5, 600])


def at_the_step(module, *amounts):
    """A run that has entered `pay` for the last of these claims."""
    run = module.start()
    for cents in amounts:
        run = module.step(module.advance(run, Payer()), "claim", {"cents": cents})
        run = module.step(run, "approve") if run.current == "finance" else run
        run = next(module.stream(run, Payer()))
    assert (run.current, run.status) == ("pay", "ready")
    return run


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize(
    ("entered", "called", "error"),
    [
        (5, 600, "`ok` is false"),
        (600, 5, "`cents` has changed since it was approved"),
        (5, 6, ""),
    ],
)
def test_it_is_needed_if_it_holds_at_the_entry_or_the_call(
    entered, called, error, saved
):
    module = build(EXPENSE)
    run = at_the_step(module, entered)
    run = module.loads(module.dumps(run)) if saved else run
    set_cents(run.state, called)
    run = module.advance(run, nodes := Payer())
    assert error in run.error and nodes.paid == ([] if error else [called])


def test_an_edit_by_the_step_itself_is_seen_before_its_retry():
    module, calls = build(EXPENSE), []

    def pay(state, key):
        calls.append(state.cents)
        set_cents(state, 600)
        raise module.DidNotHappen

    run = module.advance(
        at_the_step(module, 5), SimpleNamespace(check=nothing, pay=pay)
    )
    assert calls == [5] and "`ok` is false" in run.error


def deployed(old, new, *amounts):
    """What is paid, and the error, when a run at the step goes on under a new spec."""
    before, after = build(old), build(new)
    run = after.loads(before.dumps(at_the_step(before, *amounts)))
    return after.advance(run, nodes := Payer()).error, nodes.paid


def above(limit):
    return EXPENSE.replace("500", str(limit))


ALWAYS = edit(
    EXPENSE, "{field: ok, when: cents > 500}", "ok", "{to: check", "{to: finance"
)
NEVER = edit(
    EXPENSE,
    ", approval: {field: ok, when: cents > 500}",
    "",
    "allow: {",
    "allow: {missing-approval: A test., ",
)
# The approval is of the order alone, so a new amount does not show that it is an old one.
LOOSE = ("gate: {field: ok}", "gate: {field: ok, covers: [order]}")


@pytest.mark.parametrize(
    ("old", "new", "amounts", "error"),
    [
        (EXPENSE, above(100), [200], "`ok` is false"),
        (EXPENSE, above(100), [50], ""),
        (EXPENSE, above(100), [600], ""),
        (EXPENSE, above(900), [600], ""),
        (EXPENSE, ALWAYS, [50], "`ok` is false"),
        (ALWAYS, EXPENSE, [50], ""),
        (ALWAYS, EXPENSE, [600], ""),
        (NEVER, above(100), [200], "`ok` is false"),
        (NEVER, above(100), [50], ""),
        (EXPENSE, NEVER, [600], ""),
        (edit(EXPENSE, *LOOSE), edit(above(100), *LOOSE), [600, 200], "used up"),
        (edit(EXPENSE, *LOOSE), edit(ALWAYS, *LOOSE), [600, 200], "used up"),
    ],
    ids=lambda value: None if len(value) < 20 else "spec",
)
def test_after_a_deploy_the_present_spec_decides(old, new, amounts, error):
    found, paid = deployed(old, new, *amounts)
    assert error in found and paid == ([] if error else amounts[-1:])


def test_a_when_that_raises_needs_the_approval():
    """Only a deploy brings a run there without it: the checker refuses any other way."""
    new = edit(ALWAYS, "approval: ok", "approval: {field: ok, when: 1 // cents > 9}")
    assert deployed(EXPENSE, new, 0) == ("`pay` was not called: `ok` is false", [])
    assert deployed(EXPENSE, new, 1) == ("", [1])


def test_an_attempt_cut_short_is_not_repeated_without_the_approval_now_needed(tmp_path):
    idempotent = ("guard: paid", "guard: paid, idempotent: true")
    before, after = (build(edit(x, *idempotent)) for x in (EXPENSE, above(100)))

    def pay(state, key):
        raise KeyboardInterrupt

    runner = before.Runner(SimpleNamespace(check=nothing, pay=pay), tmp_path / "db")
    runner.start(before.State(order=Order(cents=1)), id="1")
    with pytest.raises(KeyboardInterrupt):
        runner.send("1", "claim", {"cents": 200})
    run = after.Runner(nodes := Payer(), tmp_path / "db").resume("1")
    assert (run.status, nodes.paid) == ("in_doubt", []) and "`ok` is false" in run.error
