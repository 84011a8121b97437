"""The store protocol, as SQL."""

import os
import sqlite3
from collections.abc import Iterator
from typing import Any

from ..contract import Busy, RunExists
from ..durable.store import Change, Head, Lock, Stored
from .database import Database
from .locks import LockFile, RunLock, offset_of

# An id may hold a NUL or a lone surrogate, so it travels to and from SQLite as bytes.
_SELECT = (
    "SELECT key, graph, CAST(id AS BLOB), status, records, document,"
    " EXISTS (SELECT 1 FROM parts WHERE run = key) FROM runs"
)
_BY_ID = "WHERE graph = ? AND id = CAST(? AS TEXT)"
_CHANGES = (
    "records = ?, document = ?, node = CAST(? AS TEXT) WHERE key = ? AND records = ?"
)
# Naming a column rewrites its index, even if the value is the same.
_UPDATE = f"UPDATE runs SET {_CHANGES}"
_UPDATE_INDEXED = f"UPDATE runs SET status = ?, due = ?, {_CHANGES}"
_PAGE = 200


def _bytes(text: str) -> bytearray:
    """`sqlite3` binds a `bytearray` at once, but looks for an adapter for `bytes`."""
    return bytearray(text, "utf-8", "surrogatepass")


def _head(row: tuple[Any, ...]) -> Head:
    _, graph, id, status, records, document, has_parts = row
    id = id.decode("utf-8", "surrogatepass")
    return Head(graph, id, status, records, document, has_parts == 1)


class SqliteStore:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.database = Database(path)
        self.name = self.database.name
        self.lock_file = LockFile(self.database)

    def lock(self, graph: str, id: str) -> Lock | None:
        held = self.lock_file.acquire(offset_of(graph, id))
        return _Lock(self, graph, id, held) if held else None

    def is_locked(self, graph: str, id: str) -> bool:
        return self.lock_file.is_held(offset_of(graph, id))

    def find(self, graph: str, id: str) -> Head | None:
        rows = self._select(f"{_SELECT} {_BY_ID}", graph, _bytes(id))
        return _head(rows[0]) if rows else None

    def load(self, graph: str, id: str, skip: int) -> Stored | None:
        found = self.database.read(lambda db: _load(db, graph, id, skip))
        return found[1] if found else None

    def scan(self, graph: str, status: str | None, after: str | None) -> Iterator[Head]:
        query = f"{_SELECT} WHERE graph = ?{' AND status = ?' if status else ''}"
        given = (graph, status) if status else (graph,)
        while True:
            order = f"id {'>=' if after is None else '>'} CAST(? AS TEXT) ORDER BY id"
            last = _bytes(after or "")
            page = self._select(f"{query} AND {order} LIMIT {_PAGE}", *given, last)
            yield from map(_head, page)
            if len(page) < _PAGE:
                return
            after = _head(page[-1]).id

    def graphs(self) -> list[str]:
        return [name for (name,) in self._select("SELECT DISTINCT graph FROM runs")]

    def _select(self, query: str, *values: object) -> list[Any]:
        return self.database.query(lambda db: db.execute(query, values).fetchall())


def _load(
    db: sqlite3.Connection, graph: str, id: str, skip: int
) -> tuple[int, Stored] | None:
    row = db.execute(f"{_SELECT} {_BY_ID}", (graph, _bytes(id))).fetchone()
    if row is None:
        return None
    key, head, parts, history = row[0], _head(row), {}, []
    if head.has_parts:
        rows = db.execute("SELECT * FROM parts WHERE run = ?", (key,))
        parts = {name: data for _, name, data in rows}
    if skip < head.records:
        query = (
            "SELECT record FROM history WHERE run = ? AND number >= ? ORDER BY number"
        )
        history = [text for (text,) in db.execute(query, (key, skip))]
    return key, Stored(head, parts, history)


class _Lock:
    def __init__(self, store: SqliteStore, graph: str, id: str, held: RunLock) -> None:
        self._store, self._graph, self._id = store, graph, id
        self._held = held
        # The run's row as this lock last saw it.
        self._key: int | None = None
        self._records = 0
        self._indexed: tuple[str, int | None] | None = None  # `status` and `due`

    def load(self, skip: int) -> Stored | None:
        # Nobody else changes a locked run, so its queries need no common snapshot.
        found = self._store.database.query(
            lambda db: _load(db, self._graph, self._id, skip)
        )
        if found is None:
            return None
        self._key, stored = found
        self._indexed, self._records = None, stored.head.records
        return stored

    def create(self, change: Change) -> None:
        def work(db: sqlite3.Connection) -> int | None:
            query = (
                "INSERT INTO runs VALUES"
                " (NULL, ?, CAST(? AS TEXT), ?, ?, ?, CAST(? AS TEXT), ?)"
            )
            values = (self._graph, _bytes(self._id), change.status, len(change.records))
            rest = (change.document, _bytes(change.node), change.due)
            try:
                key = db.execute(query, values + rest).lastrowid
            except sqlite3.IntegrityError:
                run = f"a run {self._id!r} in {self._store.name}"
                raise RunExists(f"`{self._graph}` already has {run}") from None
            _write_rest(db, key, 0, change)
            return key

        self._key = self._database().write(work)
        self._indexed, self._records = (change.status, change.due), len(change.records)

    def update(self, change: Change) -> None:
        key, records = self._key, self._records + len(change.records)
        indexed = change.status, change.due

        def work(db: sqlite3.Connection) -> None:
            query = _UPDATE
            values: tuple[object, ...]
            values = (records, change.document, _bytes(change.node), key, self._records)
            if indexed != self._indexed:
                query, values = _UPDATE_INDEXED, indexed + values
            # The lock rules this out, unless the platform has let it be lost.
            if db.execute(query, values).rowcount != 1:
                raise Busy(f"run {self._id!r} was changed by another caller")
            _write_rest(db, key, self._records, change)

        self._database().write(work)
        self._indexed, self._records = indexed, records

    def delete(self) -> bool:
        def work(db: sqlite3.Connection) -> None:
            query = f"SELECT key FROM runs {_BY_ID}"
            for key in db.execute(query, (self._graph, _bytes(self._id))).fetchall():
                db.execute("DELETE FROM runs WHERE key = ?", key)
                db.execute("DELETE FROM history WHERE run = ?", key)
                db.execute("DELETE FROM parts WHERE run = ?", key)

        if self._store.find(self._graph, self._id) is None:
            return False
        self._database().write(work)
        self._key = None
        return True

    def release(self) -> None:
        self._held.release()

    def _database(self) -> Database:
        """The way to write, while the lock lasts."""
        if not self._held.is_held():
            raise Busy(f"the lock of run {self._id!r} has been given up")
        return self._store.database


def _write_rest(
    db: sqlite3.Connection, key: int | None, first: int, change: Change
) -> None:
    for number, record in enumerate(change.records, first):
        db.execute("INSERT INTO history VALUES (?, ?, ?)", (key, number, record))
    for name, data in change.parts.items():
        if data is None:
            db.execute("DELETE FROM parts WHERE run = ? AND name = ?", (key, name))
        else:
            db.execute(
                "INSERT OR REPLACE INTO parts VALUES (?, ?, ?)", (key, name, data)
            )
