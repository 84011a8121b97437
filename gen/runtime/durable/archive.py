"""One graph's runs in a store, read into frames."""

import json
import threading
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple
from weakref import WeakSet

from ..contract import IncompatibleRun, Status, StorageError, UnknownRun
from ..execute.answers import Answers
from ..execute.effects import Scope
from ..machine import documents, glancing, restoring, rewinding
from ..machine.clocks import Clock, from_datetime, system_clock
from ..machine.frames import Frame, Trail
from ..machine.graph import AnyGraph
from ..machine.renaming import trail_names
from ..run import Run, to_run
from . import lookup, unfit
from .history import read_trail
from .journal import is_address
from .listed import LateHistory, ListedRun
from .old_journal import followed_journal
from .paging import check_page, saved_names, skip_incompatible
from .parts import Parts
from .store import Entry, Head, Lock, Store, Stored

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
_NO_TRAIL = object()


class Archive:
    def __init__(
        self, graph: AnyGraph, store: Store, clock: Callable[[], object] | None = None
    ) -> None:
        self.graph, self.store = graph, store
        self.clock: Clock = system_clock
        if clock is not None:
            self.clock = lambda: from_datetime(clock(), "what `clock` returns")
        self.wakers: set[Callable[[], None]] = set()  # of this runner's workers
        # For recent runs, by id. A long history is read once, then only what it gains.
        self._known: OrderedDict[str, _Known] = OrderedDict()
        self._mutex = threading.RLock()  # a signal handler may list runs
        # Of the listed runs that the program still holds, to be read before a delete.
        self._unread: WeakSet[LateHistory] = WeakSet()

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
                trail = self._trail(stored, document, trail)
            opened = self._read(stored, document, trail)
            if stored.history:
                self.remember(opened.frame, stored.head.records)
            return opened
        raise lookup.unknown(self.store, self.graph.name, id)

    def _read(self, stored: Stored, document: documents.Document, trail: Any) -> Opened:
        """With `_NO_TRAIL`, the frame has only the node that it is at."""
        parts: Parts | None = None
        journal: dict[str, Any] = {}
        if stored.parts or "pieces" in document:
            parts, journal = read_parts(stored)
            parts.assemble(document)
        today = restoring.followed(self.graph, document)
        trail = (None, today["current"]) if trail is _NO_TRAIL else trail
        frame = restoring.read_followed(self.graph, today, trail, self.clock)
        if parts is not None and today is not document:
            # The root is never saved as today's beside parts that are not.
            children = documents.children_documents(self.graph, frame)
            old, journal = journal, followed_journal(self.graph, document, journal)
            texts = {address: json.dumps(x) for address, x in journal.items()}
            parts.rewrite(children, dict.fromkeys(old) | texts)
        return Opened(stored.head, frame, parts, journal)

    def rewound(self, stored: Stored, trail: Any) -> tuple[Frame, Parts, int]:
        """A failed run as it was before it failed, and how much of its trail that undoes."""
        parts = read_parts(stored)[0]
        failed = parts.assemble(read_head(stored.head))
        if stored.head.cancel is not None:  # its driver died before it saw the request
            failed |= {"retry": None, "cancelled": True}
        document, undone = rewinding.rewound(failed)
        for _ in range(undone):
            trail = trail[0]
        frame = restoring.read_root(self.graph, document, trail, self.clock)
        return frame, parts, undone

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
        self, status: str | None, limit: int, after: str | None, node: str | None = None
    ) -> list[Run[Any, Any]]:
        check_page(status, limit, after)
        runs: list[Run[Any, Any]] = []
        names = saved_names(self.graph, node)
        found = lookup.scan(self.store, self.graph.name, status, after, names)
        while len(runs) < limit and (seen := next(found, None)) is not None:
            try:
                runs.append(self._as_listed(seen))
            except IncompatibleRun as error:
                skip_incompatible(error)
            except UnknownRun:
                pass  # deleted just now
        return runs

    def _as_listed(self, seen: lookup.Seen) -> Run[Any, Any]:
        head, document = seen.head, read_head(seen.head)
        has_waits = head.has_parts and "outputs" in document
        # Recovery may change these runs, and format 1 is fitted by its history.
        may_doubt = head.status == "in_doubt" or (has_waits and head.status == "ready")
        if may_doubt or "guards" not in document:
            return self.get(head.id, head)
        # Another caller may replace the parts, so their text is taken now.
        stored: Stored | None = Stored(head, {}, [])
        if head.has_parts:
            stored = self.store.load(head.graph, head.id, head.records)
        if stored is None or stored.head != head:
            return self.get(head.id)

        @cache
        def read() -> Frame:
            return self._read(stored, read_head(head), _NO_TRAIL).frame

        is_small = has_waits and "pieces" not in document  # so its children are tested
        outline = (not is_small and glancing.outline(self.graph, document)) or read()
        outline.status, history = seen.status, LateHistory(self.store, head)
        with self._mutex:
            self._unread.add(history)
        trail = partial(self._trail_of, history, outline.current)
        return ListedRun(self.graph, outline, read, trail)

    def _trail(self, stored: Stored, document: documents.Document, known: Any) -> Any:
        return read_trail(self.store, stored, known, trail_names(self.graph, document))

    def _trail_of(self, history: LateHistory, current: str) -> Any:
        trail = self._trail(history.read(), read_head(history.head), None)
        documents.require(trail is not None, "visited")
        return trail[0], current

    def cancel_unfit(
        self, lock: Lock, id: str, entry: Callable[[str], Entry]
    ) -> Run[Any, Any]:
        """End a run that does not fit, without `on_cancel`. `entry` is given its node.

        The result raises `IncompatibleRun` if its state is used.
        """
        if (stored := lock.load(0)) is None:
            raise lookup.unknown(self.store, self.graph.name, id)
        document = read_parts(stored)[0].assemble(read_head(stored.head))
        root = unfit.cancel(self.graph, lock, stored, document, entry)
        trail = self._trail(stored, document, None)
        root.trail = (None, self.graph.was_nodes.get(root.current, root.current))

        def read() -> Frame:
            load = partial(self.store.load, self.graph.name, id)
            return self.open(id, load).frame

        return ListedRun(self.graph, root, read, lambda: trail)

    def incompatible(self) -> dict[str, str]:
        """By id, why each run that cannot be opened does not fit. It reads every run."""
        reasons = {}
        for head in self.store.scan(self.graph.name, None, None):
            try:
                self.open(head.id, partial(self.store.load, head.graph, head.id))
            except IncompatibleRun as error:
                reasons[head.id] = str(error)
            except UnknownRun:
                pass  # deleted just now
        return reasons

    def delete(self, id: str) -> None:
        with self._mutex:
            listed = [history for history in self._unread if history.head.id == id]
        for history in listed:
            with suppress(StorageError):
                history.read()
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
