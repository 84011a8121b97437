"""The store protocol, as SQL."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from ..contract import ENDED, Busy, RunExists
from ..durable.lookup import each_status
from ..durable.store import (
    AFTER_PIECES,
    NO_HISTORY,
    NO_WAIT,
    Change,
    Entry,
    Head,
    Lock,
    Queued,
    Stored,
    Turn,
)
from .database import Database
from .formats import record_key, runs_table
from .locks import LockFile, RunLock, offset_of
from .queues import Queues

# An id may hold a NUL or a lone surrogate, so it travels to and from SQLite as bytes.
_HEAD = (
    "key, graph, CAST(id AS BLOB), status, records, document,"
    " EXISTS (SELECT 1 FROM parts WHERE run = key), cancel"
)
_BY_ID = "WHERE graph = ? AND id = CAST(? AS TEXT)"
_CHANGES = (
    "records = ?, document = ?, node = CAST(? AS TEXT) WHERE key = ? AND records = ?"
)
# Naming a column rewrites its index, even if the value is the same.
_UPDATE = f"UPDATE runs SET {_CHANGES}"
_UPDATE_INDEXED = (
    f"UPDATE runs SET status = ?, due = ?, queue = ?, since = ?, {_CHANGES}"
)
_ADD_RECORD = f"INSERT INTO history VALUES (?1, ?2, ?3, ?4, {record_key('?1', '?2')})"
# Of a run, from a number on.
_RECORDS = (
    f"FROM history WHERE key BETWEEN {record_key('?1', '?2')}"
    f" AND {record_key('?1', str(NO_HISTORY))}"
)
_OLD_RECORDS = "FROM history WHERE run = ?1 AND number >= ?2"
_PARTS = "SELECT name, data FROM parts WHERE run = ? AND name"
# From one name to the next in the index, which `DISTINCT` would read whole.
_GRAPHS = """
    WITH RECURSIVE found (name) AS (
        SELECT min(graph) FROM runs
        UNION ALL
        SELECT (SELECT min(graph) FROM runs WHERE graph > name)
        FROM found WHERE name IS NOT NULL
    )
    SELECT name FROM found WHERE name IS NOT NULL
"""
_PAGE = 200


def _bytes(text: str) -> bytearray:
    """`sqlite3` binds a `bytearray` at once, but looks for an adapter for `bytes`."""
    return bytearray(text, "utf-8", "surrogatepass")


def _head(row: tuple[Any, ...]) -> Head:
    _, graph, id, status, records, document, has_parts, cancel = row[:8]
    return Head(graph, _text(id), status, records, document, has_parts == 1, cancel)


def _text(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


class SqliteStore:
    is_remote = False

    def __init__(self, path: str | os.PathLike[str], create: bool = True) -> None:
        self.database = Database(path, create)
        self.name = self.database.name
        self.lock_file = LockFile(self.database)
        self._queues = Queues(self.database)
        self._table = ""

    def lock(self, graph: str, id: str) -> Lock | None:
        held = self.lock_file.acquire(offset_of(graph, id))
        return _Lock(self, graph, id, held) if held else None

    def is_locked(self, graph: str, id: str) -> bool:
        return self.lock_file.is_held(offset_of(graph, id))

    def locked(self, graph: str, ids: Iterable[str]) -> set[str]:
        if self.lock_file.is_idle():
            return set()
        offsets = [(offset_of(graph, id), id) for id in ids]
        held = self.lock_file.held_among(sorted(offset for offset, _ in offsets))
        return {id for offset, id in offsets if offset in held}

    def find(self, graph: str, id: str) -> Head | None:
        rows = self.select(_HEAD, _BY_ID, graph, _bytes(id))
        return _head(rows[0]) if rows else None

    def load(
        self, graph: str, id: str, skip: int, pieces: Sequence[str] | None = None
    ) -> Stored | None:
        found = self.database.read(lambda db: self.load_in(db, graph, id, skip, pieces))
        return found[1] if found else None

    def history(
        self, graph: str, id: str, skip: int, most: int | None = None
    ) -> tuple[Head, list[Entry]] | None:
        limit = -1 if most is None else most

        def work(db: sqlite3.Connection) -> tuple[Head, list[Entry]] | None:
            if (row := self._row(db, graph, id)) is None:
                return None
            rows = self._records(db, "*", row[0], skip, limit)
            return _head(row), [Entry(*columns[2:4]) for columns in rows]

        return self.database.read(work)

    def scan(
        self,
        graph: str,
        status: str | None,
        after: str | None,
        node: str | None = None,
        backwards: bool = False,
    ) -> Iterator[Head]:
        pages = partial(self._pages, graph, after, backwards)
        if node is None:
            return pages("AND status = ?", status) if status else pages("")

        def at_node(status: str) -> Iterator[Head]:
            # Only runs that are not ready are indexed by node.
            indexed = "" if status == "ready" else "AND status != 'ready'"
            at = f"AND node = CAST(? AS TEXT) AND status = ? {indexed}"
            return pages(at, _bytes(node), status)

        return each_status(at_node, status, backwards)

    def _pages(
        self,
        graph: str,
        after: str | None,
        backwards: bool,
        conditions: str,
        *given: object,
    ) -> Iterator[Head]:
        beyond, way = ("<", "DESC") if backwards else (">", "ASC")
        while True:
            start = "" if after is None else f"AND id {beyond} CAST(? AS TEXT)"
            rest = (
                f"WHERE graph = ? {conditions} {start} ORDER BY id {way} LIMIT {_PAGE}"
            )
            values = given if after is None else (*given, _bytes(after))
            page = self.select(_HEAD, rest, graph, *values)
            yield from map(_head, page)
            if len(page) < _PAGE:
                return
            after = _head(page[-1]).id

    def ids(self, graph: str, status: str, node: str | None = None) -> Iterator[str]:
        where = "WHERE graph = ? AND status = ?"
        if node is not None:
            where += " AND node = CAST(? AS TEXT)"
        values = (graph, status) if node is None else (graph, status, _bytes(node))
        for (id,) in self.select("CAST(id AS BLOB)", where, *values):
            yield _text(id)

    def queues(self, most: int) -> dict[str, int]:
        return self._queues.lengths(most)

    def queued(
        self, queues: Sequence[str], after: Turn, limit: int, backwards: bool = False
    ) -> list[Queued]:
        return self._queues.page(queues, after, limit, backwards)

    def due(self, graph: str, now: int) -> Iterator[Head]:
        # SQLite would scan all the runs that share a `due` for `(due, key) > (?, ?)`.
        same = f"WHERE graph = ? AND due = ? AND key > ? ORDER BY key LIMIT {_PAGE}"
        later = (
            f"WHERE graph = ? AND due > ? AND due <= ? ORDER BY due, key LIMIT {_PAGE}"
        )
        columns, due = f"{_HEAD}, due", -(2**63)
        while True:
            page = self.select(columns, later, graph, due, now)
            yield from map(_head, page)
            if len(page) < _PAGE:
                return
            due = page[-1][-1]
            while len(page) == _PAGE:
                page = self.select(columns, same, graph, due, page[-1][0])
                yield from map(_head, page)

    def request_cancel(self, graph: str, id: str, request: str) -> None:
        is_open = f"cancel IS NULL AND status NOT IN {ENDED}"
        query = f"UPDATE runs SET cancel = ? {_BY_ID} AND {is_open}"
        self.database.write(lambda db: db.execute(query, (request, graph, _bytes(id))))

    def cancel_requests(self, graph: str) -> list[str]:
        where = "WHERE graph = ? AND cancel IS NOT NULL"
        return [_text(id) for (id,) in self.select("CAST(id AS BLOB)", where, graph)]

    def graphs(self) -> list[str]:
        return self.database.query(lambda db: [x for (x,) in db.execute(_GRAPHS)])

    def select(self, columns: str, rest: str, *values: object) -> list[Any]:
        return self.database.query(
            lambda db: self._select_in(db, columns, rest, values).fetchall()
        )

    def _select_in(
        self, db: sqlite3.Connection, columns: str, rest: str, values: tuple[Any, ...]
    ) -> sqlite3.Cursor:
        if self._table != "runs":  # another process may upgrade the file at any time
            self._table = runs_table(db, self.name)
        return db.execute(f"SELECT {columns} FROM {self._table} {rest}", values)

    def _row(self, db: sqlite3.Connection, graph: str, id: str) -> Any:
        return self._select_in(db, _HEAD, _BY_ID, (graph, _bytes(id))).fetchone()

    def _records(
        self, db: sqlite3.Connection, columns: str, key: int, skip: int, limit: int = -1
    ) -> sqlite3.Cursor:
        """After `_row`, which has found out the file's format."""
        is_old = self._table != "runs"
        rest = (
            f"{_OLD_RECORDS} ORDER BY number" if is_old else f"{_RECORDS} ORDER BY key"
        )
        values = key, min(skip, NO_HISTORY), limit
        return db.execute(f"SELECT {columns} {rest} LIMIT ?3", values)

    def load_in(
        self,
        db: sqlite3.Connection,
        graph: str,
        id: str,
        skip: int,
        pieces: Sequence[str] | None,
    ) -> tuple[int, Stored] | None:
        if (row := self._row(db, graph, id)) is None:
            return None
        key, head, parts, history = row[0], _head(row), {}, []
        if head.has_parts and pieces is None:
            rows = db.execute("SELECT * FROM parts WHERE run = ?", (key,))
            parts = {name: data for _, name, data, *_ in rows}
        elif head.has_parts:
            parts = dict(db.execute(f"{_PARTS} >= ?", (key, AFTER_PIECES)))
            for name in pieces or ():
                parts.update(db.execute(f"{_PARTS} = ?", (key, name)))
        if skip < head.records:
            rows = self._records(db, "record", key, skip)
            history = [text for (text,) in rows]
        return key, Stored(head, parts, history)


class _Lock:
    def __init__(self, store: SqliteStore, graph: str, id: str, held: RunLock) -> None:
        self._store, self._graph, self._id = store, graph, id
        self._held = held
        # The run's row as this lock last saw it.
        self._key: int | None = None
        self._records = 0
        self._indexed: tuple[object, ...] | None = None

    def load(self, skip: int, pieces: Sequence[str] | None = None) -> Stored | None:
        # Nobody else changes a locked run, so its queries need no common snapshot.
        found = self._store.database.query(
            lambda db: self._store.load_in(db, self._graph, self._id, skip, pieces)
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
                " (NULL, ?, CAST(? AS TEXT), ?, ?, ?, CAST(? AS TEXT), ?, NULL, ?, ?)"
            )
            values = (self._graph, _bytes(self._id), change.status, len(change.records))
            rest = (change.document, _bytes(change.node), *indexed[1:])
            try:
                key = db.execute(query, values + rest).lastrowid
            except sqlite3.IntegrityError:
                run = f"a run {self._id!r} in {self._store.name}"
                raise RunExists(f"`{self._graph}` already has {run}") from None
            _write_rest(db, key, 0, change)
            return key

        indexed = _indexed(change)
        self._key = self._database().write(work)
        self._indexed, self._records = indexed, len(change.records)

    def update(self, change: Change) -> str | None:
        key, records = self._key, self._records + len(change.records)
        indexed = _indexed(change)

        def work(db: sqlite3.Connection) -> str | None:
            query, cancel = _UPDATE, None
            values: tuple[object, ...]
            values = (records, change.document, _bytes(change.node), key, self._records)
            if indexed != self._indexed:
                query, values = _UPDATE_INDEXED, indexed + values
            # Most runs have no request to cancel, and one statement shows that too.
            if db.execute(f"{query} AND cancel IS NULL", values).rowcount != 1:
                # The lock rules this out, unless the platform has let it be lost.
                if db.execute(query, values).rowcount != 1:
                    raise Busy(f"run {self._id!r} was changed by another caller")
                if change.clears_cancel:
                    db.execute("UPDATE runs SET cancel = NULL WHERE key = ?", (key,))
                [(cancel,)] = db.execute(
                    "SELECT cancel FROM runs WHERE key = ?", (key,)
                )
            _write_rest(db, key, self._records, change)
            return cancel

        cancel = self._database().write(work)
        self._indexed, self._records = indexed, records
        return cancel

    def confirm(self) -> str | None:
        self._database()
        rows = self._store.select("cancel", "WHERE key = ?", self._key)
        return rows[0][0] if rows else None

    def delete(self) -> bool:
        def work(db: sqlite3.Connection) -> None:
            query = f"SELECT key FROM runs {_BY_ID}"
            for key in db.execute(query, (self._graph, _bytes(self._id))).fetchall():
                db.execute("DELETE FROM runs WHERE key = ?", key)
                db.execute(f"DELETE {_RECORDS}", (*key, 0))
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


def _indexed(change: Change) -> tuple[object, ...]:
    return change.status, change.due, *change.waits.get("", NO_WAIT)


def _write_rest(
    db: sqlite3.Connection, key: int | None, first: int, change: Change
) -> None:
    records = [(key, n, *entry) for n, entry in enumerate(change.records, first)]
    db.executemany(_ADD_RECORD, records)
    if not change.parts:
        return
    removed, written, waits = [], [], change.waits
    for name, data in change.parts.items():
        if data is None:
            removed.append((key, name))
        else:
            written.append((key, name, data, *waits.get(name, NO_WAIT)))
    db.executemany("DELETE FROM parts WHERE run = ? AND name = ?", removed)
    db.executemany("INSERT OR REPLACE INTO parts VALUES (?, ?, ?, ?, ?)", written)
