"""Events that declare their values."""

from decimal import Decimal
from types import SimpleNamespace

import pytest

from tests.support import build

TWO_PEOPLE = """
    events:
      approve: {by: str, note: {type: str, default: none}}
      offer: {amount: Decimal}
    state:
      amount: {type: Decimal, default: "1"}
      first: {type: str, default: ""}
      note: {type: str, default: ""}
      extra: {type: int, default: 0}
      ok: bool
      paid: bool
    start: ask
    on_error: failed
    nodes:
      ask:
        gate: {field: ok}
        on:
          offer:
            - {when: event.amount > 100, set: {first: "''"}}
            - {when: event.amount > 0, writes: [amount, extra], set: {first: "''"}}
          approve:
            - {when: first == '', set: {first: event.by}}
            - {when: event.by != first, to: pay, writes: [note]}
          reject: failed
      pay: {irreversible: {guard: paid, approval: ok}, terminal: success}
      failed: {terminal: failure, body: false}
"""


@pytest.fixture
def driver(drive):
    return drive(build(TWO_PEOPLE), SimpleNamespace(pay=lambda state, key: None))


def test_a_two_person_rule_needs_two_people(driver):
    run = driver.send(driver.start(), "approve", {"by": "first"})
    assert (run.status, run.state.ok) == ("waiting", False)
    for values in (None, {}, {"note": "x"}, {"by": None}):
        assert "`by`" in driver.send(run, "approve", values).rejected.reason
    assert "event.by != first" in str(
        driver.send(run, "approve", {"by": "first"}).rejected
    )
    run = driver.send(run, "approve", {"by": "second"})
    assert (run.status, run.state.note) == ("done", "none")


@pytest.mark.parametrize("amount", [Decimal("80.10"), "80.10"], ids=repr)
def test_a_value_may_come_as_json(driver, amount):
    run = driver.send(driver.start(), "offer", {"amount": amount, "extra": 3})
    assert (repr(run.state.amount), run.state.extra) == ("Decimal('80.10')", 3)


def test_a_value_is_written_only_by_a_row_that_lists_it(driver):
    run = driver.send(driver.start(), "offer", {"amount": 500})
    assert (run.rejected, run.state.amount) == (None, 1)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"amont": 1}, "did you mean `amount`"),
        ({"amount": "lots"}, "`amount`"),
        ({"amount": "NaN"}, "`amount`"),
        ({"amount": 1, "extra": "x"}, "`extra`"),
        ({"amount": 500, "extra": 1}, "does not write `extra`"),
        ({"amount": -1}, "none of its conditions"),
        (["amount"], "expected a dict"),
    ],
)
def test_a_wrong_value_refuses_the_event(driver, values, reason):
    run = driver.send(driver.start(), "offer", values)
    assert reason in run.rejected.reason and run.version == 0
