"""One graph's runs in a store, read into frames."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from ..contract import IncompatibleRun, Status, UnknownRun
from ..execute.answers import Answers
from ..execute.effects import Scope
from ..machine import documents, glancing, restoring, rewinding
from ..machine.clocks import Clock, from_datetime, system_clock
from ..machine.frames import Frame, Trail, extend, visited
from ..machine.graph import AnyGraph
from ..machine.renaming import trail_names
from ..run import Run, to_run
from . import lookup, unfit
from .history import read_trail
from .journal import is_address
from .listed import ListedRun
from .old_journal import followed_journal
from .paging import check_page, saved_names, skip_incompatible
from .parts import MissingPieces, Parts, piece_names
from .pieces import Piece, damaged
from .recent import Recent
from .store import NO_HISTORY, Entry, Head, Lock, Store, Stored

# Gives a run, less so many records, and perhaps with only some of its pieces.
Load = Callable[[int, Sequence[str] | None], Stored | None]


class Opened(NamedTuple):
    head: Head
    frame: Frame
    parts: Parts
    journal: dict[str, Any]  # of a node interrupted under format 1


class Archive:
    def __init__(
        self, graph: AnyGraph, store: Store, clock: Callable[[], object] | None = None
    ) -> None:
        self.graph, self.store = graph, store
        self.clock: Clock = system_clock
        if clock is not None:
            self.clock = lambda: from_datetime(clock(), "what `clock` returns")
        self.wakers: set[Callable[[], None]] = set()  # of this runner's workers
        self._recent = Recent()

    def open(self, id: str, load: Load) -> Opened:
        """It loads only those of the run's pieces that this runner has not seen."""
        known = self._recent.pieces(id) if isinstance(id, str) else None
        skip, wanted = NO_HISTORY, list[str]() if known else None
        while known is not None and (stored := load(skip, wanted)) is not None:
            document = read_head(stored.head)
            if "trail" not in document and skip:
                skip = 0  # format 1 has it only in the history
                continue
            try:
                opened = self._read(stored, document, known)
            except MissingPieces as error:
                if wanted is None:
                    raise IncompatibleRun(*error.args) from None
                # Another caller has saved the run, and may do so again meanwhile.
                wanted = None if wanted else error.names
                continue
            self.remember(id, opened.parts)
            return opened
        raise lookup.unknown(self.store, self.graph.name, id)

    def _read(
        self, stored: Stored, document: documents.Document, known: Mapping[str, Piece]
    ) -> Opened:
        parts, journal = read_parts(stored, known)
        parts.assemble(document, undecoded=True)
        trail = self._trail(stored, document, parts)
        today = restoring.followed(self.graph, document)
        frame = restoring.read_followed(self.graph, today, trail, self.clock)
        if today is not document and stored.head.has_parts:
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
        names = visited(trail)
        trail = extend(None, names[: len(names) - undone])
        frame = restoring.read_root(self.graph, document, trail, self.clock)
        return frame, parts, undone

    def remember(self, id: str, parts: Parts) -> None:
        self._recent.keep(id, parts.pieces())

    def get(self, id: str, head: Head | None = None) -> Run[Any, Any]:
        """`head`, if it has just been read, may save a visit to the store."""

        def load(skip: int, pieces: Sequence[str] | None) -> Stored | None:
            if head is not None and head.records <= skip and not head.has_parts:
                return Stored(head, {}, [])
            return self.store.load(self.graph.name, id, skip, pieces)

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
        if may_doubt or "trail" not in document:
            return self.get(head.id, head)
        # Another caller may replace the parts, so their text is taken now.
        known = self._recent.pieces(head.id)
        stored = self._load_listed(head, document, known)
        if stored is None or stored.head != head:
            return self.get(head.id)

        @cache
        def read() -> Frame:
            return self._read(stored, read_head(head), known).frame

        def trail() -> Trail:
            return self._trail_alone(stored, known)[0], outline.current

        is_small = has_waits and "pieces" not in document  # so its children are tested
        outline = (not is_small and glancing.outline(self.graph, document)) or read()
        outline.status = seen.status
        return ListedRun(self.graph, outline, read, trail)

    def _load_listed(
        self, head: Head, document: documents.Document, known: Mapping[str, Piece]
    ) -> Stored | None:
        if not head.has_parts:
            return Stored(head, {}, [])
        if known and known.keys() >= set(piece_names(document)):
            stored = self.store.load(head.graph, head.id, NO_HISTORY, ())
            if stored is None or not stored.parts:  # children may name other pieces
                return stored
        return self.store.load(head.graph, head.id, NO_HISTORY)

    def _trail(self, stored: Stored, document: documents.Document, parts: Parts) -> Any:
        was = trail_names(self.graph, document)
        if "trail" in document:
            return parts.trail.read(document["current"], was)
        return read_trail(self.store, stored, was)

    def _trail_alone(self, stored: Stored, known: Mapping[str, Piece]) -> Any:
        """For a run whose state may not fit."""
        parts = read_parts(stored, known)[0]
        document = parts.assemble(read_head(stored.head), undecoded=True)
        return self._trail(stored, document, parts)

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
        trail = self._trail_alone(stored, {})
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
        lookup.delete(self.store, self.graph.name, id)
        self._recent.keep(id, [])


def read_head(head: Head) -> documents.Document:
    document = documents.parse(head.document)
    # A document of format 1 does not say whether its attempt was idempotent.
    document["repeatable"] &= head.status == "ready"
    return document


def read_parts(
    stored: Stored, known: Mapping[str, Piece] | None = None
) -> tuple[Parts, dict[str, Any]]:
    """A run's parts, and any journal of format 1 that lies among them."""
    texts = stored.parts
    try:
        journal = {key: json.loads(texts[key]) for key in texts if is_address(key)}
    except ValueError:
        raise damaged() from None
    others = {key: texts[key] for key in texts.keys() - journal} if journal else texts
    return Parts(others, known), journal
