"""What the reader makes of groups, timers and error classes."""

import json

import pytest

from gen.model.datatypes import Import
from gen.model.node import Retry
from gen.spec import limits
from tests.reader.every_key import ORDER
from tests.support import edit, install, only_finding, passed, rules

DAY = 24 * 3600


def graph_of(text):
    return passed(text)[0].graph


def rows(node):
    return [(row.event, row.to.name, row.group, row.stays) for row in node.rows]


def test_a_waiting_node_takes_the_rows_of_each_level_from_the_inside_out():
    nodes = graph_of(ORDER).nodes
    assert nodes["awaiting_payment"].groups == ("unpaid", "waiting")
    assert rows(nodes["awaiting_payment"]) == [
        ("pay", "charge", None, False),
        ("nudge", "awaiting_payment", "waiting", True),
        ("abandon", "release", "unpaid", False),
        ("cancel", "release", None, False),
    ]
    assert [row[:2] for row in rows(nodes["dunning"])] == [
        ("nudge", "dunning"),
        ("cancel", "release"),
    ]
    assert rows(nodes["charge"]) == [(None, "ship", None, False)]


def test_a_group_can_replace_or_opt_out_of_an_outer_event():
    spec = edit(ORDER, "on: {nudge:", "on: {cancel: ~, abandon: failed, nudge:")
    node = graph_of(spec).nodes["awaiting_payment"]
    assert {row.event: row.to.name for row in node.rows} == {
        "pay": "charge",
        "abandon": "failed",
        "nudge": "awaiting_payment",
    }


def test_a_node_named_null_wins():
    spec = """
        kind: machine
        start: a
        on: {x: end, y: end}
        nodes:
          a: {on: {x: null, y: ~, z: end}}
          null: {terminal: success}
          end: {terminal: success}
    """
    assert [row[:2] for row in rows(graph_of(spec).nodes["a"])] == [
        ("x", "null"),
        ("z", "end"),
    ]


EVERY_TARGET = """
start: first
on_error: {OSError: bad, else: bad}
nodes:
  first:
    start: inner
    nodes:
      wait: {after: {delay: 1s, to: good}}
      inner:
        nodes:
          pick: {limit: {max: 1, else: good}, goto: [good, wait]}
  good: {nodes: {done: {terminal: success, body: false}}}
  bad: {nodes: {failed: {terminal: failure, body: false}}}
"""


def test_a_group_stands_for_its_start_wherever_a_node_is_named():
    graph = graph_of(EVERY_TARGET)
    pick = graph.nodes["pick"]
    assert (graph.start, list(graph.groups)) == (
        "pick",
        ["first", "inner", "good", "bad"],
    )
    assert graph.on_error.name == graph.catches[0].to.name == "failed"
    assert pick.limit.otherwise.name == graph.nodes["wait"].timer.to.name == "done"
    assert [(row.choice, row.to.name) for row in pick.rows] == [
        ("good", "done"),
        ("wait", "wait"),
    ]


def test_a_body_chooses_a_group_by_the_name_in_its_goto():
    module = install(passed(EVERY_TARGET))

    class Nodes:
        def pick(self, state):
            return module.Command(goto="good")

    assert module.advance(module.start(), Nodes()).visited == ("pick", "done")


@pytest.mark.parametrize("key", ["on: {stop: early}", "after: {delay: 1s, to: early}"])
def test_a_group_in_which_nothing_waits_has_no_events_or_deadline(key):
    spec = f"""
        start: g
        on_error: failed
        nodes:
          g: {{{key}, nodes: {{work: {{next: early}}}}}}
          early: {{terminal: success}}
          failed: {{terminal: failure}}
    """
    finding = only_finding(spec)
    assert not finding.is_error and "never applies" in finding.message


def sleeper(node, group=""):
    return f"""
        kind: machine
        state: {{wait: "timedelta | None"}}
        start: g
        nodes:
          g: {{nodes: {{a: {node}}}, {group}}}
          end: {{terminal: success}}
    """


MAYBE = "after: {delay: wait, to: end}"
DEADLINE = "after: {delay: 1d, to: end}"


@pytest.mark.parametrize(
    ("node", "group", "expected"),
    [
        (f"{{{MAYBE}}}", "", ["no-way-out"]),
        (f"{{{MAYBE}, on: {{poke: {{}}}}}}", "", ["no-way-out"]),
        (f"{{{MAYBE}, on: {{stop: end}}}}", "", []),
        (f"{{{MAYBE}}}", DEADLINE, []),
        ("{on: {}}", DEADLINE, []),
        ("{on: {stop: null}}", "on: {stop: end}", ["dead-end"]),
        ("{}", "on: {stop: end}", ["dead-end"]),
    ],
)
def test_a_waiting_node_needs_a_way_out(node, group, expected):
    assert rules(sleeper(node, group)) == expected


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("500ms", 0.5), ("90s", 90), ("30m", 1800), ("1.1h", 3960), ("0s", 0)]
    + [('"7d"', 7 * DAY), ("3660d", limits.DURATION_SECONDS)],
)
def test_durations(text, seconds):
    graph = graph_of(sleeper(f"{{after: {{delay: {text}, to: end}}}}"))
    assert graph.nodes["a"].timer.delays == (seconds,)


def test_timers_retries_and_timeouts():
    nodes = graph_of(edit(ORDER, "  ship:", "  ship:\n    timeout: 1m")).nodes
    assert nodes["dunning"].timer.delays == (DAY, 3 * DAY, 7 * DAY)
    timers = [nodes[name].timer for name in ("delivered", "finance")]
    assert [(x.field.name, x.until) for x in timers] == [
        ("closes", True),
        ("grace", False),
    ]
    assert nodes["reserve"].work.retry == Retry(3, 0.5, 60, True)
    label, mail = nodes["ship"].tasks
    assert (label.timeout, mail.timeout) == (5, 60)
    assert label.retry.only == (Import("builtins", "OSError"),)
    assert label.retry.never == (Import("builtins", "PermissionError"),)
    assert nodes["charge"].catches[0].error == Import("shop.errors", "Declined")


def test_nested_nodes_count_against_the_limit():
    half = limits.NODES // 2
    nodes = {g: {"nodes": {f"{g}{i}": {} for i in range(half)}} for g in "ab"}
    finding = only_finding(json.dumps({"start": "a", "nodes": nodes}), file="g.json")
    assert finding.rule == "too-large" and "25,000 nodes" in finding.message


def test_inherited_rows_count_against_the_limit():
    group = {
        "on": {f"e{i}": "n0" for i in range(1000)},
        "nodes": {f"n{i}": {"on": {}} for i in range(1000)},
    }
    spec = json.dumps({"start": "g", "nodes": {"g": group}})
    assert "200,000 edges" in only_finding(spec, file="g.json").message
