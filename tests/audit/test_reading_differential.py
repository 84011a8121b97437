"""The reader against LangGraph itself, on random programs in many styles."""

import random
from itertools import product

import pytest

from tests.audit.conftest import IMPORTS

PRELUDE = """\
import enum, functools
from langgraph.types import Command
class State(TypedDict):
    x: bool
    y: bool
def idle(state): return {}
def logged(f):
    @functools.wraps(f)
    def wrapper(*args, **kwargs): return f(*args, **kwargs)
    return wrapper
def pick(flag, one, other): return one if flag else other
def chooser(one, other): return lambda state: one if state["x"] else other
class Chooser:
    def __init__(self, *targets): self.targets = targets
    def choose(self, state): return self.targets[0] if state["y"] else self.targets[-1]
    __call__ = choose
def between(state, one, other): return pick(state["x"] and not state["y"], one, other)
class Step(str, enum.Enum):
    N0, N1, N2, N3, N4 = "n0", "n1", "n2", "n3", "n4"
NAMES = [f"n{i}" for i in range(5)]
TABLE = {name.upper(): name for name in NAMES}
"""

NAMES = [
    '"n{i}"',
    "NAMES[{i}]",
    'TABLE["N{i}"]',
    "Step.N{i}.value",
    '"n%d" % {i}',
    '"n{{}}".format({i})',
    '"N{i}".lower()',
    'pick(True, "n{i}", None)',
]
CHOICES = [
    'lambda state: {a} if state["x"] else {b}',
    'lambda state: state["x"] and {a} or {b}',
    'lambda state: {{True: {a}, False: {b}}}[state["y"]]',
    'lambda state: [{a}] + ([{b}] if state["y"] else [])',
    'lambda state: [t for t, on in [({a}, state["x"]), ({b}, state["y"])] if on]',
    "chooser({a}, {b})",
    "logged(chooser({a}, {b}))",
    "Chooser({a}, {b})",
    "Chooser({a}, {b}).choose",
    "functools.partial(between, one={a}, other={b})",
]
NODES = [
    "g.add_node({n}, {f})",
    "g.add_node(node={n}, action={f})",
    "g.add_node(*({n}, {f}))",
    "g.add_sequence([({n}, {f})])",
    "for key, f in {{{n}: {f}}}.items(): g.add_node(key, f)",
    "add = g.add_node; add({n}, logged({f}))",
]
EXITS = [
    "g.add_edge({n}, {a})",
    "g.add_edge([{n}, {m}], {a})",
    "[g.add_edge({n}, t) for t in ({a}, {b})]",
    "for pair in zip([{n}, {m}], [{a}, {b}]): g.add_edge(*pair)",
    "getattr(g, 'add_' + 'edge')({n}, {a})",
    "todo = [{a}, {b}]\nwhile todo: g.add_edge({n}, todo.pop())",
    "if len(NAMES) > 9: g.add_edge({n}, {a})\nelse: g.add_edge({n}, {b})",
    "g.set_finish_point({n})",
    "g.add_conditional_edges({n}, {choice})",
    "g.add_conditional_edges(source={n}, path={choice}, path_map=[{a}, {b}])",
    "g.add_conditional_edges({n}, chooser(1, 2), dict(enumerate([{a}, {b}], 1)))",
    "g.add_conditional_edges({n}, lambda s: [Send(t, s) for t in ({a}, {b})])",
]
FRAMES = [
    "{body}",
    "def build():\n {body}\n return g\ng = build()",
    "class Flow:\n def __init__(self):\n  {body}\n  self.g = g\ng = Flow().g",
    "try:\n {body}\nexcept KeyError:\n raise",
]


def program(seed):
    rng = random.Random(seed)

    def name(index=None):
        return rng.choice(NAMES).format(i=rng.randrange(5) if index is None else index)

    nodes, exits = [], [f"g.add_edge(START, {name()})"]
    for index in range(5):
        a, b = name(), rng.choice([name(), name(), "END"])
        choice = rng.choice(CHOICES).format(a=a, b=b)
        command = f"lambda state: Command(goto=({choice})(state))"
        node = rng.choice(NODES).format(n=name(index), f=rng.choice(["idle", command]))
        exit_ = rng.choice(EXITS).format(
            n=name(index), m=name((index + 1) % 5), a=a, b=b, choice=choice
        )
        nodes.append(node)
        exits += exit_.split("\n")
    lines = ["g = StateGraph(State)", *nodes, *exits]
    frame = rng.choice(FRAMES)
    margin = frame.partition("{body}")[0].rpartition("\n")[2]
    return PRELUDE + frame.format(body=f"\n{margin}".join(lines)) + "\n"


def names_in(result):
    each = result if isinstance(result, list) else [result]
    return [getattr(x, "node", x) for x in each]


def real_edges(builder):
    """Its plain edges, and where its routers and nodes go from every state."""
    found = set(builder.edges)
    found |= {(x, target) for sources, target in builder.waiting_edges for x in sources}
    for x, y in product([False, True], repeat=2):
        state = {"x": x, "y": y}
        for source, branches in builder.branches.items():
            for branch in branches.values():
                labels = names_in(branch.path.invoke(state))
                found |= {(source, (branch.ends or {}).get(t, t)) for t in labels}
        for source, node in builder.nodes.items():
            goto = getattr(node.runnable.invoke(state), "goto", [])
            found |= {(source, target) for target in names_in(goto)}
    return found


@pytest.mark.parametrize("first", range(0, 80, 40))
def test_a_random_program_has_the_graph_that_langgraph_builds(read, first):
    pytest.importorskip("langgraph")
    for seed in range(first, first + 40):
        source = program(seed)
        exec(IMPORTS + source, scope := {})  # noqa: S102
        (graph,) = read(source)
        assert graph.complete, source
        assert list(graph.nodes) == list(scope["g"].nodes), source
        assert set(graph.pairs) == real_edges(scope["g"]), source
