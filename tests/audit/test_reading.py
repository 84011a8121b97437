"""The nodes and edges that are recovered from each way of writing a graph."""

from textwrap import dedent

import pytest

from gen.langgraph.python.values import Undefined


def test_a_tool_loop_is_read_without_running_it(read):
    (graph,) = read("""
        raise SystemExit
        def model(state): return {"messages": [llm.invoke(state["messages"])]}
        builder = StateGraph(MessagesState)
        builder.add_node(model).add_node(ToolNode([])).set_entry_point("model")
        builder.add_conditional_edges("model", tools_condition)
        builder.add_edge("tools", "model")
    """)
    assert graph.complete
    assert graph.pairs == [
        ("__start__", "model"),
        ("model", "__end__"),
        ("model", "tools"),
        ("tools", "model"),
    ]


NODES = """
def a(state): return {}
def b(state): return {}
def c(state): return {}
g = StateGraph(State).add_node(a).add_node(b).add_node(c).set_entry_point("a")
"""


def after_a(graph):
    return " ".join(target for source, target in graph.pairs if source == "a")


@pytest.fixture
def routed(read):
    """Gives the graph of nodes a, b and c, where a is followed by `route`."""

    def graph_of(program, first="return {}", field="str"):
        state = f"class State(TypedDict):\n    next: {field}\n"
        nodes = NODES.replace("return {}", first, 1)
        last = "g.add_conditional_edges('a', route)"
        (graph,) = read(f"{state}{dedent(program)}\n{nodes}{last}")
        return graph

    return graph_of


STRUCTURED = """
from pydantic import BaseModel
class Pick(BaseModel):
    to: Literal["b", "c", "FINISH"]
picker = prompt | llm.with_structured_output(Pick)
"""


@pytest.mark.parametrize(
    "program, first, field, targets",
    [
        ("route = lambda s: s['next']", "return {}", "Literal['b', 'c']", "b c"),
        (
            "route = lambda s: s['next']",
            "return {'next': 'b' if f() else END}",
            "str",
            "__end__ b",
        ),
        (
            STRUCTURED
            + "route = lambda s: END if s['next'] == 'FINISH' else s['next']",
            "return {'next': picker.invoke(state).to}",
            "str",
            "__end__ b c",
        ),
        (
            "def route(s):\n if s['next'] == 'b': return 'a'\n return s['next']",
            "return {}",
            "Literal['b', 'c'] | None",
            "a c",
        ),
    ],
)
def test_a_route_from_the_state_has_the_values_of_its_key(
    routed, program, first, field, targets
):
    graph = routed(program, first, field)
    assert graph.complete and after_a(graph) == targets


def test_a_key_that_may_hold_anything_leaves_a_gap(routed):
    graph = routed(
        "route = lambda s: s.get('next', 'c')", "return {'next': f() or 'b'}"
    )
    assert after_a(graph) == "b c"
    assert [gap.hides for gap in graph.gaps] == ["exits"]


@pytest.mark.parametrize(
    "program, targets",
    [
        (STRUCTURED + "route = lambda s: picker.invoke(s).to", "b c"),
        (
            "def route(s):\n x = f().lower()\n return x if x in ('b', 'c') else END",
            "__end__ b c",
        ),
        ("def route(s):\n x = f()\n if x not in {'b', 'c'}: x = 'c'\n return x", "b c"),
        ("T = {1: 'b', 2: 'c'}\ndef route(s): return T.get(f(), END)", "__end__ b c"),
        ("route = lambda s: [Send('b', x) for x in f()] or 'c'", "b c"),
        ("route = lambda s: list(map(lambda x: Send('b', x), f()))", "b"),
        (
            "def each(s):\n for x in f(): yield Send('b', x)\nroute = lambda s: [*each(s)]",
            "b",
        ),
        ("route = lambda s: 'b' if tools_condition(s) == 'tools' else 'c'", "b c"),
        ("import random\nroute = lambda s: random.choice(['b', 'c'])", "b c"),
        ("route = lambda s: ['b', 'c'][f()]", "b c"),
        ("route = lambda s: max({'b': f(), 'c': f()}, key=f)", "b c"),
        ("route = lambda s: next((x for x in 'bc' if f(x)), END)", "__end__ b c"),
        (
            "def route(s):\n x = 'a'\n try: x = 'b'; f(); x = 'c'\n except: pass\n return x",
            "a b c",
        ),
        ("route = lambda s: tools_condition(s, 'chat')", "__end__ tools"),
        (
            "from langchain_core.runnables import RunnableLambda as R\nroute = R(lambda s: 'b').with_retry()",
            "b",
        ),
    ],
)
def test_a_router_is_followed(routed, program, targets):
    graph = routed(program)
    assert graph.complete and after_a(graph) == targets


@pytest.mark.parametrize(
    "program",
    [
        "NEXT = 'b'\ndef change():\n global NEXT\n NEXT = 'c'\nroute = lambda s: NEXT",
        """
        class Agent:
            def __init__(self): self.to = "b"
            def work(self): self.to = "c"
            def route(self, state): return self.to
        route = Agent().route
        """,
        "from elsewhere import route",
        "from elsewhere import fill\nT = {1: 'b'}\nfill(T)\nroute = lambda s: T[f()]",
    ],
)
def test_a_route_that_other_code_can_change_leaves_a_gap(routed, program):
    assert not routed(program).complete


def test_agents_tools_and_chains_are_nodes_with_their_own_names(read):
    (graph,) = read("""
        from langchain.agents import create_agent
        from langchain_core.runnables import RunnableLambda
        from langchain_core.tools import tool
        from langchain_openai import ChatOpenAI
        @tool("lookup")
        def search(q): "Searches."
        agent = create_agent("model", [search], name="helper")
        g = StateGraph(MessagesState).add_node(agent.with_config(tags=[])).add_node(search)
        g.add_node(RunnableLambda(lambda s: {}, name="mine"))
        g.add_node("chain", prompt | ChatOpenAI().bind_tools([search]))
        g.add_edge(agent.name, search.name)
    """)
    assert graph.complete and graph.pairs == [("helper", "lookup")]
    assert list(graph.nodes) == ["helper", "lookup", "mine", "chain"]


@pytest.mark.parametrize(
    "program, targets",
    [
        (
            "g.add_node('a', (lambda s: Command(goto='b')) if f() else (lambda s: Command(goto='c')))",
            "b c",
        ),
        (
            "if f(): g.add_node('a', lambda s: {})\nelse: g.add_node('a', lambda s: Command(goto='c'))",
            "c",
        ),
        (
            "g.add_node('a', lambda s: {}, error_handler=lambda s: Command(goto='b'))",
            "b",
        ),
        (
            "g.add_node('a', lambda s: {}).set_node_defaults(error_handler=lambda s: Command(goto='b'))",
            "b",
        ),
        (
            """
            inner = StateGraph(dict).add_node("x", lambda s: Command(goto="b", graph=Command.PARENT))
            g.add_node("a", inner.compile())
            """,
            "b",
        ),
        (
            """
            from langchain_core.tools import tool
            @tool
            def hand_over(): return Command(goto="c")
            g.add_node("a", ToolNode([hand_over]))
            """,
            "c",
        ),
    ],
)
def test_every_command_of_a_node_is_an_edge(read, program, targets):
    graph, *_ = read("g = StateGraph(dict)\n" + dedent(program))
    assert graph.complete and after_a(graph) == targets


def test_a_node_whose_work_is_unread_code_may_go_anywhere(read):
    (graph,) = read("""
        from elsewhere import work
        StateGraph(dict).add_node("a", lambda state: work(state))
    """)
    assert [gap.hides for gap in graph.gaps] == ["exits"]


def test_what_only_some_builds_have_is_not_certain(read):
    (graph,) = read("""
        def build(flag):
            g = StateGraph(dict)
            g.add_conditional_edges("a", route, ["b", "c"] if flag else ["b"])
            g.add_conditional_edges("b", route, {1: "a", 2: "b" if flag else "c"})
            if flag: g.add_edge("c", END)
            else: g.add_edge("c", END)
            if flag: g.add_edge("c", "a")
            return g
    """)
    assert {gap.hides for gap in graph.gaps} == {"nothing"}
    assert len(graph.pairs) == 7
    certain = {(x.source, x.target) for x in graph.edges if x.certain}
    assert certain == {("b", "a"), ("c", "__end__")}


CHAIN = """
def build(names{default}):
    if not names: raise ValueError
    g = StateGraph(dict)
    for one, other in zip(names, names[1:]): g.add_edge(one, other)
    return g
"""
USER = "from graph import build\ndef main():\n    build(['a', 'b'])\n"


@pytest.mark.parametrize(
    "default, others", [("=('a', 'b')", {}), ("", {"app.py": USER})]
)
def test_a_shape_is_taken_from_defaults_or_from_a_caller(read, default, others):
    (graph,) = read(CHAIN.format(default=default), others)
    assert graph.complete and graph.pairs == [("a", "b")]


def test_a_function_that_builds_several_shapes_is_incomplete(read):
    (graph,) = read(CHAIN.format(default="") + "build('ab'), build('xyz')")
    assert not graph.complete and graph.pairs == [("x", "y"), ("y", "z")]


@pytest.mark.parametrize(
    "program, others",
    [
        ("import langgraph.graph as lg\nlg.StateGraph(dict).add_edge('a', lg.END)", {}),
        (
            "from langgraph import graph as G\nG.state.StateGraph(dict).add_edge('a', G.END)",
            {},
        ),
        (
            "from kit import Flow\nFlow(dict).add_edge('a', END)",
            {"kit.py": "from langgraph.graph import StateGraph as Flow"},
        ),
        (
            "",
            {
                "x.py": "from langgraph.graph import *\nfrom typing import *\nStateGraph(dict).add_edge('a', END)"
            },
        ),
        (
            "g = StateGraph(dict)",
            {"more.py": "from graph import g, END\ng.add_edge('a', END)"},
        ),
        (
            "g = StateGraph(dict).add_node('a', lambda s: {})\nfor x in g.nodes: g.add_edge(x, END)",
            {},
        ),
        (
            "def a(s): pass\nStateGraph(dict).add_node('a', globals()['a']).add_edge('a', END)",
            {},
        ),
        (
            """
            class Base:
                def build(self): return StateGraph(dict).add_conditional_edges("a", self.route)
                def route(self, state): raise NotImplementedError
            """,
            {
                "sub.py": "from graph import *\nclass Sub(Base):\n def route(self, s): return END"
            },
        ),
        ("g = StateGraph(dict)\ndef link(x): g.add_edge(x, END)\nlink('a')", {}),
        (
            "g = StateGraph(dict)\ndef build(): return g.add_edge('a', END).compile()",
            {},
        ),
        (
            "import plugin\nfrom table import ALL\ng = StateGraph(dict)\nfor x in ALL: g.add_edge(x, END)",
            {
                "table.py": "ALL = []\ndef node(f): ALL.append(f.__name__)",
                "plugin.py": "from table import node\n@node\ndef a(s): pass",
            },
        ),
        (
            """
            class Flow(StateGraph):
                def __init__(self):
                    super().__init__(dict)
                    self.add_edge("a", END)
            app = Flow().compile()
            """,
            {},
        ),
    ],
)
def test_a_builder_is_found_however_it_is_reached(read, program, others):
    (graph,) = read(program, others)
    assert graph.complete and graph.pairs == [("a", "__end__")]


@pytest.mark.parametrize(
    "program, others, is_undefined",
    [
        ("", {}, True),
        ("from mine import route", {"mine.py": ""}, True),
        (
            "try: from mine import route\nexcept ImportError: route = f",
            {"mine.py": ""},
            False,
        ),
        ("from mine import route", {"mine.py": "", "lib/mine.py": "route = f"}, False),
        ("from mine import route", {"mine.py": "from elsewhere import *"}, False),
        ("globals()['route'] = f", {}, False),
        ("def later():\n global route\n route = f", {}, False),
        ("class A: pass\nroute = A().route", {}, True),
        ("class A: pass\nx = A()\nsetattr(x, f(), f)\nroute = x.route", {}, False),
    ],
)
def test_a_name_is_undefined_only_if_nothing_can_define_it(
    read, program, others, is_undefined
):
    (graph,) = read(
        program + "\nStateGraph(dict).add_conditional_edges('a', route)", others
    )
    assert isinstance(graph.routers[0].body.function, Undefined) == is_undefined


def test_a_name_that_is_partly_known_may_be_any_node_that_fits(read):
    (graph,) = read("""
        g = StateGraph(dict)
        for name in ("on_x", "on_y", "other"): g.add_node(name, lambda s: {})
        g.add_conditional_edges("a", lambda s: f"on_{s['kind']}")
    """)
    assert after_a(graph) == "on_x on_y" and not graph.complete


def test_a_name_after_the_function_is_ignored_as_in_langgraph(read):
    (graph,) = read("""
        def work(state): return {}
        StateGraph(MessagesState).add_node(work, "other").add_edge(START, "work")
    """)
    assert graph.complete and list(graph.nodes) == ["work"]
