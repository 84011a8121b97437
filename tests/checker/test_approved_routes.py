"""`gate-bypass`, `stale-approval` and `repeated-effect` need a route that values can take."""

import pytest

from benchmarks.designs import gates_and_steps, purchase_order
from gen.analysis.values import prover
from gen.checks.approvals import values
from gen.checks.promises import promises
from tests.support import check, edit, only_finding, passed, rules

PAY = """
state:
  cents: {type: int, reducer: const}
  fee: {type: int, default: 0}
  ok: bool
  paid: bool
start: route
on_error: failed
nodes:
  route: {body: false, next: [{when: cents > 500, to: ask}, {to: pay}]}
  ask: {gate: {field: ok}, on: {approve: pay, reject: failed}}
  pay:
    irreversible: {guard: paid, approval: {field: ok, when: cents > 500}}
    next: done
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""
TESTED = edit(
    PAY,
    *("start: route", "start: ask"),
    *("when: cents > 500, to: ask}, {to: pay", "when: ok, to: pay}, {to: failed"),
    *("approve: pay, reject: failed", "approve: route, reject: route"),
    *("{field: ok, when: cents > 500}", "ok"),
)
FEE = "  add: {writes: [fee], next: pay}\n"


def given(finding):
    return {k: v for step in finding.example for k, v in step.values.items()}


def test_the_flag_may_be_tested_just_before_the_step():
    assert rules(TESTED) == []
    finding = only_finding(edit(TESTED, "when: ok,", "when: ok or cents == 7,"))
    assert (finding.rule, finding.path) == ("gate-bypass", ("ask", "route", "pay"))
    assert given(finding) == {"cents": 7}


def test_testing_the_flag_does_not_make_one_approval_serve_twice():
    spec = edit(TESTED, "ok}\n    next: done", "ok, reset: more}\n    next: more")
    more = "  more: {limit: {max: 2, else: done}, next: route}\n"
    assert "twice on one approval" in only_finding(spec + more).message
    assert rules(spec + edit(more, "route", "ask")) == []


def test_an_approval_may_be_needed_only_above_an_amount():
    assert rules(PAY) == []
    finding = only_finding(edit(PAY, "cents > 500, to", "cents > 501, to"))
    assert (finding.rule, given(finding)) == ("gate-bypass", {"cents": 501})
    assert finding.message.endswith("at `ask`, when `cents > 500`")


def test_an_amount_that_can_change_after_it_is_tested_needs_the_approval():
    spec = edit(PAY, ", reducer: const", "", "{to: pay}", "{to: add}")
    assert rules(spec + FEE) == []
    assert rules(spec + edit(FEE, "fee", "cents")) == ["gate-bypass"]


def test_a_condition_that_raises_needs_the_approval():
    spec = edit(PAY, "when: cents > 500}", "when: cents > 500 or 0 // cents == 1}")
    assert given(only_finding(spec)) == {"cents": 0}


def test_a_condition_that_is_not_read_is_said_to_be_assumed():
    spec = edit(PAY, "when: cents > 500}", "when: rate * 2 > 1}")
    finding = only_finding(edit(spec, "  ok:", "  rate: float\n  ok:"))
    assert finding.example[-1].assumed == ("rate * 2 > 1",)


def test_an_approval_that_is_not_needed_cannot_be_stale():
    rows = "approve: [{when: cents > 500, to: pay}, {to: add}]"
    spec = edit(PAY, "approve: pay", rows, "cents > 500, to: ask", "cents > 9, to: ask")
    assert rules(spec + FEE) == []
    finding = only_finding(edit(spec, "500, to: pay", "501, to: pay") + FEE)
    assert (finding.rule, given(finding)["cents"]) == ("stale-approval", 501)


def test_an_assignment_is_a_write_whatever_it_assigns():
    spec = edit(PAY, "  pay:\n", "  pay:\n    on_enter: {fee: fee}\n")
    assert rules(spec) == ["stale-approval"]


def test_a_stay_is_in_the_example_of_the_write_that_it_makes():
    spec = edit(PAY, "approve: pay", "approve: hold")
    hold = "  hold: {on: {go: pay, tip: {when: cents > 900, set: {fee: 1}}}}\n"
    finding = only_finding(spec + hold)
    assert finding.path == ("route", "ask", "hold", "pay")
    assert [x.node for x in finding.example] == [None, "route", "ask", "hold", "hold"]
    assert rules(spec + edit(hold, "> 900", "< 400")) == ["dead-row"]


def test_a_step_that_is_always_skipped_there_writes_nothing():
    spec = """
        allow: {no-failure-path: a, missing-approval: b, repeated-effect: c}
        state: {fee: int, ok: bool, paid: bool, quoted: bool}
        start: quote
        nodes:
          quote: {irreversible: {guard: quoted}, writes: [fee], next: ask}
          ask:
            limit: {max: 1, else: pay}
            gate: {field: ok}
            on: {approve: quote}
          pay: {irreversible: {guard: paid, approval: ok}, terminal: success}
    """
    assert rules(spec) == []
    again = edit(
        spec, "guard: quoted", "guard: quoted, reset: ask", ", repeated-effect: c", ""
    )
    assert rules(again) == ["stale-approval"]


def test_the_path_is_the_shortest_that_values_can_take():
    spec = edit(PAY, "reject: failed", "reject: think")
    finding = only_finding(spec + "  think: {next: pay}\n")
    assert finding.path == ("route", "ask", "think", "pay")
    assert finding.source.line(finding.span.line).startswith("  think")
    assert given(finding)["cents"] > 500


BACK = edit(
    PAY,
    "next: done",
    "next: more",
    "  ok:",
    "  sent: {type: bool, default: false}\n  ok:",
) + (
    "  more:\n    limit: {max: 2, else: done}\n    on_exit: {sent: true}\n"
    "    next: [{when: sent, to: pay}, {to: done}]\n"
)


def test_a_way_back_that_no_values_take_repeats_nothing():
    spec = edit(BACK, "when: sent", "when: not paid")
    assert rules(spec) == ["dead-row"]
    finding = only_finding(edit(BACK, "when: sent", "when: cents == 3"))
    assert (finding.rule, given(finding)) == ("repeated-effect", {"cents": 3})
    assert finding.path == ("route", "pay", "more", "pay")


def test_a_way_back_may_be_longer_than_the_structure_shows():
    finding = only_finding(edit(BACK, "pay}, {to: done}", "pay}, {to: more}"))
    assert finding.path == ("route", "pay", "more", "more", "pay")


def test_a_waiver_that_values_make_needless_is_unused():
    assert rules(TESTED + "allow: {gate-bypass: why}") == ["unused-waiver"]
    spec = edit(BACK, "when: sent", "when: not paid")
    assert rules(spec + "allow: {repeated-effect: a, dead-row: b}") == ["unused-waiver"]


@pytest.mark.parametrize(
    ("spec", "rule"),
    [
        (TESTED, "gate-bypass"),
        (edit(BACK, "when: sent", "when: not paid"), "repeated-effect"),
    ],
)
def test_past_the_budget_the_structural_finding_stands(spec, rule, monkeypatch):
    monkeypatch.setattr(prover, "_UNITS", 1)
    monkeypatch.setattr(prover, "_UNITS_PER_NODE", 0)
    [finding] = [x for x in check(spec)[1] if x.rule == rule]
    assert finding.is_error and finding.path[-1] == "pay" and not finding.example
    assert "budget ran out" in finding.help


def test_a_saved_run_may_hold_any_values():
    finding = only_finding(PAY + "  old: {allow: {unreachable: kept}, next: route}\n")
    assert (finding.severity, finding.path) == ("warning", ("old", "route", "pay"))


@pytest.mark.parametrize(
    "slip",
    [("when: cents > 500}", "when: cnts > 500}"), ("  done: {", "  done: {dco: x, ")],
)
def test_a_slip_is_not_echoed_by_a_conditional_approval(slip):
    assert len(rules(edit(PAY, *slip))) == 1


def test_a_key_is_still_judged_where_the_approval_is_conditional():
    spec = edit(PAY, "500}}", "500}, key: fee}", "ok}, on", "ok, covers: cents}, on")
    finding = only_finding(edit(spec, "approve: pay", "approve: add") + FEE)
    assert (finding.rule, finding.path) == (
        "unsafe-key",
        ("route", "ask", "add", "pay"),
    )


def conditional_steps(*limits):
    """One gate that amounts below 1 skip, and a step that needs it above each limit."""
    spec = gates_and_steps(len(limits), "when", at_each_gate=False)
    for n, limit in enumerate(limits):
        old = f"did{n}, approval: [{', '.join(f'ok{x}' for x in range(len(limits)))}]"
        spec = edit(
            spec, old, f"did{n}, approval: {{field: ok0, when: amount > {limit}}}"
        )
    return spec


def test_a_finding_names_only_the_steps_that_values_can_reach_unapproved():
    assert rules(conditional_steps(0, 5, 9, 2)) == []
    assert only_finding(conditional_steps(0, -5, 9, -2, 3)).nodes == ("step1", "step3")


def test_past_so_many_routes_a_finding_takes_its_other_steps_from_the_structure(
    monkeypatch,
):
    monkeypatch.setattr(values, "_SPARE_HOPS", 0)
    finding = only_finding(conditional_steps(0, -5, 9))
    assert finding.nodes == ("step1", "step2") and finding.example
    assert rules(conditional_steps(0, 5, 9)) == []


def test_the_evidence_says_what_holds_only_by_values():
    sets = "needs `ok`, which only `approve` at `ask` sets"
    by_values = f"every path to `pay` that values can take {sets}"
    assert promises(passed(TESTED)[0])[3][1:] == ("proved", by_values)
    assert promises(passed(PAY)[0])[3].evidence == f"when `cents > 500`, {by_values}"
    always = edit(PAY, "{to: pay}", "{to: ask}")
    assert promises(passed(always)[0])[3].evidence.endswith(f"to `pay` {sets}")


def test_the_benchmarks_purchase_order_is_sound():
    [verdict], findings = check(purchase_order(50))
    assert not findings and len(verdict.graph.nodes) == 50
    assert [result.status for result in verdict.rules] == ["proved"] * 10
    assert promises(verdict)[3].evidence.endswith("finite and never rounded")
