"""One graph's runs in a store, read without taking their locks."""

import os
import threading
from typing import Any

from . import core, saved
from .contract import IncompatibleRun, UnknownRun
from .graph import AnyGraph
from .paging import check_page, skip_incompatible
from .run import Cursor, Run, Trail, extend, seal
from .store import Row, Seen, Store

_TRAILS_KEPT = 256


class Archive:
    def __init__(self, graph: AnyGraph, path: str | os.PathLike[str]) -> None:
        self.graph, self.store = graph, Store(path)
        # By nonce, for recent runs: their number of records and their trail then. So a
        # long run is read once, and after that only what it has gained.
        self._trails: dict[str, tuple[int, Trail]] = {}
        self._mutex = threading.Lock()

    def row(self, id: str) -> Row:
        return self.store.require(self.graph.name, id)

    def cursor(self, row: Row) -> Cursor:
        document = saved.parse(row.document)
        records, trail = self._trails.get(document["nonce"], (0, None))
        if records > row.records:
            records, trail = 0, None
        if records < row.records:
            for record in self.store.history(row, records):
                trail = extend(trail, record.get("entered", ()))
            # The history was read after the row, and the run may have gone in between.
            if document["nonce"] not in self.row(row.id).document:
                raise UnknownRun(f"run {row.id!r} has just been deleted")
        cursor = saved.from_document(self.graph, document, trail)
        self.remember(row, cursor)
        return cursor

    def remember(self, row: Row, cursor: Cursor) -> None:
        with self._mutex:
            self._trails.pop(cursor.nonce, None)
            self._trails[cursor.nonce] = row.records, cursor.trail
            if len(self._trails) > _TRAILS_KEPT:
                del self._trails[next(iter(self._trails))]

    def get(self, id: str) -> Run[Any, Any]:
        while (seen := self.store.observe(self.graph.name, self.row(id))) is None:
            pass  # deleted just now, so the next look raises `UnknownRun`
        return self._run(seen)

    def _run(self, seen: Seen) -> Run[Any, Any]:
        cursor = self.cursor(seen.row)
        if seen.status != "running":
            core.recover(self.graph, cursor)
        elif cursor.status == "ready":
            cursor.status = "running"
        return seal(cursor)

    def page(
        self, status: str | None, limit: int, after: str | None
    ) -> list[Run[Any, Any]]:
        check_page(status, limit, after)
        runs: list[Run[Any, Any]] = []
        found = self.store.scan(self.graph.name, status, after)
        while len(runs) < limit and (seen := next(found, None)) is not None:
            try:
                runs.append(self._run(seen))
            except IncompatibleRun as error:
                skip_incompatible(error)
            except UnknownRun:
                pass  # deleted just now
        return runs
