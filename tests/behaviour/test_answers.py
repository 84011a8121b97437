"""An answer names what it answers, so a second copy of it does nothing."""

from types import SimpleNamespace

import pytest

from tests.support import build, fail

TWO = """
    state: {first_ok: bool, second_ok: bool, paid: bool, sent: bool}
    start: manager
    on_error: failed
    nodes:
      manager: {gate: {field: first_ok}, on: {approve: finance, reject: failed}}
      finance: {gate: {field: second_ok}, on: {approve: pay, reject: failed}}
      pay: {irreversible: {guard: paid, approval: [first_ok, second_ok]}, next: ship}
      ship: {irreversible: {guard: sent, approval: first_ok}, terminal: success}
      failed: {terminal: failure, body: false}
"""
NAMES = {
    "at": lambda run: {"at": run.current},
    "version": lambda run: {"version": run.version},
}


@pytest.mark.parametrize("name", NAMES)
def test_a_second_approve_or_resolve_does_not_answer_the_next_wait(drive, name):
    runs = drive(build(TWO), SimpleNamespace(pay=fail, ship=fail))
    run = runs.start()
    named = NAMES[name](run)
    run = runs.send(run, "approve", **named)
    again = runs.send(run, "approve", **named)
    assert (again.current, again.version) == ("finance", run.version)
    assert "it is for" in again.rejected.reason

    run = runs.send(run, "approve", **NAMES[name](run))
    named = NAMES[name](run)
    run = runs.resolve(run, happened=True, **named)
    assert (run.status, run.current) == ("in_doubt", "ship")
    with pytest.raises(ValueError, match="it is for"):
        runs.resolve(run, happened=True, **named)
    assert runs.resolve(run, happened=False, **NAMES[name](run)).state.sent is False
