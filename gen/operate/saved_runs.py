"""Reading and deleting saved runs, without their spec or their generated code."""

import heapq
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from gen.emit.diagram.marks import Move
from gen.errors import CannotRun
from gen.names import listing
from gen.runtime.contract import Status
from gen.runtime.durable import lookup
from gen.runtime.durable.archive import read_head, read_parts
from gen.runtime.durable.history import read_records
from gen.runtime.durable.store import Head, Store
from gen.runtime.machine.attempts import recover
from gen.runtime.machine.documents import Document, bare_frame
from gen.runtime.machine.frames import Frame
from gen.runtime.machine.records import Record
from gen.runtime.sqlite.store import SqliteStore


class Details(NamedTuple):
    state: dict[str, Any]  # as JSON data
    history: list[Record]

    @property
    def visited(self) -> list[str]:
        return [name for record in self.history for name in record.entered]

    def moves(self) -> Iterator[Move]:
        for record in self.history:
            source, event = record.node, record.event
            # In format 1, only a record's first move is known to be a failure or not.
            first: bool | None = bool(record.error) or record.happened is False
            for index, (via, target) in enumerate(record.moves):
                if index or record.kind != "start":
                    failed = first if via is None else via == "error"
                    yield Move(source, target, event, failed, via == "limit")
                source, event, first = target, None, None


class SavedRun(NamedTuple):
    store: Store
    head: Head
    status: Status

    def summary(self) -> dict[str, Any]:
        head, frame = self.head, self._frame(read_head(self.head))
        shown = {key: getattr(frame, key) for key in ("current", "version", "error")}
        return {"id": head.id, "graph": head.graph, "status": self.status, **shown}

    def details(self) -> Details:
        stored = self.store.load(self.head.graph, self.head.id, 0)
        if stored is None:
            raise lookup.unknown(self.store, self.head.graph, self.head.id)
        document = read_parts(stored)[0].assemble(read_head(stored.head))
        if field := document.get("error_field"):
            document["state"][field] = self._frame(document).error
        return Details(document["state"], read_records(self.store, stored))

    def _frame(self, document: Document) -> Frame:
        """As a runner would find it, so that both give one version and one error."""
        frame = bare_frame(document)
        if self.status != "running":
            recover(None, frame)
        return frame

    def delete(self) -> None:
        lookup.delete(self.store, self.head.graph, self.head.id)


def open_store(path: Path) -> SqliteStore:
    if not path.exists() or not path.stat().st_size:
        fault = "is empty" if path.exists() else "does not exist"
        raise CannotRun(f"{path} {fault}: name the file of saved runs with --db")
    return SqliteStore(path)


def list_runs(
    store: Store, graph: str | None, status: str | None, after: str | None
) -> Iterator[SavedRun]:
    """In order of id."""
    graphs = [graph] if graph else store.graphs()

    def of(name: str) -> Iterator[SavedRun]:
        return (
            SavedRun(store, *seen) for seen in lookup.scan(store, name, status, after)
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
