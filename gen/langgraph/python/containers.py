"""Lists, dicts and records: their items and their methods."""

import ast

from gen.langgraph.python import members, names, operators, sequences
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
    FALSE,
    NONE,
    TRUE,
    Argument,
    Arguments,
    Call,
    Class,
    Condition,
    Const,
    Entry,
    Instance,
    Items,
    Loop,
    Mapping,
    Operation,
    Unknown,
    Value,
    library_name,
    text_of,
)

_MAX_TABLE = 40  # keys that are each tried, when the one asked for is opaque


def entries(trace: Trace, collection: Value, place: Place) -> list[Entry]:
    """What a loop over it meets."""
    found: list[Entry] = []
    for leaf, when in cases(trace.now(collection)):
        for entry in _entries(trace, leaf, place):
            trace.step()
            found.append(entry._replace(when=trace.now(both(when, entry.when))))
    return found


def _entries(trace: Trace, collection: Value, place: Place) -> list[Entry]:
    match collection:
        case Items():
            return collection.entries
        case Mapping():
            return _view(trace, collection, "keys", place)
        case Class() if members.is_enum(collection):
            return [Entry(member) for member in members.enum_members(collection)]
        case Const(str(text)) if len(text) <= _MAX_TABLE:
            return [Entry(Const(letter, place)) for letter in text]
        case Instance() if collection.of.inherits("NamedTuple"):
            return [Entry(x) for x in collection.attributes.values()]
        case Operation("+", parts):
            return [entry for part in parts for entry in entries(trace, part, place)]
    element = trace.operation("element", place, collection)
    return [Entry(element, truth(collection), Loop(collection, place))]


def _view(trace: Trace, mapping: Mapping, part: str, place: Place) -> list[Entry]:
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


def plain(trace: Trace, collection: Value) -> list[Value] | None:
    """The items of a list, if it has just these on every path."""
    if not isinstance(collection, Items):
        return None
    meter.spend(len(collection.entries) // 50)
    found = []
    for value, when, loop in collection.entries:
        if when is not TRUE and (when := trace.now(when)) is FALSE:
            continue
        if loop or when is not TRUE:
            return None
        found.append(value)
    return found


def item(trace: Trace, owner: Value, key: Value, place: Place) -> Value:
    return trace.each_case(
        owner,
        lambda held: trace.each_case(key, lambda at: _item(trace, held, at, place)),
    )


def _item(trace: Trace, owner: Value, key: Value, place: Place) -> Value:
    if isinstance(owner, Mapping):
        return look_up(trace, owner, key, None, place)
    if (
        isinstance(owner, Call)
        and library_name(owner.function) == "builtins.globals"
        and (name := text_of(key))
    ):
        with trace.within(trace.scope.module):
            return names.look_up(trace, name, place)
    if isinstance(owner, Class):
        if not members.is_enum(owner):
            return owner  # a generic class, with its parameters
        if name := text_of(key):
            return members.attribute(trace, owner, name, place)
    if isinstance(owner, Instance) and owner.of.inherits("NamedTuple"):
        owner = Items(_entries(trace, owner, place))
    text, at = text_of(owner), _position(key)
    known = text or plain(trace, owner) or ""
    if known and (
        isinstance(at, slice) or (at is not None and -len(known) <= at < len(known))
    ):
        if isinstance(found := known[at], list):
            return Items([Entry(x) for x in found])
        return Const(found, place) if isinstance(found, str) else trace.now(found)
    return trace.recall(trace.operation("item", place, owner, key))


def _position(key: Value) -> int | slice | None:
    match key:
        case Const(int(index)):
            return index
        case Operation("slice", parts):
            ends = [x.value for x in parts if isinstance(x, Const)]
            if len(ends) == 3 and ends[2] != 0:
                return (
                    slice(*ends)
                    if all(isinstance(x, int | None) for x in ends)
                    else None
                )
    return None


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


def set_item(
    trace: Trace, owner: Value, key: Value, value: Value, place: Place
) -> None:
    for held, when in cases(owner, trace.when):
        if isinstance(held, Mapping) and not trace.is_shared(held):
            put(trace, held, key, value, place, when)
            continue
        with trace.only_if(when):
            if isinstance(held, Items) and not trace.is_shared(held):
                sequences.method(
                    trace, held, "__setitem__", Arguments((key, value)), place
                )
            else:
                trace.store(trace.operation("item", place, held, key), value, place)


def put(
    trace: Trace,
    mapping: Mapping,
    key: Value,
    value: Value,
    place: Place,
    when: Condition = TRUE,
) -> None:
    for at, then in cases(key, when):
        trace.step()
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
                name, value = (item(trace, pair, Const(i), place) for i in (0, 1))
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


def mapping_method(
    trace: Trace, mapping: Mapping, name: str, arguments: Arguments, place: Place
) -> Value | None:
    """None if the method is not one that is followed."""
    key, default = arguments.get(0) or NONE, arguments.get(1, "default") or NONE
    if name in ("keys", "values", "items"):
        return Items(_view(trace, mapping, name, place))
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
        forget(trace, mapping, place)
    return None


def forget(trace: Trace, collection: Value, place: Place) -> None:
    """Code that was not followed may have added to it."""
    added = Unknown(place.text, place)
    if isinstance(collection, Items):
        when = both(trace.when, truth(added))
        collection.entries.append(Entry(added, when, Loop(added, place)))
    elif isinstance(collection, Mapping):
        collection.rest.append(Entry(added, trace.when))
