"""A graph that a node invokes stays in LangGraph, and nothing claims otherwise."""

import pytest

from tests.importing.projects import gen
from tests.support import edit, snapshot

INVOKING = """
import asyncio
class State(TypedDict):
    n: int
def spin(s): return {"n": s["n"] + 1}
sub = StateGraph(State).add_node(spin).add_edge(START, "spin")
inner = sub.add_conditional_edges("spin", lambda s: END if s["n"] >= 40 else "spin").compile()
def call(s): return inner.invoke(s)
outer = StateGraph(State).add_node("call", call).add_edge(START, "call")
graph = outer.compile()
"""
CALL = "def call(s): return inner.invoke(s)"
TOOL = '''@tool
def look(n: int):
    """Look."""
    return inner.invoke({"n": n})
def call(s): return look.invoke(s)'''


def specs(project):
    return sorted(snapshot(project.folder / "specs"))


@pytest.mark.parametrize(
    "old, new",
    [
        (CALL, CALL),
        (CALL, "async def call(s): return await asyncio.to_thread(inner.invoke, s)"),
        (CALL, "def call(s): return {0: inner}[s['n']].invoke(s)"),
        (CALL, "def call(s): return sub.compile().invoke(s)"),
        (CALL, "call = (lambda s: s) | inner"),
        (CALL, TOOL),
        (
            '"call", call)',
            '"call", spin).add_conditional_edges("call", lambda s: call(s) and END, [END])',
        ),
    ],
    ids=["plain", "thread", "table", "compiled there", "chain", "tool", "router"],
)
def test_an_invoked_graph_gets_no_spec_and_is_marked(imported, old, new):
    project = imported(edit(INVOKING, old, new))
    line = project.line_of("sub =")
    note = f"`call` runs the graph at flow.py:{line}, which stays in LangGraph. Nothing"
    assert specs(project) == ["flow.yaml"] and note in project.result.output
    assert f"nodes:\n  # DECIDE: {note}" in project.text()
    # Only under a tool does LangGraph itself stop at LangChain's limit of 25 steps.
    run = project.build().agree({"n": 30 if new == TOOL else 0})
    assert run.state.n == (1 if "add_conditional_edges" in new else 40)


def test_an_invoked_graph_that_is_asked_for_says_where_it_does_not_hold(imported):
    project = imported(INVOKING, "--graph", "sub")
    note = "`call` still runs this graph in LangGraph"
    assert note in project.result.output and note in project.text("specs/sub.yaml")


def test_graphs_that_may_invoke_each_other_unseen_are_said_to_stand_alone(imported):
    project = imported(edit(INVOKING, "inner.invoke", "eval('inner').invoke"))
    assert "`sub` and `outer` stand alone" in project.result.output


def test_a_subgraph_that_no_spec_calls_gets_none(imported):
    sends = 'add_node("inner", inner).add_conditional_edges(START, lambda s: Send("inner", s))'
    project = imported(
        edit(INVOKING, '"call", call)', f'"call", lambda s: None).{sends}')
    )
    assert specs(project) == ["flow.yaml"]
    assert "so it stays in LangGraph" in project.result.output
    assert project.build().agree({"n": 0}).state.n == 40


@pytest.mark.parametrize("limit", [25, 7])
def test_an_invoked_graph_keeps_a_recursion_limit_that_is_given(imported, limit):
    program = edit(
        INVOKING,
        "outer.compile()",
        f"outer.compile().with_config(recursion_limit={limit})",
    )
    [run] = imported(program).build().in_memory({"n": 0})
    assert f"Recursion limit of {limit} reached" in run.error


@pytest.mark.parametrize(
    "old, new, message",
    [
        (
            "add_node(spin)",
            "add_node(spin, retry_policy=RetryPolicy())",
            "retries `spin`",
        ),
        ('"spin").compile()', '"spin").compile(interrupt_after="*")', "pauses"),
    ],
)
def test_retries_and_pauses_at_any_depth_stop_the_check(imported, old, new, message):
    middle = (
        'middle = StateGraph(State).add_node("m", inner).add_edge(START, "m").compile()'
    )
    deeper = f"{middle}\ndef call(s): return middle.invoke(s)"
    project = imported(edit(INVOKING, old, new, CALL, deeper))
    assert f"`call` invokes a graph that {message}" in project.text()
    assert (project.result.exit_code, gen("check").exit_code) == (1, 1)
