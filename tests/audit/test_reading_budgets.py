"""Code that is too long or too odd to follow costs little, and is never a traceback."""

import pytest

from gen.langgraph.checks import check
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


GRAPH = "g = StateGraph(dict)\ng.add_node('a', lambda s: {}).set_entry_point('a')\n"
USES = (
    "g.add_node('b', lambda s: Command(goto=x, update=x)).add_edge(x, 'a')\n"
    "g.add_node('c', ToolNode(x)).add_conditional_edges('a', lambda s: x)\n"
    "g.add_conditional_edges('b', f, x).compile(interrupt_before=x)\n"
)
ODD = {
    "a list in itself": "x = []\nx.append(x)",
    "a dict in itself": "x = {}\nx['x'] = x",
    "doubled text": "x = 'ab'\n" + "x = x + x\nx = f'{x}{x}'.replace('a', x)\n" * 60,
    "a doubled list": "x = [f()]\n" + "x = x + x\n" * 60,
    "a list doubled in place": "x = [f()]\n" + "x += x\n" * 60,
    "a doubled dict": "x = {**f()}\n" + "x = {**x, **x}\n" * 60,
    "a tree of lists": "x = [f()]\n" + "x = [x, x]\n" * 60,
    "a squared number": "x = 7\n" + "x = x * x\n" * 60,
    "a wide layout": "x = '%9999999999d' % 1 + f'{1:9999999999}' + '{:{}}'.format(1, 10**9)",
    "a huge number": f"x = f'{{0x{'f' * 9000}}}' + str(f())",
    "a huge range": "x = [i for i in range(1000000000000)] + [f()]",
    "endless recursion": "def r(n): return r(n + 1) + r(n + 2) + r(n + 3)\nx = r(0)",
    "an endless loop": "n = 0\nwhile n < 1: x = f()",
    "a long sum": "x = " + " + ".join(["f()"] * 900),
    "a tower of classes": "class x: pass\n" + "class x(x): pass\n" * 600 + "x = x()",
    "a class that makes itself": "class A:\n def __init__(self): self.a = A()\nx = A()",
    "many paths": "x = f()\n" + "if f() and f(): x = [x, f()]\n" * 80,
}


@pytest.mark.parametrize("program", ODD.values(), ids=ODD)
def test_odd_code_leaves_a_gap_and_the_rest_of_the_graph(read, program):
    (graph,) = read(f"{GRAPH}{program}\n{USES}")
    assert not graph.complete
    assert ("__start__", "a") in graph.pairs and "b" in graph.nodes
    assert not [x for x in check(graph) if x.rule in ("unknown-node", "unreachable")]


LARGE = {
    "in a loop": """
for i in range(2000):
    g.add_node(f"n{i}", lambda s: {}).add_edge(f"n{i}", END)""",
    "in one chain": "g"
    + "".join(f".add_node('n{i}', w).add_edge('n{i}', END)" for i in range(500)),
    "with many routes": "def route(s):\n if s['x'] == 0: return END\n"
    + "".join(f" elif s['x'] == {i + 1}: return 'n{i}'\n" for i in range(300))
    + "for i in range(300): g.add_node(f'n{i}', w)\ng.add_conditional_edges(START, route)",
}


@pytest.mark.parametrize("name, size", [*zip(LARGE, [2000, 500, 300], strict=True)])
def test_a_large_graph_is_read_whole(read, name, size):
    (graph,) = read(f"g = StateGraph(dict)\ndef w(s): pass\n{LARGE[name]}")
    assert graph.complete and len(graph.nodes) == size <= len(graph.pairs)


def test_modules_may_import_each_other(read):
    others = {
        "one.py": "from two import *\nfrom two import lost\ndef work(s): pass",
        "two.py": "from one import *\nfrom one import lost",
    }
    (graph,) = read(
        f"from two import work, lost\n{GRAPH}g.add_node(work).add_node('b', lost)",
        others,
    )
    assert graph.nodes["work"].body.followed and not graph.complete
