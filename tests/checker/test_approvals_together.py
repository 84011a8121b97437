"""Several approvals are followed at once, and each keeps its own standing."""

import pytest

from tests.support import check, edit

TWO = """
state: {a: int, b: int, n: int, a_ok: bool, b_ok: bool, a_paid: bool, b_paid: bool}
start: ask_a
on_error: failed
nodes:
  ask_a: {gate: {field: a_ok, covers: a}, on: {approve: ask_b}}
  ask_b: {gate: {field: b_ok, covers: b}, on: {approve: work}}
  work: {writes: [], next: pay_a}
  pay_a: {irreversible: {guard: a_paid, approval: a_ok}, next: pay_b}
  pay_b: {irreversible: {guard: b_paid, approval: b_ok}, next: done}
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""
AGAIN = "  again: {limit: {max: 2, else: done}, next: pay_a}\n"


def faults(spec):
    return {(f.rule, step) for f in check(spec)[1] for step in f.nodes}


@pytest.mark.parametrize("fields", ["a", "b", "ab"])
def test_each_field_that_is_written_makes_its_own_approval_stale(fields):
    spec = edit(TWO, "[]", f"[{', '.join(fields)}]")
    assert faults(spec) == {("stale-approval", f"pay_{x}") for x in fields}


@pytest.mark.parametrize("steps", ["", "a", "b", "ab"])
def test_only_a_step_whose_guard_is_reset_needs_a_new_approval(steps):
    spec = edit(TWO, "next: done", "next: again") + AGAIN
    for x in steps:
        spec = edit(spec, f"{x}_paid, approval", f"{x}_paid, reset: again, approval")
    found = {step for rule, step in faults(spec) if rule == "gate-bypass"}
    assert found == {f"pay_{x}" for x in steps}


def test_values_can_clear_one_approval_and_not_another():
    rows = "next: [{when: a_ok, to: pay_a}, {to: failed}]"
    spec = edit(TWO, "next: pay_a", rows, "approve: ask_b", "approve: ask_b, no: ask_b")
    assert faults(spec) == set()
    skips = "approve: work, no: [{when: not a_ok, to: work}, {to: think}]"
    spec = edit(spec, "approve: work", skips) + "  think: {next: work}\n"
    assert faults(spec) == {("gate-bypass", "pay_b")}


def test_a_step_that_was_skipped_and_is_then_reset_needs_a_new_approval():
    spec = edit(
        TWO + AGAIN + "  anew: {limit: {max: 1, else: done}, next: pay_a}\n",
        *("next: done", "next: again", "max: 2, else: done", "max: 1, else: anew"),
        *("a_paid, approval", "a_paid, reset: anew, approval"),
    )
    assert ("gate-bypass", "pay_a") in faults(spec)


def test_a_step_with_no_guard_uses_its_approval_up_too():
    spec = edit(TWO, "next: done", "next: again", "guard: a_paid, ", "") + AGAIN
    assert {("missing-guard", "pay_a"), ("gate-bypass", "pay_a")} <= faults(spec)


def test_a_step_that_names_no_approval_is_the_one_reported():
    assert faults(edit(TWO, ", approval: b_ok", "")) == {("missing-approval", "pay_b")}


def test_steps_that_share_a_gate_cannot_use_it_twice_by_a_longer_way():
    rows = "next: [{when: n != n, to: pay_a}, {to: think}]"
    spec = edit(
        TWO + edit(AGAIN, "next: pay_a", rows) + "  think: {next: pay_a}\n",
        *(
            "next: done",
            "next: again",
            "approval: a_ok",
            "reset: again, approval: a_ok",
        ),
        *("approval: b_ok", "reset: again, approval: a_ok"),
    )
    assert {("gate-bypass", "pay_a"), ("gate-bypass", "pay_b")} <= faults(spec)


def test_each_way_back_to_a_step_is_a_finding_of_its_own():
    spec = edit(
        TWO,
        *("a_ok}, next: pay_b", "a_ok, reset: more_a}, next: more_a"),
        *("b_ok}, next: done", "b_ok, reset: more_b}, next: more_b"),
    )
    spec += "  more_a: {limit: {max: 1, else: pay_b}, next: pay_a}\n"
    spec += "  more_b: {limit: {max: 1, else: done}, next: pay_b}\n"
    found = [f.nodes for f in check(spec)[1] if f.rule == "gate-bypass"]
    assert found == [("pay_a",), ("pay_b",)]


@pytest.mark.parametrize(
    "slip",
    [
        ("guard: a_paid", "gaurd: a_paid"),
        ("{guard: a_paid, approval: a_ok}", "5"),
        ("guard: a_paid", "guard: a_paid, reset: agian"),
    ],
)
def test_a_slip_in_one_step_is_not_echoed_and_hides_no_fault_of_the_next(slip):
    spec = edit(TWO, "next: done", "next: again", *slip) + AGAIN
    _, *others = check(spec)[1]
    assert [(f.rule, f.node) for f in others] == [("repeated-effect", "pay_b")]
