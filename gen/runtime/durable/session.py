"""One caller's turn at a saved run: its lock, its changes and when they are saved."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, Self

from ..contract import Busy, RunExists, StorageError
from ..execute.drive import drive
from ..execute.effects import Plan, SavePart, Saving, Scope
from ..execute.recorder import Recorder
from ..execute.starting import new_root
from ..machine import attempts, documents
from ..machine.events import apply_event
from ..machine.frames import Frame, copy_frame
from ..machine.records import Record
from ..run import Run, to_run
from ..values.encoding import check_savable, encode_update, to_text
from ..values.wording import Unsavable
from . import history
from .archive import Archive
from .journal import Journal
from .lookup import take_lock
from .parts import Parts
from .store import Change, Lock
from .writer import Writer

_START_PATIENCE = 2.0  # seconds to wait for a rival `start` to save, or give up


class Session:
    """`begin`, `open`, `send` or `resolve` takes the lock, and leaving gives it back."""

    frame: Frame
    _parts: Parts
    _journal: Journal
    _recorder: Recorder
    _writer: Writer

    def __init__(self, archive: Archive) -> None:
        self.archive, self.graph, self.store = archive, archive.graph, archive.store
        self._lock: Lock | None = None
        self._is_resuming = False  # the run was opened with a body due
        self._count = 0  # of saved records
        self._records: list[Record] = []  # not yet saved
        self._addresses: list[str] = []  # of the journal, while it is in the store
        self._due: dict[tuple[str, ...], int] = {}  # by path, of frames that wait

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def release(self) -> None:
        if self._lock is not None:
            self._lock.release()

    def begin(self, state: Any, id: str | None) -> None:
        frame = new_root(self.graph, state, id, recorded=True)
        name, id = self.graph.name, frame.id
        deadline = time.monotonic() + _START_PATIENCE
        while self._lock is None:
            try:
                self._lock = take_lock(self.store, name, id)
            except Busy:
                if self.store.find(name, id):
                    exists = f"`{name}` already has a run {id!r} in {self.store.name}"
                    raise RunExists(exists) from None
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.005)
        self._take(frame, None, {})
        self._writer = Writer(self._lock, None)
        self._recorder.record("start", self.graph.start)

    def open(self, id: str) -> None:
        self._lock = take_lock(self.store, self.graph.name, id)
        head, frame, parts, journal = self.archive.open(id, self._lock.load)
        self._take(frame, parts, journal)
        saved = Change(head.status, frame.current, None, head.document, (), {})
        self._writer = Writer(self._lock, saved)
        self._count, self._is_resuming = head.records, head.status == "ready"
        if attempts.recover(self.graph, frame):
            self._recorder.record("interrupted", frame.current)

    def reopen(self) -> bool:
        """Take the lock again. False, with no lock, if another caller has used the run."""
        self._lock = take_lock(self.store, self.graph.name, self.frame.id)
        stored, saved = self._lock.load(self._count), self._writer.head
        assert saved is not None
        if stored is None or stored.history or stored.head.document != saved.document:
            self.release()
            return False
        self._writer = Writer(self._lock, saved)
        return True

    def _take(self, frame: Frame, parts: Parts | None, journal: dict[str, Any]) -> None:
        self.frame, self._parts = frame, parts or Parts({})
        self._journal, self._addresses = Journal(frame, journal), list(journal)
        # The history keeps no values, so changes are worked out only for a listener.
        schema = self.graph.schema if self.archive.listener else None
        self._recorder = Recorder(frame, self._records.append, schema)

    def send(
        self, id: str, event: Any, values: Any, at: str | None, version: int | None
    ) -> bool:
        """False if the event is refused, and then there is nothing to save."""
        self.open(id)
        node = self.frame.current
        apply_event(self.graph, self.frame, event, values, version, check_savable, at)
        if self.frame.rejected is not None:
            self._records.clear()
            return False
        self._recorder.record("event", node, event=event, fields=tuple(values or ()))
        return True

    def resolve(
        self,
        id: str,
        happened: bool,
        update: Any,
        retry: bool,
        at: str | None,
        version: int | None,
    ) -> None:
        self.open(id)
        graph, frame, node = self.graph, self.frame, self.frame.current
        attempts.resolve(
            graph, frame, happened, update, retry, check_savable, at, version
        )
        self._recorder.record("resolve", node, happened=happened, retry=retry)

    @property
    def would_change(self) -> bool:
        """Whether driving would change the saved run."""
        return self.frame.status == "ready" or bool(self._records)

    def drive(self, nodes: int, should_stop: Callable[[], bool] | None = None) -> Plan:
        """Do the work of up to this many nodes, saving before and after each."""
        scope = Scope(
            (),
            (),
            Saving(check_savable, encode_update, time.time, should_stop),
            self._recorder,
        )
        unsaved = bool(self._records)
        if nodes and self._is_resuming:
            # Saving first lets the next driver count it, if this one dies in the node.
            self._is_resuming, unsaved = False, True
            if self._note_interruption() and nodes == 1:
                nodes = 0
        plan = drive(self.graph, self.frame, scope, nodes, unsaved)
        yield from self._journal.answering(plan)
        if self._records:
            yield SavePart((), self.graph, self.frame)

    def _note_interruption(self) -> bool:
        """Record that the last driver died in this node. True if that ends the node."""
        node = self.frame.current
        if self.frame.starts:
            self._recorder.record("interrupted", node)
        if failed := attempts.give_up_if_fatal(self.graph, self.frame):
            self._recorder.record("node", node, seconds=0.0, error=failed.text)
        return failed is not None

    def save(self, part: SavePart) -> None:
        prepare = partial(self._child_change, part) if part.path else self._root_change
        try:
            self._writer.write(prepare)
        except Unsavable as error:
            if self._writer.head is None:
                raise  # the state that `start` was given
            # Every write was checked, so a body has edited the value in place.
            cause = f"run {self.frame.id!r} is left as it was last saved: {error}"
            raise StorageError(cause) from None
        if not part.path:
            self._count += len(self._records)
            if listener := self.archive.listener:
                for record in self._records:
                    listener(record)
            self._records.clear()

    def _root_change(self) -> Change:
        graph, frame = self.graph, self.frame
        document = documents.root_document(graph, frame)
        text, parts = self._parts.write((), document, bool(frame.children))
        if self._addresses and not self._journal.outcomes:
            parts, self._addresses = dict.fromkeys(self._addresses) | parts, []
        in_doubt = attempts.crash_leaves_doubt(frame)
        status = "in_doubt" if in_doubt else frame.status
        records = [to_text(history.to_data(record)) for record in self._records]
        due = self._earliest_due((), frame)
        return Change(status, frame.current, due, text, records, parts)

    def _child_change(self, part: SavePart) -> Change:
        assert self._writer.head is not None
        path, graph, frame = part
        document = documents.child_document(graph, frame)
        text, parts = self._parts.write(path, document, bool(frame.children))
        parts["/".join(path)] = text
        due = self._earliest_due(path, frame)
        if self.frame.starts > 1:
            # The node has advanced, so its interruptions are no longer in a row.
            self.frame.starts = 1
            root = self._root_change()
            return root._replace(due=due, parts={**root.parts, **parts})
        return self._writer.head._replace(due=due, records=(), parts=parts)

    def _earliest_due(self, path: tuple[str, ...], frame: Frame) -> int | None:
        if self._due and not frame.children:
            self._due = {k: x for k, x in self._due.items() if k[: len(path)] != path}
        if frame.due is not None:
            self._due[path] = frame.due
        return min(self._due.values()) if self._due else None

    def run(self) -> Run[Any, Any]:
        if not self._records:
            self.archive.remember(self.frame, self._count)
        return to_run(copy_frame(self.frame))
