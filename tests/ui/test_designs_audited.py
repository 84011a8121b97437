"""Graphs in LangGraph code are shown with their audit, which is never called a proof."""

import os
from pathlib import Path

import pytest

from gen.operate.designs import audits
from gen.operate.designs.audits import Audits
from gen.ui import addresses as to
from tests.support import edit, write
from tests.ui.test_designs import links, visit, words  # noqa: F401 - a fixture

GRAPH = """\
from typing import TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict):
    draft: str
    tries: int

def write(state):
    return {"draft": state["draft"] + "!"}

def judge(state):
    return "stop" if state["tries"] >= 3 else "again"

graph = StateGraph(State)
graph.add_node("write", write)
graph.add_node("<b>old", write)  # gen: allow unreachable Kept for <i>saved runs.
graph.add_edge(START, "write")
graph.add_conditional_edges("write", judge, {"again": "write", "stop": END})
app = graph.compile()
"""
MENDED = edit(GRAPH, '"!"}', '"!", "tries": state["tries"] + 1}')


def settled(found):
    """It waits for the look that is under way, and then for a new one."""
    found.findings(None)
    found._background.start_if_due(hurry=True)
    found._background.wait()
    return found.findings()


def test_a_graph_is_shown_with_its_audit_and_follows_saves(visit):  # noqa: F811
    unsure = edit(GRAPH, "app =", "import plugins\nplugins.extend(graph)\napp =")
    write(Path(), {"a.py": GRAPH, "b.py": unsure, "c.py": "def"})
    client = visit()
    listed = words(client.get("/"))
    assert "graph 1 error 1 waived a.py:14 2 nodes, 3 edges" in listed
    assert "incomplete b.py:14" in listed and "c.py: it does not parse" in listed
    assert "Not resolved 1" in words(client.get(to.design("b.py:graph")))

    page = client.get(to.design("a.py:graph", node="write"))
    assert "Seen to write draft Leads to write (again) the end (stop)" in words(page)
    assert "a.py:8 8 def write(state): 9 return" in words(page)
    assert "Kept for <i>saved runs." in words(page) and "<b>old" in words(page)
    [finding] = set(links(page, "finding="))
    assert "Path step 2 of 2" in words(client.get(finding + "&step=2"))

    write(Path(), {"a.py": GRAPH + "def"})
    page = client.get(finding)
    assert "This file is broken: it does not parse at line 20" in words(page)
    assert 'id="box-n_write"' in page.text
    write(Path(), {"a.py": "\n" + MENDED})
    page = client.get(finding)
    assert "no findings" in words(page) and "That finding is gone" in words(page)
    assert "An audit, not a proof" in words(page) and "badge good" not in page.text


def test_in_a_large_repository_a_saved_file_is_audited_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(audits, "_MANY_FILES", 1)
    write(Path(), {"a.py": GRAPH, "b.py": GRAPH})
    found, seen, audit = Audits([]), [], Audits._audit

    def spy(self, paths, digests):
        now = self.findings()
        seen.append((paths, [len(x.findings) for x in now.graphs], now.is_current))
        return audit(self, paths, digests)

    assert not found.findings().is_current  # it does not wait
    settled(found)
    monkeypatch.setattr(Audits, "_audit", spy)
    write(Path(), {"b.py": MENDED})
    assert settled(found).is_current
    assert seen == [([Path("b.py")], [1, 1], False), ([Path()], [1, 0], False)]


def test_it_follows_a_file_that_is_imported_from_outside_the_paths(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    start, end = GRAPH.index("def write"), GRAPH.index("def judge")
    graph = GRAPH[:start] + "from steps import write\n" + GRAPH[end:]
    write(Path(), {"a.py": graph, "steps.py": GRAPH[start:end], "n.ipynb": "{}"})
    found = Audits([Path("a.py"), Path("n.ipynb")])
    assert len(settled(found).graphs[0].findings) == 1
    write(Path(), {"steps.py": MENDED[start : MENDED.index("def judge")]})
    assert settled(found).graphs[0].findings == []
    os.remove("a.py")
    graphs, _, (missing, notebook), _ = settled(found)
    assert (graphs, missing) == ([], "a.py does not exist")
    assert "Export the notebook" in notebook


@pytest.mark.parametrize(
    "code, problems", [("x = 1", []), (GRAPH, ["`gen audit` failed: no memory"])]
)
def test_an_audit_starts_only_if_needed_and_its_failure_is_told(
    tmp_path, monkeypatch, code, problems
):
    monkeypatch.setattr(audits, "_PROGRAM", "raise SystemExit('no memory')")
    write(tmp_path, {"a.py": code})
    assert settled(Audits([tmp_path])).problems == problems
