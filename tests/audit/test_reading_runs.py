"""What the reader records for the rules: what a node runs, and what a gap hides."""

import pytest

from gen.langgraph.python.choices import both
from gen.langgraph.python.values import FALSE


def test_a_tool_is_followed_to_its_command(read):
    (graph,) = read("""
        from langchain_core.tools import tool
        @tool
        def hand_off(): return Command(goto="billing", graph=Command.PARENT)
        StateGraph(MessagesState).add_node("tools", ToolNode([hand_off]))
        """)
    (body,) = graph.nodes["tools"].tools.values()
    assert [route.label.value for route in body.outward] == ["billing"]
    assert body.routes == []


@pytest.mark.parametrize(
    "chosen, names",
    [
        ("by_name[state['name']]", ["pay", "search"]),
        ("by_name.get(state['name'])", ["pay", "search"]),
        ("models[state['name']]", []),
    ],
)
def test_a_lookup_in_a_table_of_tools_may_run_any(read, chosen, names):
    (graph,) = read(f"""
        from langchain_core.tools import tool
        from somewhere import large, small
        @tool
        def pay(): ...
        @tool
        def search(): ...
        by_name = {{x.name: x for x in [pay, search]}}
        models = {{x.name: x for x in [large, small]}}
        StateGraph(dict).add_node("a", lambda state: {chosen}.invoke(1))
        """)
    assert [tool.name for tool in graph.nodes["a"].tools] == names


def test_a_node_that_builds_its_own_graph_is_read_once(read):
    inner, outer = read("""
        inner = StateGraph(dict).add_node("x", lambda state: {}).compile()
        def build():
            def again(state):
                inner.invoke(state)
                return build().invoke(state)
            return StateGraph(dict).add_node(again).compile()
        """)
    assert [list(x.nodes) for x in outer.nodes["again"].invokes.values()] == [["x"]]
    assert inner.inputs


def test_a_gap_says_what_it_hides(read):
    (graph,) = read("""
        from elsewhere import body, name
        builder = StateGraph(dict).add_node("a", body)
        builder.add_edge("a", name)
        builder.add_node(name, lambda state: {})
        """)
    assert [gap.hides for gap in graph.gaps] == ["exits", "edges", "nodes"]


def test_a_loop_does_not_go_on_once_its_flag_is_set(read):
    (graph,) = read("""
        def ask(state):
            done = False
            while not done:
                if interrupt("ok?"):
                    print("sent")
                    done = True
        StateGraph(dict).add_node(ask)
        """)
    _, asking, printing = graph.nodes["ask"].body.calls
    assert both(asking.when, asking.loops[0].again) is not FALSE
    assert both(printing.when, printing.loops[0].again) is FALSE


def test_a_call_in_the_test_of_a_while_is_in_the_loop(read):
    (graph,) = read("""
        def ask(state):
            while not interrupt("Ready?"):
                pass
        StateGraph(MessagesState).add_node(ask)
        """)
    assert len(graph.nodes["ask"].body.calls[-1].loops) == 1


def test_defaults_and_the_pauses_of_one_run_are_read(read):
    (graph,) = read("""
        builder = StateGraph(MessagesState).set_node_defaults(timeout=5)
        builder.add_node("a", lambda s: {}).add_node("b", lambda s: {}, timeout=1)
        builder.compile().invoke({}, interrupt_before=["b"])
        """)
    assert [x.options["timeout"].value for x in graph.nodes.values()] == [5, 1]
    assert graph.interrupt_before == ("b",)


def test_a_generator_writes_only_what_it_yields_last(read):
    (graph,) = read("""
        def work(state):
            yield {"progress": 1}
            yield {"result": 2}
        StateGraph(dict).add_node(work)
        """)
    assert [write.key for write in graph.nodes["work"].body.writes] == ["result"]


def test_a_node_is_added_by_a_decorator_or_named_by_its_instance(read):
    (graph,) = read("""
        builder = StateGraph(dict)
        @builder.add_node
        def first(state): return {}
        class Step:
            def __init__(self, name): self.__name__ = name
            def __call__(self, state): return {}
        builder.add_node(Step("second"))
        """)
    assert list(graph.nodes) == ["first", "second"]
