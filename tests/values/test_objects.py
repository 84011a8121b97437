"""An imported value comes back the same, or is refused by the path of the part."""

import copy
import dataclasses
import json
import sys
from collections import defaultdict, deque
from datetime import UTC, date, datetime, timedelta, tzinfo
from enum import Enum
from typing import Any

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core import messages as lc
from pydantic import ConfigDict, Field, PrivateAttr, create_model

from gen.runtime.readonly import ReadOnlyList
from gen.runtime.values.wording import Refused
from tests import user_types as user
from tests.support import ROOT, succeed
from tests.values import classes as c
from tests.values.support import kind_of, opened, saved

HOLDERS = {
    "dataclass": lambda part: c.Holder(anything=part),
    "wrong annotation": lambda part: c.Holder(count=part, ratio=part, either=part),
    "model": lambda part: c.Patch(anything=part),
    "model made invalid": lambda part: c.changed(c.Patch(), name=part, when=part),
    "extra": lambda part: c.changed(c.Open(extra=part), _seen=part),
    "artifact": lambda part: lc.ToolMessage("", tool_call_id="1", artifact=part),
}


def assert_survives(value, hint=None):
    kind = kind_of(hint or type(value))
    text = saved(kind, value)
    back = opened(kind_of(hint or type(value)), text)
    assert c.observe(back) == c.observe(value), text
    assert saved(kind, back) == text


@pytest.mark.parametrize("holder", HOLDERS)
def test_any_part_comes_back_the_same_wherever_it_is(holder):
    for part in (*c.PARTS, *c.OBJECTS, *c.MESSAGES, ReadOnlyList([1])):
        assert_survives(HOLDERS[holder](part))


@pytest.mark.parametrize("value", c.OBJECTS, ids=lambda value: type(value).__name__)
def test_an_object_comes_back_the_same(value):
    assert_survives(value)


@pytest.mark.parametrize("hint", [lc.BaseMessage, lc.AnyMessage], ids=["base", "any"])
def test_every_message_comes_back_the_same(hint):
    for message in (*c.MESSAGES, lc.AIMessage("an id is made for me")):
        assert_survives(message, hint)
    assert_survives(lc.RemoveMessage(id="r"), lc.BaseMessage)


NESTED = st.recursive(
    st.sampled_from(c.PARTS) | st.text() | st.floats() | st.timedeltas(),
    lambda inner: st.lists(inner, max_size=3)
    | st.tuples(inner, inner)
    | st.dictionaries(st.sampled_from(["a", "$class", "$set", 1, None]), inner)
    | st.builds(lambda hold, x: HOLDERS[hold](x), st.sampled_from([*HOLDERS]), inner),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(NESTED)
def test_parts_survive_at_any_depth(part):
    assert_survives(c.Holder(part))


def test_values_that_differ_have_different_texts():
    values = [hold(x) for hold in HOLDERS.values() for x in c.PARTS]
    values = [c.changed(x, id="1") if hasattr(x, "id") else x for x in values]
    assert len({saved(kind_of(object), value) for value in values}) == len(values)


def test_reading_a_cached_property_changes_nothing():
    for value in (c.Holder(), c.Patch()):
        before = saved(kind_of(type(value)), value)
        assert value.slow and saved(kind_of(type(value)), value) == before


def test_every_edit_in_place_changes_the_text():
    value, kind = c.Open(tags={"a"}), kind_of(c.Open)
    texts = {saved(kind, value)}
    for number, edit in enumerate(
        (
            lambda: setattr(value, "account", "none"),  # now it counts as set
            lambda: value.tags.add("b"),
            lambda: value._seen.append(1),
            lambda: value._seen.__setitem__(0, True),
            lambda: setattr(value, "more", None),
        )
    ):
        edit()
        texts.add(saved(kind, value))
        assert len(texts) == number + 2


def test_the_text_is_the_same_in_any_process():
    code = """
from tests.values import classes as c, support as s
for value in (*c.PARTS, *c.OBJECTS, *c.MESSAGES):
    print(s.saved(s.kind_of(c.Holder), c.Holder(value)))
"""
    one, other = (
        succeed(sys.executable, "-c", code, cwd=ROOT, env={"PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    )
    assert one == other and one.count("\n") > len(c.PARTS)


def test_ordinary_values_are_plain_json():
    shape = user.Shape((user.Point(1),), user.Colour.RED)
    assert json.loads(saved(kind_of(user.Shape), shape)) == {
        "corners": [{"x": 1, "y": 0.0}],
        "colour": "RED",
        "made": "2026-01-02",
        "price": "1.10",
        "labels": {},
        "centre": "none",
        "extra": None,
    }
    assert saved(kind_of(user.Author), user.Author(name="n")) == '{"name": "n"}'


class Summer(tzinfo):
    def utcoffset(self, when):
        return timedelta(hours=1)


def local():
    return dataclasses.make_dataclass("Local", ["x"])(1)


def endless():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("part", "words"),
    [
        ({"k": [print]}, "at `anything['k'][0]`, builtin_function_or_method is no"),
        (
            c.Holder(when=datetime(2026, 1, 1, tzinfo=Summer())),
            "`anything.when`, its z",
        ),
        (local(), "Local could not be found again"),
        (deque([], 3), "`maxlen`"),
        (defaultdict(lambda: 1), "factory"),
        (c.changed(c.Name("n"), more=1), "attributes of this Name"),
        (c.changed(c.Open(), _seen=[len]), "`anything._seen[0]`"),
        (c.changed(c.Guarded("g"), more=1), "`anything.lock`"),
        (c.changed(c.Metered(), meter=user.Handle(1)), "`anything.meter`"),
        (c.changed(c.Money(1), currency="EUR"), "would not come back the same"),
        (endless(), "holds itself"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_would_not_come_back_is_refused_by_its_path(part, words):
    for holder in (c.Holder, c.Patch):
        with pytest.raises(Refused, match="cannot be saved as Mine") as error:
            saved(kind_of(holder), holder(anything=part))
        assert words in str(error.value)


@pytest.mark.parametrize(
    "name", ["this:s", "tabnanny:NannyNag", "os:system", "eval", 1]
)
def test_stored_data_imports_and_calls_nothing(name):
    before, data = set(sys.modules), {"anything": {"$class": name, "$value": "1"}}
    with pytest.raises(Refused, match="is not loaded"):
        kind_of(c.Holder).decode(data)
    assert not {"this", "tabnanny"} & (set(sys.modules) - before)


def test_pydantics_own_json_cannot_hide_a_lost_zone():
    with pytest.raises(Refused, match="at `when`, its zone, a Summer"):
        saved(kind_of(c.Patch), c.Patch(when=datetime(2026, 1, 1, tzinfo=Summer())))


def test_a_loaded_class_is_not_built_unless_it_is_data(tmp_path):
    part = {"$class": "_io:FileIO", "$value": str(tmp_path)}
    with pytest.raises(Refused, match="FileIO is no dataclass"):
        kind_of(c.Holder).decode({"anything": part})


def test_messages_open_in_a_process_that_loaded_only_their_base():
    messages = [m for m in c.MESSAGES if m.id not in ("p", "n")]
    texts = [saved(kind_of(lc.BaseMessage), message) for message in messages]
    code = """
import sys
from langchain_core.messages import BaseMessage
from tests.values.support import kind_of, opened, saved
kind = kind_of(BaseMessage)
for line in sys.stdin:
    print(saved(kind, opened(kind, line)))
"""
    said = succeed(sys.executable, "-c", code, cwd=ROOT, input="\n".join(texts))
    assert said.splitlines() == texts


def as_dataclass(**fields):
    rows = [(name, hint, default) for name, (hint, default) in fields.items()]
    return dataclasses.make_dataclass("Payout", rows)


def as_model(**fields):
    return create_model("Payout", **fields)


def as_open_model(**fields):
    return create_model("Payout", __config__=ConfigDict(extra="allow"), **fields)


def as_aliased_model(**fields):
    config = ConfigDict(alias_generator=str.upper, populate_by_name=True)
    return create_model("Payout", __config__=config, **fields)


def format_1(value):
    if dataclasses.is_dataclass(value):
        return json.dumps(dataclasses.asdict(value))
    return value.model_dump_json(by_alias=True, round_trip=True)


@pytest.mark.parametrize("old_format", [False, True])
@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize(
    "make", [as_dataclass, as_model, as_open_model, as_aliased_model]
)
def test_a_class_may_gain_an_attribute_but_not_lose_one(make, nested, old_format):
    def reopen(**fields):
        old, new = make(account=(str, ""), cents=(int, 0)), make(**fields)
        value = old(account="c7", cents=5)
        if nested:
            old, new = make(inner=(old, None)), make(inner=(new, None))
            value = old(inner=value)
        text = format_1(value) if old_format else saved(kind_of(old), value)
        back = opened(kind_of(new), text)
        return back.inner if nested else back

    back = reopen(
        account=(str, ""), cents=(int, 0), tier=(user.Colour, user.Colour.RED)
    )
    assert (back.account, back.cents, back.tier) == ("c7", 5, user.Colour.RED)
    with pytest.raises(Refused, match="(?i)account"):
        reopen(payee=(str, ""), cents=(int, 0))
    if not (old_format and make is as_open_model):  # there it is kept, as an extra
        with pytest.raises(Refused, match="(?i)account"):
            reopen(cents=(int, 0))


def test_other_changes_of_a_class():
    def reopen(value, new):
        return opened(kind_of(new), saved(kind_of(type(value)), value))

    with pytest.raises(Refused, match="`_seen` is not an attribute"):
        reopen(c.Open(), as_open_model(account=(str, "")))
    with pytest.raises(Refused, match="`more` is not an attribute"):
        reopen(as_open_model()(more=1), as_model())
    with pytest.raises(Refused, match="at `name`, expected int"):
        reopen(user.Author(name="n"), as_model(name=(int, 0)))
    with pytest.raises(Refused, match="`age` of Payout has no default"):
        reopen(user.Author(name="n"), as_model(name=(str, ""), age=(int, Field())))
    with pytest.raises(Refused, match="'RED' is not a member"):
        reopen(user.Colour.RED, Enum("Colour", {"CRIMSON": "RED"}))
    assert reopen(as_open_model()(more=1), as_model(more=(int, 0))).more == 1
    wider = as_model(day=(date | int, 0))
    assert reopen(as_model(day=(date, None))(day=date.min), wider).day == date.min

    class Private(c.Offer):
        _seen: list = PrivateAttr(default_factory=list)

    back = reopen(c.Offer(until=datetime(2999, 1, 1, tzinfo=UTC), cents=5), Private)
    assert (back.cents, back._seen) == (10, [])


@pytest.mark.parametrize(
    "value",
    [
        c.Priced(cents=150),
        c.Days([date.min]),
        c.Search(pattern="a+"),
        c.Offer.model_construct(until=datetime(2001, 1, 1, tzinfo=UTC), cents=5),
        c.Open(account="a", more=[1]),
        next(x for x in c.OBJECTS if isinstance(x, c.Rich)).model_copy(
            update={"raw": b"a", "by_number": {1: user.Author(name="a")}, "either": 1}
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_model_of_format_1_opens(value):
    assert opened(kind_of(type(value)), format_1(value)) == value


def test_a_dataclass_of_format_1_opens():
    point = {"x": 1, "y": 2}
    data = {"count": "3", "either": [2, [point]], "table": [["RED", "0001-01-01"]]}
    assert kind_of(c.Holder).decode(data) == c.Holder(
        count="3", either=[user.Point(1, 2)], table={user.Colour.RED: date.min}
    )
    assert kind_of(user.Point | str).decode([0, point]) == user.Point(1, 2)
    back = kind_of(c.Doubling).decode({"cents": 0})
    assert (back.cents, back.label, back.note) == (0, "0c", (2,))


def test_what_a_person_writes_goes_through_the_validators():
    offer = {"until": "2999-01-01T00:00:00Z", "cents": 5}
    assert kind_of(c.Offer).parse(offer).cents == 10
    assert kind_of(c.Doubling).parse({"cents": 5}).cents == 10
    assert kind_of(user.Colour).parse(1) is user.Colour.RED
    human = kind_of(lc.AnyMessage).parse({"type": "human", "content": "hi"})
    assert type(human) is lc.HumanMessage
    with pytest.raises(Refused, match="future"):
        kind_of(c.Offer).parse(offer | {"until": "2001-01-01T00:00:00Z"})


def test_the_data_shares_nothing_with_the_value():
    value = c.Patch(anything={"a": [1]})
    data = kind_of(c.Patch).encode(value)
    before = copy.deepcopy(data)
    value.anything["a"].append(2)
    kind_of(c.Patch).decode(data).anything["a"].append(3)
    assert data == before


def test_a_type_must_be_a_class():
    for hint in (Any, print, 3):
        with pytest.raises(TypeError, match="must be imported from a class"):
            kind_of(hint)
