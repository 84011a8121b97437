"""Dicts and records: their keys and their methods."""

import ast

from gen.langgraph.python import (
    containers,
    operators,
)
from gen.langgraph.python.choices import (
    any_of,
    both,
    cases,
    choose,
    either,
    given,
    leaves,
    mapped,
    present,
    truth,
)
from gen.langgraph.python.effort import meter
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import Read, Trace
from gen.langgraph.python.values import (
    ABSENT,
    NONE,
    TRUE,
    Argument,
    Arguments,
    Condition,
    Const,
    Entry,
    Items,
    Loop,
    Mapping,
    Value,
    text_of,
)

_MAX_TABLE = 40  # keys that are each tried, when the one asked for is opaque


def view(trace: Trace, mapping: Mapping, part: str, place: Place) -> list[Entry]:
    def shown(key: Value, value: Value) -> Value:
        pair = Items([Entry(key), Entry(value)])
        return {"keys": key, "values": value, "items": pair}[part]

    found = []
    for key, value in mapping.entries.items():
        name, when = Const(key, mapping.places[key]), present(value)
        found.append(Entry(shown(name, given(value, when)), when))
    for other, when, _ in mapping.rest:
        key = trace.operation("element", place, other)
        value = trace.operation("item", place, other, key)
        found.append(Entry(shown(key, value), when, Loop(other, place)))
    return found


def look_up(
    trace: Trace, mapping: Mapping, key: Value, default: Value | None, place: Place
) -> Value:
    """`mapping.get(key, default)`, or with no default `mapping[key]`."""
    if isinstance(key, Const):
        found = trace.now(mapping.entries.get(key.value, ABSENT))
    elif len(mapping.entries) > _MAX_TABLE:
        return trace.operation("item", place, mapping, key)
    else:
        found = ABSENT
        tests = _is_each_key(trace, mapping, key, place)
        for value, is_it in reversed(
            [*zip(mapping.entries.values(), tests, strict=True)]
        ):
            found = choose(is_it, trace.now(value), found)
    if ABSENT not in leaves(found):
        return found
    if mapping.rest:
        default = _from_rest(trace, mapping, key, default, place)
    elif default is None and found is not ABSENT:
        return given(found, present(found))
    otherwise = default or trace.operation("item", place, mapping, key)
    return mapped(found, lambda leaf: otherwise if leaf is ABSENT else leaf)


def _is_each_key(
    trace: Trace, mapping: Mapping, key: Value, place: Place
) -> list[Condition]:
    equal = ast.Eq()
    return [
        operators.compare(trace, equal, key, Const(x), place) for x in mapping.entries
    ]


def _from_rest(
    trace: Trace, mapping: Mapping, key: Value, default: Value | None, place: Place
) -> Value:
    others = [entry.value for entry in mapping.rest]
    if not any(isinstance(other, Argument) for other in others):
        return trace.operation("item", place, others[-1], key)
    name = text_of(key)
    if len(others) == 1:
        trace.reads.append(Read(name, default, place, trace.when))
    if name is None or len(others) > 1:
        return trace.operation("item", place, mapping, key)
    return trace.key(name)


def has_key(trace: Trace, mapping: Mapping, key: Value, place: Place) -> Value | None:
    if not isinstance(key, Const):
        is_small = not mapping.rest and len(mapping.entries) <= _MAX_TABLE
        return any_of(_is_each_key(trace, mapping, key, place)) if is_small else None
    known = trace.now(present(mapping.entries.get(key.value, ABSENT)))
    if known is TRUE or not mapping.rest:
        return known
    value = _from_rest(trace, mapping, key, NONE, place)
    return either(known, truth(trace.operation("exists", place, value)))


def put(
    trace: Trace,
    mapping: Mapping,
    key: Value,
    value: Value,
    place: Place,
    when: Condition = TRUE,
) -> None:
    for at, then in cases(key, when):
        meter.spend()
        if isinstance(at, Const):
            old = mapping.entries.get(at.value, ABSENT)
            mapping.entries[at.value] = choose(then, value, old)
            mapping.places[at.value] = place
        else:
            mapping.rest.append(Entry(trace.operation("pair", place, at, value), then))


def merge(
    trace: Trace, mapping: Mapping, other: Value, place: Place, when: Condition = TRUE
) -> None:
    """`mapping.update(other)`."""
    for source, then in cases(other, when):
        if isinstance(source, Mapping):
            for key, value in [*source.entries.items()]:
                there = both(then, present(value))
                put(trace, mapping, Const(key), value, source.places[key], there)
            meter.spend(len(source.rest))
            mapping.rest += [Entry(x.value, both(then, x.when)) for x in source.rest]
        elif isinstance(source, Items):
            for pair, there, _ in source.entries:
                name, value = (
                    containers.item(trace, pair, Const(i), place) for i in (0, 1)
                )
                put(trace, mapping, name, value, place, both(then, there))
        elif not isinstance(source, Const):
            mapping.rest.append(Entry(source, then))


def as_mapping(trace: Trace, arguments: Arguments, place: Place) -> Mapping:
    """`dict(...)`."""
    made = Mapping()
    for other in (*arguments.positional, *arguments.unread):
        merge(trace, made, other, place)
    for name, value in arguments.named.items():
        put(trace, made, Const(name), value, place)
    return made


def method(
    trace: Trace, mapping: Mapping, name: str, arguments: Arguments, place: Place
) -> Value | None:
    """None if the method is not one that is followed."""
    key, default = arguments.get(0) or NONE, arguments.get(1, "default") or NONE
    if name in ("keys", "values", "items"):
        return Items(view(trace, mapping, name, place))
    if name in ("copy", "model_copy", "dict", "model_dump"):
        changes = arguments.get(None, "update") or NONE
        made = as_mapping(trace, Arguments((mapping, changes)), place)
        made.record = mapping.record if "copy" in name else None
        return made
    if name == "get":
        return trace.each_case(
            key, lambda at: look_up(trace, mapping, at, default, place)
        )
    if trace.is_shared(mapping):
        return None
    if name == "update":
        merge(trace, mapping, as_mapping(trace, arguments, place), place, trace.when)
        return NONE
    if name in ("setdefault", "pop") and isinstance(key, Const):
        found = look_up(trace, mapping, key, default, place)
        put(trace, mapping, key, ABSENT if name == "pop" else found, place, trace.when)
        return found
    if name == "clear" and not mapping.rest:
        for held, value in mapping.entries.items():
            mapping.entries[held] = trace.since(value, ABSENT)
        return NONE
    if name == "setdefault":
        containers.forget(trace, mapping, place)
    return None
