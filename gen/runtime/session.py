"""One caller's turn at a saved run: its lock, its changes and when they are saved."""

import time
from collections.abc import Collection
from typing import Any, Self

from . import core, saved
from .archive import Archive
from .contract import Busy
from .encoding import check_savable, to_text
from .journal import Journal
from .plan import Checkpoint, Keep, Plan, Scope, plan
from .run import Cursor, Run, Trail, names_since, snapshot
from .starting import new_cursor
from .store import Row

_START_PATIENCE = 2.0  # seconds to wait for a rival `start` to save, or give up


class Session:
    """`begin`, `open`, `send` or `resolve` takes the lock, and leaving gives it back."""

    cursor: Cursor

    def __init__(self, archive: Archive) -> None:
        self.archive, self.graph, self.store = archive, archive.graph, archive.store
        self._offset: int | None = None
        self._row: Row | None = None
        self._noted: Trail | None = None  # the trail as far as the records tell it
        self._records: list[str] = []  # not yet saved
        self._kept: dict[str, Any] = {}
        self._has_parts = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def release(self) -> None:
        offset, self._offset = self._offset, None
        if offset is not None:
            self.store.locks.release(offset)

    def begin(self, state: Any, id: str | None) -> None:
        self.cursor = new_cursor(self.graph, state, id)
        name, id = self.graph.name, self.cursor.id
        deadline = time.monotonic() + _START_PATIENCE
        while self._offset is None:
            try:
                self._offset = self.store.lock(name, id)
            except Busy:
                if self.store.find(name, id):
                    raise self.store.exists(name, id) from None
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.005)
        self._note("start", self.graph.start)

    def open(self, id: str) -> None:
        self._offset = self.store.lock(self.graph.name, id)
        self._row = self.archive.row(id)
        self.cursor = cursor = self.archive.cursor(self._row)
        self._noted = cursor.trail
        if cursor.status == "ready":
            self._kept = self.store.parts(self._row)
            self._has_parts = bool(self._kept)
            core.recover(self.graph, cursor)
            if cursor.status != "ready":
                self._note("interrupted", cursor.current)

    def send(self, id: str, event: Any, values: Any, version: int | None) -> bool:
        """False if the event is refused, and then there is nothing to save."""
        self.open(id)
        node = self.cursor.current
        core.apply_event(self.graph, self.cursor, event, values, version, self._vet)
        if self.cursor.rejected is not None:
            self._records.clear()
            return False
        self._note("event", node, event=event, fields=list(values or ()))
        return True

    def resolve(self, id: str, happened: bool, update: Any, retry: bool) -> None:
        self.open(id)
        node = self.cursor.current
        core.resolve(self.graph, self.cursor, happened, update, retry, self._vet)
        self._note("resolve", node, happened=happened, retry=retry)

    @property
    def has_news(self) -> bool:
        """Whether driving would change the saved run."""
        return self.cursor.status == "ready" or bool(self._records)

    def drive(self, nodes: int | None) -> Plan:
        """Do the work of up to this many nodes, saving before and after each."""
        graph, cursor, done = self.graph, self.cursor, 0
        while cursor.status == "ready" and done != nodes:
            node = cursor.current
            # An irreversible step saves its attempt, and what is pending goes with it.
            if self._records and graph.places[node].irreversible is None:
                yield Checkpoint()
            scope, began = (
                Scope((), "", Journal(self._kept), self._vet),
                time.monotonic(),
            )
            error = yield from plan(graph, cursor, scope)
            seconds = round(time.monotonic() - began, 6)
            self._note("node", node, seconds=seconds, error=error)
            self._kept, done = {}, done + 1
        if self._records:
            yield Checkpoint()

    def save(self, need: Checkpoint | Keep) -> None:
        if isinstance(need, Keep):
            assert self._row is not None
            self._has_parts = True
            self.store.keep(self._row, need.address, to_text(need.data))
            return
        cursor, records = self.cursor, self._records
        if need.note is not None:
            self._note(need.note, cursor.current)
        document = saved.document_text(saved.to_document(self.graph, cursor))
        status = "in_doubt" if core.is_exposed(self.graph, cursor) else cursor.status
        if self._row is None:
            row = self.store.insert(
                self.graph.name, cursor.id, status, document, records
            )
        else:
            row = self.store.update(
                self._row, status, document, records, self._has_parts
            )
        self._row, self._records, self._has_parts = row, [], False
        self.archive.remember(row, cursor)

    def run(self) -> Run[Any, Any]:
        return snapshot(self.cursor)

    def _note(self, kind: str, node: str, **details: object) -> None:
        entered = names_since(self.cursor.trail, self._noted)
        self._noted = self.cursor.trail
        record = {"at": time.time(), "kind": kind, "node": node, "entered": entered}
        self._records.append(to_text(record | details))

    def _vet(self, state: Any, changed: Collection[str]) -> None:
        check_savable(self.graph.schema, state, changed)
