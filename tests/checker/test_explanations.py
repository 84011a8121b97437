import re

import pytest

from gen.diagnostics.explanations import explanation
from gen.diagnostics.rules import RULES, SPEC_RULES
from gen.emit.reference import reference
from tests.support import ROOT, rules


@pytest.mark.parametrize("rule", SPEC_RULES)
def test_the_failing_spec_breaks_just_its_rule_and_the_fix_is_clean(rule, gen):
    failing, fixed, *called = re.findall(
        r"```yaml\n(.*?)```", gen("explain", rule).out, re.DOTALL
    )
    assert (rules(failing, *called), rules(fixed, *called)) == ([rule], [])


def test_the_rule_reference_is_made_from_the_same_text():
    page = (ROOT / "docs/rules.md").read_text()
    assert page == reference(), "run `make docs`"
    assert all(explanation(rule) in page for rule in RULES)


def test_explain_lists_the_rules_and_mends_a_misspelt_one(gen):
    assert all(rule in gen("explain").out for rule in RULES)
    result = gen("explain", "unbounded-lop")
    assert result.code == 2 and "did you mean `unbounded-loop`?" in result.err
