"""What `gen import` writes, prints and refuses."""

import sys

import pytest

from tests.importing import programs
from tests.importing.projects import IMPORTS, gen
from tests.support import edit, run, snapshot, succeed, write
from tests.tools import assert_typed

TWO = """
class State(TypedDict):
    n: int
def a(state): return {"n": 1}
first = StateGraph(State).add_node(a).add_edge(START, "a")
second = StateGraph(State).add_node(a).add_edge(START, "a")
"""
PLAIN = """
from langgraph.channels import EphemeralValue
from langgraph.types import CachePolicy
class State(TypedDict):
    n: int
def a(state): return {"n": 1}
def b(state): return None
builder = StateGraph(State)
builder.add_node("a", a)
builder.add_node("b", b)
builder.add_edge(START, "a")
builder.add_edge("a", "b")
graph = builder.compile()
"""


def test_it_never_runs_the_file_and_invents_no_limit(imported):
    project = imported(f"open('ran', 'w')\n{programs.REFLECTION}")
    assert sorted(snapshot(project.folder)) == [
        *("flow.py", "flow_bodies.py", "langgraph_bridge.py", "specs/flow.yaml")
    ]
    note = "`write` and `reflect` can repeat"
    assert (
        f"flow.py:{project.line_of('add_node(write)')}: {note}" in project.result.output
    )
    assert f"# DECIDE: {note}" in project.text()
    assert not any(x.limit for x in project.check().verdicts[0].graph.nodes.values())


@pytest.mark.parametrize(
    "there",
    ["specs/flow.yaml", "specs/flow.yml", "flow_bodies.py", "langgraph_bridge.py"],
)
def test_it_overwrites_nothing_and_then_writes_nothing(imported, tmp_path, there):
    write(tmp_path, {there: "mine"})
    result = imported(PLAIN).result
    assert result.exit_code == 2 and there in result.output
    files = snapshot(tmp_path)
    assert (set(files), files[there]) == ({"flow.py", there}, b"mine")


def test_a_failed_write_leaves_nothing(imported, tmp_path):
    write(
        tmp_path, {"specs": "a file", "pyproject.toml": '[tool.gen]\nspecs = "specs/x"'}
    )
    assert imported(PLAIN).result.exit_code == 2
    assert set(snapshot(tmp_path)) == {"flow.py", "specs", "pyproject.toml"}


def test_each_graph_gets_a_spec_and_later_imports_share_the_bridge(imported):
    project = imported(TWO)
    assert "Nodes(source.second)" in project.text("second_bodies.py")
    line = project.line_of("first =")
    options = ("--name", "other", "--specs", "more", "--bodies", "mine.py")
    result = gen("import", "flow.py", "--graph", line, *options)
    assert result.output.startswith("wrote more/other.yaml\nwrote mine.py\n")
    assert "Nodes(source.first)" in project.text("mine.py")
    assert gen("check", "specs", "more").exit_code == 0


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["missing.py"], "missing.py does not exist"),
        (["."], "is a folder"),
        (["bad.py"], "does not parse at line 1"),
        (["empty.py"], "makes no `StateGraph`"),
        (["two.py", "--graph", "third"], "`first (line 15)` or `second (line 16)`"),
        (["two.py", "--name", "x"], "choose one with --graph"),
        (["two.py", "--graph", "first", "--name", "../X y"], "try `x_y`"),
        (["two.py", "--graph", "first", "--bodies", "a-b.py"], "must name a module"),
        (
            ["two.py", "--graph", "first", "--bodies", "langgraph_bridge.py"],
            "cannot be",
        ),
        (["two.py", "--graph", "first", "--bodies", "two.py"], "would be replaced"),
    ],
)
def test_bad_input(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"bad.py": "def (", "empty.py": "", "two.py": IMPORTS + TWO})
    before, result = snapshot(tmp_path), gen("import", *arguments)
    assert result.exit_code == 2 and message in result.output
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('"b", b', '"b", b, cache_policy=CachePolicy()', "has a `cache_policy`"),
        ('"b", b', '"b", b, error_handler=a', "has an `error_handler`"),
        (
            '"b", b',
            '"b", b, retry_policy=RetryPolicy(max_attempts=f())',
            "`RetryPolicy`",
        ),
        ('"b", b', '"b", missing', "`missing` is not defined"),
        ('"a", "b"', '"a", "c"', "`c` is not a node"),
        ('"a", "b"', '"a", input()', "could not be worked out"),
        ("n: int", "n: Annotated[int, EphemeralValue]", "a channel of its own"),
        ("StateGraph(State)", "StateGraph(dict)", "keys could not all be read"),
        (
            "return None",
            "return interrupt(1)\ndef c(s): return Send('b', s)",
            "calls `interrupt()` beside other work",
        ),
    ],
)
def test_what_it_cannot_say_is_named_and_stops_the_check(imported, old, new, message):
    program = edit(PLAIN, old, new)
    if "def c" in new:
        program += 'builder.add_conditional_edges("a", c)'
    project = imported(program)
    assert project.result.exit_code == 1
    place = f"flow.py:{project.line_of(new.splitlines()[0])}: "
    lines = project.result.output.partition("Not imported:")[2].split("\n")
    assert any(place in line and message in line for line in lines), lines
    assert message in project.text() and "unknown-key" in project.rules()


@pytest.mark.parametrize(
    "returned, error",
    [
        ("Command(goto='a')", "LangGraph would go on to `a`"),
        ("interrupt(1)", "`b` raised GraphInterrupt"),
        ("Command(graph=Command.PARENT)", "`b` raised ParentCommand"),
        ("'text'", "and not a dict"),
        ("{'n': 'text'}", "expected int"),
    ],
)
def test_a_surprise_at_run_time_fails_the_body(imported, returned, error):
    project = imported(edit(PLAIN, "return None", f"return eval({returned!r})")).build()
    [run] = project.in_memory({})
    assert run.status == "failed" and error in run.error


@pytest.mark.parametrize(
    "old, new, error",
    [
        ("compile()", "compile(interrupt_before=['b'])", "interrupt_before:b"),
        ("compile()", "compile(checkpointer=True)", "checkpointer:True"),
        ('"b", b', '"b", b, defer=True', "defer:b"),
        ("n: int", "n: int\n    more: int", "`state` lacks .'more'"),
    ],
)
def test_a_graph_that_has_changed_since_is_refused(imported, old, new, error):
    project = imported(PLAIN)
    write(project.folder, {"flow.py": edit(project.text("flow.py"), old, new)})
    with pytest.raises(Exception, match=error):
        project.build()


def test_a_computed_target_is_a_decision(imported):
    program = edit(
        PLAIN,
        *("n: int", "n: str", '"n": 1', '"n": eval("chr(98)")'),
        *('add_edge("a", "b")', 'add_conditional_edges("a", lambda s: s["n"])'),
    )
    project = imported(program)
    assert project.result.exit_code == 0 and "lists every node" in project.result.output
    assert "goto: [a, b, done]" in project.text()
    assert project.add_limits().build().agree({}).visited == ("a", "b", "done")


def test_an_imported_project_is_clean_and_runs_without_gen(tmp_path):
    """In a package that hides the module behind its graph, and from a file that no
    `import` statement can name."""
    asking = edit(programs.ASKING, "def review", "async def review")
    sources = {
        "app/nested.py": programs.NESTED,
        "app/Map Reduce.py": programs.MAP_REDUCE,
        "asking.py": asking,
        "unbuilt.py": TWO.replace("first =", "def f(x): return").split("second")[0],
    }
    package = {"app/__init__.py": "from app.nested import graph as nested"}
    write(tmp_path, {x: IMPORTS + y for x, y in sources.items()} | package)
    for name in sources:
        succeed("gen", "import", name, cwd=tmp_path)
    succeed("gen", "build", cwd=tmp_path)
    written = [path.name for path in tmp_path.glob("*_b*.py")]
    assert len(written) == 5
    succeed("black", "--check", *written, cwd=tmp_path)
    succeed("ruff", "check", *written, cwd=tmp_path)
    assert_typed(tmp_path, "--follow-imports=silent", *written)
    ran = run(
        *("gen", "run", "specs/map_reduce.yaml", "--nodes", "map_reduce_bodies:nodes"),
        *("--set", "topic=a bb", "--json"),
        cwd=tmp_path,
    )
    assert '"best": "a joke about bb"' in ran.stdout, ran.stderr
    script = (
        "import sys; sys.modules['gen'] = None\n"
        "from generated import nested; from nested_bodies import nodes\n"
        "print(nested.advance(nested.start(nested.State(topic='t')), nodes).status)"
    )
    assert succeed(sys.executable, "-c", script, cwd=tmp_path) == "done\n"


def test_a_router_that_tests_its_label_goes_to_one_node_at_a_time(imported):
    router = """add_conditional_edges(
        START, lambda s: s["n"] if s["n"] in {"a", "b"} else END, ["a", "b", END]
    )"""
    project = imported(edit(PLAIN, 'add_edge(START, "a")', router))
    assert "parallel" not in project.text() and project.rules() == []


def test_of_several_shapes_the_one_that_the_bodies_reach_is_imported(imported):
    project = imported(PLAIN.partition("builder =")[0] + """
def build(long=False):
    builder = StateGraph(State).add_node(a).add_edge(START, "a")
    if long:
        builder.add_node(b).add_edge("a", "b")
    return builder.compile()
""")
    assert project.result.exit_code == 0
    assert "`build()` is the one imported" in project.result.output
    assert project.build().agree({}).visited == ("a", "done")


def test_a_pause_that_invoke_is_given_is_kept(imported):
    project = imported(f"{PLAIN}def main(): graph.invoke({{}}, interrupt_before=['b'])")
    assert project.build().in_memory({})[0].current == "before_b"
