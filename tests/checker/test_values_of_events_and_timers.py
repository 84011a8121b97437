"""What events, timers and limits do to the values that a rule reads."""

import pytest

from tests.checker.test_user_rules import outcome
from tests.support import edit, only_finding, rules

FORM = """
events:
  fill: {last: int, sum: int, log: "list[int]", tags: "dict[str, int]"}
state:
  last: int
  loose: int
  sum: {type: int, reducer: add}
  log: {type: "list[int]", reducer: add}
  tags: {type: "dict[str, int]", reducer: merge}
start: check
on_error: failed
rules: {mine: {always: "CLAIM", at: done}}
nodes:
  check:
    body: false
    next: [{when: last == loose == sum == len(log) == 1, to: form}, {to: failed}]
  form:
    on:
      fill:
        - when: event.last == event.sum == len(event.log) == 5
          writes: [last, loose, sum, log, tags]
          to: done
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""


@pytest.mark.parametrize(
    "claim, expected",
    [
        ("last == 5 and sum == 6 and len(log) == 6", "proved"),
        ("last == 1", "check form done"),
        ("loose == 1", "check form done"),
        ("len(tags) == 0", "check form done"),
    ],
)
def test_an_event_writes_each_field_through_its_reducer(claim, expected):
    assert outcome(edit(FORM, "CLAIM", claim)) == expected


def test_a_row_is_passed_over_by_what_it_would_have_written():
    rows = "fill:\n        - {when: last < 9, writes: [last], to: failed}\n"
    spec = edit(FORM, "fill:\n", rows, "event.last == ", "", "CLAIM", "last >= 9")
    assert outcome(spec) == "proved"


def test_an_event_whose_value_the_field_cannot_hold_is_refused():
    spec = """
    events: {say: {n: int | None}}
    state: {n: int}
    start: form
    rules: {mine: {never: failed}}
    nodes:
      form: {on: {say: [{when: event.n is None, writes: [n], to: failed}, {to: done}]}}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
    """
    assert rules(spec) == ["dead-row"]


def test_a_reducer_of_the_users_may_give_any_value():
    spec = """
    events: {say: {note: str}}
    state: {note: {type: str | None, reducer: "operator:or_"}}
    start: form
    rules: {mine: {always: note is None, at: failed}}
    nodes:
      form: {on: {say: {writes: [note], to: failed}}}
      failed: {terminal: failure, body: false}
    """
    assert outcome(spec) == "form failed"


def test_past_a_hundred_rows_the_first_are_only_assumed_not_to_hold():
    rows = "".join(f"{{when: n == {n}, to: done}}, " for n in range(101))
    spec = """
    state: {n: int}
    start: form
    rules: {mine: {never: failed}}
    nodes:
      form: {on: {go: [ROWS {to: failed}]}}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
    """
    assert only_finding(edit(spec, "ROWS", rows)).example[-1].assumed == ("n == 0",)


def test_what_is_not_modelled_may_differ_from_one_event_to_the_next():
    spec = """
    events: {offer: {rate: float}}
    state: {n: {type: int, default: 0}}
    allow: {unbounded-wait: It is a test.}
    start: open
    on_error: failed
    rules: {mine: {always: n != 7, at: open}}
    nodes:
      open:
        on:
          offer:
            - {when: event.rate * 2 > 1, set: {n: n + 2}, to: open}
            - {set: {n: n + 5}, to: open}
          close: failed
      failed: {terminal: failure, body: false}
    """
    _, *steps = only_finding(spec).example
    assert [step.assumed for step in steps] == [("event.rate * 2 > 1",)] * 2


@pytest.mark.parametrize(
    "timer, claim, expected",
    [
        ("after: {until: due, to: late}", "due is not None", "proved"),
        ("after: {until: due, to: late}", "due is None", "wait late"),
        ("after: {delay: 1h, to: late}", "due is not None", "wait late"),
    ],
)
def test_a_timer_whose_field_is_none_does_not_run(timer, claim, expected):
    spec = """
    state: {due: datetime | None}
    start: wait
    on_error: failed
    rules: {mine: {always: CLAIM, at: late}}
    nodes:
      wait: {TIMER, on: {close: failed}}
      late: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
    """
    assert outcome(edit(spec, "TIMER", timer, "CLAIM", claim)) == expected


def test_the_deadline_of_a_group_fires_only_once():
    spec = """
    state: {n: {type: int, default: 0}}
    start: wait
    rules: {mine: {always: n <= MOST}}
    nodes:
      open:
        after: {delay: 1h, to: wait, set: {n: n + 1}}
        nodes:
          wait: {on: {close: failed}}
      failed: {terminal: failure, body: false}
    """
    assert outcome(edit(spec, "MOST", "1")) == "proved"
    assert outcome(edit(spec, "MOST", "0")) == "wait wait"


@pytest.mark.parametrize(
    "claim, expected", [("n == most", "proved"), ("n < 2", "work work work done")]
)
def test_a_limit_may_take_its_max_from_a_field(claim, expected):
    spec = """
    state: {most: {type: int, reducer: const}, n: {type: int, default: 0}}
    start: work
    on_error: failed
    rules: {mine: {always: CLAIM, at: done}}
    nodes:
      work: {limit: {max: most, else: done}, on_enter: {n: n + 1}, next: work}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
    """
    assert outcome(edit(spec, "CLAIM", claim)) == expected


def test_an_example_says_how_each_step_is_taken_and_what_it_assumes():
    spec = """
    state: {x: float, y: float}
    start: route
    rules: {mine: {never: failed}}
    nodes:
      route: {body: false, next: [{when: x * 2 > 1, to: done}, {to: work}]}
      work: {limit: {max: 1, else: nap}, on_error: work, next: done}
      nap: {after: {delay: 1h, to: doze}}
      doze: {after: {delay: 1h, to: done, set: {y: x // y}}, on_error: test}
      test: {body: false, on_error: failed, next: [{when: y // x, to: done}, {to: done}]}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
    """
    example = only_finding(spec).example
    assert [(x.node, x.kind, x.assumed) for x in example] == [
        (None, "start", ()),
        ("route", "pass", ("x * 2 > 1",)),
        ("work", "error", ()),
        ("work", "limit", ()),
        ("nap", "timer", ()),
        ("doze", "error", ("x // y",)),
        ("test", "error", ("y // x",)),
    ]
    assert example[1].edge == 1
