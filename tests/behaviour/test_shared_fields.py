"""What a called graph writes reaches its caller rightly, under any reducer."""

import functools
import operator
from types import SimpleNamespace

import pytest

from tests import user_types as user
from tests.support import build

GRAPH = """
    name: {name}
    state:
      items: {{type: "list[int]", default: [0, 1]}}
      item: {{type: int, default: 0}}
      x: {{type: "{type}", reducer: "{reducer}"}}
    start: work
    on_error: failed
    nodes:
      done: {{terminal: success, body: false}}
      failed: {{terminal: failure, body: false}}
      work: """
CALL = "{call: {graph: %s, input: {x: x, item: item}, output: {x: x}}, next: done%s}"
TWICE = "{writes: [x], limit: {max: 2, else: done}, next: work}"
LIST, USER = "list[str]", "tests.user_types:"


def graphs(type, reducer, each, theirs=None, nested=False):
    def graph(name, reducer, work):
        return GRAPH.format(name=name, type=type, reducer=reducer) + work

    first = CALL % ("middle" if nested else "child", ", each: {in: items}" * each)
    return build(
        graph("parent", reducer, first),
        graph("middle", reducer, CALL % ("child", "")),
        graph("child", theirs or reducer, TWICE),
    )


def bodies(write, nested=False):
    child = SimpleNamespace(work=lambda state: {"x": write(state)})
    return SimpleNamespace(work=SimpleNamespace(work=child) if nested else child)


def letter(state):
    return ["cd"[state.item]]


# The type, the reducer and its function, the start, and what item 0 or 1 writes twice.
CASES = {
    "new or old": (LIST, f"{USER}newest", user.newest, ["a"], letter),
    "window": (LIST, f"{USER}last_three", user.last_three, ["a", "b"], letter),
    "union": (LIST, f"{USER}union", user.union, ["z"], letter),
    "own sum": ("int", "operator:add", operator.add, 5, lambda s: s.item + 1),
    "product": ("int", "operator:mul", operator.mul, 5, lambda s: s.item + 2),
    "largest": ("int", "builtins:max", max, 5, lambda s: 9 - s.item),
    "floats": ("float", "add", operator.add, 1e16, lambda s: 3.3 + s.item),
}


@pytest.mark.parametrize("nested", [False, True], ids=["direct", "nested"])
@pytest.mark.parametrize("each", [False, True], ids=["call", "each"])
@pytest.mark.parametrize("case", CASES)
def test_the_caller_gets_what_the_same_writes_would_have_given_it(case, each, nested):
    type, reducer, function, start, write = CASES[case]
    module = graphs(type, reducer, each, nested=nested)
    run = module.advance(module.start(module.State(x=start)), bodies(write, nested))
    writes = [
        write(SimpleNamespace(item=item)) for item in (0, 0, 1, 1)[: 2 + 2 * each]
    ]
    assert (run.error, run.state.x) == ("", functools.reduce(function, writes, start))


@pytest.mark.parametrize("each", [False, True], ids=["call", "each"])
def test_on_every_driver_even_if_the_reducer_is_impure(drive, each):
    run = drive(graphs(LIST, f"{USER}stamped", each), bodies(letter)).start(x=["a"])
    assert "".join(text[0] for text in run.state.x) == ("accdd" if each else "acc")


@pytest.mark.parametrize(
    ("reducer", "result"),
    [
        (f"{USER}newest", "abcc"),
        ("operator:add", "abcc"),
        ("add", "abcc"),
        (f"{USER}last_three", "bcc"),
    ],
)
def test_a_child_with_no_reducer_writes_the_whole_value(reducer, result):
    module = graphs(LIST, reducer, False, "last")
    nodes = bodies(lambda state: [*state.x, "c"])
    run = module.advance(module.start(module.State(x=["a", "b"])), nodes)
    assert run.state.x == list(result)


@pytest.mark.parametrize("each", [False, True], ids=["call", "each"])
def test_a_change_from_one_to_true_is_kept_at_any_depth(each):
    module = graphs("dict[str, Any]", "merge", each)
    changed = {"flat": True, "deep": [{"n": True}], "float": 1.0}
    nodes = bodies(lambda state: {"flat": 1} if state.item else changed)
    start = module.State(x={"flat": 1, "deep": [{"n": 1}], "float": 1})
    assert repr(module.advance(module.start(start), nodes).state.x) == repr(changed)


def test_an_object_edited_in_place_and_returned_survives_a_crash(tmp_path):
    def graph(name, work):
        text = GRAPH.format(name=name, type="Order", reducer="last") + work
        return text.replace("state:", f'types: {{Order: "{USER}Order"}}\n    state:', 1)

    def write(state):
        if state.x.cents == 1 and next(crashes, False):
            raise KeyboardInterrupt
        state.x.cents += 1
        return state.x

    module = build(graph("parent", CALL % ("child", "")), graph("child", TWICE))
    runs, crashes = module.Runner(bodies(write), tmp_path / "db"), iter([True])
    with pytest.raises(KeyboardInterrupt):
        runs.start(module.State(x=user.Order(cents=0)), id="1")
    assert runs.resume("1").state.x.cents == 2


def test_a_reducer_that_edits_in_place_counts_each_write_once():
    def graph(name, work):
        text = GRAPH.format(name=name, type="Order", reducer=f"{USER}add_in_place")
        types = f'types: {{Order: "{USER}Order"}}\n    state:'
        return text.replace("state:", types, 1) + work

    each = CALL % ("child", ", each: {in: items}")
    module = build(graph("parent", each), graph("child", TWICE))
    run = module.start(module.State(x=user.Order(cents=100)))
    assert (
        module.advance(run, bodies(lambda _: user.Order(cents=1))).state.x.cents == 104
    )
