"""Slots: the places where a value is kept from one turn of a loop to the next."""

from collections.abc import Iterator
from typing import NamedTuple

from gen.langgraph.python.values import (
    Call,
    Choice,
    Class,
    Const,
    Items,
    Key,
    Mapping,
    Operation,
    Setting,
    Value,
    is_none,
    last_name,
    text_of,
    walk,
)
from gen.langgraph.tools import invoked

_COPIES = ("copy", "model_copy", "dict", "model_dump")
_CLOCKS = ("time", "monotonic", "perf_counter", "now", "utcnow")


class Slot(NamedTuple):
    """`state["a"]["b"]` has the path `("a", "b")`, and so has `state.a.b`."""

    path: tuple[str, ...]
    in_state: bool = True  # or else it is a global, or on `self`

    def __str__(self) -> str:
        return ".".join(self.path)

    def holds(self, other: "Slot") -> bool:
        """Whether the other is this slot, or lies inside it."""
        return self == (other.path[: len(self.path)], other.in_state)

    def overlaps(self, other: "Slot") -> bool:
        return self.holds(other) or other.holds(self)


STEP = Slot(("langgraph_step",), in_state=False)
CLOCK = Slot(("the time",), in_state=False)


def method_of(value: Value) -> tuple[Value, str] | None:
    """`(x, "pop")` for `x.pop()`."""
    match value:
        case Call(Operation("attribute", (owner, Const(str(name))))):
            return owner, name
    return None


def slot_of(value: Value) -> Slot | None:
    """The slot that this term reads, perhaps through a copy."""
    match value:
        case Key(name):
            return Slot((name,))
        case Setting(name) | Operation("attribute", (Class(), Const(str(name)))):
            return Slot((name,), in_state=False)
        case Operation("item" | "attribute", (owner, Const(str(name)))):
            return _inside(owner, name)
        case Operation("int" | "float", (inner,)):
            return slot_of(inner)
        case Operation("item", (inner, Operation("slice", ends))) if all(
            map(is_none, ends)
        ):
            return slot_of(inner)
        case Call(function) if last_name(function) in _CLOCKS:
            return CLOCK
        case Call(function, given) if last_name(function) == "getattr":
            return _inside(given.get(0), text_of(given.get(1)))
        case Call(_, given) if method := method_of(value):
            if method[1] in ("get", "setdefault"):
                return _inside(method[0], text_of(given.get(0)))
            if method[1] in _COPIES and "update" not in given.named:
                return slot_of(method[0])
    return None


def _inside(owner: Value | None, name: str | None) -> Slot | None:
    if name == STEP.path[0]:
        return STEP
    outer = owner and slot_of(owner)
    return outer._replace(path=(*outer.path, name)) if outer and name else None


def number_of(value: Value) -> float | None:
    """A literal number, or the one that a setting starts with."""
    match value:
        case Const(int(number) | float(number)) if not isinstance(number, bool):
            return number
        case Setting(_, first):
            return number_of(first)
    return None


def parts(value: Value) -> Iterator[Value]:
    """The term and all that it is made of, as far as slots and a model's answers."""
    return walk(value, lambda part: () if slot_of(part) else _made_of(part))


def _made_of(value: Value) -> list[Value]:
    match value:
        case Operation(_, operands):
            return list(operands)
        case Choice(_, yes, no):
            return [yes, no]
        case Call(function, given) if not invoked(value):
            method = method_of(value)
            return [method[0] if method else function, *given.values, *given.unread]
        case Items(entries):
            loops = [entry.loop.over for entry in entries if entry.loop]
            return [entry.value for entry in entries] + loops
        case Mapping():
            return [*value.entries.values(), *(entry.value for entry in value.rest)]
    return []


def slots_in(value: Value) -> set[Slot]:
    return set(filter(None, map(slot_of, parts(value))))


def collection_of(value: Value) -> Slot | None:
    """The slot whose items these are, or some of them."""
    match value:
        case Items(entries):
            loops = (collection_of(x.loop.over) for x in entries if x.loop)
            return next(filter(None, loops), None)
        case Operation("item", (whole, Operation("slice"))):
            return collection_of(whole)
        case Call(function, given) if last_name(function) in (
            "reversed",
            "sorted",
            "filter",
            "enumerate",
        ):
            return next(filter(None, map(collection_of, given.positional)), None)
        case Call() if (method := method_of(value)) and method[1] in (
            "keys",
            "values",
            "items",
        ):
            return collection_of(method[0])
    return slot_of(value)
