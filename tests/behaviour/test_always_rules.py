"""No start, update or event's `writes` gets past an `always` rule."""

from types import SimpleNamespace

import pytest

from tests.support import build, edit, nothing
from tests.user_types import Order

REFUSAL = "it would break the rule `within`: `spent <= budget`"
SHOP = """
    name: shop
    state:
      budget: {type: int, reducer: const, default: 10}
      spent: {type: int, reducer: add, default: 0}
      costs: {type: "list[int]", default: []}
      note: {type: str, default: ""}
      paid: {type: bool, default: false}
    rules:
      within: {always: spent <= budget}
    start: work
    on_error: failed
    nodes:
      work: {writes: [spent], next: wait}
      wait:
        allow: {unbounded-wait: A test.}
        on:
          spend: {writes: [spent]}
          say: {writes: [note]}
          close: done
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""
WORK = "work: {writes: [spent], next: wait}"
STEP = """work:
        writes: [spent]
        irreversible: {guard: paid}
        allow: {missing-approval: A test.}
        next: wait"""


def spending(*amounts):
    left = list(amounts)
    return SimpleNamespace(work=lambda state, *key: {"spent": left.pop(0)})


def test_a_start_that_breaks_it_is_refused(drive):
    runs = drive(build(SHOP), spending(0))
    with pytest.raises(ValueError, match=REFUSAL):
        runs.start(spent=11)
    assert runs.start(spent=10).status == "waiting"


def test_an_update_is_judged_by_what_the_reducer_makes_of_it(drive):
    run = drive(build(SHOP), spending(6)).start(spent=5)
    assert (run.visited, run.state.spent) == (("work", "failed"), 5)
    assert run.error == f"`work` failed: {REFUSAL}"


def test_a_refused_update_is_retried(drive):
    spec = edit(SHOP, "work: {", "work: {retry: {attempts: 2}, ")
    run = drive(build(spec), spending(11, 7)).start()
    assert (run.current, run.state.spent, run.error) == ("wait", 7, "")


def test_an_event_is_refused_and_changes_nothing(drive):
    runs = drive(build(SHOP), spending(4))
    before = runs.start()
    run = runs.send(before, "spend", {"spent": 7})
    assert (run.rejected.reason, run.state.spent) == (REFUSAL, 4)
    assert run.version == before.version
    assert runs.send(run, "spend", {"spent": 6}).state.spent == 10


def test_so_is_a_declared_value_that_a_row_writes(drive):
    spec = edit(SHOP, "    start:", "    events: {spend: {spent: int}}\n    start:")
    runs = drive(build(spec), spending(4))
    assert runs.send(runs.start(), "spend", {"spent": 7}).rejected.reason == REFUSAL


def test_it_is_tested_before_a_set_could_mend_it(drive):
    mend = "set: {spent: budget}"
    spec = edit(SHOP, "next: wait", f"next: {{to: wait, {mend}}}")
    spec = edit(spec, "spend: {writes", f"spend: {{{mend}, writes")
    runs = drive(build(spec), spending(11, 1))
    assert REFUSAL in runs.start().error
    assert runs.send(runs.start(), "spend", {"spent": 1}).rejected.reason == REFUSAL


@pytest.mark.parametrize(
    "work",
    [
        "work: {each: {in: costs}, writes: [spent], next: wait}",
        "work: {parallel: {one: {}, two: {writes: [spent]}, work: {writes: [spent]}}, next: wait}",
    ],
    ids=["each", "parallel"],
)
def test_parts_are_judged_together(drive, work):
    def half(state, *item):
        return {"spent": 5}

    nodes = SimpleNamespace(one=nothing, two=half, work=half)
    runs = drive(build(edit(SHOP, WORK, work)), nodes)
    assert runs.start(costs=[1, 2]).state.spent == 10
    run = runs.start(costs=[1, 2], spent=1)
    assert (run.status, run.state.spent) == ("failed", 1) and REFUSAL in run.error


def test_a_step_with_a_refused_update_is_in_doubt_until_given_a_good_one(drive):
    runs = drive(build(edit(SHOP, WORK, STEP)), spending(11))
    run = runs.start()
    assert (run.status, run.state.paid) == ("in_doubt", False)
    with pytest.raises(ValueError, match=REFUSAL):
        runs.resolve(run, happened=True, update={"spent": 11})
    run = runs.resolve(run, happened=True, update={"spent": 9})
    assert (run.current, run.state.spent, run.state.paid) == ("wait", 9, True)


def test_a_step_is_judged_with_its_guard_set(drive):
    spec = edit(SHOP, WORK, STEP, "spent <= budget", "paid == (spent > 0)")
    runs = drive(build(spec), spending(3, 0))
    assert [runs.start().status for _ in range(2)] == ["waiting", "in_doubt"]


def test_a_rule_that_raises_does_not_hold(drive):
    spec = edit(SHOP, "spent <= budget", "budget // (5 - spent) > 0")
    run = drive(build(spec), spending(5)).start()
    assert "`budget // (5 - spent) > 0` raised ZeroDivisionError" in run.error


CHILD = """
    name: child
    state: {n: {type: int, default: 0}}
    rules: {small: {always: n < 20}}
    start: add
    on_error: failed
    nodes:
      add: {writes: [n], terminal: success}
      failed: {terminal: failure, body: false}
"""
CALL = (
    "work: {call: {graph: child, input: {n: budget}, output: {spent: n}}, next: wait}"
)


@pytest.mark.parametrize(
    ("budget", "n", "error"),
    [
        (10, 10, ""),
        (10, 11, f"`work` failed: {REFUSAL}"),
        (10, 20, "`add` failed: it would break the rule `small`"),
        (20, 0, "could not start `child`: it would break the rule `small`"),
    ],
)
def test_a_called_graph_and_its_caller_each_keep_their_own(drive, budget, n, error):
    nodes = SimpleNamespace(work=SimpleNamespace(add=lambda state: {"n": n}))
    run = drive(build(edit(SHOP, WORK, CALL), CHILD), nodes).start(budget=budget)
    assert error in run.error and bool(error) == (run.status == "failed")


def test_an_event_in_a_called_graph_is_refused_by_its_rule(drive):
    waits = "add: {on: {put: {to: end, writes: [n]}, drop: failed}}\n      end: {body: false, terminal"
    child = edit(CHILD, "add: {writes: [n], terminal", waits)
    runs = drive(build(edit(SHOP, WORK, CALL), child), SimpleNamespace())
    run = runs.send(runs.start(), "put", {"n": 20})
    assert "the rule `small`" in run.rejected.reason
    assert REFUSAL in runs.send(run, "put", {"n": 19}).error


# The `set` breaks the rule, which is waived.
BROKEN = edit(
    SHOP,
    "    start:",
    "    allow: {within: A test., unbounded-wait: A test., repeated-effect: A test.}\n    start:",
    "close: done",
    "close: done\n          splurge: {set: {spent: 99}}\n          redo: work\n"
    "          leave: {to: done, writes: [spent]}",
)


@pytest.mark.parametrize(
    ("event", "values", "refused"),
    [
        ("say", {"note": "x"}, False),
        ("close", None, False),
        ("leave", None, True),
        ("spend", {"spent": -1}, True),
        ("spend", {"spent": -89}, False),
    ],
)
def test_once_broken_it_is_tested_by_what_a_row_may_write(
    drive, event, values, refused
):
    runs = drive(build(BROKEN), spending(0))
    run = runs.send(runs.send(runs.start(), "splurge"), event, values)
    assert (run.rejected is not None) == refused


def test_and_by_what_a_body_may_write_whatever_it_returns(drive):
    runs = drive(build(BROKEN), SimpleNamespace(work=nothing))
    assert REFUSAL in runs.send(runs.send(runs.start(), "splurge"), "redo").error


def test_but_not_at_a_step_that_is_skipped(drive):
    runs = drive(build(edit(BROKEN, WORK, STEP)), spending(0))
    run = runs.send(runs.send(runs.start(), "splurge"), "redo")
    assert (run.visited, run.error) == (("work", "wait", "work", "wait"), "")


def add_in_place(old, new):
    old.cents += new.cents
    return old


@pytest.mark.parametrize("work", ["", "each: {in: costs}, "], ids=["body", "each"])
def test_a_reducer_that_edits_its_argument_leaves_no_refused_value(drive, work):
    spec = edit(
        SHOP,
        "    state:",
        f"""    types: {{Order: "tests.user_types:Order"}}
    allow: {{within: The checker cannot read an imported type.}}
    state:
      order: {{type: Order, reducer: "{__name__}:add_in_place"}}""",
        "spent <= budget",
        "order.cents <= budget",
        "work: {writes: [spent]",
        f"work: {{{work}writes: [order]",
    )
    nodes = SimpleNamespace(work=lambda *args: {"order": Order(cents=50)})
    run = drive(build(spec), nodes).start(order=Order(cents=1), costs=[1])
    assert (run.status, run.state.order.cents) == ("failed", 1)
