"""Code that is too long or too odd to follow costs little, and is never a traceback."""

from gen.langgraph.python.values import FALSE, TRUE

LONG = "def long(x):\n" + "".join(f"    x = f(x, {i})\n" for i in range(900))
ONE_NODE = "StateGraph(dict).add_node(work).set_entry_point('work')\n"


def test_a_long_helper_does_not_hide_what_a_node_writes(read):
    (graph,) = read(f"{LONG}def work(state): return {{'a': long(1)}}\n{ONE_NODE}")
    body = graph.nodes["work"].body
    assert [write.key for write in body.writes] == ["a"]
    assert body.returns_unknown is FALSE and not body.hands_on_state
    assert [call.function.name for call in body.unfollowed] == ["long"]


def test_the_result_of_a_long_helper_may_hold_any_key(read):
    (graph,) = read(f"{LONG}def work(state): return long(1)\n{ONE_NODE}")
    assert graph.nodes["work"].body.returns_unknown is TRUE


def test_a_helper_that_gets_the_state_is_followed_further(read):
    (graph,) = read(f"{LONG}def work(state): long(state)\n{ONE_NODE}")
    body = graph.nodes["work"].body
    assert not body.unfollowed and body.hands_on_state
