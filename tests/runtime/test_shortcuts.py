"""Each shortcut gives just what the core gives, and no new feature can slip through one."""

import dataclasses
import json
import logging
import random
from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from generated._runtime.machine.graph import CompiledNode
from generated._runtime.machine.tables import Body
from tests.checker.specs import DATA, specs
from tests.support import check, install


def without_shortcuts(module):
    for node in module._GRAPH.nodes.values():
        node.entered_idly, node.one_call = False, None
        module._GRAPH.idle_moves[node.name] = {}
    return module


def play(module, spec, seed):
    """Every call and every run of one game, in which all choices follow from the seed."""
    dice, seen = random.Random(seed), []

    def body(name, node):
        def call(state, *key):
            seen.append((name, repr(state)))
            update = {field: dice.randint(0, 3) for field in node.get("writes", ())}
            match dice.randrange(12):
                case 0:
                    raise RuntimeError
                case 1:
                    raise module.DidNotHappen
                case 2:
                    update["why"] = "mine"
            goto = dice.choice(node["goto"]) if "goto" in node else None
            return update if goto is None else module.Command(goto, update)

        return call

    nodes = SimpleNamespace(**{k: body(k, x) for k, x in spec["nodes"].items()})
    run = module.start(id="1")
    for _ in range(30):
        if run.status == "ready":
            run = module.advance(run, nodes)
        elif run.status == "in_doubt":
            run = module.resolve(run, happened=dice.random() < 0.5)
        else:
            event = dice.choice(["approve", "approve", "other", "other", "junk"])
            values = {dice.choice(DATA): 1} if dice.random() < 0.2 else None
            run = module.step(run, event, values)
        seen.append(json.loads(module.dumps(run)) | {"nonce": ""})
    return seen


def test_random_graphs_run_the_same_with_the_shortcuts_off(caplog):
    caplog.set_level(logging.CRITICAL, "gen")
    taken = Counter()

    @settings(max_examples=120)
    @given(specs(tidy=True), st.integers(0, 10**6))
    def same(spec, seed):
        [verdict], _ = check(json.dumps(spec), file="graph.json")
        if not verdict.passed:
            return
        fast = install([verdict])
        games = [play(fast, spec, seed + game) for game in range(8)]
        graph = fast._GRAPH
        for run in (game[-1] for game in games):
            for source, target in zip(run["visited"], run["visited"][1:]):
                taken["event"] += target in graph.idle_moves[source]
                taken["call"] += bool(graph.nodes[source].one_call)
                taken["entry"] += graph.nodes[target].entered_idly
        core = without_shortcuts(fast)
        assert [play(core, spec, seed + game) for game in range(8)] == games

    same()
    assert len(taken) == 3 and min(taken.values()) >= 30, taken


def shortcuts(node, body):
    node.choose_shortcuts(body)
    return node.entered_idly, node.left_idly, bool(node.one_call)


@pytest.mark.parametrize("used", [False, True])
def test_a_feature_that_no_shortcut_lists_turns_them_off(used):
    later = dataclasses.make_dataclass(
        "Later", [("timer", bool, used)], bases=(CompiledNode,), slots=True
    )
    waiting, working = later("a", "waiting"), later("a", "ready", work=object())
    assert shortcuts(waiting, Body()) == (not used, not used, False)
    assert shortcuts(working, Body("a")) == (not used, False, not used)
