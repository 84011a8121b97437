"""What may go into a state, and what a run is as a value."""

import copy
import dataclasses
import enum
import operator
import pickle
from types import SimpleNamespace

import pytest

from generated import capstone, retrieval
from tests.behaviour.test_events import TILL
from tests.support import build, capstone_bodies

SPEC = """
    kind: machine
    allow: {unbounded-loop: test}
    types:
      Face: [up, 1]
      Item: {name: str, tags: {type: "list[str]", default: []}}
    state:
      n: {type: int, default: 0}
      x: {type: float, reducer: add}
      text: {type: str | None, default: null}
      flag: {type: bool, default: false}
      face: {type: Face, default: up}
      rows: {type: "list[list[int]]", default: []}
      items: {type: "dict[str, Item]", default: {}}
      blob: {type: Any, default: null}
    start: a
    nodes:
      a: {on: {set: {to: a, writes: [n, x, text, flag, face, rows, items, blob]}, end: b}}
      b: {terminal: success}
"""
ENDLESS = []
ENDLESS.append(ENDLESS)


class Word(enum.StrEnum):
    UP = "up"


@pytest.fixture
def m():
    return build(SPEC)


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("n", True, "expected int, got bool"),
        ("n", 1.0, "expected int"),
        ("n", None, "got None"),
        ("x", "1", "expected float"),
        ("x", False, "expected float"),
        ("x", float("nan"), "expected float"),
        ("x", 10**400, "expected float"),
        ("text", b"a", "expected str"),
        ("flag", 1, "expected bool"),
        ("face", "down", "one of 'up', 1"),
        ("face", True, "one of"),
        ("face", [], "one of"),
        ("rows", "ab", "expected list"),
        ("rows", [[1], [2, "3"]], "item 1: item 1: expected int"),
        ("items", {1: {"name": "a"}}, "key 1"),
        ("items", {"a": {}}, "name"),
        ("items", {"a": {"name": 1}}, "`name`: expected str"),
        ("items", {"a": {"name": "a", "tag": []}}, "did you mean `tags`?"),
        ("items", {"a": SimpleNamespace(name="a", tags=[])}, "expected Item"),
        ("items", [], "expected dict"),
        ("blob", {"a": {1}}, "JSON"),
        ("blob", {1: 2}, "key 1"),
        ("blob", float("inf"), "JSON"),
        ("blob", ENDLESS, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_value_of_the_wrong_type_is_refused_by_name(m, field, value, words):
    with pytest.raises(ValueError, match=f"`{field}`") as error:
        m.start(m.State(**{field: value}))
    assert words in str(error.value)
    assert m.step(m.start(), "set", {field: value}).rejected.reason == str(error.value)


def test_what_will_do_is_stored_in_its_plain_form(m):
    given = {
        "x": 2,
        "text": Word.UP,
        "face": Word.UP,
        "rows": ((1,),),
        "items": {"a": {"name": "a"}},
    }
    state = m.start(m.State(**given)).state
    assert (type(state.x), type(state.text), type(state.face)) == (float, str, str)
    assert (state.rows, state.items) == ([[1]], {"a": m.Item(name="a")})


def test_a_sum_that_is_no_number_is_refused(m):
    run = m.start(m.State(x=float("inf")))
    assert "reducer of `x`" in m.step(run, "set", {"x": float("-inf")}).rejected.reason


def test_nothing_can_be_edited_in_place_or_through_what_was_given(m):
    given = {
        "rows": [[2, 1]],
        "items": {"a": m.Item(name="a", tags=["t"])},
        "blob": {"k": [{}]},
    }
    run = m.start(m.State(**given))
    before = m.dumps(run)
    given["rows"][0].clear()
    given["items"]["a"].tags.clear()
    state = copy.deepcopy(run).state
    for items in (state.rows, state.rows[0], state.items["a"].tags, state.blob["k"]):
        for name in (
            "append",
            "extend",
            "insert",
            "pop",
            "remove",
            "clear",
            "sort",
            "reverse",
        ):
            with pytest.raises(TypeError, match="read-only"):
                getattr(items, name)()
        for edit in (operator.iadd, operator.imul, operator.delitem):
            with pytest.raises(TypeError, match="read-only"):
                edit(items, 0)
    for mapping in (state.items, state.blob["k"][0]):
        for name in (
            "update",
            "pop",
            "popitem",
            "setdefault",
            "clear",
            "__setitem__",
            "__ior__",
        ):
            with pytest.raises(TypeError, match="read-only"):
                getattr(mapping, name)()
    for target, name in (
        (state, "n"),
        (m.step(run, "set", {"n": 1}).state, "n"),
        (run, "status"),
        (run, "x"),
    ):
        with pytest.raises(AttributeError):
            setattr(target, name, 1)
    assert m.dumps(run) == before and dataclasses.asdict(state)["rows"] == [[2, 1]]


def test_a_long_run_compares_prints_copies_and_pickles(m):
    run = m.start(m.State(rows=[[1]]), id="long")
    for _ in range(100_000):
        earlier, run = run, m.step(run, "set")
    for twin in (
        copy.copy(run),
        copy.deepcopy(run),
        pickle.loads(pickle.dumps(run)),
        m.loads(m.dumps(run)),
    ):
        assert twin == run and hash(twin) == hash(run) and twin != earlier
        assert m.step(twin, "end").visited == (*run.visited, "b")
    assert (len(run.visited), len(earlier.visited), run.version) == (
        100_001,
        100_000,
        100_000,
    )
    assert repr(run).startswith("Run(id='long', status='waiting'") and run != "long"


def test_a_run_is_a_value_that_can_be_taken_two_ways():
    run = retrieval.step(retrieval.start(), "ask")
    retried, found = retrieval.step(run, "retry"), retrieval.step(run, "found")
    assert [len(r.visited) for r in (run, retried, found)] == [2, 3, 3]
    assert retrieval.step(run, "retry") == retried != found
    assert retrieval.start().id != retrieval.start().id


def test_events_and_is_event():
    till = build(TILL)
    assert till.events(till.start()) == ("pay", "cancel")
    assert till.events(till.step(till.start(), "cancel")) == ()
    assert capstone.events(capstone.start(capstone.State(question="q"))) == ()
    assert [capstone.is_event(x) for x in ("approve", "draft", None, [])] == [
        True,
        False,
        False,
        False,
    ]


def test_no_event_can_take_the_edge_of_a_body():
    run = capstone.start(capstone.State(question="q"))
    at_review = list(capstone.stream(run, capstone_bodies(capstone)))[1]
    assert (
        capstone.step(run, None).rejected
        and capstone.step(at_review, "approval").rejected
    )


def test_misuse_is_named():
    for field in ("approved", "published", "attempts", "error"):
        value = {"attempts": 1, "error": "x"}.get(field, True)
        with pytest.raises(ValueError, match=f"`{field}` belongs to the graph"):
            capstone.start(capstone.State(question="q", **{field: value}))
    with pytest.raises(ValueError, match="capstone.State"):
        capstone.start({"question": "q"})
    with pytest.raises(ValueError, match="id is text"):
        retrieval.start(id=42)
    for other in (build(TILL).start(), None):
        with pytest.raises(TypeError, match="a run of `retrieval`"):
            retrieval.step(other, "ask")
