"""Looking at one saved run again and again, and reading only what it has gained."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gen.emit.diagram.marks import Move
from gen.operate.stored.runs import Details, SavedRun
from gen.operate.stored.standing import Standing, standing
from gen.runtime.contract import IncompatibleRun, Status
from gen.runtime.durable import lookup
from gen.runtime.durable.archive import read_head, read_parts
from gen.runtime.durable.history import from_entries
from gen.runtime.durable.store import Entry, Head, Store, Stored
from gen.runtime.machine.documents import Document
from gen.runtime.machine.records import Record


class Snapshot(NamedTuple):
    """A run at one moment, as it can be read with no spec."""

    head: Head
    status: Status
    now: Standing
    document: Document  # with its children. Empty if it is damaged
    moves: frozenset[Move] = frozenset()
    visited: tuple[str, ...] = ()
    damage: str = ""

    @property
    def nonce(self) -> str:
        """It tells the run from an earlier one that had its id."""
        return str(self.document.get("nonce", ""))

    @property
    def state(self) -> Mapping[str, Any]:
        field = self.document.get("error_field")
        error = {field: self.now.error} if field else {}
        return {**self.document.get("state", {}), **error}


def look(run: SavedRun, last: Snapshot | None) -> Snapshot:
    """`last` itself if the run has not changed. Raises `UnknownRun`."""
    store, head, status = run
    if last is not None and (last.head, last.status) == (head, status):
        return last
    try:
        return _read(store, head, last)
    except IncompatibleRun as error:
        return Snapshot(head, status, Standing("", 0, "", []), {}, damage=str(error))


def _read(store: Store, head: Head, last: Snapshot | None) -> Snapshot:
    stored = store.load(head.graph, head.id, last.head.records if last else 0)
    if stored is None:
        raise lookup.unknown(store, head.graph, head.id)
    document = read_parts(stored)[0].assemble(read_head(stored.head))
    if last and not _goes_on(last, stored, document):
        return _read(store, head, None)
    # If it has changed even since it was loaded, someone is driving it.
    status = lookup.status_of(store, stored.head) or "running"
    now = standing(document, status == "running")
    gained = Details({}, _records(store, stored), now)
    visited = gained.visited_after(last.visited if last else ())
    moves = frozenset(gained.moves()).union(last.moves if last else ())
    return Snapshot(stored.head, status, now, document, moves, tuple(visited))


def _records(store: Store, stored: Stored) -> list[Record]:
    """Without their details, which a path does not need."""
    skip = stored.head.records - len(stored.history)
    return from_entries(store, stored.head.id, skip, map(Entry, stored.history))


def _goes_on(last: Snapshot, stored: Stored, document: Document) -> bool:
    """False if another run has taken the id, or a backup has been put back."""
    return last.nonce == document["nonce"] and last.head.records <= stored.head.records
