"""A saved run can stand at a node that `allow: {unreachable: ...}` keeps."""

import pytest

from gen.checks.promises import length_in_words, promises
from gen.emit import emit
from tests.support import check, edit, passed, rules

PAY = """
state: {cents: int, ok: bool, paid: bool, old_ok: bool, sent: bool}
start: ask
on_error: failed
nodes:
  ask: {gate: {field: ok, covers: cents}, on: {approve: pay, reject: failed}}
  pay: {irreversible: {guard: paid, approval: ok}, terminal: success}
  failed: {terminal: failure, body: false}
"""
OLD = "  old: {allow: {unreachable: saved runs}, "
LOOP = OLD + "next: again}\n  again: {goto: [old, ask]}\n"
GATE = OLD + "gate: {field: old_ok, covers: cents}, on: {approve: fee}}\n"
SEND = "  send: {irreversible: {guard: sent, approval: old_ok}, next: ask}\n"
AGAIN = "  back: {limit: {max: 2, else: ask}, next: send}\n"


@pytest.mark.parametrize(
    ("kept", "rule", "promise"),
    [
        (LOOP, "unbounded-loop", 1),
        (OLD + "on: {poke: old, go: ask}}\n", "unbounded-wait", 1),
        (OLD + "next: pay}\n", "gate-bypass", 3),
        (GATE + "  fee: {writes: cents, next: send}\n" + SEND, "stale-approval", 3),
        (
            edit(GATE + SEND, ": fee", ": send", "next: ask", "next: back") + AGAIN,
            "repeated-effect",
            0,
        ),
    ],
)
def test_a_fault_there_is_a_warning_and_the_promise_is_not_proved(kept, rule, promise):
    [verdict], [finding] = check(PAY + kept)
    assert (finding.rule, finding.severity, finding.path[0]) == (rule, "warning", "old")
    statuses = [p.status for p in promises(verdict)]
    assert statuses == ["unproved" if i == promise else "proved" for i in range(4)]
    assert "for a saved run at `old`, " in emit([verdict])["graph.md"]

    [verdict], findings = check(f"{PAY}{kept}allow: {{{rule}: why}}")
    assert not findings and promises(verdict)[promise].status == "waived"


def test_what_holds_only_from_the_start_says_so():
    [verdict] = passed(PAY + LOOP)
    assert promises(verdict)[1].evidence == (
        "for a saved run at `old`, `old` and `again` can repeat forever; "
        "for a run from `ask`, there is no loop"
    )
    assert length_in_words(verdict) == "at most 3 steps from `ask`"


def test_kept_nodes_that_are_safe_give_no_warning():
    assert rules(PAY + edit(GATE, ": fee", ": send") + SEND) == []


def test_a_fault_that_a_new_run_can_meet_is_still_one_error():
    spec = (
        edit(PAY, "reject: failed", "reject: pay, wait: ask")
        + OLD
        + "goto: [ask, pay]}"
    )
    assert sorted((f.rule, f.severity) for f in check(spec)[1]) == [
        ("gate-bypass", "error"),
        ("unbounded-wait", "error"),
    ]
