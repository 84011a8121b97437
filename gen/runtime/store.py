"""Runs as rows. Nothing here knows a graph beyond its name."""

import heapq
import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .contract import Busy, RunExists, StorageError, UnknownRun
from .database import Database
from .locks import Locks, offset_of

# An id may hold a NUL or a lone surrogate, so it travels to and from SQLite as bytes.
_ROW = "SELECT key, CAST(id AS BLOB), status, records, document FROM runs"
_BY_ID = "WHERE graph = ? AND id = CAST(? AS TEXT)"
_PAGE = 200
_DRIVABLE = ("ready", "in_doubt")


class Row(NamedTuple):
    key: int
    id: str
    status: str  # as it stands when nobody is driving it
    records: int  # the length of its history, which every save adds to
    document: str


class Seen(NamedTuple):
    row: Row
    status: str


def _bytes(id: str) -> bytes:
    return id.encode(errors="surrogatepass")


def _row(columns: tuple[Any, ...]) -> Row:
    return Row(columns[0], columns[1].decode(errors="surrogatepass"), *columns[2:])


class Store:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._database = Database(path)
        self.name = self._database.name
        self.locks = Locks(f"{self._database.path}-lock")

    def find(self, graph: str, id: str) -> Row | None:
        rows = self._select(f"{_ROW} {_BY_ID}", graph, _bytes(id))
        return _row(rows[0]) if rows else None

    def require(self, graph: str, id: str) -> Row:
        row = self.find(graph, id) if isinstance(id, str) else None
        if row is None:
            raise UnknownRun(f"`{graph}` has no run {id!r} in {self.name}")
        return row

    def lock(self, graph: str, id: str) -> int:
        """Take the run's lock, and give what `locks.release` needs."""
        offset = offset_of(graph, id)
        if not self.locks.acquire(offset):
            raise Busy(f"run {id!r} of `{graph}` is in use by another caller")
        return offset

    def observe(self, graph: str, row: Row | None) -> Seen | None:
        """The row as it is now, and its status. None if it has been deleted."""
        while row is not None:
            if row.status not in _DRIVABLE:
                return Seen(row, row.status)
            if self.locks.is_held(offset_of(graph, row.id)):
                return Seen(row, "running")
            # Its driver may have saved and let go since the row was read.
            before, row = row, self.find(graph, row.id)
            if row == before:
                return Seen(before, before.status)
        return None

    def scan(self, graph: str, status: str | None, after: str | None) -> Iterator[Seen]:
        """The runs in order of id."""
        saved = _DRIVABLE if status == "running" else (status,)
        pages = (self._rows(graph, each, after) for each in saved)
        for row in heapq.merge(*pages, key=lambda row: row.id):
            seen = self.observe(graph, row)
            if seen is not None and status in (None, seen.status):
                yield seen

    def _rows(self, graph: str, status: str | None, after: str | None) -> Iterator[Row]:
        query = f"{_ROW} WHERE graph = ?{' AND status = ?' if status else ''}"
        given = (graph, status) if status else (graph,)
        while True:
            order = f"id {'>=' if after is None else '>'} CAST(? AS TEXT) ORDER BY id"
            last = _bytes(after or "")
            page = self._select(f"{query} AND {order} LIMIT {_PAGE}", *given, last)
            yield from map(_row, page)
            if len(page) < _PAGE:
                return
            after = _row(page[-1]).id

    def graphs(self) -> list[str]:
        return [name for (name,) in self._select("SELECT DISTINCT graph FROM runs")]

    def history(self, row: Row, skip: int = 0) -> list[dict[str, Any]]:
        """The records up to the row's own, oldest first."""
        query = (
            "SELECT record FROM history"
            " WHERE run = ? AND number >= ? AND number < ? ORDER BY number"
        )
        rows = self._select(query, row.key, skip, row.records)
        return self._parsed(row, [text for (text,) in rows])

    def parts(self, row: Row) -> dict[str, Any]:
        rows = self._select("SELECT address, outcome FROM parts WHERE run = ?", row.key)
        outcomes = self._parsed(row, [text for _, text in rows])
        return {address: data for (address, _), data in zip(rows, outcomes)}

    def _parsed(self, row: Row, texts: list[str]) -> list[dict[str, Any]]:
        try:
            return list(json.loads(f"[{','.join(texts)}]"))
        except (TypeError, ValueError) as error:
            damaged = f"the record of run {row.id!r} is damaged"
            raise StorageError(f"{self.name}: {damaged}") from error

    def _select(self, query: str, *values: object) -> list[Any]:
        return self._database.read(lambda db: db.execute(query, values).fetchall())

    def insert(
        self, graph: str, id: str, status: str, document: str, records: Sequence[str]
    ) -> Row:
        def work(db: sqlite3.Connection) -> int:
            values = (graph, _bytes(id), status, len(records), document)
            try:
                query = "INSERT INTO runs VALUES (NULL, ?, CAST(? AS TEXT), ?, ?, ?)"
                key = db.execute(query, values).lastrowid
            except sqlite3.IntegrityError:
                raise self.exists(graph, id) from None
            assert key is not None
            _append(db, key, 0, records)
            return key

        return Row(self._database.write(work), id, status, len(records), document)

    def exists(self, graph: str, id: str) -> RunExists:
        return RunExists(f"`{graph}` already has a run {id!r} in {self.name}")

    def update(
        self, row: Row, status: str, document: str, records: Sequence[str], clear: bool
    ) -> Row:
        """Save a run that still stands as in `row`; with `clear`, drop its parts."""
        count = row.records + len(records)

        def work(db: sqlite3.Connection) -> None:
            # Naming `status` rewrites its index, even if it has not changed.
            moved = status != row.status
            query = (
                f"UPDATE runs SET {'status = ?, ' * moved}records = ?, document = ?"
                " WHERE key = ? AND records = ?"
            )
            values = (*[status] * moved, count, document, row.key, row.records)
            # The lock rules this out, unless someone has removed the lock file.
            if db.execute(query, values).rowcount != 1:
                raise Busy(f"run {row.id!r} was changed by another caller")
            _append(db, row.key, row.records, records)
            if clear:
                db.execute("DELETE FROM parts WHERE run = ?", (row.key,))

        self._database.write(work)
        return Row(row.key, row.id, status, count, document)

    def keep(self, row: Row, address: str, outcome: str) -> None:
        query = (
            "INSERT OR REPLACE INTO parts"
            " SELECT key, ?, ? FROM runs WHERE key = ? AND records = ?"
        )
        values = (address, outcome, row.key, row.records)
        self._database.write(lambda db: db.execute(query, values))

    def delete(self, graph: str, id: str) -> None:
        """This reads no document, so a run that no longer fits can be deleted too."""
        offset = self.lock(graph, id)
        try:
            key = (self.require(graph, id).key,)

            def work(db: sqlite3.Connection) -> None:
                db.execute("DELETE FROM runs WHERE key = ?", key)
                db.execute("DELETE FROM history WHERE run = ?", key)
                db.execute("DELETE FROM parts WHERE run = ?", key)

            self._database.write(work)
        finally:
            self.locks.release(offset)


def _append(
    db: sqlite3.Connection, key: int, first: int, records: Sequence[str]
) -> None:
    for number, record in enumerate(records, first):
        db.execute("INSERT INTO history VALUES (?, ?, ?)", (key, number, record))
