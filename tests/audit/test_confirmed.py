"""Each rule, confirmed: real LangGraph runs a small program, and the audit reads it."""

import re

import pytest
from langgraph.errors import GraphRecursionError
from langgraph.graph import START, StateGraph

from benchmarks.audit.cases import CASES, FAULTY
from benchmarks.audit.running import PROGRAMS
from gen.langgraph.audit import audit

every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


@every_case
def test_langgraph_does_what_the_case_says(case):
    assert case.outcome.is_seen_in(seen := case.run()), seen


@every_case
def test_the_audit_gives_just_the_marked_finding(case):
    result = audit([case.path])
    found = [x.finding for x in result.findings]
    assert [(x.severity, x.rule, x.span.line) for x in found] == case.marks
    assert len(case.marks) == (case in FAULTY)
    assert [x.complete for x in result.graphs] == [case.name != "shape_from_data"]


def test_the_warning_quotes_the_limit_that_stops_the_run():
    builder = StateGraph(dict).add_node("a", lambda state: state)
    builder.add_edge(START, "a").add_edge("a", "a")
    with pytest.raises(GraphRecursionError) as stopped:
        builder.compile().invoke({})
    limit = int(re.search(r"limit of (\d+)", str(stopped.value))[1])
    [(_, warning)] = audit([PROGRAMS / "tool_loop.py"]).findings
    assert f"{limit:,} steps" in warning.message


def test_every_program_is_a_case():
    programs = {path.stem for path in PROGRAMS.glob("*.py")} - {"__init__", "services"}
    assert programs == {case.name for case in CASES}
