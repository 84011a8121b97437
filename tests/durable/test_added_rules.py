"""A run that breaks a rule which a later spec added still opens, and can be mended."""

import pytest

from tests.behaviour.test_always_rules import (
    CALL,
    CHILD,
    REFUSAL,
    SHOP,
    WORK,
    spending,
)
from tests.support import build, edit

WITHOUT = edit(SHOP, "within: {always: spent <= budget}", "")


@pytest.fixture
def runner(tmp_path):
    """Under the new spec, with the run `1`, which has spent 50 of 10."""
    old = build(WITHOUT)
    old.Runner(spending(50), tmp_path / "db").start(old.State(), id="1")
    return build(SHOP).Runner(spending(), tmp_path / "db")


def test_it_opens_and_is_listed(runner):
    assert (runner.get("1").state.spent, runner.resume("1").status) == (50, "waiting")
    assert [run.id for run in runner.list()] == ["1"]


def test_it_goes_on_where_nothing_that_the_rule_reads_is_written(runner):
    assert runner.send("1", "say", {"note": "x"}).rejected is None
    assert runner.send("1", "close").status == "done"


def test_a_write_must_mend_it(runner):
    assert runner.send("1", "spend", {"spent": -1}).rejected.reason == REFUSAL
    assert runner.send("1", "spend", {"spent": -40}).state.spent == 10


def test_a_called_graph_that_could_not_now_start_fails_its_call(tmp_path):
    parent = edit(WITHOUT, WORK, CALL)
    longer = ("terminal: success}", "next: more}\n      more: {terminal: success}")
    child = edit(CHILD, *longer)
    old, new = build(parent, edit(child, "n < 20", "n < 99")), build(parent, child)

    class Nodes:
        work = property(lambda self: self)

        def add(self, state):
            return None

        def more(self, state):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        old.Runner(Nodes(), tmp_path / "db").start(old.State(budget=50), id="1")
    run = new.Runner(Nodes(), tmp_path / "db").resume("1")
    assert "could not start `child`: it would break the rule `small`" in run.error
