"""A run's records as JSON."""

import json
from collections.abc import Iterable, Mapping
from itertools import compress
from operator import attrgetter
from typing import Any

from ..contract import StorageError
from ..machine.frames import Move
from ..machine.graph import AnyGraph
from ..machine.records import OF_FIELDS, Record
from ..values.encoding import encode_values, text_around, to_text
from ..values.schema import Schema
from ..values.wording import Refused, show
from .lookup import unknown
from .store import Entry, Head, Store, Stored

# What the history says of each kind of record, besides its time, node and moves.
_ALWAYS = {
    "node": ("seconds", "error"),
    "retry": ("error",),
    "event": ("event", "fields"),
    "timer": ("error", "group"),
    "resolve": ("happened", "retry"),
}
# What its details say, of any record that has them.
_DETAILS = (*OF_FIELDS, "appended", "called", "values", "notes", "traceback")
_details = attrgetter(*_DETAILS)
# The attributes that are read back as they were written.
_AS_WRITTEN = frozenset(Record._fields) - {"run_id", "timestamp", "number"}


def to_data(record: Record) -> dict[str, Any]:
    """All but its details."""
    kind, moves = record.kind, record.moves
    data: dict[str, Any] = {
        "at": record.timestamp,
        "kind": kind,
        "node": record.node,
        "entered": record.entered if moves else [],
        "moves": moves,
    }
    for name in _ALWAYS.get(kind, ()):
        data[name] = getattr(record, name)
    if record.place is not None:
        data["place"] = record.place
    if record.by is not None:
        data["by"] = record.by
    if record.seconds is not None:
        data["seconds"] = record.seconds
    if record.error is not None:
        data["error"] = record.error
    if record.undone:
        data["undone"] = record.undone
    return data


def details_of(record: Record) -> dict[str, Any]:
    values = _details(record)
    return dict(compress(zip(_DETAILS, values), values)) if any(values) else {}


def to_entry(graph: AnyGraph, record: Record) -> Entry:
    """Raises `Unsavable`."""
    text = to_text(to_data(record))
    if not (details := details_of(record)):
        return Entry(text)
    encoded: dict[str, Any] = {}
    for key in OF_FIELDS:
        if key in details:
            details[key] = encode_values(_graph_of(graph, record).schema, details[key])
            encoded |= details[key]
    return Entry(text, text_around(details, encoded))


def from_entry(id: str, number: int, entry: Entry) -> Record:
    """The record as it was saved, with its changes as JSON data."""
    data = json.loads(entry.record) | json.loads(entry.details or "{}")
    given = {name: data[name] for name in data.keys() & _AS_WRITTEN}
    given |= {name: tuple(data.get(name, ())) for name in ("fields", "appended")}
    # Format 1 says which nodes were entered, but not by which edges.
    pairs = data.get("moves", [(None, to) for to in data["entered"]])
    given["moves"] = tuple(Move(via, to) for via, to in pairs)
    return Record(id, float(data["at"]), number=number, **given)


def read_records(
    store: Store, graph: str, id: str, after: int | None = None, most: int | None = None
) -> tuple[Head, list[Record]]:
    """The records after that number. It needs none of the graph's code."""
    skip = check_after(after)
    found = store.history(graph, id, skip, most) if isinstance(id, str) else None
    if found is None:
        raise unknown(store, graph, id)
    head, entries = found
    return head, from_entries(store, id, skip, entries)


def from_entries(
    store: Store, id: str, skip: int, entries: Iterable[Entry]
) -> list[Record]:
    try:
        return [from_entry(id, *each) for each in enumerate(entries, skip + 1)]
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise _damaged(store, id) from error


def check_after(after: object) -> int:
    """How many records to skip."""
    if after is not None and not (type(after) is int and 0 <= after < 2**63):
        raise ValueError(f"`after` is the number of a record, not {show(after)}")
    return after or 0


def as_of_today(graph: AnyGraph, record: Record) -> Record:
    """A saved record, with the present names and types where they still apply."""
    nodes, own = graph.was_nodes, _graph_of(graph, record)
    if nodes:
        moves = tuple(Move(via, nodes.get(to, to)) for via, to in record.moves)
        node, place = nodes.get(record.node, record.node), record.place
        place = place and node + place.removeprefix(record.node)
        record = record._replace(node=node, place=place, moves=moves)
    if not (record.changes or record.covered):
        return record
    was = own.was_fields

    def today(saved: Mapping[str, Any]) -> dict[str, Any]:
        renamed = {was.get(name, name): data for name, data in saved.items()}
        return {name: _typed(own.schema, name, x) for name, x in renamed.items()}

    return record._replace(
        changes=today(record.changes),
        covered=today(record.covered),
        appended=tuple(was.get(name, name) for name in record.appended),
    )


def _typed(schema: Schema, name: str, data: Any) -> Any:
    try:
        return schema.kinds[name].check(schema.kinds[name].decode(data))
    except (KeyError, Refused, RecursionError):
        return data  # the field is gone, or of another type now


def _graph_of(graph: AnyGraph, record: Record) -> AnyGraph:
    return graph if record.called is None else graph.family.get(record.called, graph)


def read_trail(store: Store, stored: Stored, was: Mapping[str, str]) -> Any:
    """For format 1: the nodes that the records say were entered, by today's names."""
    trail: Any = None
    try:
        for data in json.loads(f"[{','.join(stored.history)}]"):
            for name in data["entered"]:
                trail = (trail, was.get(name, name))
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise _damaged(store, stored.head.id) from error
    return trail


def _damaged(store: Store, id: str) -> StorageError:
    return StorageError(f"{store.name}: the record of run {id!r} is damaged")
