"""A run that stops anywhere is a tree of frames, which goes on in any form it is kept in."""

import copy
import itertools
import json
import pickle
from collections import Counter
from types import SimpleNamespace

import pytest

from gen.runtime.machine import frames
from tests.support import build, edit

OUTER = """
    name: outer
    state:
      words: {type: "list[str]", default: [a, b]}
      log: {type: "list[str]", reducer: add}
    start: all
    on_error: failed
    nodes:
      all:
        each: {in: words, concurrency: 1}
        call: {graph: middle, input: {word: item, log: log}, output: {log: log}}
        retry: {attempts: 2}
        next: done
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""
MIDDLE = """
    name: middle
    error_field: why
    state:
      word: {type: str, reducer: const}
      log: {type: "list[str]", reducer: add}
      turn: int
      why: str
    start: say
    on_error: lost
    nodes:
      say:
        writes: [log]
        limit: {max: 2, else: ask, counter: turn}
        retry: {attempts: 2}
        next: say
      ask:
        call: {graph: inner, input: {word: word}, output: {log: log}}
        next: end
      end: {terminal: success, body: false}
      lost: {terminal: failure, body: false}
"""
INNER = """
    name: inner
    state:
      word: {type: str, reducer: const}
      numbers: {type: "list[int]", default: [1, 2]}
      log: {type: "list[str]", reducer: add}
    start: count
    on_error: lost
    nodes:
      count:
        each: {in: numbers, concurrency: 1}
        writes: [log]
        retry: {attempts: 2}
        next: end
      end: {terminal: success, body: false}
      lost: {terminal: failure, body: false}
"""
# How often each call fails before it works. `b2` uses up its item, so `b` starts again.
FAILURES = {"a say 2": 1, "a 1": 1, "b 2": 2}


class Stop(BaseException):
    pass


class Bodies:
    def __init__(self, stop_at=None):
        self.calls, self.stop_at = [], stop_at
        ask = SimpleNamespace(count=lambda s, number: self.call(f"{s.word} {number}"))
        say = lambda s: self.call(f"{s.word} say {s.turn}")
        self.all = SimpleNamespace(say=say, ask=ask, extra=say)

    def call(self, name):
        if len(self.calls) == self.stop_at:
            self.stop_at = None
            raise Stop
        self.calls.append(name)
        if Counter(self.calls)[name] <= FAILURES.get(name, 0):
            raise RuntimeError(name)
        return {"log": [name]}


def stopped(module, db, stop_at):
    nodes = Bodies(stop_at)
    runs = module.Runner(nodes, db)
    with pytest.raises(Stop):
        runs.start(module.State(log=["given"]), id="1")
    return nodes, runs


WAYS = {
    "store": lambda m, nodes, runs: runs.resume("1"),
    "json": lambda m, nodes, runs: m.advance(m.loads(m.dumps(runs.get("1"))), nodes),
    "pickle": lambda m, nodes, runs: m.advance(
        pickle.loads(pickle.dumps(runs.get("1"))), nodes
    ),
    "copy": lambda m, nodes, runs: m.advance(copy.deepcopy(runs.get("1")), nodes),
}


@pytest.mark.parametrize("way", WAYS)
def test_stopped_before_any_call_it_makes_just_the_calls_that_are_left(tmp_path, way):
    module, whole = build(OUTER, MIDDLE, INNER), Bodies()
    end = module.advance(module.start(module.State(log=["given"]), id="1"), whole)
    assert (end.status, len(whole.calls)) == ("done", 15)
    for stop_at in range(len(whole.calls)):
        nodes, runs = stopped(module, tmp_path / f"{stop_at}.db", stop_at)
        assert WAYS[way](module, nodes, runs) == end
        assert nodes.calls == whole.calls


def test_children_have_stable_paths_and_a_run_stays_a_value(tmp_path):
    module = build(OUTER, MIDDLE, INNER)
    _, runs = stopped(module, tmp_path / "db", 5)
    run = runs.get("1")
    text = module.dumps(run)
    frame = json.loads(text)
    for key in ("all[0]", "middle", "inner", "count[0]"):
        frame = frame["children"][key]
    assert frame["writes"] == {"log": [["a 1"]]}
    assert module.advance(run, Bodies()) == module.advance(run, Bodies())
    assert module.dumps(run) == text


def test_a_child_goes_on_by_name_when_its_spec_gains_a_node(tmp_path):
    nodes, _ = stopped(build(OUTER, MIDDLE, INNER), tmp_path / "db", 1)
    grown = (
        edit(MIDDLE, "start: say", "start: extra")
        + "      extra: {next: say, writes: [log]}"
    )
    run = build(OUTER, grown, INNER).Runner(nodes, tmp_path / "db").resume("1")
    assert run.state.log[:6] == ["given", "a say 1", "a say 2", "a 1", "a 2", "b say 0"]


def test_a_child_that_no_longer_fits_begins_again(tmp_path):
    nodes, _ = stopped(build(OUTER, MIDDLE, INNER), tmp_path / "db", 1)
    renamed = MIDDLE.replace("say", "extra")
    run = build(OUTER, renamed, INNER).Runner(nodes, tmp_path / "db").resume("1")
    assert nodes.calls[:2] == ["a say 1"] * 2
    assert run.state.log[:3] == ["given", "a say 1", "a say 2"]


def _damaged(data):
    """The data with each of its values in turn, at any depth, made wrong."""
    for key, value in data.items():
        deeper = _damaged(value) if isinstance(value, dict) else ()
        for wrong in itertools.chain([1.5, [1.5], None], deeper):
            yield data | {key: wrong}


def test_a_damaged_child_is_refused_or_begun_again(tmp_path):
    module, seen = build(OUTER, MIDDLE, INNER), Counter()
    _, runs = stopped(module, tmp_path / "db", 5)
    document = json.loads(module.dumps(runs.get("1")))
    end = module.advance(runs.get("1"), Bodies())
    for children in _damaged(document["children"]):
        try:
            run = module.loads(json.dumps(document | {"children": children}))
        except module.IncompatibleRun:
            seen["refused"] += 1
        else:
            seen["begun again"] += 1
            assert module.advance(run, Bodies()) == end
    assert min(seen["refused"], seen["begun again"]) > 5


def test_a_run_of_a_later_version_of_the_spec_is_refused():
    module = build(OUTER, MIDDLE, INNER)
    document = json.loads(module.dumps(module.start())) | {"spec_version": 2}
    with pytest.raises(module.IncompatibleRun, match="version 2"):
        module.loads(json.dumps(document))


def test_a_packed_trail_can_be_followed_back_a_node_at_a_time():
    names = list("abcdefg")
    trail = frames.packed(((frames.extend(None, "abcd"), "e"), "f")), "g"
    while names:
        assert frames.visited(trail) == names and trail[1] == names.pop()
        trail, _ = trail
    assert trail is None
