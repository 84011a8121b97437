"""Calling a graph that waits, or that holds an irreversible step."""

import pytest

from gen.analysis.waits import endless_waits
from gen.checks.promises import promises
from tests.support import check, edit, only_finding, passed, rules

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


def test_a_branch_takes_the_retry_of_its_node_unless_it_has_its_own():
    work = "retry: {attempts: 2}, parallel: {one: {}, two: {call: {graph: pay}}}"
    assert rules(caller("top", work), PAY) == ["unsupported"]
    own = edit(work, "two: {", "two: {retry: {attempts: 1}, ")
    assert rules(caller("top", own), PAY) == []


CALL = "call: {graph: pay}"
EACH = f"each: {{in: items}}, {CALL}"
BRANCH = f"parallel: {{one: {{}}, two: {{{CALL}}}}}"
TIMED = edit(PAY, "confirm: {", "confirm: {after: {delay: 1d, to: done}, ")


@pytest.mark.parametrize(
    "work, child, rule",
    [
        (CALL, PAY, "unbounded-wait"),
        (BRANCH, PAY, "unbounded-wait"),
        ("call: {graph: middle}", PAY, "unbounded-wait"),
        (EACH, PAY, "unbounded-loop"),
        (CALL, TIMED, "unbounded-loop"),
        (f"{CALL}, on_error: work", PAY, "unbounded-loop"),
    ],
)
def test_a_loop_waits_in_a_call_only_if_no_turn_can_avoid_an_event(work, child, rule):
    top = edit(caller("top", work), "next: done", "next: pick")
    top += "  pick: {goto: [work, done]}\n"
    assert rules(top, caller("middle", CALL), child) == [rule]


@pytest.mark.parametrize(
    "work, at",
    [
        (CALL, "work/confirm"),
        (EACH, "work[*]/confirm"),
        (BRANCH, "work[two]/confirm"),
        ("call: {graph: middle}", "work/work/confirm"),
    ],
)
def test_the_endless_waits_of_a_caller_include_its_childrens(work, at):
    specs = caller("top", work), caller("middle", CALL)
    assert [wait.at for wait in endless_waits(passed(*specs, PAY)[0].facts)] == [at]
    assert endless_waits(passed(*specs, TIMED)[0].facts) == []


GROUPED = """
start: open
on_error: failed
#graph
nodes:
  open:
    #group
    nodes:
      draft: {on: {submit: work}}
      work: {call: {graph: middle}, next: done}
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""


@pytest.mark.parametrize(
    "place, key, named",
    [
        ("#group", "after: {delay: 1d, to: failed}", "the deadline of `open`"),
        ("#group", "on: {drop: failed}", "the inherited `drop`"),
        ("#graph", "on: {drop: failed}", "the inherited `drop`"),
    ],
)
def test_what_cannot_act_while_a_child_waits_is_a_warning(place, key, named):
    top, middle = edit(GROUPED, place, key), caller("middle", CALL)
    finding = only_finding(top, middle, PAY)
    assert (finding.rule, finding.severity) == ("never-fires", "warning")
    assert named in finding.message and "`confirm` in `pay`" in finding.message
    assert rules(top, caller("middle", "body: true")) == []
    waived = edit(top, "work: {", "work: {allow: {never-fires: Signing is final.}, ")
    assert rules(waived, middle, PAY) == []


def promised(child):
    top, middle = caller("top", "call: {graph: middle}"), caller("middle", CALL)
    guard, _, _, approval = promises(check(top, middle, child)[0][0])
    return guard, approval


def test_a_callers_promises_speak_for_the_graphs_that_it_calls():
    guard, approval = promised(PAY)
    assert guard[1:] == ("proved", "in each call of `pay`, `send` is guarded by `paid`")
    assert approval.status == "proved" and "`send` needs `ok`" in approval.evidence

    unapproved = edit(PAY, ", approval: ok}", "}")
    assert promised(unapproved)[1].status == "unproved"
    approval = promised(unapproved + "allow: {missing-approval: It is small.}")[1]
    assert approval.status == "waived" and "It is small." in approval.evidence
