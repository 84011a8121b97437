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
from tests.support import build, check, install


def without_shortcuts(module):
    for node in module._GRAPH.nodes.values():
        node.entered_idly, node.one_call, node.shortcut = False, None, None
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


WRITES = """
    allow: {no-failure-path: test}
    types:
      Face: [up, "it's {odd}", 1]
      Item: {name: str}
      Thing: builtins:object
    state:
      n: {type: int, default: 0}
      total: {type: float, reducer: add}
      text: {type: str | None, default: null}
      flag: {type: bool, default: false}
      face: {type: Face, default: up}
      log: {type: "list[str]", reducer: add}
      rows: {type: "list[list[int]]", default: []}
      odds: {type: "dict[Face, float]", reducer: merge}
      items: {type: "dict[str, Item]", default: {}}
      most: {type: int, default: 0, reducer: "operator:floordiv"}
      blob: {type: Any, default: null}
      thing: {type: Thing | None, default: null}
      kept: {type: str, default: as it was}
    start: work
    nodes:
      work:
        writes: [n, total, text, flag, face, log, rows, odds, items, most, blob, thing]
        next: [{when: 1 // (n - 2) > 5, to: end}, {to: other}]
      end: {terminal: success, body: false}
      other: {terminal: success, body: false}
"""


class Text(str):
    pass


def test_any_update_is_written_or_refused_as_the_core_would(caplog):
    caplog.set_level(logging.CRITICAL, "gen")
    fast, dice = build(WRITES), random.Random(0)
    scalars = [None, True, 0, 1, 2, 1.5, float("nan"), "up", "it's {odd}", Text("up")]
    values = [*scalars, (), ("up",), [[1]], {"up": {"name": "a"}}]
    values += [[x, y] for x in scalars for y in ("up", 1)]
    values += [{x: y} for x in scalars for y in (1.5, 1, float("nan"))]
    values += [fast.Replace(x) for x in (1.5, ["a"], None)]
    names = [*fast._FIELDS, "junk"]
    updates = [{name: value} for name in names for value in values] + values

    def outcomes(updates):
        for update in updates:
            nodes = SimpleNamespace(work=lambda state, update=update: update)
            run = fast.advance(fast.start(id="1"), nodes)
            stored = [type(getattr(run.state, name)) for name in fast._FIELDS]
            yield repr(run), run.visited, stored

    good = [x for x, y in zip(updates, outcomes(updates)) if len(y[1]) > 1 and x]
    updates += [dice.choice(good) | dice.choice(good) for _ in range(300)]
    quickly = list(outcomes(updates))
    assert fast._GRAPH.nodes["work"].shortcut and 100 < len(good) < len(updates) / 2
    without_shortcuts(fast)
    assert list(outcomes(updates)) == quickly
