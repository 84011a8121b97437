"""`gen diagram --run` marks exactly the edges that the run took."""

import shutil

import pytest

from tests.output.test_diagrams import read_mermaid
from tests.support import DATA, write

LIMITED = """
on_error: failed
start: ask
nodes:
  ask:
    on: {go: route}
  route:
    body: false
    next: [{when: skip, to: end}, {to: again}]
  again:
    limit: {max: 1, else: end}
    on: {back: ask}
  end: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
state:
  skip: bool
"""
FAILING = """
start: ask
nodes:
  ask:
    on: {go: route}
  route:
    body: false
    next: [{when: "scores['a'] > 0", to: end}, {to: failed}]
    on_error: end
  end: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
state:
  scores: {type: "dict[str, int]", default: {}}
"""


def marked(result):
    """Each marked edge, as its source, its target and its label."""
    assert result.code == 0, result.text
    [(nodes, edges, seen)] = read_mermaid([result.out])
    return {
        (nodes[source][0], nodes[target][0], label)
        for (source, target, label), raw in zip(edges, seen["edges"])
        if "stroke-width:4px" in (raw.get("style") or ())
    }


@pytest.mark.parametrize(
    ("spec", "value", "choices", "edges"),
    [
        (
            LIMITED,
            "skip=false",
            "go,back,go",
            {
                ("route", "again", "otherwise"),
                ("again", "ask", "back"),
                ("again", "end", "limit reached"),
            },
        ),
        (LIMITED, "skip=true", "go", {("route", "end", "skip")}),
        (FAILING, "scores={}", "go", {("route", "end", "on error")}),
        (FAILING, 'scores={"a": 1}', "go", {("route", "end", "scores['a'] > 0")}),
    ],
    ids=["the limit's else", "the direct edge", "the failure", "the condition"],
)
def test_of_two_ways_to_a_node_only_the_one_taken_is_marked(
    tmp_path, gen, spec, value, choices, edges
):
    write(tmp_path, {"specs/ways.yaml": spec})
    assert (built := gen("build")).code == 0, built.text
    words = ("--id", "1", "--set", value, "--choose", choices)
    assert "is done" in gen("run", "specs/ways.yaml", *words, process=True).out
    first = {("start", "ask", ""), ("ask", "route", "go")}
    assert marked(gen("diagram", "--run", "1")) == first | edges


def test_a_cancel_is_marked_and_a_run_follows_a_rename(tmp_path, gen):
    spec = f"{LIMITED}on_cancel: end\n"
    write(tmp_path, {"specs/ways.yaml": spec})
    assert (built := gen("build")).code == 0, built.text
    words = ("--id", "1", "--set", "skip=false", "--choose", "go")
    gen("run", "specs/ways.yaml", *words, process=True)
    assert gen("runs", "cancel", "1", process=True).code == 0
    spec = spec.replace("ask", "start").replace(
        "  start:\n", "  start:\n    was: ask\n"
    )
    write(tmp_path, {"specs/ways.yaml": spec})
    assert marked(gen("diagram", "--run", "1")) == {
        ("start", "start", ""),
        ("start", "route", "go"),
        ("route", "again", "otherwise"),
        ("again", "end", "on cancel"),
    }


@pytest.mark.parametrize(
    ("id", "edges"),
    [
        (
            "approved",
            {
                ("price", "review", ""),
                ("review", "price", "amend"),
                ("review", "charge", "approve"),
            },
        ),
        ("waiting after a failure", {("price", "repair", "on error")}),
    ],
)
def test_a_run_saved_in_format_1_is_marked(tmp_path, gen, id, edges):
    shutil.copy(DATA / "release1/saved/runs.sqlite", tmp_path / "runs.db")
    spec = DATA / "release1/project/specs/order.yaml"
    assert marked(gen("diagram", spec, "--run", id)) == {("start", "price", ""), *edges}
