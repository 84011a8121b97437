"""Seeded random graphs reach the same state, or both fail, in LangGraph and in gen."""

import random

import pytest
from langgraph.errors import InvalidUpdateError

from tests.importing.projects import comparable
from tests.sizes import cases

STATE = """
def newest(old, new):
    return [*old, new][-3:]

class State(TypedDict):
    seed: int
    log: Annotated[list[str], operator.add]
    total: Annotated[int, operator.add]
    recent: Annotated[list, newest]
    messages: Annotated[list, add_messages]
    last: Optional[str]

def pick(s, salt, choices):
    return (s["seed"] + salt + len(s["log"]) + s["total"]) % choices
"""
SAW = """f"NAME {len(s['log'])} {s['total']} {s.get('last', '-')} {s['recent'][-1:]}"[:40]"""
WRITES = (
    '"total": 1',
    '"recent": "NAME"',
    # Not a tuple, of which LangGraph makes one message for the router and another to keep.
    '"messages": AIMessage("NAME")',
    '"messages": [AIMessage(str(s["total"]), id="NAME")]',
    '"last": "NAME" if s["total"] % 2 else None',
)


class Writer:
    """Edges lead forward, but for routers that go back while the log is short."""

    def __init__(self, dice, builder, may_nest):
        self.dice, self.builder, self.lines = dice, builder, []
        letters = dice.sample("abcdefgh", dice.randint(2, 5 if may_nest else 3))
        self.names = [f"{builder}_{letter}" for letter in letters]
        self.add(f"{builder} = StateGraph(State)")
        self.leave("START", self.names)
        for number, name in enumerate(self.names):
            self.node(name, self.names[number + 1 :], may_nest)
        if self.names[2:] and dice.random() < 0.4:
            *sources, target = sorted(dice.sample(self.names, 3), key=self.names.index)
            self.add(f"{builder}.add_edge({sources}, {target!r})")

    def add(self, *lines):
        self.lines += lines

    def node(self, name, later, may_nest):
        dice = self.dice
        options = ", defer=True" * (dice.random() < 0.1)
        if may_nest and dice.random() < 0.12:
            self.add(*Writer(dice, f"in_{name}", may_nest=False).lines)
            action = f"in_{name}.compile()"
        else:
            writes = [f'"log": [{SAW}]', *(x for x in WRITES if dice.random() < 0.15)]
            update = f"{{{', '.join(writes)}}}".replace("NAME", name)
            if later and dice.random() < 0.2:
                update = f"Command(update={update}, goto={self.choice(later)})"
            self.add(f"def {name}(s):", f"    return {update}")
            action = name
        self.add(f"{self.builder}.add_node({name!r}, {action}{options})")
        self.leave(repr(name), later)
        if dice.random() < 0.15:
            back = dice.choice([x for x in self.names if x not in later])
            self.route(repr(name), f'{back!r} if len(s["log"]) < 5 else END')

    def leave(self, source, later):
        dice = self.dice
        if later and dice.random() < 0.35:
            self.route(source, self.choice(later))
        elif later:
            count = dice.choice([1, 1, 1, 2] if source == "START" else [0, 1, 1, 1, 2])
            for target in dict.fromkeys([later[0], dice.choice(later)][:count]):
                self.add(f"{self.builder}.add_edge({source}, {target!r})")

    def route(self, source, result):
        router = f"route_{self.builder}_{len(self.lines)}"
        self.add(f"def {router}(s):", f"    return {result}")
        self.add(f"{self.builder}.add_conditional_edges({source}, {router})")

    def choice(self, later):
        dice = self.dice

        def one():
            a, b = dice.choice(later), dice.choice(later)
            sends = f'[Send({a!r}, {{**s, "total": n}}) for n in range(s["seed"] % 3)]'
            both = f"[{a!r}, Send({b!r}, s)]"
            return dice.choice([repr(a)] * 4 + ["END", repr([a, b]), sends, both])

        return f"{one()} if pick(s, {dice.randrange(9)}, 2) else {one()}"


def program(seed):
    dice = random.Random(seed)
    writer, options = Writer(dice, "top", may_nest=True), ""
    if dice.random() < 0.3:
        stop = f"interrupt_{dice.choice(['before', 'after'])}"
        options = f"checkpointer=InMemorySaver(), {stop}={dice.sample(writer.names, 1)}"
    return "\n".join([STATE, *writer.lines, f"graph = top.compile({options})"])


def in_langgraph(graph, given):
    """The state at each pause, and then at the end."""
    config = {"configurable": {"thread_id": str(given["seed"])}}
    states = [graph.invoke(given, config)]
    while graph.checkpointer and graph.get_state(config).next:
        states.append(graph.invoke(None, config))
    return comparable(states)


@pytest.mark.parametrize("seed", range(cases(12, 30)))
def test_a_random_graph(imported, seed):
    project = imported(program(seed))
    if project.result.exit_code:
        assert "too many different sets of nodes" in project.result.output
        return
    if "parallel-write" in project.rules():
        assert "`last` has no reducer" in project.result.output
        return
    project.add_limits(most=100).build()
    for number in range(4):
        given = {"seed": number, "total": number // 2}
        try:
            expected = in_langgraph(project.source.graph, given)
        except InvalidUpdateError:
            run = project.in_memory(given, [None] * 20)[-1]
            assert run.status == "failed"
            continue
        driver = project.saved if number == 2 else project.in_memory
        runs = driver(given, [None] * (len(expected) - 1))
        assert (runs[-1].status, runs[-1].error) == ("done", "")
        assert [
            comparable(project.nodes.bridge.output(x.state)) for x in runs
        ] == expected
