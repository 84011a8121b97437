"""A cancel is one more edge from each body and wait, which a run takes at most once."""

import json

import pytest

from gen.analysis.flow import Flow
from gen.analysis.waits import endless_waits
from gen.checks.statements import statements
from gen.emit.diagram.marks import Move, fault_marks, run_marks
from gen.emit.diagram.mermaid import mermaid
from gen.emit.diagram.picture import draw
from gen.emit.sheet import sheet
from tests.cli.replaying import replays
from tests.support import check, edit, only_finding, passed, rules, write

ENDS = """\
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""
PAY = """\
state: {cents: {type: int, default: 0}, ok: bool, paid: bool}
start: ask
on_error: failed
on_cancel: failed
nodes:
  ask: {gate: {field: ok}, on: {approve: pay, reject: failed}}
  pay: {irreversible: {guard: paid, approval: ok}, next: tell}
  tell: {next: done}
""" + ENDS
UNDO = "{irreversible: {guard: undone}, allow: {missing-approval: It is owed.}, next: tell}"
REFUND = f"""\
state: {{undone: bool}}
start: wait
on_error: failed
on_cancel: undo
nodes:
  wait: {{on: {{go: done}}}}
  undo: {UNDO}
  tell: {{next: done}}
{ENDS}"""
CHILD = """\
name: child
start: hold
on_error: failed
on_cancel: free
rules: {ends: {eventually: [done, failed, {entered: free}]}}
nodes:
  hold: {on: {go: done, stop: failed}}
  free: {terminal: failure}
""" + ENDS


def spec(on_cancel, *nodes, top=""):
    """It starts at `a`."""
    lines = "".join(f"  {node}\n" for node in nodes)
    return f"{top}\nstart: a\non_error: failed\non_cancel: {on_cancel}\nnodes:\n{lines}{ENDS}"


def told(finding):
    path = list(finding.path)
    if finding.cancelled_at is not None:
        path.insert(finding.cancelled_at + 1, "!")
    return finding.rule, " ".join(path)


def test_a_cancel_at_a_gate_approves_nothing():
    _, findings = check(edit(PAY, "on_cancel: failed", "on_cancel: pay"))
    assert sorted(map(told, findings)) == [
        ("gate-bypass", "ask ! pay"),
        ("repeated-effect", "ask pay tell ! pay"),
    ]


def test_an_approval_stands_through_a_cancel_at_its_step_but_not_through_its_writes():
    again = "  again: {body: false, next: [{when: ok and not paid, to: pay}, {to: failed}]}\n"
    safe = edit(PAY, "on_cancel: failed", "on_cancel: again") + again
    assert rules(safe) == []
    stale = edit(safe, "next: tell}", "on_exit: {cents: cents + 1}, next: tell}")
    assert told(only_finding(stale)) == ("stale-approval", "ask pay ! again pay")


def test_a_step_that_only_a_cancel_leads_to_is_not_repeated_by_a_second():
    [verdict] = passed(REFUND)
    assert not verdict.findings and not verdict.holds_by_values
    twice = only_finding(edit(REFUND, "go: done", "go: undo"))
    assert told(twice) == ("repeated-effect", "wait undo tell ! undo")


def test_a_cancel_at_its_own_node_leaves_the_run_there():
    once = "rules: {once: {never: b, after: {entered: b}}}"
    assert rules(spec("b", "a: {next: b}", "b: {next: done}", top=once)) == []


def test_a_cancel_comes_at_a_terminal_with_a_body_and_never_at_a_choice():
    top = "rules: {ends: {eventually: [b, {entered: failed}], after: {entered: a}}}"
    nodes = "a: {body: false, next: b}", "b: {terminal: success}"
    finding = only_finding(spec("done", *nodes, top=top))
    assert told(finding) == ("broken-rule", "a b ! done")


@pytest.mark.parametrize(
    ("on_cancel", "steps", "entries"),
    [
        ("done", 6, {"a": 1, "b": 3, "c": 1}),
        ("a", 8, {"a": 2, "b": 3, "c": 2}),  # a b b b c, and then a c done
        ("b", 7, {"a": 1, "b": 3, "c": 2}),
    ],
)
def test_the_bounds_allow_for_one_cancel_and_keep_the_counts(on_cancel, steps, entries):
    loop = "b: {goto: [b, c], limit: {max: 3, else: c}}"
    [verdict] = passed(spec(on_cancel, "a: {next: b}", loop, "c: {next: done}"))
    assert verdict.bounds.exact and entries.items() <= verdict.bounds.entries.items()
    assert verdict.max_steps == steps


def test_a_limit_that_only_a_cancel_can_reach_takes_its_else():
    nodes = ["a: {next: b, limit: {max: 1, else: c}}", "b: {next: done}"]
    nodes += ["c: {next: d}", "d: {next: done}"]
    assert passed(spec("a", *nodes))[0].max_steps == 5


def test_a_cancel_is_no_way_out_and_ends_no_wait():
    finding = only_finding(spec("b", "a: {on: {poke: {}}}", "b: {next: done}"))
    assert finding.rule == "no-way-out" and "other than by a cancel" in finding.message
    [verdict] = passed(PAY)
    assert [wait.at for wait in endless_waits(verdict.facts)] == ["ask"]


def test_a_loop_behind_a_cancel_is_found():
    nodes = "a: {next: done}", "b: {goto: [b, done]}"
    assert told(only_finding(spec("b", *nodes))) == ("unbounded-loop", "a ! b b")


def test_a_row_that_only_a_cancelled_run_takes_is_not_dead():
    top = "state: {ready: {type: bool, default: false}}"
    nodes = ["a: {next: [{to: b, set: {ready: true}}]}"]
    nodes += ["b: {body: false, next: [{when: not ready, to: failed}, {to: done}]}"]
    assert rules(spec("b", *nodes, top=top)) == []
    assert rules(spec("done", *nodes, top=top)) == ["dead-row"]


@pytest.mark.parametrize(
    "slip", ["on_cancel: undoo", "on_cancle: undo", "on_cancel: [undo]"]
)
def test_a_slip_in_on_cancel_is_one_finding(slip):
    assert len(rules(edit(REFUND, "on_cancel: undo", slip))) == 1


def test_a_called_graphs_cleanup_is_a_warning_unless_the_caller_has_its_own():
    call = "a: {call: {graph: child}, next: done}"
    finding = only_finding(spec("failed", call), CHILD)
    assert (finding.rule, finding.severity) == ("never-fires", "warning")
    assert (
        rules(spec("failed", call), edit(CHILD, "failure}", "failure, body: false}"))
        == []
    )
    (caller, _), findings = check(spec("b", call, "b: {terminal: failure}"), CHILD)
    [statement] = statements(caller, str)
    assert not findings and "the run is cancelled, does not end" in statement.notes


def test_the_work_grows_in_step_with_a_graph_that_a_cancel_starts_again(monkeypatch):
    def searched(size):
        state, nodes = {}, {}
        for i in range(size):
            state |= {f"ok{i}": "bool", f"paid{i}": "bool"}
            step = {"guard": f"paid{i}", "approval": f"ok{i}", "reset": f"ask{i}"}
            nodes[f"ask{i}"] = {
                "gate": {"field": f"ok{i}"},
                "on": {"approve": f"pay{i}"},
            }
            nodes[f"pay{i}"] = {"irreversible": step, "next": f"ask{i + 1}"}
        nodes[f"ask{size}"] = {"terminal": "failure", "body": False}
        top = {"start": "ask0", "on_cancel": "ask0", "on_error": f"ask{size}"}
        reached.clear()
        [verdict] = passed(json.dumps(top | {"state": state, "nodes": nodes}))
        assert verdict.max_steps == 4 * size + 1
        return sum(reached)

    def search(*args):
        reached.append(len((found := real(*args)).reached))
        return found

    reached, real = [], Flow.search
    monkeypatch.setattr(Flow, "search", search)
    assert searched(200) <= 5 * searched(50)


# What is shown


def cancels(picture):
    return [(x.source, x.marked) for x in picture.arrows if x.kind == "cancel"]


def test_the_diagram_draws_it_once_and_marks_the_one_that_is_taken():
    [verdict] = passed(PAY)
    assert cancels(draw(verdict.facts, errors=True)) == [("any_cancel", False)]
    moves = [Move("ask", "failed", cancelled=True)]
    marked = draw(verdict.facts, run_marks(verdict.facts, moves, ["ask", "failed"], ""))
    assert [(x.source, x.kind) for x in marked.arrows if x.marked] == [
        ("start", "next"),
        ("n_ask", "cancel"),
    ]
    failure = run_marks(verdict.facts, [Move("tell", "failed")], ["tell", "failed"], "")
    assert [edge.kind for edge in failure.edges] == ["error"]


@pytest.mark.parametrize(
    "refused",
    [
        edit(REFUND, "go: done", "go: undo"),
        spec("tell", "a: {next: done}", "tell: {goto: [tell, done]}"),
    ],
)
def test_a_findings_cancel_is_marked(refused):
    [verdict], [finding] = check(refused)
    picture = draw(verdict.facts, fault_marks(verdict.facts, [finding]))
    assert (f"n_{finding.path[finding.cancelled_at]}", True) in cancels(picture)


def test_the_sheet_states_it_once_and_the_version():
    def sheet_of(text):
        [verdict] = passed(text)
        return sheet(verdict, mermaid(draw(verdict.facts)))

    text = sheet_of(PAY + "version: 3\n")
    assert "version 3" in text and text.count("cancelled once") == 1
    assert "cancel" not in text[text.index("## Nodes") :]
    plain = sheet_of(edit(PAY, "on_cancel: failed\n", ""))
    assert "cancel" not in plain and "version" not in plain


def test_a_finding_tells_of_the_cancel_and_its_command_replays_it(gen, tmp_path):
    # The user's own `cancel` keeps its name.
    text = edit(PAY, "on_cancel: failed", "on_cancel: pay", "reject:", "cancel:")
    write(tmp_path, {"pay.yaml": text})
    out = gen("check", "pay.yaml").out
    assert "path: ask (cancelled) -> pay" in out and "--choose ask=cancel_" in out
    assert "the run is cancelled at tell -> pay" in out
    found = list(replays(gen, tmp_path, "pay.yaml"))
    assert sorted(finding["cancelled_at"] for finding, _ in found) == [0, 2]
    for _, walk in found:
        assert "the run is cancelled" in [note["text"] for note in walk["notes"]]


def walked(gen, *words):
    result = gen("run", "graph.yaml", *words, "--json")
    assert result.code == 0, result.text
    return " ".join(json.loads(result.out)["path"])


def test_a_walk_can_cancel_once_at_a_wait_or_a_body(gen, tmp_path):
    nodes = (
        "a: {on: {go: b}}",
        "b: {goto: [done, c]}",
        "c: {on: {go: a2}}",
        "a2: {on: {go: done}}",
    )
    write(tmp_path, {"graph.yaml": spec("c", *nodes)})
    assert walked(gen, "--choose", "cancel,go,go") == "a c a2 done"
    assert walked(gen, "--choose", "go,cancel") == "a b c"
    assert walked(gen, "--replay", "--choose", "go,b=cancel,go") == "a b c a2"
    for mode in ([], ["--replay"]):
        result = gen("run", "graph.yaml", *mode, "--choose", "cancel,go,cancel")
        assert result.code == 2 and "at `a2` the choices are `go`, not" in result.err


def test_a_cancel_in_a_called_graph_goes_to_the_callers_on_cancel(gen, tmp_path):
    nodes = "a: {call: {graph: child}, next: done}", "b: {terminal: failure}"
    write(tmp_path, {"graph.yaml": spec("b", *nodes), "child.yaml": CHILD})
    assert walked(gen, "--choose", "cancel") == "a a/hold b"
