"""A loop that values end is no finding, and a row that no values take is one."""

import pytest

from gen.analysis.values import prover
from tests.support import check, edit, only_finding, rules

LOOP = """
state:
  n: {type: int, default: 0}
  most: {type: int, reducer: const}
  free: int
  again: {type: bool, default: true}
  queue: list[str]
start: work
on_error: failed
nodes:
  work: {writes: [], next: check}
  check:
    body: false
    next: [{when: "WHEN", to: work, set: {SET}}, {to: done}]
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""


def loop(when, sets, *more):
    return edit(LOOP, "WHEN", when, "SET", sets, *more)


@pytest.mark.parametrize(
    "when, sets, steps",
    [
        ("n < 3", "n: n + 1", 9),
        ("n != 6", "n: n + 2", 9),
        ("again", "again: not again", 5),
        ("n < most", "n: n + 1", None),
        ("n <= 5000", "n: n + 1", None),
        ("free > 0", "free: free - 2", None),
        ("free > 0", "free: free // 2", None),
        ("queue", "queue: 'queue[1:]'", None),
        ("len(queue) != 0", "queue: 'queue[:-1]'", None),
        ("free == most", "free: most + 1", None),
        ("free == most or free == most + 1", "free: free + 1", None),
        ("most > 0 and n < 9", "n: n + most", None),
    ],
)
def test_a_loop_that_values_end_passes(when, sets, steps):
    (verdict,), findings = check(loop(when, sets))
    assert not findings and verdict.bounds.finite and verdict.max_steps == steps
    assert [x.nodes for x in verdict.ends_by_values] == [("work", "check")]
    assert verdict.bounds.entries["work"] == (steps and steps // 2)


@pytest.mark.parametrize(
    "when, sets, writes",
    [
        ("n < 3", "n: n + 1", "n"),
        ("n < 3", "n: n - 1", ""),
        ("n != 5", "n: n + 2", ""),
        ("n < free", "n: n + 1", "free"),
        ("n < free", "n: n + 1, free: free + 1", ""),
        ("n < 9", "n: n + most", ""),
        ("free >= 0", "free: free // 2", ""),
        ("n < 3 or most > 0", "n: n + 1", ""),
        ("queue", "queue: 'queue[1:]'", "queue"),
        ("n < 3", "n: (n + 1) % 3", ""),
    ],
)
def test_a_loop_that_values_can_keep_going_is_refused(when, sets, writes):
    assert rules(loop(when, sets, "[]", f"[{writes}]")) == ["unbounded-loop"]


def test_the_finding_shows_the_turn_that_can_repeat():
    slow = "  slow: {next: slower}\n  slower: {next: work}\n  done:"
    spec = loop("n < 3", "n: n + 1", "{to: done}", "{when: most, to: slow}, {to: done}")
    finding = only_finding(edit(spec, "  done:", slow))
    assert finding.path == ("work", "check", "slow", "slower", "work")


def test_an_inner_count_may_start_again_for_each_turn_of_an_outer_one():
    outer = "{when: free > 0, to: work, set: {free: free - 1, n: 0}}, {to: done}"
    spec = loop("n < most", "n: n + 1", "{to: done}", outer)
    assert rules(spec) == []
    assert rules(spec.replace("free: free - 1, ", "")) == ["unbounded-loop"]


def test_a_row_that_stays_can_keep_a_loop_going():
    waits = "{after: {delay: 1s, to: check}, on: {redo: {set: {n: VALUE}}}}"
    spec = loop("n < 3", "n: n + 1", "{writes: [], next: check}", waits)
    assert rules(spec.replace("VALUE", "0")) == ["unbounded-loop"]
    assert rules(spec.replace("VALUE", "3")) == []


def test_a_waiver_of_a_loop_that_values_end_is_unused():
    waived = ("{writes: [],", "{allow: {unbounded-loop: It counts.}, writes: [],")
    assert rules(loop("n < 3", "n: n + 1", *waived)) == ["unused-waiver"]
    (verdict,), findings = check(loop("n < 3", "n: n", *waived))
    assert not findings and not verdict.bounds.finite


def test_a_loop_behind_a_limit_that_is_never_reached_passes():
    spec = """
    start: once
    on_error: failed
    nodes:
      once: {limit: {max: 1, else: spin}, next: done}
      spin: {goto: [spin, done]}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
    """
    (verdict,), findings = check(spec)
    assert not findings and verdict.max_steps == 2
    assert rules(spec.replace("next: done", "goto: [once, done]")) == ["unbounded-loop"]


def test_running_out_of_work_leaves_a_loop_standing_and_no_row_dead(monkeypatch):
    monkeypatch.setattr(prover, "_UNITS", 0)
    monkeypatch.setattr(prover, "_UNITS_PER_NODE", 0)
    assert rules(loop("n < 0", "n: n + 1")) == ["unbounded-loop"]


ROWS = """
state:
  cents: {type: int, reducer: const}
  tries: int
  mode: {type: "Literal['a', 'b', 'c']", default: a}
start: first
on_error: failed
nodes:
  first:
    body: false
    next: [{when: cents > 100, to: done}, {to: work, set: {mode: "'b'"}}]
  work:
    limit: {max: 3, else: failed, counter: tries}
    on_error: work
    next:
      - {when: cents < 0, to: failed}
      - {when: "WHEN", to: rare}
      - {to: done}
  rare:
    next: [{when: cents > 7, to: failed}, {to: done}]
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""


@pytest.mark.parametrize(
    "when", ["tries > 3", "cents > 100", "cents < -5", "mode == 'c'", "tries != tries"]
)
def test_a_row_that_no_values_take_is_the_one_warning(when):
    finding = only_finding(edit(ROWS, "WHEN", when))
    assert (finding.rule, finding.node, finding.is_error) == ("dead-row", "work", False)
    assert when in finding.source.line(finding.span.line)


@pytest.mark.parametrize(
    "when", ["tries == 3", "cents == 100", "mode == 'b'", "cents / 3 > 1"]
)
def test_a_row_that_some_run_takes_is_no_finding(when):
    assert rules(edit(ROWS, "WHEN", when)) == []


def test_a_dead_row_can_be_waived():
    waived = edit(
        ROWS,
        "    on_error: work",
        "    on_error: work\n    allow: {dead-row: It is kept.}",
    )
    assert rules(edit(waived, "WHEN", "tries > 3")) == []
    assert rules(edit(waived, "WHEN", "tries > 2")) == ["unused-waiver"]


def test_an_inherited_row_is_dead_only_if_it_is_dead_at_every_node():
    spec = """
    state: {n: {type: int, default: 0}}
    start: one
    on: {quit: {when: n == 1, to: failed}}
    nodes:
      one: {on: {go: {to: two, set: {n: 1}}}}
      two: {on: {go: failed}}
      failed: {terminal: failure, body: false}
    """
    assert rules(spec) == []
    assert rules(spec.replace("n == 1", "n == 2")) == ["dead-row"]
