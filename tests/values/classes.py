"""Classes with what makes a value hard to save, and sample values of them."""

from __future__ import annotations

import re
import threading
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import IntEnum, StrEnum
from fractions import Fraction
from functools import cached_property
from ipaddress import IPv4Address
from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy
from langchain_core import messages as lc
from langchain_core.documents import Document
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    FutureDatetime,
    HttpUrl,
    PrivateAttr,
    RootModel,
    field_serializer,
    field_validator,
)

from tests.user_types import (
    Access,
    Author,
    Colour,
    Editor,
    Handle,
    Point,
    Point3,
    Shape,
)

T = TypeVar("T")
BERLIN = ZoneInfo("Europe/Berlin")
TWICE = datetime(2026, 10, 25, 2, 30, tzinfo=BERLIN, fold=1)


class Level(IntEnum):
    LOW = 1


class Word(StrEnum):
    UP = "up"


class Name(str):
    pass


class Money(Decimal):
    pass


class Stamp(datetime):
    pass


class Pair(NamedTuple):
    left: Any
    right: int = 0


@dataclass
class Holder:
    anything: Any = None
    when: datetime | None = None
    count: int = 0
    ratio: float = 0.0
    either: Point | Shape | list[Point] | str = ""
    items: Sequence[Point] = ()
    table: Mapping[Colour, date] = field(default_factory=dict)

    @cached_property
    def slow(self):
        return object()


@dataclass
class Doubling:
    cents: int
    times: InitVar[int] = 2
    label: str = field(init=False)

    def __post_init__(self, times):
        self.cents *= times
        self.label, self.note = f"{self.cents}c", (times,)


@dataclass
class Guarded:
    name: str

    def __post_init__(self):
        self.lock = threading.Lock()


@dataclass
class Metered:
    def __post_init__(self):
        self.meter = Handle(0)


@dataclass
class Declined(Exception):
    code: int


class Patch(BaseModel):
    name: str | None = None
    email: str | None = None
    when: datetime | None = None
    anything: Any = None

    @cached_property
    def slow(self):
        return object()


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")
    account: str = "none"
    _seen: list = PrivateAttr(default_factory=list)


class Offer(BaseModel):
    until: FutureDatetime
    cents: Annotated[int, AfterValidator(lambda cents: cents * 2)]


class Rich(BaseModel):
    title: str = Field(alias="Title")
    colour: Colour
    link: HttpUrl
    raw: bytes
    wait: timedelta
    by_number: dict[int, Author]
    either: Author | Patch | int
    tags: set[str]
    level: Literal[Level.LOW, "high"] = Level.LOW


class Priced(BaseModel):
    cents: int

    @field_serializer("cents")
    def _euros(self, cents):
        return cents / 100

    @field_validator("cents", mode="before")
    @classmethod
    def _cents(cls, value):
        return round(value * 100) if isinstance(value, float) else value


class Search(BaseModel):
    pattern: re.Pattern
    most: int = 1


class Box(BaseModel, Generic[T]):
    item: T


class Tree(BaseModel):
    branches: list[Branch] = []


class Branch(BaseModel):
    tree: Tree | None = None
    grown: date


class Days(RootModel[list[date]]):
    pass


class Note(lc.HumanMessage):
    page: int = 0


DateBox = Box[date]


def changed(value, **attributes):
    for name, part in attributes.items():
        setattr(value, name, part)
    return value


PARTS = [
    *(Money("1.50"), Stamp(2026, 10, 25, 2, 30, tzinfo=BERLIN, fold=1)),
    *(None, True, 1, 1.0, -0.0, float("inf"), 10**30, "1", "inf", b"\xff", 2j),
    *(Decimal("1.10"), Decimal("1E+3"), Fraction(1, 3), UUID(int=7), Path("a/b")),
    *(TWICE, TWICE.replace(fold=0), TWICE.replace(tzinfo=None), TWICE.timetz()),
    datetime(2026, 1, 1, tzinfo=timezone(timedelta(hours=-3), "a]b")),
    Patch(when="2026-01-01T00:00:00+02:00").when,
    *(datetime.min.replace(tzinfo=UTC), date.max, time(8), timedelta(-1, 1, 1)),
    *((), (1, [2, (3,)]), {"b": 1, "a": 2}, {1: "a", "1": "b", (1, None): "c"}),
    *({"$class": "tuple", "$value": [1]}, [0, "a"], {"x", "y", "z", 1, ("w", 2)}),
    *(frozenset({frozenset("abc"), frozenset("de")}), OrderedDict(b=1, a=2)),
    *(Counter("aab"), defaultdict(list, a=[1]), deque([1]), MappingProxyType({"a": 1})),
    *(Colour.RED, Access.READ | Access.WRITE, Level.LOW, Word.UP, Name("n")),
    *(numpy.float32(0.1), numpy.float64(0.5), numpy.int64(3), numpy.bool_(True)),
    *(Pair((1,)), Point3(1, 2.0, True), Editor(name="n"), IPv4Address("192.0.2.1")),
]
OBJECTS = [
    Holder(when=TWICE, count=True, ratio=1, items=[Point(1), Point3(2)]),
    Holder(when=date.min, count="3", ratio="inf", table={Colour.RED: date.min}),
    *(Holder(either=x) for x in (Point(1), Shape(()), [Point(1)], [0, "a"], "a", 7)),
    *(Doubling(5, 3), Guarded("g"), Declined(3), changed(Holder(), added=(1,))),
    *(Patch(email="a"), Patch(name=None), Patch(when=TWICE), Priced(cents=150)),
    changed(Patch(), name=5, when="soon"),
    changed(Open(other=(1,), more=TWICE), _seen=[date.min]),
    Offer(until=datetime(2999, 1, 1, tzinfo=UTC), cents=5),
    Offer.model_construct(until=datetime(2001, 1, 1, tzinfo=UTC), cents=5),
    Rich(
        Title="t",
        colour=Colour.RED,
        link="https://example.org/a",
        raw=b"\xff",
        wait=timedelta(days=400),
        by_number={2: Editor(name="e"), 1: Author(name="a")},
        either=Patch(),
        tags={"x", "y", "z"},
    ),
    *(Search(pattern="a+"), DateBox(item=date.min), Days([date.min])),
    Tree(branches=[Branch(tree=Tree(), grown=date.min)]),
]
_CALL = {"name": "look", "args": {"z": 1, "a": [1.0]}, "id": "1"}
_USAGE = {"input_tokens": 1, "output_tokens": 2, "total_tokens": 3}
_FOUND = Document("text", metadata={"day": date.min}, id="d")
MESSAGES = [
    lc.SystemMessage("Be brief.", id="s"),
    lc.HumanMessage([{"type": "text", "text": "hi"}, "there"], id="h", mood="calm"),
    lc.AIMessage("", tool_calls=[_CALL], usage_metadata=_USAGE, id="a"),
    lc.AIMessage("{}", additional_kwargs={"parsed": Patch(when=TWICE)}, id="p"),
    lc.ToolMessage("1", tool_call_id="1", artifact=([_FOUND], date.max), id="t"),
    lc.ChatMessage("c", role="critic", id="c"),
    lc.FunctionMessage("f", name="f", id="f"),
    lc.AIMessageChunk(
        "",
        tool_call_chunks=[{"name": "f", "args": '{"a', "id": "1", "index": 0}],
        id="k",
    ),
    lc.HumanMessageChunk("h", id="k"),
    lc.SystemMessageChunk("s", id="k"),
    lc.ToolMessageChunk("t", tool_call_id="1", id="k"),
    lc.ChatMessageChunk("c", role="critic", id="k"),
    lc.FunctionMessageChunk("f", name="f", id="k"),
    Note("n", page=2, id="n"),
]


def observe(value):
    """All that a program can see of a value, worked out with no code of the runtime's."""
    cls = type(value)
    if isinstance(value, BaseModel):
        parts = (value.__dict__, value.model_extra, value.__pydantic_private__)
        return cls, value.model_fields_set, observe(parts)
    if hasattr(value, "__dataclass_fields__"):
        return cls, observe(dict(sorted(vars(value).items())))
    if isinstance(value, Mapping):
        factory = getattr(value, "default_factory", None)
        return cls, factory, [*map(observe, value.items())]
    if isinstance(value, set | frozenset):
        return cls, sorted(repr(observe(item)) for item in value)
    if isinstance(value, list | tuple | deque):
        return cls, [*map(observe, value)]
    if isinstance(value, datetime) and isinstance(value.tzinfo, ZoneInfo):
        return cls, value.isoformat(), value.fold, value.tzinfo.key
    return cls, "" if cls is type(threading.Lock()) else repr(value)
