"""`gen audit`, in each of its forms."""

import json
import re
import sys

import pytest

from gen.diagnostics.rules import AUDITED
from gen.langgraph import checks
from gen.langgraph.python.effort import TooMuchWork
from tests.audit.conftest import IMPORTS
from tests.support import edit, snapshot, succeed, write

SPLIT = {
    "nodes.py": 'def write(state):\n    return {"draft": "Hello"}\n',
    "graph.py": """\
from typing import TypedDict
from langgraph.graph import END, START, StateGraph
from nodes import write

class State(TypedDict):
    draft: str

graph = StateGraph(State)
graph.add_node("write", write)
graph.add_edge(START, "write")
graph.add_edge("write", END)
app = graph.compile()
""",
}
MISSPELT = SPLIT | {"nodes.py": edit(SPLIT["nodes.py"], "draft", "darft")}
UNREAD = edit(SPLIT["graph.py"], "from nodes", "from installed")
TOOL_LOOP = IMPORTS + """
graph = StateGraph(MessagesState)
graph.add_node("model", lambda state: {"messages": []})
graph.add_node("tools", ToolNode([]))
graph.add_edge(START, "model")
graph.add_conditional_edges("model", tools_condition)
graph.add_edge("tools", "model")
app = graph.compile()
"""


def as_json(gen, *paths):
    return json.loads(gen("audit", "--format", "json", *paths).out)


def test_a_clean_graph_is_listed(tmp_path, gen):
    write(tmp_path, SPLIT)
    result = gen("audit")
    listed = "graph (graph.py:8): 1 node, 2 edges\n\nAudited 1 graph: 0 errors.\n"
    assert (result.code, result.text) == (0, listed)


def test_an_error_points_at_its_line_and_exits_1(tmp_path, gen):
    write(tmp_path, MISSPELT)
    result = gen("audit", "graph.py")
    assert result.code == 1 and result.out.startswith("error[undeclared-key]: ")
    assert '--> nodes.py:2:13\n   |\n 2 |     return {"darft": "Hello"}' in result.out
    assert result.out.endswith("run `gen explain undeclared-key`.\n")


def test_a_warning_exits_0(tmp_path, gen):
    write(tmp_path, {"graph.py": TOOL_LOOP})
    result = gen("audit")
    assert result.code == 0 and "0 errors, 1 warning." in result.out


def test_the_json_has_graphs_and_findings(tmp_path, gen):
    write(tmp_path, MISSPELT | {"a.py": UNREAD, "broken.py": "def f(:\n"})
    result = gen("audit", "--format", "json")
    assert (result.code, result.err) == (1, "")
    data = json.loads(result.out)
    unread, graph = data["graphs"]
    assert graph == {
        "name": "graph",
        "file": "graph.py",
        "line": 8,
        "nodes": ["write"],
        "edges": [["__start__", "write"], ["write", "__end__"]],
        "complete": True,
        "unresolved": [],
    }
    assert (unread["complete"], [x["line"] for x in unread["unresolved"]]) == (
        False,
        [9],
    )
    [found] = data["findings"]
    assert found.pop("message") and found.pop("help") and found.pop("path") is not None
    assert found == {
        "rule": "undeclared-key",
        "severity": "error",
        "file": "nodes.py",
        "line": 2,
        "column": 13,
        "node": "write",
        "graph": 1,
    }
    assert [x["file"] for x in data["passed_over"]] == ["broken.py"]


def test_annotations_are_placed_from_the_root_of_the_checkout(tmp_path, gen):
    write(tmp_path, MISSPELT | {"a.py": UNREAD, "b,c.py": "def f(:\n"})
    env = {"GITHUB_WORKSPACE": str(tmp_path.parent)}
    result = gen("audit", "--format", "github", env=env)
    assert result.code == 1
    assert [line.split("::")[1] for line in result.out.splitlines()] == [
        f"error file={tmp_path.name}/nodes.py,line=2,col=13,endColumn=20,title=undeclared-key",
        f"notice file={tmp_path.name}/a.py,line=8,title=incomplete",
        f"notice file={tmp_path.name}/b%2Cc.py,title=passed over",
    ]


def test_a_fault_that_two_graphs_share_is_shown_once(tmp_path, gen):
    renamed = edit(SPLIT["graph.py"].replace('"write"', '"draw"'), "app", "other")
    write(tmp_path, MISSPELT | {"other.py": renamed})
    assert [x["graph"] for x in as_json(gen)["findings"]] == [0, 1]
    out = gen("audit").out
    assert out.count("error[") == 1 and "Audited 2 graphs: 1 error." in out
    assert gen("audit", "--format", "github").out.count("::error") == 1


def test_two_faults_at_one_place_are_both_shown(tmp_path, gen):
    nodes = 'def write(state):\n    return {x: 0 for x in ("one", "two")}\n'
    write(tmp_path, SPLIT | {"nodes.py": nodes})
    out = gen("audit").out
    assert "`one`" in out and "`two`" in out


def test_what_was_not_read_is_said(tmp_path, gen):
    write(tmp_path, {"a.py": UNREAD, "broken.py": "\ndef f(:\n"})
    result = gen("audit")
    assert result.code == 0
    assert re.search(r"a.py:8\): .*; incomplete\n  line 9: .*`write`", result.out)
    assert "Passed over broken.py: it does not parse at line 2" in result.out
    assert "Audited 1 graph (1 incomplete): 0 errors." in result.out


def test_many_gaps_are_cut_short(tmp_path, gen):
    more = "".join(f'graph.add_node("n{x}", write)\n' for x in range(7))
    write(tmp_path, {"a.py": edit(UNREAD, "app =", more + "app =")})
    out = gen("audit").out
    assert out.count("  line ") == 5 and "and 3 more" in out
    assert len(as_json(gen)["graphs"][0]["unresolved"]) == 8


def test_two_gaps_on_one_line_are_said_once(tmp_path, gen):
    twice = "graph.add_edge(first(), END); graph.add_edge(second(), END)\n"
    write(
        tmp_path,
        SPLIT | {"graph.py": edit(SPLIT["graph.py"], "app =", twice + "app =")},
    )
    why = "a node's name could not be worked out"
    assert gen("audit").out.count(why) == 1
    assert [x["reason"] for x in as_json(gen)["graphs"][0]["unresolved"]] == [why]
    assert gen("diagram", "graph.py", "--format", "dot").out.count("graph.py:") == 1
    assert gen("import", "graph.py").out.count(why) == 1


def test_finding_no_graph_is_not_an_error(gen):
    result = gen("audit")
    assert (result.code, result.text) == (0, "Found no `StateGraph` in this folder.\n")
    assert (as_json(gen)["graphs"], as_json(gen)["findings"]) == ([], [])


@pytest.mark.parametrize(
    ("path", "says"),
    [
        ("gone.py", "gone.py does not exist"),
        ("a.ipynb", "nbconvert"),
        ("a.yaml", "`gen check`"),
        ("a.txt", "a.txt is not a Python file"),
    ],
)
def test_a_path_that_cannot_be_audited_exits_2(tmp_path, gen, path, says):
    write(tmp_path, dict.fromkeys(["a.ipynb", "a.yaml", "a.txt"], "{}"))
    result = gen("audit", path, "--format", "json")
    assert (result.code, result.out) == (2, "") and says in result.err


def test_a_name_cannot_drive_the_terminal(tmp_path, gen):
    graph = edit(
        UNREAD.replace('"write"', r'"\x1b[2J\n::error::"'),
        "compile(",
        r'compile(name="\x07\ud800"',
    )
    write(tmp_path, {"a\x1b.py": graph})
    text = gen("audit", color=True, env={"NO_COLOR": "1"}).out
    assert text.replace("\n", "").isprintable() and r"\x07\ud800 (a\x1b.py:8)" in text
    assert len(gen("audit", "--format", "github").out.splitlines()) == 1


@pytest.mark.parametrize("error", [TooMuchWork, RecursionError])
def test_a_check_that_gives_up_leaves_the_others(tmp_path, gen, monkeypatch, error):
    def giving_up(graph):
        raise error

    monkeypatch.setattr(checks, "_CHECKS", (giving_up, *checks._CHECKS))
    write(tmp_path, MISSPELT)
    data = as_json(gen)
    assert not data["graphs"][0]["complete"]
    assert [x["rule"] for x in data["findings"]] == ["undeclared-key"]


def test_it_needs_no_project_and_runs_and_writes_nothing(tmp_path):
    nodes = 'open("ran", "w")\n' + SPLIT["nodes.py"]
    write(tmp_path, SPLIT | {"nodes.py": nodes, "pyproject.toml": "[tool.gen"})
    before = snapshot(tmp_path)
    program = "import sys, gen.cli\ntry: gen.cli.main(['audit'])\nfinally: print(*sys.modules)"
    out = succeed(sys.executable, "-c", program, cwd=tmp_path)
    assert "Audited 1 graph" in out and snapshot(tmp_path) == before
    slow = {"z3", "black", "yaml", "jinja2", "graphviz", "langgraph", "gen.checks"}
    assert not slow & set(out.split())


@pytest.mark.parametrize("rule", AUDITED)
def test_the_failing_program_breaks_just_its_rule_and_the_fix_is_clean(
    tmp_path, gen, rule
):
    page = gen("explain", rule).out
    failing, fixed = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    write(tmp_path, {"failing.py": failing, "fixed.py": fixed})
    data = as_json(gen)
    assert [(x["file"], x["rule"], x["severity"]) for x in data["findings"]] == [
        ("failing.py", rule, "error")
    ]
    assert [graph["complete"] for graph in data["graphs"]] == [True, True]
    assert f"`# gen: allow {rule} REASON`" in page


def test_import_too_says_what_to_do_with_a_notebook(tmp_path, gen):
    write(tmp_path, {"a.ipynb": "{}"})
    result = gen("import", "a.ipynb")
    assert result.code == 2 and "nbconvert" in result.err
