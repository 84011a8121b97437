"""Groups, timers, stays and called graphs, in diagrams and on the design sheet."""

import json
import re
from itertools import combinations, pairwise

import pytest

from gen.emit import emit
from gen.emit.diagram.dot import dot
from gen.emit.diagram.marks import fault_marks
from gen.emit.diagram.mermaid import mermaid
from gen.emit.diagram.picture import draw
from tests.output.designs import AGENT, ORDER, PLAYER, TOOL
from tests.output.test_diagrams import FORMATS, NAMES, read_dot, read_mermaid
from tests.support import ROOT, check, edit, need, passed, succeed

FRAGILE = """
state: {n: {type: "list[int]", default: []}}
start: sort
on_error: failed
nodes:
  job:
    on_error: {KeyError: mend, OSError: mend, else: failed}
    nodes:
      sort: {body: false, next: [{when: "n[0] > 1", to: fetch}, {to: store}]}
      fetch: {next: store}
      store: {next: tidy}
      tidy: {on_error: done, next: done}
  mend: {next: done}
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""


def seen(show, read, *specs, **options):
    """Each box's text by its first line, each arrow, and each box's frame."""
    [(nodes, edges, raw)] = read([show(draw(passed(*specs)[0].facts, **options))])
    frames = {}
    if show is mermaid:
        held = [(x["id"], x["parentId"]) for x in raw["nodes"] if x.get("parentId")]
        frames = {nodes[id][0]: nodes[frame][0] for id, frame in held if id[:2] != "se"}
    else:
        items = raw["objects"]
        for frame in items:  # an outer one comes first
            for index in frame.get("nodes", []) + frame.get("subgraphs", []):
                frames[nodes[items[index]["name"]][0]] = nodes[frame["name"]][0]
    boxes = {x[0]: " ".join(x[1:]) for x in sorted(nodes.values(), key=len)}
    arrows = [(nodes[a][0], nodes[b][0], label) for a, b, label in edges]
    return boxes, arrows, frames


@FORMATS
def test_a_group_is_a_frame_and_what_it_declares_is_drawn_once(show, read):
    boxes, arrows, frames = seen(show, read, ORDER)
    inside = {name for name, frame in frames.items() if frame == "unpaid"}
    assert inside == {"awaiting_payment", "charge", "dunning", "any wait in unpaid"}
    assert {(a, label) for a, b, label in arrows if b == "release"} == {
        ("any wait in unpaid", "abandon"),
        ("any wait in unpaid", "after 14d in unpaid"),
        ("charge", "on other error"),
        ("dunning", "limit reached"),
        ("ship", "on error"),
    }
    assert ("charge", "dunning", "on Declined") in arrows
    assert ("dunning", "charge", "after 1d, 3d, then 7d") in arrows
    assert (boxes["reserve"], boxes["record"]) == (
        "timeout 30s",
        "on entry: set refunded",
    )


@FORMATS
def test_an_inherited_row_says_where_it_does_not_apply(show, read):
    boxes, arrows, frames = seen(show, read, PLAYER)
    assert (frames["paused"], frames["active"]) == ("active", "powered")
    assert {x[1:] for x in arrows if x[0] == "any wait in powered"} == {
        ("standby", "power (not at updating, paused)"),
        ("stopped", "home (not at stopped, updating)"),
        ("standby", "after 8h in powered"),
    }
    assert boxes["powered"] == "on entry: set lit = True on exit: set lit = False"
    assert boxes["any wait in powered"].startswith("stays on turn [0 <= volume +")
    assert boxes["paused"] == "stays on ping set plays = plays"
    # Mermaid would draw only one of two arrows, and a stay is no arrow at all.
    assert [x for x in arrows if x[0] == x[1]] == [("playing", "playing", "skip; back")]


@FORMATS
def test_errors_are_drawn_once_or_from_each_node(show, read):
    def errors(**options):
        arrows = seen(show, read, FRAGILE, **options)[1]
        return sorted(x for x in arrows if x[2].startswith("on "))

    assert errors() == [
        ("any failure in job", "failed", "on other error (not at tidy)"),
        ("any failure in job", "mend", "on KeyError or OSError (not at tidy)"),
        ("any other failure", "failed", "on error"),
        ("tidy", "done", "on error"),
    ]
    assert errors(errors=True) == [
        ("fetch", "failed", "on other error"),
        ("fetch", "mend", "on KeyError or OSError"),
        ("mend", "failed", "on error"),
        ("sort", "failed", "on error"),
        ("store", "failed", "on other error"),
        ("store", "mend", "on KeyError or OSError"),
        ("tidy", "done", "on error"),
    ]


def test_the_command_draws_each_error_edge(project, gen):
    drawn = gen("diagram", "specs/capstone.yaml", "--errors").out
    assert "any_failure" not in drawn and drawn.count('-.-x|"on error"|') == 4


@FORMATS
def test_a_called_graphs_waits_and_irreversible_steps_are_drawn(show, read):
    top = edit(
        AGENT, "agent", "top", "graph: tool, input: {call: item}", "graph: agent"
    )
    top = edit(top, "  use:", "  ask:", "next: use", "next: ask")
    boxes, arrows, frames = seen(show, read, top, AGENT, TOOL)
    assert frames == {"use": "in agent", "confirm": "in tool", "send": "in tool"}
    assert boxes["confirm"] == "gate sets ok on approve, edit, reject leaves after 24h"
    assert boxes["send"] == "irreversible timeout 60s ends in success"
    assert {("ask", "in agent"), ("ask", "use")} & {x[:2] for x in arrows}


@FORMATS
def test_a_groups_name_stays_text(show, read):
    groups = {
        a: {"on": {a: b}, "nodes": {f"n{i}": {"on": {"stop": "over"}}}}
        for i, (a, b) in enumerate(pairwise([*NAMES, "over"]))
    }
    nodes = groups | {"over": {"terminal": "success"}}
    spec = json.dumps({"kind": "machine", "start": NAMES[0], "nodes": nodes})
    _, arrows, frames = seen(show, read, spec)
    for index, name in enumerate(NAMES):
        assert frames[f"n{index}"] == name
        assert name in [x[2] for x in arrows if x[0] == f"any wait in {name}"]


def test_a_long_condition_is_wrapped_whole():
    def width(condition):
        spec = edit(ORDER, "event.amount > 500 and", condition + " and")
        source = dot(draw(passed(spec)[0].facts))
        assert condition in source.replace("\\n", " ")
        return int(
            re.search(r'width="(\d+)pt', succeed(need("dot"), "-Tsvg", input=source))[1]
        )

    long = " and ".join(f"event.amount + refunded != {n}" for n in range(20))
    assert width(long) < 1.2 * width("event.amount > 500")


@pytest.mark.parametrize(
    ("spec", "path"),
    [
        (
            edit(
                ORDER,
                "        limit: {max: 3, else: release}\n",
                "        on: {now: charge}\n",
                "[1d, 3d, 7d]",
                "1d",
                ", reset: dunning",
                "",
            ),
            [
                ("n_charge", "n_dunning", "on Declined"),
                ("n_dunning", "n_charge", "after 1d"),
            ],
        ),
        (
            edit(ORDER, "abandon: release", "abandon: refund"),
            [("n_awaiting_payment", "n_refund", "abandon")],
        ),
    ],
    ids=["a class and a timer", "an inherited row"],
)
def test_a_findings_path_is_marked(spec, path):
    [verdict], findings = check(spec)
    rule = [f for f in findings if f.rule in ("unbounded-loop", "gate-bypass")]
    [(_, edges, raw)] = read_mermaid(
        [mermaid(draw(verdict.facts, fault_marks(verdict.facts, rule)))]
    )
    marked = [e for e, x in zip(edges, raw["edges"]) if "4px" in str(x.get("style"))]
    assert marked[-len(path) :] == path


def test_no_two_labels_of_the_example_order_overlap():
    [verdict] = passed((ROOT / "specs/order.yaml").read_text("utf-8"))
    [(_, _, raw)] = read_dot([dot(draw(verdict.facts))])
    lines = [
        (edge["_gvid"], step["text"], *step["pt"], step["width"])
        for edge in raw["edges"]
        for step in edge.get("_ldraw_", ())
        if step["op"] == "T"
    ]
    assert len(lines) > 20
    for (one, text, x, y, width), (other, *second) in combinations(lines, 2):
        is_level = abs(y - second[2]) < 10  # the size of the font
        is_near = abs(x - second[1]) < (width + second[3]) / 2
        assert not (one != other and is_level and is_near), (text, second[0])


def test_the_sheet_has_groups_timers_values_and_keys():
    sheet = emit(passed(ORDER))["order.md"]
    for text in (
        "| `awaiting_payment` | `pay`, `abandon` | `release` after 14d (from `unpaid`) | no |",
        "| `finance` | `approve`, `reject` |  | yes: it has no timer |",
        '| `approve` | `note` | `str` | `""` |',
        "| `request_refund` | `amount` | `Decimal` | required |",
        "| `unpaid` | starts at `awaiting_payment` | `release` on `abandon`; `release` after 14d |",
        "`dunning` on `shop.errors:Declined`; `release` on any other error",
        "key from `order_id`",
        "times out after 30s",
        "on entry sets `refunded = refunded + asked`",
        ", setting `asked = event.amount`",
        "| `charge` | 4 |",
    ):
        assert text in sheet
    assert (
        "`standby` on `power` (not at `updating`, `paused`)"
        in emit(passed(PLAYER))["player.md"]
    )


def test_the_sheet_has_what_called_graphs_wait_for_and_do():
    timer = "    after: {delay: 24h, to: skipped}\n"
    where = "| `confirm` in [`tool`](tool.md) | `approve`, `edit`, `reject` |"
    sheet = emit(passed(AGENT, TOOL))["agent.md"]
    assert f"{where} `skipped` after 24h | no |" in sheet
    assert "| `send` in [`tool`](tool.md) | irreversible; needs `ok`;" in sheet
    assert f"{where}  | yes:" in emit(passed(AGENT, edit(TOOL, timer, "")))["agent.md"]
