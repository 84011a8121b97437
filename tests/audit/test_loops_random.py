"""Random looping programs, judged by the audit and then run on real LangGraph.

A search over every choice finds each program's longest run, and LangGraph replays it.
"""

import sys
from itertools import product
from random import Random
from types import SimpleNamespace

import pytest
from langgraph.errors import GraphRecursionError

from gen.langgraph.checks import loops
from tests.audit.conftest import IMPORTS

LIMIT = 60  # steps, which is far more than any bounded program here takes
SEEDS = range(150)
STATE = """
from dice import coin
class State(TypedDict):
    count: int
    rounds: Annotated[int, operator.add]
    todo: list
    done: bool
g = StateGraph(State)
g.add_edge(START, "a")
"""
# For each kind of cap: its tests, and updates that move it rightly and wrongly.
CAPS = [
    (
        ["state['count'] >= 3", "not state['count'] < 3"],
        ["update['count'] = state['count'] + 1"],
        [
            "update['count'] = 0",
            "state['count'] += 1",
            "update['count'] = state['count'] - 1",
        ],
    ),
    (["state['rounds'] > 2"], ["update['rounds'] = 1"], ["update['rounds'] = 0"]),
    (
        ["not state['todo']", "len(state['todo']) == 0"],
        ["update['todo'] = state['todo'][1:]"],
        ["state['todo'] = state['todo'][1:]", "update['todo'] = state['todo']"],
    ),
    (
        ["state['done']"],
        ["update = {'count': state['count'] + 1, 'done': state['count'] >= 3}"],
        ["update['done'] = state['count'] >= 3", "update['done'] = False"],
    ),
]
INPUTS = [
    {"count": count, "rounds": rounds, "todo": todo, "done": done}
    for count, rounds, todo, done in product(
        (0, -4, 4), (0, -4, 4), ([], [1] * 4), (False, True)
    )
]


def program(random):
    names = "abcd"[: random.randint(1, 4)]
    caps, lines = random.sample(CAPS, random.randint(1, 2)), [STATE]
    for name in names:
        tests, right, wrong = random.choice(caps)
        change = random.choice([*right * 5, *wrong, "pass"])
        lines += [f"def {name}(state):", "    update = {}", f"    {change}"]
        first, second = (repr(random.choice(names)) for _ in range(2))
        cap = random.choice(random.choice([tests, tests, random.choice(caps)[0]]))
        choice = random.choice(
            [
                f"END if {cap} else {first}",
                f"END if {cap} or coin() else {first}",
                f"END if {cap} else {first} if coin() else {second}",
                f"{first} if coin() else END if {cap} else {second}",
                f"{first} if {cap} else END if coin() else {second}",
                f"END if coin() else {first}",
            ]
        )
        how = random.choice(["plain", "router", "router", "command"])
        if how == "command":
            lines += [f"    return Command(update=update, goto={choice})"]
        else:
            lines += ["    return update"]
        lines += [f"g.add_node({name})"]
        if how == "plain":
            lines += [
                f"{name}.route = lambda state: {first}",
                f"g.add_edge({name!r}, {first})",
            ]
        elif how == "router":
            lines += [
                f"def after_{name}(state): return {choice}",
                f"{name}.route = after_{name}",
            ]
            lines += [f"g.add_conditional_edges({name!r}, after_{name})"]
    return "\n".join(lines) + "\n"


def longest_run(module, coins):
    """Its steps, up to one more than the limit, with its input and its coins."""
    runs, steps = [("a", state, state, ()) for state in INPUTS], 0
    while runs and steps <= LIMIT:
        steps, following, longest = steps + 1, {}, None
        for (name, state, first, used), toss in product(runs, (False, True)):
            coins[:] = [toss]
            result = module[name](dict(state))
            update = result if isinstance(result, dict) else result.update
            after = (
                state | update | {"rounds": state["rounds"] + update.get("rounds", 0)}
            )
            target = module[name].route(after) if update is result else result.goto
            longest = first, used if coins else (*used, toss)
            if target in module:
                following[target, repr(after)] = target, after, *longest
        # Beyond any cap, one run is as good as another.
        runs = list({(x[0], _roughly(x[1])): x for x in following.values()}.values())
    return (steps, *(runs[0][2:] if runs else longest))


def _roughly(state):
    count, rounds = (max(-8, min(8, state[key])) for key in ("count", "rounds"))
    return count, rounds, len(state["todo"]), state["done"]


def test_verdicts_hold_on_langgraph(read, monkeypatch):
    coins, seen = [], {"bounded": 0, "error": 0, "warning": 0}
    monkeypatch.setitem(sys.modules, "dice", SimpleNamespace(coin=lambda: coins.pop(0)))
    for seed in SEEDS:
        text, module = program(Random(seed)), {}
        (graph,) = read(text)
        verdict = min((x.severity for x in loops.check(graph)), default="bounded")
        seen[verdict] += 1
        exec(IMPORTS + text, module)  # noqa: S102
        steps, first, tosses = longest_run(module, coins)
        coins[:] = tosses
        app, config = module["g"].compile(), {"recursion_limit": LIMIT}
        if verdict == "bounded":
            assert steps < LIMIT, text
            assert len(list(app.stream(dict(first), config))) == steps, text
        elif verdict == "error":
            assert steps > LIMIT, text
            with pytest.raises(GraphRecursionError):
                app.invoke(dict(first), config)
    assert min(seen.values()) >= 10, seen
