"""One graph's runs in a store, read without taking their locks."""

import heapq
import logging
import os
import threading
from collections.abc import Iterator
from typing import Any, get_args

from . import core, saved
from .contract import IncompatibleRun, Status, UnknownRun
from .graph import AnyGraph
from .locks import offset_of
from .run import Cursor, Run, Trail, extend, seal
from .store import Row, Store
from .wording import listing, show

_TRAILS_KEPT = 256


def check_page(status: object, limit: object, after: object) -> None:
    """Refuse arguments of `list` that could only give a misleading page."""
    if status is not None and status not in get_args(Status):
        raise ValueError(f"{show(status)} is none of {listing(get_args(Status))}")
    if not isinstance(limit, int) or limit < 0:
        raise ValueError(f"`limit` is a number of runs, not {show(limit)}")
    if after is not None and not isinstance(after, str):
        raise ValueError(f"`after` is the id of a run, not {show(after)}")


def skip_incompatible(error: IncompatibleRun) -> None:
    """One run that no longer fits must not hide all the others from `list`."""
    logging.getLogger("gen").warning("left out of the list: %s", error)


class Archive:
    def __init__(self, graph: AnyGraph, path: str | os.PathLike[str]) -> None:
        self.graph, self.store = graph, Store(path)
        # By nonce, for recent runs: their number of records and their trail then. So a
        # long run is read once, and after that only what it has gained.
        self._trails: dict[str, tuple[int, Trail]] = {}
        self._mutex = threading.Lock()

    def row(self, id: str) -> Row:
        row = self.store.find(self.graph.name, id) if isinstance(id, str) else None
        if row is None:
            where = self.store.name
            raise UnknownRun(f"`{self.graph.name}` has no run {id!r} in {where}")
        return row

    def cursor(self, row: Row) -> Cursor:
        document = saved.parse(row.document)
        records, trail = self._trails.get(document["nonce"], (0, None))
        if records > row.records:
            records, trail = 0, None
        if records < row.records:
            for record in self.store.history(row, records):
                trail = extend(trail, record["entered"])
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
        return self._view(self.row(id))

    def _view(self, row: Row) -> Run[Any, Any]:
        """A run that is saved as ready is running, or else was left or interrupted."""
        while True:
            try:
                cursor = self.cursor(row)
            except IncompatibleRun:
                if self.row(row.id) == row:
                    raise
            else:
                if cursor.status != "ready":
                    return seal(cursor)
                if self._is_driven(row):
                    cursor.status = "running"
                    return seal(cursor)
                # Its driver may have saved and let go since the row was read.
                if self.row(row.id) == row:
                    core.recover(self.graph, cursor)
                    return seal(cursor)
            row = self.row(row.id)

    def _is_driven(self, row: Row) -> bool:
        return self.store.locks.is_held(offset_of(self.graph.name, row.id))

    def page(
        self, status: str | None, limit: int, after: str | None
    ) -> list[Run[Any, Any]]:
        check_page(status, limit, after)
        runs: list[Run[Any, Any]] = []
        for row in self._candidates(status, after):
            if len(runs) >= limit:
                break
            try:
                run = self._view(row)
            except IncompatibleRun as error:
                skip_incompatible(error)
            except UnknownRun:
                continue  # deleted just now
            else:
                if status in (None, run.status):
                    runs.append(run)
        return runs

    def _candidates(self, status: str | None, after: str | None) -> Iterator[Row]:
        scan, name = self.store.scan, self.graph.name
        if status == "running":
            return filter(self._is_driven, scan(name, "ready", after))
        if status == "in_doubt":
            both = scan(name, "ready", after), scan(name, status, after)
            return heapq.merge(*both, key=lambda row: row.id)
        return scan(name, status, after)
