"""Saved runs as plain data, which needs neither their spec nor their generated code."""

import heapq
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from gen.emit.diagram.marks import Move
from gen.errors import CannotRun
from gen.names import listing
from gen.runtime.saved import parse
from gen.runtime.store import Row, Store


class SavedRun(NamedTuple):
    store: Store
    graph: str
    row: Row
    status: str

    @property
    def document(self) -> dict[str, Any]:
        return parse(self.row.document)

    def history(self) -> list[dict[str, Any]]:
        return self.store.history(self.row)

    def moves(self) -> Iterator[Move]:
        source = None
        for record in self.history():
            event = record.get("event")
            failed: bool | None = (
                bool(record.get("error")) or record.get("happened") is False
            )
            for target in record["entered"]:
                yield Move(source, target, event, failed)
                source, event, failed = target, None, None


def open_store(path: Path) -> Store:
    if not path.exists() or not path.stat().st_size:
        fault = "is empty" if path.exists() else "does not exist"
        raise CannotRun(f"{path} {fault}: name the file of saved runs with --db")
    return Store(path)


def list_runs(
    store: Store, graph: str | None, status: str | None, after: str | None
) -> Iterator[SavedRun]:
    """In order of id."""
    graphs = [graph] if graph else store.graphs()

    def of(name: str) -> Iterator[SavedRun]:
        return (
            SavedRun(store, name, *seen) for seen in store.scan(name, status, after)
        )

    return heapq.merge(*map(of, graphs), key=lambda run: run.row.id)


def find_run(store: Store, id: str, graph: str | None) -> SavedRun:
    found = [
        SavedRun(store, name, *seen)
        for name in ([graph] if graph else store.graphs())
        if (seen := store.observe(name, store.find(name, id)))
    ]
    if not found:
        raise CannotRun(f"there is no run {id!r} in {store.name}; see `gen runs list`")
    if found[1:]:
        names = listing([run.graph for run in found])
        raise CannotRun(f"{names} each have a run {id!r}: choose one with --graph")
    return found[0]
