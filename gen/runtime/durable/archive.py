"""One graph's runs in a store, read into frames."""

import json
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple

from ..contract import IncompatibleRun, Status, UnknownRun
from ..execute.answers import Answers
from ..execute.effects import Scope
from ..machine import documents, restoring
from ..machine.clocks import Clock, from_datetime, system_clock
from ..machine.frames import Frame, Trail
from ..machine.graph import AnyGraph
from ..run import Run, to_run
from . import lookup
from .history import read_trail
from .journal import is_address
from .paging import check_page, skip_incompatible
from .parts import Parts
from .store import Head, Store, Stored

_TRAILS_KEPT = 256


class Opened(NamedTuple):
    head: Head
    frame: Frame
    parts: Parts | None
    journal: dict[str, Any]  # of a node interrupted under format 1


class _Known(NamedTuple):
    """A run's trail, as far as this many records tell it."""

    nonce: str = ""
    records: int = 0
    trail: Trail | None = None


_UNKNOWN = _Known()


class Archive:
    def __init__(
        self, graph: AnyGraph, store: Store, clock: Callable[[], object] | None = None
    ) -> None:
        self.graph, self.store = graph, store
        self.clock: Clock = system_clock
        if clock is not None:
            self.clock = lambda: from_datetime(clock(), "what `clock` returns")
        # For recent runs, by id. A long history is read once, then only what it gains.
        self._known: OrderedDict[str, _Known] = OrderedDict()
        self._mutex = threading.RLock()  # a signal handler may list runs

    def open(self, id: str, load: Callable[[int], Stored | None]) -> Opened:
        """`load` gives the run, less so many records."""
        known = self._known.get(id, _UNKNOWN) if isinstance(id, str) else None
        while known is not None and (stored := load(known.records)) is not None:
            document = read_head(stored.head)
            same = document["nonce"] == known.nonce
            if known.records and not (same and known.records <= stored.head.records):
                known = _UNKNOWN  # another run has taken the id, or a backup is back
                continue
            trail = known.trail
            if stored.history:
                trail = read_trail(self.store, stored, trail, self.graph.was_nodes)
            parts: Parts | None = None
            journal: dict[str, Any] = {}
            if stored.parts or "pieces" in document:
                parts, journal = read_parts(stored)
                parts.assemble(document)
            frame = restoring.read_root(self.graph, document, trail, self.clock)
            if stored.history:
                self.remember(frame, stored.head.records)
            return Opened(stored.head, frame, parts, journal)
        raise lookup.unknown(self.store, self.graph.name, id)

    def remember(self, frame: Frame, records: int) -> None:
        with self._mutex:
            self._known.pop(frame.id, None)
            self._known[frame.id] = _Known(frame.nonce, records, frame.trail)
            if len(self._known) > _TRAILS_KEPT:
                self._known.popitem(last=False)

    def get(self, id: str, head: Head | None = None) -> Run[Any, Any]:
        """`head`, if it has just been read, may save a visit to the store."""

        def load(skip: int) -> Stored | None:
            if head is not None and head.records == skip and not head.has_parts:
                return Stored(head, {}, [])
            return self.store.load(self.graph.name, id, skip)

        while True:
            opened = self.open(id, load)
            if status := lookup.status_of(self.store, opened.head):
                return self._shown(opened.frame, status)
            head = None

    def _shown(self, frame: Frame, status: Status) -> Run[Any, Any]:
        if frame.status == "ready" and status == "running":
            frame.status = "running"
        elif frame.status == "ready":
            Answers(self.graph, Scope(frame)).recover()
        return to_run(frame)

    def page(
        self, status: str | None, limit: int, after: str | None
    ) -> list[Run[Any, Any]]:
        check_page(status, limit, after)
        runs: list[Run[Any, Any]] = []
        found = lookup.scan(self.store, self.graph.name, status, after)
        while len(runs) < limit and (seen := next(found, None)) is not None:
            try:
                runs.append(self.get(seen.head.id, seen.head))
            except IncompatibleRun as error:
                skip_incompatible(error)
            except UnknownRun:
                pass  # deleted just now
        return runs

    def delete(self, id: str) -> None:
        lookup.delete(self.store, self.graph.name, id)


def read_head(head: Head) -> documents.Document:
    document = documents.parse(head.document)
    # A document of format 1 does not say whether its attempt was idempotent.
    document["repeatable"] &= head.status == "ready"
    return document


def read_parts(stored: Stored) -> tuple[Parts, dict[str, Any]]:
    """A run's parts, and any journal of format 1 that lies among them."""
    texts = stored.parts
    try:
        journal = {key: json.loads(texts[key]) for key in texts if is_address(key)}
    except ValueError:
        raise IncompatibleRun("the saved run is damaged: a part is wrong") from None
    return Parts({key: texts[key] for key in texts.keys() - journal}), journal
