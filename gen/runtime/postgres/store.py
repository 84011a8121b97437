"""The store protocol, on Postgres. A run's lock is an advisory lock of one session."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from ..contract import Busy, RunExists, StorageError
from ..durable.lookup import each_status
from ..durable.store import (
    AFTER_PIECES,
    NO_WAIT,
    Change,
    Entry,
    Head,
    Lock,
    Queued,
    Stored,
    Turn,
)
from ..durable.urls import Url
from . import formats, queries
from .connecting import POOLED, Rows, Sql, read_options
from .connection import Connection, Lost
from .pool import pool_for


class LockLost(Busy, StorageError):
    """The connection failed, so the run may be another caller's by now."""


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _text(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def _head(row: tuple[Any, ...]) -> Head:
    _, graph, id, status, records, document, has_parts, cancel = row[:8]
    return Head(graph, _text(id), status, records, document, bool(has_parts), cancel)


def _stored(row: tuple[Any, ...]) -> Stored:
    history, names, parts = row[8:]
    return Stored(_head(row), dict(zip(names, parts, strict=True)), history)


def _wanted(skip: int, pieces: Sequence[str] | None) -> dict[str, Any]:
    """The values for `LOAD`."""
    first = "" if pieces is None else AFTER_PIECES
    return {"skip": skip, "first": first, "pieces": " ".join(pieces or ())}


class PostgresStore:
    is_remote = True

    def __init__(self, url: Url, create: bool = True) -> None:
        read_options(url)  # a malformed one must not be shown
        self.name, self._schema = str(url), url.schema
        schema = formats.quoted_schema(url).replace("%", "%%")
        self.in_schema = cache(lambda query: query.format(schema=schema).encode())
        self._pool = pool_for(url)
        self._pool.use(lambda x: x.use(lambda sql: formats.prepare(sql, url, create)))

    def lock(self, graph: str, id: str) -> Lock | None:
        def work(connection: Connection) -> Lock | None:
            lock = _Lock(self, connection, key, graph, id)
            return lock if connection.lock(key, lock.holder) else None

        key = formats.lock_key(self._schema, graph, id)
        return self._pool.use(work, to_lock=True)

    def is_locked(self, graph: str, id: str) -> bool:
        key = formats.lock_key(self._schema, graph, id)
        return bool(self._ask(queries.IS_LOCKED, key=key))

    def locked(self, graph: str, ids: Iterable[str]) -> set[str]:
        if not (keys := {key for (key,) in self._ask(queries.LOCKS)}):
            return set()
        return {id for id in ids if formats.lock_key(self._schema, graph, id) in keys}

    def find(self, graph: str, id: str) -> Head | None:
        rows = self._ask(queries.FIND, graph=graph, id=_bytes(id))
        return _head(rows[0]) if rows else None

    def load(
        self, graph: str, id: str, skip: int, pieces: Sequence[str] | None = None
    ) -> Stored | None:
        rows = self._ask(
            queries.LOAD, graph=graph, id=_bytes(id), **_wanted(skip, pieces)
        )
        return _stored(rows[0]) if rows else None

    def history(
        self, graph: str, id: str, skip: int, most: int | None = None
    ) -> tuple[Head, list[Entry]] | None:
        page = {"skip": skip, "most": most}
        rows = self._ask(queries.HISTORY, graph=graph, id=_bytes(id), **page)
        return (_head(rows[0]), list(map(Entry, *rows[0][8:]))) if rows else None

    def scan(
        self,
        graph: str,
        status: str | None,
        after: str | None,
        node: str | None = None,
        backwards: bool = False,
    ) -> Iterator[Head]:
        def pages(status: str | None, *conditions: str) -> Iterator[Head]:
            values = {"graph": graph, "status": status, "node": _bytes(node or "")}
            last = None if after is None else _bytes(after)
            while True:
                query = queries.scan([*conditions], last is not None, backwards)
                page = self._ask(query, after=last, **values)
                yield from map(_head, page)
                if len(page) < queries.PAGE:
                    return
                last = page[-1][2]

        def at_node(status: str) -> Iterator[Head]:
            # Only runs that are not ready are indexed by node.
            if status == "ready":
                return pages(status, "status = 'ready'", "node = %(node)s")
            return pages(status, "status = %(status)s", "rests_at = %(node)s")

        if node is None:
            return pages(status, *["status = %(status)s"] * bool(status))
        return each_status(at_node, status, backwards)

    def ids(self, graph: str, status: str, node: str | None = None) -> Iterator[str]:
        query = queries.IDS if node is None else queries.IDS_AT_NODE
        values = {"graph": graph, "status": status, "node": _bytes(node or "")}
        for (id,) in self._ask(query, **values):
            yield _text(id)

    def queues(self, most: int) -> dict[str, int]:
        found: dict[str, int] = {}
        for table in ("runs", "parts"):
            for name, count in self._ask(queries.queues(table), most=most):
                found[name] = min(found.get(name, 0) + count, most)
        return found

    def queued(
        self, queues: Sequence[str], after: Turn, limit: int, backwards: bool = False
    ) -> list[Queued]:
        query = queries.queued(backwards)
        rows = self._ask(query, queues=list(queues), limit=limit, **after._asdict())
        return [Queued(Turn(*row[:3]), row[3], _text(row[4])) for row in rows]

    def due(self, graph: str, now: int) -> Iterator[Head]:
        due, key = -(2**63), 0
        while True:
            page = self._ask(queries.DUE, graph=graph, now=now, due=due, key=key)
            yield from map(_head, page)
            if len(page) < queries.PAGE:
                return
            due, key = page[-1][-1], page[-1][0]

    def request_cancel(self, graph: str, id: str, request: str) -> None:
        self._ask(queries.REQUEST_CANCEL, graph=graph, id=_bytes(id), request=request)

    def cancel_requests(self, graph: str) -> list[str]:
        return [_text(id) for (id,) in self._ask(queries.CANCEL_REQUESTS, graph=graph)]

    def graphs(self) -> list[str]:
        return [name for (name,) in self._ask(queries.GRAPHS)]

    def _ask(self, query: str, **values: object) -> Rows:
        text = self.in_schema(query)
        return self._pool.use(lambda x: x.use(lambda sql: sql.fetch(text, values)))


class _Lock:
    """It uses only the connection that holds it, so once that is lost it can do nothing."""

    def __init__(
        self,
        store: PostgresStore,
        connection: Connection,
        key: int,
        graph: str,
        id: str,
    ) -> None:
        self._store, self._connection, self._lock_key = store, connection, key
        self._graph, self._id = graph, id
        self.holder = object()
        # The run's row as this lock last saw it.
        self._key: int | None = None
        self._records = 0

    def load(self, skip: int, pieces: Sequence[str] | None = None) -> Stored | None:
        if not (rows := self._ask(queries.LOAD, **_wanted(skip, pieces))):
            return None
        stored = _stored(rows[0])
        self._key, self._records = rows[0][0], stored.head.records
        return stored

    def create(self, change: Change) -> None:
        if not self._save(change, True):
            self.confirm()
            run = f"a run {self._id!r} in {self._store.name}"
            raise RunExists(f"`{self._graph}` already has {run}")

    def update(self, change: Change) -> str | None:
        if not (rows := self._save(change, False)):
            self.confirm()
            raise Busy(f"run {self._id!r} was changed by another caller")
        cancel: str | None = rows[0][1]
        return cancel

    def _save(self, change: Change, is_new: bool) -> Rows:
        seen, parts = 0 if is_new else self._records, change.parts
        count = seen + len(change.records)
        queue, since = change.waits.get("", NO_WAIT)
        waits = [change.waits.get(name, NO_WAIT) for name in parts]
        rows = self._ask(
            queries.save(is_new, count > seen, bool(parts)),
            seen=seen,
            count=count,
            status=change.status,
            node=_bytes(change.node),
            due=change.due,
            document=change.document,
            clears_cancel=change.clears_cancel,
            records=[entry.record for entry in change.records],
            details=[entry.details for entry in change.records],
            names=list(parts),
            parts=list(parts.values()),
            queue=queue,
            since=since,
            queues=[wait[0] for wait in waits],
            sinces=[wait[1] for wait in waits],
        )
        if rows:
            self._key, self._records = rows[0][0], count
        return rows

    def confirm(self) -> str | None:
        cancel: str | None = self._ask_one(queries.CONFIRM)
        return cancel

    def delete(self) -> bool:
        existed: bool = self._ask_one(queries.DELETE)
        self._key = None
        return existed

    def release(self) -> None:
        self._connection.unlock(self._lock_key, self.holder)

    def _ask_one(self, query: str) -> Any:
        """For a query that gives one value, unless it has reached another session."""
        if not (rows := self._ask(query)):
            raise LockLost(f"{self._store.name}: {POOLED}")
        return rows[0][0]

    def _ask(self, query: str, **values: object) -> Rows:
        connection, text = self._connection, self._store.in_schema(query)
        run = {"graph": self._graph, "id": _bytes(self._id), "key": self._key}
        values = run | {"seen": self._records, "token": connection.token} | values

        def work(sql: Sql) -> Rows:
            if connection.holders.get(self._lock_key) is not self.holder:
                raise Busy(f"the lock of run {self._id!r} has been given up")
            return sql.fetch(text, values)

        try:
            return connection.use(work)
        except Lost as error:
            lost = (
                f"run {self._id!r} has lost its lock, and stands as it was last saved"
            )
            raise LockLost(f"{lost}: {error}") from None
