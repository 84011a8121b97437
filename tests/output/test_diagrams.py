"""Diagrams, read back by the real Mermaid and the real `dot`."""

import json
import re
import sys
from collections import Counter
from functools import cache
from itertools import pairwise

import pytest

from gen.analysis.facts import analyse
from gen.analysis.successors import successors
from gen.emit import emit
from gen.emit.diagram.dot import dot
from gen.emit.diagram.marks import fault_marks
from gen.emit.diagram.mermaid import mermaid
from gen.emit.diagram.picture import draw
from tests.behaviour.test_parallel import FAN
from tests.behaviour.test_subgraphs import CHILD, PARENT
from tests.reader.test_fuzz import TEXTS
from tests.resident import Resident
from tests.support import (
    BIN,
    CAPSTONE,
    ENV,
    ROOT,
    check,
    edit,
    missing,
    need,
    passed,
    succeed,
    write,
)

NAMES = [
    "a b",
    "a_b",
    "x[1]",
    "end",
    "default",
    "State",
    "note",
    "审核",
    "审批",
    "start",
    "a;b",
    "a<b",
]
NAMES += [
    "direction LR",
    "direction",
    'say "hi"',
    "a:b",
    "<init>",
    "back\\n",
    "\\",
    "&amp;",
    "#35;",
    "%% c",
]
NAMES += [
    "`tick`",
    "**b**",
    "_i_",
    "1. one",
    " pad ",
    "a-->b",
    "a|b",
    "style x:#f;",
    "$$x$$",
    "fa:fa-car",
]
AWKWARD = json.dumps(
    {
        "kind": "machine",
        "start": NAMES[0],
        "nodes": {a: {"on": {a: b}} for a, b in pairwise(NAMES)}
        | {NAMES[-1]: {"terminal": "success"}},
    }
)
OWN_ERROR = edit(CAPSTONE, "    next: review", "    next: review\n    on_error: review")
GRAPHS = [check(text)[0][0].graph for text in (*TEXTS, AWKWARD, OWN_ERROR)]


@cache
def real_mermaid():
    return Resident(need("node"), ROOT / "tests/mermaid/read.mjs", env=ENV)


def read_mermaid(texts):
    """For each diagram: its nodes as {id: label lines}, its edges, and all that was read."""
    if not (ROOT / "tests/mermaid/node_modules").exists():
        missing("Mermaid is not installed: run `make test`")

    def text_of(label):
        return re.sub("ﬂ°°(\\d+)¶ß", lambda match: chr(int(match[1])), label or "")

    def lines(item):
        return [*map(text_of, re.split("<br ?/?>", item["label"] or ""))]

    for seen in real_mermaid().ask(texts):
        assert "error" not in seen, seen["error"]
        nodes = {n["id"]: lines(n) for n in seen["nodes"]}
        yield nodes, [
            (e["start"], e["end"], " ".join(lines(e))) for e in seen["edges"]
        ], seen


def read_dot(texts):
    def lines(item):
        return [step["text"] for step in item.get("_ldraw_", ()) if step["op"] == "T"]

    for text in texts:
        seen = json.loads(succeed(need("dot"), "-Tjson", input=text))
        ids = [node["name"] for node in seen["objects"]]
        seen["edges"] = [e for e in seen["edges"] if e.get("style") != "invis"]
        edges = [
            (ids[e["tail"]], ids[e["head"]], " ".join(lines(e))) for e in seen["edges"]
        ]
        yield {node["name"]: lines(node) for node in seen["objects"]}, edges, seen


FORMATS = pytest.mark.parametrize(
    ("show", "read"), [(mermaid, read_mermaid), (dot, read_dot)]
)


@FORMATS
def test_the_nodes_and_edges_read_back_are_the_graphs(show, read):
    for graph, (nodes, edges, _) in zip(
        GRAPHS, read([show(draw(analyse(g))) for g in GRAPHS]), strict=True
    ):
        names = {id: lines[0] for id, lines in nodes.items() if id.startswith("n_")}
        order = sorted if graph.groups else list  # a frame gathers its boxes
        assert order(names.values()) == order(graph.nodes)
        own, shared = [], set()
        for node in graph.nodes.values():
            for edge in successors(graph, node):
                if edge.stays:
                    continue
                if edge.is_cancel:
                    shared.add(("any_cancel", edge.to.name))
                elif edge.group:
                    what = "failure" if edge.is_failure else "wait"
                    shared.add((f"{what}_{edge.group}", edge.to.name))
                elif edge.kind == "error" and node.on_error is None:
                    shared.add(("any_failure", edge.to.name))
                else:
                    own.append(edge)
        drawn = [(names[a], names[b], label) for a, b, label in edges if a in names]
        assert Counter(x[:2] for x in drawn) == Counter(
            (e.source, e.to.name) for e in own
        )
        for edge in own:
            labels = [x[2] for x in drawn if x[:2] == (edge.source, edge.to.name)]
            row = edge.row
            words = (
                [row.event or "", row.when.text if row.when else ""]
                if row
                else [edge.catch.error.name if edge.catch else edge.kind]
            )
            if edge.timer and edge.timer.until:
                words = [f"at {edge.timer.field.name}"]
            assert any(all(word in label for word in words) for label in labels), edge
        extra = {(a, names[b]) for a, b, _ in edges if a not in names}
        assert extra == {("start", graph.start), *shared}


@FORMATS
def test_each_kind_of_node_has_its_own_shape_and_words(show, read):
    graphs = [
        passed(CAPSTONE)[0].graph,
        passed(FAN)[0].graph,
        passed(PARENT, CHILD)[0].graph,
    ]
    (capstone, _, seen), (fan, _, other), (parent, _, _) = read(
        [show(draw(analyse(g))) for g in graphs]
    )
    assert capstone["n_draft"][1:] == ["limit 3"]
    assert capstone["n_approval"][1:] == ["gate sets approved"]
    assert capstone["n_publish"][1:] == ["irreversible", "ends in success"]
    assert fan["n_both"][1:] == ["in parallel: left, right"]
    assert parent["n_ask"][1:] == ["for each of topics", "calls child"]
    shapes = {
        node.get("id") or node["name"]: (node["shape"], node.get("peripheries"))
        for data in (seen, other)
        for node in data.get("nodes") or data["objects"]
    }
    kinds = ("start", "n_review", "n_approval", "n_publish", "n_done", "n_failed")
    assert len({shapes[id] for id in kinds}) == len(kinds)


def test_a_refused_design_is_drawn_with_its_offending_path_marked(project, gen):
    spec = edit(CAPSTONE, "reject: handle_error", "reject: publish")
    [verdict], findings = check(spec)
    picture = draw(verdict.facts, fault_marks(verdict.facts, findings))
    path = [
        ("start", "n_research", ""),
        ("n_research", "n_draft", ""),
        ("n_draft", "n_review", ""),
        ("n_review", "n_approval", ""),
        ("n_approval", "n_publish", "reject"),
    ]
    [(nodes, edges, seen)] = read_mermaid([mermaid(picture)])
    assert [
        e for e, raw in zip(edges, seen["edges"]) if "stroke-width:4px" in raw["style"]
    ] == path
    assert nodes["n_publish"][-1] == "gate-bypass"
    [(_, edges, seen)] = read_dot([dot(picture)])
    assert {
        e for e, raw in zip(edges, seen["edges"]) if raw.get("penwidth") == "3"
    } == set(path)
    write(project, {"specs/capstone.yaml": spec})
    result = gen("diagram", "specs/capstone.yaml")
    assert (result.code, result.out) == (
        0,
        mermaid(picture),
    ) and "gate-bypass" in result.err


def test_the_command_prints_mermaid_and_writes_pictures(project, gen):
    need("dot")
    assert gen("diagram").out.count("flowchart TD") == 2
    assert gen("diagram", "--format", "dot").out.count("digraph") == 2
    assert "<svg" in gen("diagram", "specs/capstone.yaml", "--format", "svg").out
    assert gen("diagram", "--format", "png", "-o", "pictures").code == 0
    assert gen("diagram", "specs/retrieval.yaml", "-o", "one.png").code == 0
    for name in ("pictures/capstone.png", "pictures/retrieval.png", "one.png"):
        assert (project / name).read_bytes().startswith(b"\x89PNG")
    for arguments in (["--format", "svg"], ["-o", "two.svg"]):
        result = gen("diagram", *arguments)
        assert result.code == 2 and "name a folder" in result.err
    write(
        project,
        {"specs/capstone.yaml": edit(CAPSTONE, "next: review", "next: nowhere")},
    )
    assert (gen("diagram").code, gen("diagram").out) == (1, "")


def test_without_dot_the_extras_graphviz_draws(project, gen, monkeypatch):
    monkeypatch.setenv("PATH", str(BIN))
    write(project, {"pygraphviz.py": "raise SystemExit('not this one')"})
    result = gen("diagram", "specs/capstone.yaml", "--format", "svg")
    assert ">review</text>" in result.out and (result.code, result.err) == (0, "")
    assert gen("diagram", "specs/capstone.yaml", "-o", "one.png").code == 0
    assert (project / "one.png").read_bytes().startswith(b"\x89PNG")


def test_without_any_graphviz_the_message_says_what_to_do(project, gen, monkeypatch):
    monkeypatch.setenv("PATH", str(BIN))
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    arguments = ("diagram", "specs/capstone.yaml", "--format")
    result = gen(*arguments, "svg")
    assert result.code == 2 and "Install Graphviz, or `gen-graph[ui]`" in result.err
    assert gen(*arguments, "dot").code == 0


@pytest.mark.parametrize("edges", [500, 501])
def test_past_mermaids_limit_there_is_a_warning(tmp_path, gen, edges):
    rows = "".join(f"  n{i}: {{on: {{go: n{i + 1}}}}}\n" for i in range(edges - 1))
    write(
        tmp_path,
        {
            "specs/big.yaml": f"kind: machine\nstart: n0\nnodes:\n{rows}  n{edges - 1}: {{terminal: success}}\n"
        },
    )
    for command in ("diagram", "build"):
        assert ("too large for Mermaid" in gen(command).err) == (edges > 500)
    assert ("```mermaid" in (tmp_path / "generated/big.md").read_text()) == (
        edges <= 500
    )


def test_the_design_sheet_states_proofs_waivers_and_costs():
    waiver = "    allow: {unreachable: '<b>|x'}\n    start:"
    files = emit(passed(edit(FAN, "    start:", waiver), PARENT, CHILD, CAPSTONE))
    assert "| `unreachable` | the graph | \\<b\\>\\|x |" in files["graph.md"]
    assert "| `left` | 2 |" in files["graph.md"]
    assert "| `every` | 2, for each item of `items` |" in files["graph.md"]
    assert "one run of [`child`](child.md)" in files["child1.md"]
    assert "| `note` | no fixed number |" in files["child.md"]
    assert (
        "| `draft` | 3 |" in files["capstone.md"]
        and "at most 12 steps" in files["capstone.md"]
    )


@pytest.mark.parametrize(
    "words",
    [
        ("-o", "specs/capstone.yaml"),
        ("-o", "x.pdf"),
        ("--format", "dot", "-o", "x.png"),
    ],
)
def test_a_diagram_is_not_written_under_a_name_that_says_otherwise(project, gen, words):
    assert gen("diagram", "specs/capstone.yaml", *words).code == 2
    assert (project / "specs/capstone.yaml").read_text() == CAPSTONE
    assert not list(project.glob("x.*"))


TWO_WAYS = """
allow: {no-failure-path: x, missing-approval: x}
state: {n: int, ok: bool, paid: bool}
start: ask
rules:
  small: {always: n < 9, at: pay}
  unpaid: {never: {done: pay}}
nodes:
  ask:
    gate: {field: ok}
    on:
      approve: [{when: n != n, to: pay}, {when: n > 7, to: pay}]
  pay: {irreversible: {guard: paid, approval: {field: ok, when: n > 2}}, next: end}
  end: {terminal: success, body: false}
"""


@pytest.mark.parametrize(
    ("form", "read"), [("mermaid", read_mermaid), ("dot", read_dot)]
)
def test_a_broken_rule_marks_the_edges_of_its_example(tmp_path, gen, form, read):
    write(tmp_path, {"s.yaml": TWO_WAYS})
    [(nodes, edges, seen)] = read([gen("diagram", "s.yaml", "--format", form).out])
    marked = [
        edge
        for edge, raw in zip(edges, seen["edges"])
        if raw.get("penwidth") == "3" or "stroke-width:4px" in (raw.get("style") or "")
    ]
    assert marked == [("start", "n_ask", ""), ("n_ask", "n_pay", "approve [n > 7]")]
    assert nodes["n_pay"][2:] == ["needs ok if n > 2", "breaks small", "breaks unpaid"]
