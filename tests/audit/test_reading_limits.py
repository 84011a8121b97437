"""The `recursion_limit` that a graph is run with."""

import pytest

from gen.langgraph.python.choices import tests as atoms

GRAPH = """
def build():
    return StateGraph(dict).add_node("a", lambda state: {}).compile()
app = build()
"""


@pytest.mark.parametrize(
    "running, limits",
    [
        ("app.invoke({}, {'recursion_limit': 7})", [7]),
        ("app.with_config(recursion_limit=7)", [7]),
        ("app.with_config({'recursion_limit': 7})", [7]),
        ("app.stream({}, config=RunnableConfig(recursion_limit=7))", [7]),
        ("def main(x):\n    build().invoke(x, {'recursion_limit': 7})", [7]),
        (
            "C = {'recursion_limit': 7}\nasync def f(x):\n    await app.ainvoke(x, C)",
            [7],
        ),
        (
            (
                "class Service:\n"
                "    def __init__(self):\n        self.app = build()\n"
                "    def ask(self, x):\n        self.app.invoke(x, {'recursion_limit': 7})"
            ),
            [7],
        ),
        ("app.invoke({'recursion_limit': 7})", []),
        ("app.invoke({}, {'configurable': {'recursion_limit': 7}})", []),
        ("def main(other):\n    other.invoke({}, {'recursion_limit': 7})", []),
    ],
)
def test_a_limit_is_found_in_another_file(read, running, limits):
    imports = (
        "from graph import app, build\n"
        "from langchain_core.runnables import RunnableConfig\n"
    )
    (graph,) = read(GRAPH, {"main.py": imports + running})
    assert [limit.value for limit in graph.recursion_limits] == limits


def test_a_subgraph_has_its_parents_limit(read):
    inner, _ = read(GRAPH + """
outer = StateGraph(dict).add_node("inner", app).compile()
outer.invoke({}, {"recursion_limit": 7})
""")
    assert [limit.value for limit in inner.recursion_limits] == [7]


def test_the_length_of_an_empty_default_is_known(read):
    (graph,) = read("""
        def route(state):
            return "a" if len(state["steps"] or []) > 0 else END
        StateGraph(dict).add_conditional_edges(START, route)
        """)
    assert len(atoms(graph.edges[0].when)) == 2
