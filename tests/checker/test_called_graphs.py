"""Calling a graph that waits, or that holds an irreversible step."""

import pytest

from tests.support import edit, only_finding, rules

PAY = """
name: pay
state: {ok: bool, paid: {type: bool, default: false}}
start: confirm
on_error: failed
nodes:
  confirm: {gate: {field: ok}, on: {approve: send, reject: done}}
  send: {irreversible: {guard: paid, approval: ok}, next: done}
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""


def caller(name, work):
    return f"""
name: {name}
state: {{items: {{type: 'list[int]', default: []}}, order: {{type: int, default: 0}}}}
start: work
on_error: failed
nodes:
  work: {{{work}, next: done}}
  done: {{terminal: success, body: false}}
  failed: {{terminal: failure, body: false}}
"""


def test_a_called_graph_may_wait_and_hold_an_irreversible_step():
    assert rules(caller("top", "call: {graph: pay}"), PAY) == []


@pytest.mark.parametrize("called", ["pay", "middle"])
def test_a_retry_of_the_call_could_repeat_the_step_at_any_depth(called):
    top = caller("top", f"retry: {{attempts: 2}}, call: {{graph: {called}}}")
    middle = caller("middle", "call: {graph: pay}")
    finding = only_finding(top, middle, PAY)
    assert (finding.rule, finding.node) == ("unsupported", "work")
    assert "`send` of `pay`" in finding.message
    harmless = edit(PAY, "irreversible: {guard: paid, approval: ok}, ", "")
    assert rules(top, middle, harmless) == []
