"""Reading and deleting saved runs, without their spec or their generated code."""

import heapq
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from gen.emit.diagram.marks import Move
from gen.errors import CannotRun
from gen.names import listing
from gen.operate.stored.standing import Standing, standing
from gen.runtime.contract import ENDED, IncompatibleRun, Status
from gen.runtime.durable import lookup, opening
from gen.runtime.durable.archive import read_head, read_parts
from gen.runtime.durable.history import read_records
from gen.runtime.durable.store import Head, Store, Stored
from gen.runtime.durable.urls import Url
from gen.runtime.machine.documents import Document
from gen.runtime.machine.records import Record
from gen.runtime.sqlite.store import SqliteStore

Db = Path | Url  # what `--db` names; as text, neither shows a password
# What reading a damaged run may raise, beside `IncompatibleRun`, which is a `ValueError`.
DAMAGE = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    OverflowError,
    RecursionError,
)


def damage_in_words(error: Exception) -> str:
    return (
        str(error) if isinstance(error, IncompatibleRun) else "the saved run is damaged"
    )


class Details(NamedTuple):
    state: dict[str, Any]  # as JSON data
    history: list[Record]
    standing: Standing

    @property
    def visited(self) -> list[str]:
        return self.visited_after(())

    def visited_after(self, earlier: Iterable[str]) -> list[str]:
        """`earlier` is what was visited before the first of these records."""
        names = list(earlier)
        for record in self.history:
            names[len(names) - record.undone :] = record.entered
        return names

    def moves(self) -> Iterator[Move]:
        for record in self.history:
            source, event = record.node, record.event
            # In format 1, only a record's first move is known to be a failure or not.
            first: bool | None = bool(record.error) or record.happened is False
            for index, (via, target) in enumerate(record.moves):
                if index or record.kind != "start":
                    failed = first if via is None else via == "error"
                    move = Move(source, target, event, failed, via == "limit")
                    timed, cancelled = via == "timer", via == "cancel"
                    yield move._replace(
                        timed=timed, group=record.group, cancelled=cancelled
                    )
                source, event, first = target, None, None


class SavedRun(NamedTuple):
    store: Store
    head: Head
    status: Status

    def standing(self) -> Standing:
        """A run's parts are read only if it can have waits in them."""
        has_ended = self.status in ENDED
        if self.head.has_parts and not has_ended:
            document = _assembled(self._load(self.head.records))
        else:
            document = read_head(self.head)
        return standing(document, self.status == "running")

    def details(self) -> Details:
        stored = self._load(self.head.records)
        document = _assembled(stored)
        now = standing(document, self.status == "running")
        if field := document.get("error_field"):
            document["state"][field] = now.error
        _, records = read_records(self.store, self.head.graph, self.head.id)
        return Details(document["state"], records[: stored.head.records], now)

    def summary(self, now: Standing) -> dict[str, Any]:
        shown = {key: getattr(now, key) for key in ("current", "version", "error")}
        head = self.head
        return {"id": head.id, "graph": head.graph, "status": self.status, **shown}

    def _load(self, skip: int) -> Stored:
        stored = self.store.load(self.head.graph, self.head.id, skip)
        if stored is None:
            raise lookup.unknown(self.store, self.head.graph, self.head.id)
        return stored

    def delete(self) -> None:
        lookup.delete(self.store, self.head.graph, self.head.id)


def _assembled(stored: Stored) -> Document:
    return read_parts(stored)[0].assemble(read_head(stored.head))


def open_store(db: Db) -> Store:
    """Where runs have been saved. A mistyped name must not make a new place."""
    return (
        opening.open_store(db, create=False) if isinstance(db, Url) else open_file(db)
    )


def open_file(path: Path) -> SqliteStore:
    if not path.exists() or not path.stat().st_size:
        fault = "is empty" if path.exists() else "does not exist"
        raise CannotRun(f"{path} {fault}: name the file of saved runs with --db")
    return SqliteStore(path, create=False)


def list_runs(
    store: Store,
    graph: str | None,
    status: str | None,
    after: str | None,
    node: str | None = None,
) -> Iterator[SavedRun]:
    """In order of id."""
    graphs = [graph] if graph else store.graphs()
    nodes = None if node is None else [node]

    def of(name: str) -> Iterator[SavedRun]:
        return (
            SavedRun(store, *seen)
            for seen in lookup.scan(store, name, status, after, nodes)
        )

    return heapq.merge(*map(of, graphs), key=lambda run: run.head.id)


def find_run(store: Store, id: str, graph: str | None) -> SavedRun:
    found = [
        SavedRun(store, *seen)
        for name in ([graph] if graph else store.graphs())
        if (seen := lookup.observe(store, store.find(name, id)))
    ]
    if not found:
        raise CannotRun(f"there is no run {id!r} in {store.name}; see `gen runs list`")
    if found[1:]:
        names = listing([run.head.graph for run in found])
        raise CannotRun(f"{names} each have a run {id!r}: choose one with --graph")
    return found[0]
