"""Diagrams of LangGraph code, read back by the real Mermaid and the real `dot`."""

from itertools import pairwise

import pytest

from tests.audit.conftest import IMPORTS
from tests.audit.test_command import MISSPELT, SPLIT, TOOL_LOOP, UNREAD
from tests.output.test_diagrams import NAMES, read_dot, read_mermaid
from tests.support import CAPSTONE, edit, need, write

EVERY_KIND = IMPORTS + """
class State(TypedDict):
    items: Annotated[list, operator.add]

def rest(state):
    return {}

def ask(state):
    return Command(goto="ask" if interrupt("Again?") else "fan")

inner = StateGraph(State)
inner.add_node("left", rest)
inner.add_edge(START, "left")
inner.add_edge("left", END)

graph = StateGraph(State)
graph.add_node(ask)
for name in ("fan", "item", "left", "last"):
    graph.add_node(name, rest)
graph.add_node("right", inner.compile())
graph.add_conditional_edges(START, lambda s: bool(s["items"]), {True: "ask", False: END})
graph.add_conditional_edges("fan", lambda s: [Send("item", x) for x in s["items"]], ["item"])
graph.add_edge("item", "left")
graph.add_edge("item", "right")
graph.add_edge(["left", "right"], "last")
app = graph.compile(interrupt_before=["last"], interrupt_after=["fan"])
"""


@pytest.fixture(
    params=[("mermaid", read_mermaid), ("dot", read_dot)], ids=lambda x: x[0]
)
def drawn(request, tmp_path, gen):
    """Gives the boxes and arrows that the real program sees."""
    form, read = request.param

    def draw(program, *options):
        write(tmp_path, {"graph.py": program})
        result = gen("diagram", "graph.py", "--format", form, *options)
        assert result.code == 0, result.text
        [(boxes, arrows, _)] = read([result.out])
        return boxes, sorted(arrows)

    return draw


def test_each_kind_of_edge_and_pause(drawn):
    boxes, arrows = drawn(EVERY_KIND, "--graph", "graph")
    assert arrows == [
        ("join0", "n_last", ""),
        ("n_ask", "n_ask", "goto"),
        ("n_ask", "n_fan", "goto"),
        ("n_fan", "n_item", "Send, for each"),
        ("n_item", "n_left", ""),
        ("n_item", "n_right", ""),
        ("n_left", "join0", ""),
        ("n_right", "join0", ""),
        ("n_right", "s1start", "runs"),
        ("s1n_left", "s1finish", ""),
        ("s1start", "s1n_left", ""),
        ("start", "finish", "False"),
        ("start", "n_ask", "True"),
    ]
    assert [boxes[f"n_{x}"][1:] for x in ("ask", "fan", "right", "last")] == [
        ["calls interrupt()"],
        ["pauses after"],
        ["subgraph"],
        ["no edge out", "pauses before"],
    ]
    assert ["in right"] in boxes.values() and "incomplete" not in boxes


def test_names_and_labels_stay_text(drawn):
    names = [*NAMES, "finish", "join0", "", "a\nb", "\ud800", "x" * 20_000]
    shown = [*names[:-4], '""', r"a\nb", r"\ud800", "x" * 120 + "..."]
    program = f"""{IMPORTS}
from installed import choose
graph = StateGraph(MessagesState)
graph.add_edge(START, {names[0]!r})
"""
    for name in names:
        program += f"graph.add_node({name!r}, lambda state: {{}})\n"
    for a, b in pairwise(names[:-1]):
        program += f"graph.add_conditional_edges({a!r}, choose, {{{a!r}: {b!r}}})\n"
    boxes, arrows = drawn(program)
    titles = {id: lines[0] for id, lines in boxes.items() if id.startswith("n_")}
    assert list(titles.values()) == shown
    labels = {titles[source]: text for source, _, text in arrows if source in titles}
    assert [labels[name] for name in NAMES] == NAMES


def test_an_incomplete_graph_says_so(drawn):
    boxes, _ = drawn(edit(UNREAD, "END)", '"other")'))
    assert " ".join(boxes["incomplete"]).startswith("incomplete: ")
    assert "graph.py:9:" in " ".join(boxes["incomplete"])


def test_an_incomplete_subgraph_says_so(drawn):
    program = edit(EVERY_KIND, '"left", rest', '"left", operator.neg')
    assert "s1incomplete" in drawn(program, "--graph", "graph")[0]


def test_an_edge_to_nowhere_and_a_second_way_to_loop_are_drawn(drawn):
    more = 'graph.add_edge("last", "lost")\ngraph.add_edge("ask", "ask")\napp ='
    boxes, arrows = drawn(edit(EVERY_KIND, "app =", more), "--graph", "graph")
    assert boxes["n_lost"] == ["lost", "no such node"]
    assert [x for x in arrows if x[0] == x[1]] == [("n_ask", "n_ask", "goto")]


def test_a_findings_path_is_marked(tmp_path, gen):
    write(tmp_path, {"graph.py": TOOL_LOOP})
    result = gen("diagram", "graph.py")
    assert result.code == 0 and "warning[unbounded-loop]" in result.err
    [(boxes, _, seen)] = read_mermaid([result.out])
    marked = {(x["start"], x["end"]) for x in seen["edges"] if x.get("style")}
    assert marked == {
        ("start", "n_model"),
        ("n_model", "n_tools"),
        ("n_tools", "n_model"),
    }
    assert any("unbounded-loop (warning)" in lines for lines in boxes.values())


def test_a_waived_finding_is_not_marked(tmp_path, gen):
    write(tmp_path, MISSPELT)
    assert "undeclared-key" in gen("diagram", "graph.py").out
    nodes = "# gen: allow undeclared-key It is harmless.\n" + MISSPELT["nodes.py"]
    write(tmp_path, {"nodes.py": nodes})
    assert "undeclared-key" not in gen("diagram", "graph.py").text


def test_graphs_of_one_name_each_get_a_file_in_the_folder(tmp_path, gen):
    once = edit(SPLIT["graph.py"], "compile(", 'compile(name="../A b"')
    write(
        tmp_path, SPLIT | {"graph.py": once + once.replace("A b", "a b"), "b.py": once}
    )
    assert gen("diagram", "graph.py", "b.py", "-o", "out").code == 0
    files = sorted(x.relative_to(tmp_path).as_posix() for x in tmp_path.rglob("*.mmd"))
    assert files == ["out/_A_b_8.mmd", "out/_A_b_8_2.mmd", "out/_a_b_20.mmd"]
    assert gen("diagram", "graph.py").out.count("flowchart") == 2
    for one in ("_a_b_20", "../a b", "20"):
        assert gen("diagram", "graph.py", "--graph", one).out.count("flowchart") == 1


def test_pictures_need_no_project(tmp_path, gen):
    need("dot")
    write(tmp_path, SPLIT | {"pyproject.toml": "[tool.gen"})
    for name, start in (("a.png", b"\x89PNG"), ("a.svg", b"<?xml")):
        assert gen("diagram", "graph.py", "-o", name).code == 0
        assert (tmp_path / name).read_bytes().startswith(start)


def test_a_folder_still_means_its_specs(tmp_path, gen):
    write(tmp_path / "src", SPLIT | {"capstone.yaml": CAPSTONE})
    assert gen("diagram", "src").out == gen("diagram", "src/capstone.yaml").out
    both = gen("diagram", "src", "src/graph.py").out
    assert "%% capstone\n" in both and "%% graph\n" in both


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("gone.py", "does not exist"),
        ("nodes.py", "found no `StateGraph` in nodes.py"),
        ("broken.py", "does not parse at line 1"),
        ("a.ipynb", "nbconvert"),
        ("graph.py --graph other", "choose from `graph`"),
        ("graph.py --run 1", "--run needs"),
        ("graph.py -o nodes.py", "is not for one"),
    ],
)
def test_what_cannot_be_drawn_exits_2(tmp_path, gen, words, says):
    write(tmp_path, SPLIT | {"broken.py": "def f(:\n", "a.ipynb": "{}"})
    result = gen("diagram", *words.split())
    assert (result.code, result.out) == (2, "") and says in result.err
