"""A run's records as JSON."""

import json
from collections.abc import Mapping
from typing import Any

from ..contract import StorageError
from ..machine.frames import Move
from ..machine.records import Record
from .store import Store, Stored

# What the history keeps of each kind of record, besides its time, node and moves.
_DETAILS = {
    "node": ("seconds", "error"),
    "retry": ("error",),
    "event": ("event", "fields"),
    "timer": ("error", "group"),
    "resolve": ("happened", "retry"),
}


def to_data(record: Record) -> dict[str, Any]:
    data: dict[str, Any] = {"at": record.time, "kind": record.kind, "node": record.node}
    data["entered"], data["moves"] = record.entered, record.moves
    for name in _DETAILS.get(record.kind, ()):
        data[name] = getattr(record, name)
    if record.place is not None:
        data["place"] = record.place
    return data


def _from_data(data: dict[str, Any]) -> Record:
    # Format 1 says which nodes were entered, but not by which edges.
    pairs: Any = (
        data["moves"] if "moves" in data else [(None, to) for to in data["entered"]]
    )
    details = {k: data[k] for k in _DETAILS.get(data["kind"], ()) if k in data}
    record = Record(data["at"], data["kind"], data["node"], **details)
    moves = tuple(Move(via, to) for via, to in pairs)
    fields, place = tuple(record.fields), data.get("place")
    return record._replace(moves=moves, fields=fields, place=place)


def read_records(store: Store, stored: Stored) -> list[Record]:
    try:
        return [_from_data(data) for data in _parsed(stored)]
    except (LookupError, TypeError, ValueError) as error:
        raise _damaged(store, stored) from error


def read_trail(store: Store, stored: Stored, trail: Any, was: Mapping[str, str]) -> Any:
    """The trail, and then the nodes that the records say were entered, by today's names.

    It is quicker than `read_records`.
    """
    try:
        for data in _parsed(stored):
            for _ in range(data.get("undone", 0)):
                trail = trail[0]
            for name in data["entered"]:
                trail = (trail, was.get(name, name))
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise _damaged(store, stored) from error
    return trail


def _parsed(stored: Stored) -> Any:
    return json.loads(f"[{','.join(stored.history)}]")


def _damaged(store: Store, stored: Stored) -> StorageError:
    return StorageError(
        f"{store.name}: the record of run {stored.head.id!r} is damaged"
    )
