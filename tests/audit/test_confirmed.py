"""Each rule, confirmed: real LangGraph runs a small program, and the audit reads it."""

import pytest

from benchmarks.audit.cases import CASES
from benchmarks.audit.running import PROGRAMS

every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


@every_case
def test_langgraph_does_what_the_case_says(case):
    assert case.outcome.is_seen_in(seen := case.run()), seen


def test_every_program_is_a_case():
    programs = {path.stem for path in PROGRAMS.glob("*.py")} - {"__init__", "services"}
    assert programs == {case.name for case in CASES}
