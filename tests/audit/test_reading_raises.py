"""When a body raises."""

from gen.langgraph.python.choices import tests as atoms


def test_a_raise_in_a_helper_and_an_assert_are_recorded(read):
    (graph,) = read("""
        def check(state):
            if state["a"]:
                raise ValueError
        def work(state):
            assert state["b"]
            check(state)
        StateGraph(dict).add_node(work)
        """)
    raises = graph.nodes["work"].body.raises
    assert [[key.name for key in atoms(when)] for when in raises] == [["b"], ["a"]]
