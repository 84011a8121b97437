"""Approvals that fail for one cause are one finding."""

import pytest

from benchmarks.designs import FAULTS, gates_and_steps
from gen.checks import approvals
from gen.checks.promises import promises
from tests.support import check, edit, only_finding, passed

STEPS = tuple(f"step{n}" for n in range(6))
shapes = pytest.mark.parametrize(
    "shape",
    [
        {"fault": fault, "all_needed": all_needed, "in_a_loop": in_a_loop}
        for fault in FAULTS
        for all_needed in (True, False)
        for in_a_loop in (True, False)
    ],
    ids=str,
)


def line_of(finding):
    return finding.source.line(finding.span.line).strip()


@shapes
def test_one_mistake_is_one_finding_at_that_mistake(shape):
    finding = only_finding(gates_and_steps(6, at_each_gate=False, **shape))
    stale = shape["fault"] == "write"
    assert finding.rule == ("stale-approval" if stale else "gate-bypass")
    assert line_of(finding).startswith("gate5:" if stale else "gate0:")
    assert finding.nodes == STEPS and finding.path[-1] == finding.node
    assert "`step0`, `step1`, `step2` and 3 more" in finding.message
    assert "`gate0`, `gate1`, `gate2` and 3 more" in finding.message


@shapes
def test_a_mistake_at_each_gate_is_a_finding_at_each(shape):
    findings = check(gates_and_steps(6, **shape))[1]
    assert len(findings) == 6
    for n, finding in enumerate(findings):
        assert finding.nodes == (STEPS if shape["all_needed"] else (STEPS[n],))
        assert f"approval at `gate{n}`" in finding.message
        if finding.other_nodes:
            assert line_of(finding).startswith(f"gate{n}:")


def test_a_cause_is_still_one_finding_when_it_takes_several_searches(monkeypatch):
    spec = gates_and_steps(6, at_each_gate=False)
    whole = only_finding(spec)
    monkeypatch.setattr(approvals, "_AT_ONCE", 5)
    assert only_finding(spec) == whole


SOUND = edit(gates_and_steps(6, "event", False, True, True), ", skip: step0", "")


def test_a_way_back_that_misses_the_gates_is_one_cause():
    finding = only_finding(edit(SOUND, "goto: [begin,", "goto: [step0,"))
    assert "can run twice on one approval" in finding.message
    assert finding.nodes == STEPS and line_of(finding).startswith("again:")


def test_the_cause_is_the_last_turn_away_from_the_gate():
    spec = edit(gates_and_steps(6, at_each_gate=False), "skip: step0", "skip: think")
    think = "  think: {limit: {max: 2, else: failed}, goto: [gate0, step0]}\n"
    assert line_of(only_finding(spec + think)).startswith("think:")


def test_steps_that_rely_on_a_field_with_no_gate_are_one_finding():
    finding = only_finding(edit(SOUND, "gate: {field: ok2, covers: [amount]}, ", ""))
    assert "3 more rely on `ok2`, which no person's" in finding.message
    assert finding.nodes == STEPS


def test_a_waiver_takes_only_its_own_step_out_of_the_finding():
    spec = gates_and_steps(6, at_each_gate=False)
    for step in STEPS[:5]:
        spec = edit(spec, f"{step}: {{", f"{step}: {{allow: {{gate-bypass: why}}, ")
    assert only_finding(spec).nodes == ("step5",)
    [verdict] = passed(spec + "allow: {gate-bypass: why}")
    assert promises(verdict)[3].evidence.count("can run without a new approval") == 36
