"""Legal values and expressions that a proof could overlook."""

import pytest

from tests.checker.test_loops_and_rows_by_values import loop
from tests.checker.test_reading_values import example, findings_of
from tests.checker.test_user_rules import COUNTING, outcome
from tests.support import check, edit, only_finding, rules


@pytest.mark.parametrize("type_", ["float", "Decimal"])
def test_a_bound_that_may_be_infinite_ends_no_loop(type_):
    spec = loop("n < most", "n: n + 1", "most: {type: int", f"most: {{type: {type_}")
    assert rules(spec) == ["unbounded-loop"]


@pytest.mark.parametrize(
    "when, sets, ends",
    [
        ("free >= 1 and n + free <= most", "n: n + free", True),
        ("0 < free <= most - n", "n: n + free", True),
        ("free >= 0 and n + free <= most", "n: n + free", False),
        ("free >= 1 and n <= most + free", "n: n + 1", False),
    ],
)
def test_a_body_may_choose_how_much_of_a_budget_each_turn_takes(when, sets, ends):
    assert rules(loop(when, sets, "[]", "[free]")) == ["unbounded-loop"] * (not ends)


@pytest.mark.parametrize(
    "known",
    [
        "(1 and a) < span",
        "(1 and a) + span",
        "(span and gap) * gap",
        "(1 and maybe) + 1",
        "(1 and maybe) < 1",
        "-(1 and maybe)",
        "a in (1 and (items or None))",
        "len(items or None)",
        "(1 and spare).cents",
        "(1 and {'cents': 1}).cents",
    ],
)
def test_an_operand_of_no_fixed_type_can_make_a_condition_raise(known):
    findings = findings_of(known, {"never": "failed", "until": {"entered": "work"}})
    assert [finding.path for finding in findings] == [("test", "failed")]


def test_a_number_is_not_a_length_of_time():
    assert example("(1 and a) != span", "a or span") is not None


def test_a_written_power_is_exact():
    assert example("a < -10**30", "a < -(10**29)") is None


@pytest.mark.parametrize("grows", ["n * n", "n ** 4"])
def test_a_number_whose_digits_double_is_assumed(grows):
    spec = edit(COUNTING, "RULE", "n != 7", "default: 0", "default: 2", "n + 2", grows)
    assert outcome(spec) == "count count"
    assert only_finding(spec).example[-1].assumed == ("n != 7",)


def test_rules_that_let_no_run_start_are_a_warning():
    finding = check(edit(COUNTING, "RULE", "n > 0"))[1][0]
    assert finding.rule == "unreachable" and not finding.is_error
    assert finding.message.startswith("no run can start")
