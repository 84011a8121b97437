"""Types and reducers of the kind that a program brings with it."""

from __future__ import annotations

import threading
import uuid
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from enum import Enum, Flag
from typing import Any

from langchain_core.messages import message_to_dict, messages_from_dict
from pydantic import BaseModel, Field


class Colour(Enum):
    RED = 1
    BLUE = 2


class Access(Flag):
    READ = 1
    WRITE = 2


@dataclass(frozen=True)
class Point:
    x: float
    y: float = 0.0


@dataclass(frozen=True)
class Point3(Point):
    z: float = 0.0


@dataclass
class Shape:
    corners: tuple[Point, ...]
    colour: Colour | None = None
    made: date = date(2026, 1, 2)
    price: Decimal = Decimal("1.10")
    labels: dict[int, set[str]] = field(default_factory=dict)
    centre: Point | str = "none"
    extra: Any = None


class Author(BaseModel):
    name: str


class Editor(Author):
    desk: str = "news"


class Document(BaseModel):
    title: str = Field(alias="Title")
    author: Author
    pages: tuple[int, ...] = ()


class Handle:
    def __init__(self, number: int) -> None:
        self.number = number


def dump_handle(handle: Handle) -> int:
    return handle.number


def dump_message(message: Any) -> Any:
    return message_to_dict(message)


def load_message(data: Any) -> Any:
    return messages_from_dict([data])[0]


def union(old: Any, new: Any) -> Any:
    if "boom" in new:
        raise KeyError("boom")
    return 7 if "junk" in new else sorted({*old, *new})


class Order(BaseModel):
    cents: int


class Unsavable:
    """It has no JSON, and a part that not even pickle can read."""

    def __init__(self, cents: int) -> None:
        self.cents, self.lock, self.hook = cents, threading.Lock(), lambda: None
        self.me = self


def newest(old: Any, new: Any) -> Any:
    return new or old


def last_three(old: Any, new: Any) -> Any:
    return [*old, *new][-3:]


def stamped(old: Any, new: Any) -> Any:
    return [*old, *(f"{text} {uuid.uuid4()}" for text in new)]


def add_in_place(old: Order, new: Order) -> Order:
    old.cents += new.cents
    return old
