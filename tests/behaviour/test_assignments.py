"""`set`, `on_enter`, `on_exit`, rows that stay, and the groups around them."""

from decimal import Decimal
from types import SimpleNamespace

import pytest

from tests.support import build, edit, fail, nothing


def traced(name):
    return f"""on_enter: {{log: "log + ['+{name}']"}}, on_exit: {{log: "log + ['-{name}']"}}"""


CHART = f"""
    state:
      log: {{type: "list[str]", reducer: add}}
    allow: {{unbounded-wait: a test}}
    start: outer
    on_error: failed
    nodes:
      outer: {{{traced("outer")}, on: {{quit: done}}, on_error: mend, nodes: {{
        inner: {{{traced("inner")}, nodes: {{
          a: {{{traced("a")}, on: {{
            again: a,
            over: {{to: b, set: {{log: "log + ['set']"}}}},
            note: {{set: {{log: "log + ['note']"}}}},
            work: work}}}},
          work: {{{traced("work")}, next: a}}}}}},
        b: {{{traced("b")}, limit: {{max: 1, else: done}}, on: {{back: outer}}}}}}}}
      mend: {{{traced("mend")}, body: false, next: failed}}
      done: {{terminal: success, body: false}}
      failed: {{terminal: failure, body: false}}
"""


@pytest.mark.parametrize(
    ("events", "log", "groups"),
    [
        ("", "", ("outer", "inner")),
        ("again", "-a +a", ("outer", "inner")),
        ("note", "note", ("outer", "inner")),
        ("over", "set -a -inner +b", ("outer",)),
        ("quit", "-a -inner -outer", ()),
        ("over back", "set -a -inner +b -b +inner +a", ("outer", "inner")),
        # The limit turns the run away, so `b` is not entered and `outer` is left.
        ("over back over", "set -a -inner +b -b +inner +a set -a -inner -outer", ()),
        ("work", "-a +work -work -inner -outer +mend -mend", ()),
    ],
)
def test_set_then_exits_inside_out_then_entries_outside_in(drive, events, log, groups):
    driver = drive(build(CHART), SimpleNamespace(work=fail))
    run = driver.start()
    for event in events.split():
        run = driver.send(run, event)
    assert run.state.log == ["+outer", "+inner", "+a", *log.split()]
    assert run.groups == groups


def test_a_row_that_stays_enters_nothing_but_is_a_change(drive):
    driver = drive(build(CHART), SimpleNamespace(work=nothing))
    first = driver.start()
    run = driver.send(first, "note")
    assert (run.visited, run.version) == (first.visited, first.version + 1)
    assert run.waits[0].since == first.waits[0].since
    assert driver.send(run, "quit", version=first.version).rejected


SUMS = """
    state:
      numbers: {type: "list[int]", default: []}
      x: {type: int, default: 1}
      y: {type: int, default: 2}
      price: {type: Decimal, default: "0"}
    allow: {unbounded-wait: a test}
    start: idle
    on_error: failed
    nodes:
      idle:
        on:
          swap: {set: {x: y, y: x, price: 0.10}}
          first: {set: {x: "numbers[0]"}}
          work: work
          stop: done
      work:
        writes: [numbers]
        next: [{to: idle, set: {y: "numbers[1]"}}]
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""


def test_each_expression_sees_the_state_before_any_is_assigned(drive):
    driver = drive(build(SUMS), SimpleNamespace(work=nothing))
    state = driver.send(driver.start(), "swap").state
    assert (state.x, state.y, state.price) == (2, 1, Decimal("0.10"))


def test_a_set_that_raises_refuses_its_event_or_fails_its_node(drive):
    updates = [{"numbers": [7]}, {"numbers": [7, 8]}]
    driver = drive(build(SUMS), SimpleNamespace(work=lambda state: updates.pop()))
    run = driver.send(driver.start(), "first")
    assert "IndexError" in run.rejected.reason and run.version == 0
    run = driver.send(run, "work")
    assert run.state.y == 8
    run = driver.send(run, "work")
    assert (run.status, run.state.numbers) == ("failed", [7, 8])
    assert "`set` raised IndexError" in run.error


def test_a_field_that_only_assignments_write_cannot_be_preset(drive):
    driver = drive(build(SUMS), SimpleNamespace(work=nothing))
    with pytest.raises(ValueError, match="`x`.*preset"):
        driver.start(x=5)
    assert driver.start(x=1, numbers=[3]).state.numbers == [3]


def test_an_overflow_on_entry_ends_the_run_and_says_where(drive):
    spec = edit(
        SUMS,
        "      x:",
        "      big: Decimal\n      x:",
        "done: {",
        "done: {on_enter: {price: big * big}, ",
    )
    driver = drive(build(spec), SimpleNamespace(work=nothing))
    run = driver.send(driver.start(big=Decimal("9e999999")), "stop")
    assert (run.status, run.current) == ("failed", "done")
    assert "`on_enter` raised Overflow" in run.error


def test_what_a_called_graph_assigns_reaches_its_caller(drive):
    parent = """
        state:
          log: {type: "list[str]", reducer: add, default: [old]}
        start: ask
        on_error: failed
        nodes:
          ask: {call: {graph: child, input: {log: log}, output: {log: log}}, next: done}
          done: {terminal: success, body: false}
          failed: {terminal: failure, body: false}
    """
    child = """
        name: child
        state:
          log: {type: "list[str]", reducer: add}
        start: one
        on_error: failed
        nodes:
          one: {writes: [log], on_exit: {log: "log[1:]"}, next: pause}
          pause: {on: {go: {to: two, writes: [log]}}}
          two: {writes: [log], terminal: success}
          failed: {terminal: failure, body: false}
    """
    bodies = SimpleNamespace(one=lambda s: {"log": ["1"]}, two=lambda s: {"log": ["2"]})
    driver = drive(build(parent, child), SimpleNamespace(ask=bodies))
    run = driver.send(driver.start(), "go", {"log": ["go"]})
    assert run.state.log == ["1", "go", "2"]
