"""Which way a new value moves a slot."""

from collections.abc import Iterator
from enum import Enum, auto

from gen.langgraph.api import is_call_of
from gen.langgraph.checks.loops.slots import (
    Slot,
    collection_of,
    method_of,
    number_of,
    parts,
    slot_of,
    slots_in,
)
from gen.langgraph.python.choices import cases
from gen.langgraph.python.values import (
    ABSENT,
    Call,
    Condition,
    Const,
    Instance,
    Items,
    Mapping,
    Operation,
    Value,
    last_name,
)


class Way(Enum):
    """How a number or a collection's size changes."""

    UP = auto()
    DOWN = auto()
    EITHER = auto()  # it may be either, as far as can be told
    SAME = auto()
    FIXED = auto()  # set to a constant
    FRESH = auto()  # set to something that owes nothing to its old value


def inner_values(
    value: Value, outer: Condition, slot: Slot, depth: int
) -> Iterator[tuple[Value, Condition]]:
    """What the slot gets when the first `depth` names of its path are given this value."""
    holder = slot._replace(path=slot.path[:depth])
    for leaf, when in cases(value, outer):
        if holder == slot:
            yield leaf, when
        elif slot_of(leaf) != holder:
            fields, others = _fields(leaf)
            found = fields.get(slot.path[depth], ABSENT)
            for inner, then in cases(found, when):
                if inner is not ABSENT:
                    yield from inner_values(inner, then, slot, depth + 1)
                elif not others:
                    yield ABSENT, then
                elif not any(slot_of(other) == holder for other in others):
                    yield others[-1], then


def _fields(record: Value) -> tuple[dict[str, Value], list[Value]]:
    """Those that are named, and where the others come from."""
    match record:
        case Mapping():
            return record.entries, [entry.value for entry in record.rest]
        case Instance():
            return record.attributes, [record] * record.unread
        case Const():
            return {}, []
        case Call(function, given) if last_name(function) == "replace":
            return dict(given.named), list(given.positional)
        case Call(_, given) if method := method_of(record):
            if isinstance(update := given.named.get("update"), Mapping):
                return update.entries, [method[0]]
    return {}, [record]


def way_of(value: Value, slot: Slot) -> Way:
    if slot_of(value) == slot:
        return Way.SAME
    match value:
        case Operation("+" | "|", (old, more)) | Operation("+" | "|", (more, old)) if (
            slot_of(old) == slot
        ):
            return way_added(more, Way.EITHER)
        case Operation("-", (old, less)) if slot_of(old) == slot:
            return Way.DOWN if (number_of(less) or 0) > 0 else Way.EITHER
        case Operation("item", (old, Operation("slice"))) if slot_of(old) == slot:
            return Way.DOWN
        case Items(entries) if collection_of(value) == slot:
            return Way.EITHER if all(x.loop for x in entries) else Way.UP
        case Const() | Items([]):
            return Way.FIXED
    return Way.EITHER if _may_count(value, slot) else Way.FRESH


def _may_count(value: Value, slot: Slot) -> bool:
    """Whether it comes from the slot's old value, or from another that may be counting."""
    match value:
        case Operation("item" | "attribute", (Call() as call, Const(name))):
            # `subgraph.invoke(state)["count"]`
            if name == slot.path[-1] and _is_given(call, slot):
                return True
        case Operation("so far"):
            return True
        case Operation("+" | "-" | "*" | "min" | "max", operands):
            return any(_may_count(x, slot) for x in operands)
        case Operation("len" | "sum", (items,)):
            return collection_of(items) is not None
    return slot_of(value) is not None or any(map(slot.overlaps, slots_in(value)))


def _is_given(call: Call, slot: Slot) -> bool:
    return any(
        isinstance(x, Mapping) and bool(x.rest or slot.path[0] in x.entries)
        for x in call.arguments.values
    )


def way_added(value: Value, otherwise: Way = Way.UP) -> Way:
    if any(is_call_of(x, "RemoveMessage", "Overwrite") for x in parts(value)):
        return Way.EITHER
    if (number := number_of(value)) is not None and isinstance(value, Const):
        return Way.UP if number > 0 else Way.DOWN if number < 0 else Way.SAME
    match value:
        case Items(entries):
            return Way.UP if entries else Way.SAME
        case Operation("negative"):
            return Way.DOWN
    return otherwise
