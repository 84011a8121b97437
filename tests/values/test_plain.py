"""Copies of stored values, numpy's scalars, and defaults that hold records."""

import copy
import pickle

import numpy
import pytest

from tests.runtime.test_values import SPEC
from tests.support import build


def test_a_copy_of_a_stored_value_is_plain_and_that_of_a_run_is_not():
    m = build(SPEC)
    run = m.start(m.State(rows=[[1]], items={"a": {"name": "a"}}, blob={"k": [{}]}))
    before, state = m.dumps(run), run.state
    copy.copy(state.rows).append([])
    copy.copy(state.items).clear()
    copy.deepcopy(state.rows)[0].append(2)
    copy.deepcopy(state.blob)["k"][0]["x"] = 1
    copy.deepcopy(state.items)["a"].tags.append("t")
    assert m.dumps(run) == before
    edited = copy.deepcopy(state)
    edited.rows.append([2])
    for twin in (
        copy.deepcopy([state.rows, run])[1],
        pickle.loads(pickle.dumps(run)),
        m.start(edited),
    ):
        with pytest.raises(TypeError, match="read-only"):
            twin.state.rows[0].append(2)


def test_numpy_scalars_are_stored_as_plain_values():
    m, one = build(SPEC), numpy.int64(1)
    given = {
        "n": numpy.uint8(7),
        "x": numpy.float32(0.5),
        "flag": numpy.bool_(True),
        "text": numpy.str_("a"),
        "face": one,
        "rows": [[one]],
        "blob": [one, numpy.float16(2), numpy.float64(3), numpy.bool_(False)],
    }
    state = m.step(m.start(), "set", given).state
    stored = [getattr(state, name) for name in given]
    assert repr(stored) == "[7, 0.5, True, 'a', 1, [[1]], [1, 2.0, 3.0, False]]"
    for wrong in (
        {"n": numpy.bool_(True)},
        {"n": numpy.float32(1)},
        {"n": numpy.array([1])},
        {"n": numpy.timedelta64(1, "s")},
        {"x": numpy.float32("nan")},
        {"flag": one},
    ):
        assert m.step(m.start(), "set", wrong).rejected


@pytest.mark.parametrize("field", ["home", "Address"])
def test_a_default_may_hold_a_record_that_is_declared_later(field):
    m = build(f"""
        kind: machine
        types:
          Order:
            ship_to: {{type: Address, default: {{}}}}
            stops: {{type: "list[Address]", default: [{{city: B}}]}}
          Address: {{city: {{type: str, default: A}}}}
        state:
          order: {{type: Order, default: {{}}}}
          {field}: {{type: Address | None, default: {{}}}}
        start: a
        nodes: {{a: {{on: {{end: b}}}}, b: {{terminal: success}}}}
    """)
    state = m.start().state
    assert state.order.ship_to == getattr(state, field) == m.Address(city="A")
    assert state.order.stops == [m.Address(city="B")]
