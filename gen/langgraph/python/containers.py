"""What any collection allows: a loop over it, and getting and setting an item."""

from gen.langgraph.python import mappings, members, names, picking, sequences
from gen.langgraph.python.choices import (
    both,
    cases,
    truth,
)
from gen.langgraph.python.effort import meter
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import Trace
from gen.langgraph.python.values import (
    FALSE,
    TRUE,
    Arguments,
    Call,
    Class,
    Const,
    Entry,
    Instance,
    Items,
    Loop,
    Mapping,
    Opaque,
    Operation,
    Unknown,
    Value,
    library_name,
    text_of,
)

_MAX_LETTERS = 40
_ONE_AT_MOST = (slice(1), slice(0, 1), slice(-1, None))


def entries(trace: Trace, collection: Value, place: Place) -> list[Entry]:
    """What a loop over it meets."""
    found: list[Entry] = []
    for leaf, when in cases(trace.now(collection)):
        for entry in _entries(trace, leaf, place):
            meter.spend()
            found.append(entry._replace(when=trace.now(both(when, entry.when))))
    return found


def _entries(trace: Trace, collection: Value, place: Place) -> list[Entry]:
    match collection:
        case Items():
            return collection.entries
        case Mapping():
            return mappings.view(trace, collection, "keys", place)
        case Class() if members.is_enum(collection):
            return [Entry(member) for member in members.enum_members(collection)]
        case Const(str(text)) if len(text) <= _MAX_LETTERS:
            return [Entry(Const(letter, place)) for letter in text]
        case Instance() if collection.of.inherits("NamedTuple"):
            return [Entry(x) for x in collection.attributes.values()]
        case Operation("+", parts):
            return [entry for part in parts for entry in entries(trace, part, place)]
    element = trace.operation("element", place, collection)
    match collection:
        case Operation("item", (_, at)) if _position(at) in _ONE_AT_MOST:
            return [Entry(element, truth(collection))]
    return [Entry(element, truth(collection), Loop(collection, place))]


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
        return mappings.look_up(trace, owner, key, None, place)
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
    is_index = isinstance(key, Opaque) and getattr(key, "operator", "") != "slice"
    if (
        is_index
        and isinstance(owner, Items)
        and (picked := picking.any_name(trace, owner, place))
    ):
        return picked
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


def set_item(
    trace: Trace, owner: Value, key: Value, value: Value, place: Place
) -> None:
    for held, when in cases(owner, trace.when):
        if isinstance(held, Mapping) and not trace.is_shared(held):
            mappings.put(trace, held, key, value, place, when)
            continue
        with trace.only_if(when):
            if isinstance(held, Items) and not trace.is_shared(held):
                sequences.method(
                    trace, held, "__setitem__", Arguments((key, value)), place
                )
            else:
                trace.store(trace.operation("item", place, held, key), value, place)


def forget(trace: Trace, collection: Value, place: Place) -> None:
    """Code that was not followed may have added to it."""
    added = Unknown(place.text, place)
    if isinstance(collection, Items):
        when = both(trace.when, truth(added))
        collection.entries.append(Entry(added, when, Loop(added, place)))
    elif isinstance(collection, Mapping):
        collection.rest.append(Entry(added, trace.when))
