"""Picking one item from a known list: by `next`, by `max`, or by chance."""

from gen.langgraph.python import containers
from gen.langgraph.python.choices import both, choose, given, present, truth
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import Trace
from gen.langgraph.python.values import (
    ABSENT,
    Arguments,
    Const,
    Entry,
    Items,
    Mapping,
    Unknown,
    Value,
    text_of,
)

_MAX_OPTIONS = 40


def call(trace: Trace, name: str, arguments: Arguments, place: Place) -> Value | None:
    """None if the function is not one of these, or the items are not known."""
    values = arguments.positional
    numbers = [x.value for x in values if isinstance(x, Const) and type(x.value) is int]
    match name, values:
        case "min" | "max", [_, _, *_] if (
            len(numbers) == len(values) and not arguments.named
        ):
            return Const(min(numbers) if name == "min" else max(numbers), place)
        case "min" | "max" | "random.choice", [Items() | Mapping() as known]:
            return any_name(trace, known, place)
        case "next", [Items() as known, *default] if _is_made_here(place):
            return _first(known.entries, [*default, ABSENT][0])
    return None


def _is_made_here(call: Place) -> bool:
    """An iterator with a name may have been advanced already."""
    return not any(hasattr(x, "id") for x in getattr(call.node, "args", [])[:1])


def any_name(trace: Trace, known: Value, place: Place) -> Value | None:
    """One of its items, if they are all text."""
    options = containers.entries(trace, known, place)
    if len(options) > _MAX_OPTIONS or not all(text_of(x.value) for x in options):
        return None
    picked = [
        x._replace(when=both(x.when, truth(Unknown("it is picked", place))))
        for x in options
    ]
    return _first(picked, ABSENT)


def _first(entries: list[Entry], default: Value) -> Value | None:
    if len(entries) > _MAX_OPTIONS or any(entry.loop for entry in entries):
        return None
    found = default
    for value, when, _ in reversed(entries):
        found = choose(when, value, found)
    return None if found is ABSENT else given(found, present(found))
