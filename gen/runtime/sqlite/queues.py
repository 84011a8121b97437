"""Reading the queues of waits: by their indexes, or from a file that has none yet."""

import os
import sqlite3
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from ..durable.store import Queued, Turn
from .database import Database
from .formats import FORMAT, OLD_QUEUE, OLD_SINCE, OLD_WAITS, read_format

# From one name to the next in the index, which `GROUP BY` would read whole.
_LENGTHS = """
    WITH RECURSIVE found (title) AS (
        SELECT ''
        UNION ALL
        SELECT (SELECT queue FROM {table} WHERE queue > title ORDER BY queue LIMIT 1)
        FROM found WHERE title IS NOT NULL
    )
    SELECT title, (SELECT count(*) FROM (SELECT 1 FROM {table} WHERE queue = title LIMIT ?))
    FROM found WHERE title > ''
"""
# Two searches, since for `(since, key) > (?, ?)` SQLite scans all that share a `since`.
_HEADS = """
    SELECT since, key, '', CAST(id AS BLOB) FROM runs WHERE queue = :queue
    AND since = :since AND key {beyond}= :key AND (key, '') {beyond} (:key, :part)
    UNION ALL
    SELECT since, key, '', CAST(id AS BLOB) FROM runs WHERE queue = :queue
    AND since {beyond} :since
    ORDER BY since {way}, key {way} LIMIT :limit
"""
_PARTS = """
    SELECT since, run, name, (SELECT CAST(id AS BLOB) FROM runs WHERE key = run) FROM parts
    WHERE queue = :queue AND (since, run, name) {beyond} (:since, :key, :part)
    ORDER BY since {way}, run {way}, name {way} LIMIT :limit
"""
_OLD = f"""
    SELECT {OLD_QUEUE}, {OLD_SINCE}, key, '', CAST(id AS BLOB) FROM runs
    WHERE {OLD_WAITS} ORDER BY 2, key
"""


def _queued(queue: str, since: int, key: int, part: str, id: bytes) -> Queued:
    return Queued(Turn(since, key, part), queue, id.decode("utf-8", "surrogatepass"))


class Queues:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._old: dict[str, list[Queued]] = {}
        self._old_as_of: object = None

    def lengths(self, most: int) -> dict[str, int]:
        def work(db: sqlite3.Connection) -> dict[str, int]:
            if (old := self._read_old(db)) is not None:
                return {name: min(len(waits), most) for name, waits in old.items()}
            found: dict[str, int] = {}
            for table in ("runs", "parts"):
                for name, count in db.execute(_LENGTHS.format(table=table), (most,)):
                    found[name] = min(found.get(name, 0) + count, most)
            return found

        return self._database.read(work)

    def page(
        self, names: Sequence[str], after: Turn, limit: int, backwards: bool
    ) -> list[Queued]:
        def work(db: sqlite3.Connection) -> list[Queued]:
            old, found = self._read_old(db), []
            for name in names:
                if old is not None:
                    found += _slice(old.get(name, []), after, limit, backwards)
                    continue
                values = after._asdict() | {"queue": name, "limit": limit}
                for query in (_HEADS, _PARTS):
                    rows = db.execute(query.format(beyond=beyond, way=way), values)
                    found += (_queued(name, *row) for row in rows)
            return sorted(found, reverse=backwards)[:limit]

        beyond, way = ("<", "DESC") if backwards else (">", "ASC")
        return self._database.read(work)

    def _read_old(self, db: sqlite3.Connection) -> dict[str, list[Queued]] | None:
        """Every wait in a file of format 1, which is read again only if it has changed."""
        if read_format(db, self._database.name) == FORMAT:
            self._old = {}
            return None
        # A file with no log gets a new connection each time, but a write changes the file.
        has_log = db.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        version = has_log and (db, db.execute("PRAGMA data_version").fetchone())
        as_of = version or os.stat(self._database.path).st_mtime_ns
        if as_of != self._old_as_of:
            old: dict[str, list[Queued]] = {}
            for row in db.execute(_OLD):
                old.setdefault(row[0], []).append(_queued(*row))
            self._old, self._old_as_of = old, as_of
        return self._old


def _slice(
    waits: list[Queued], after: Turn, limit: int, backwards: bool
) -> list[Queued]:
    search = bisect_left if backwards else bisect_right
    at = search(waits, after, key=lambda wait: wait.turn)
    return waits[max(at - limit, 0) : at] if backwards else waits[at : at + limit]
