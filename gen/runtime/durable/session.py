"""One caller's turn at a saved run: its lock, its changes and when they are saved."""

import json
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from typing import Any, Self

from ..contract import Busy, StorageError
from ..execute.answers import Answers, check_by
from ..execute.drive import ALL, drive
from ..execute.effects import PAUSED, Plan, SavePart, Saving, Scope, Sleep
from ..execute.hooks import Around, guarded
from ..execute.recorder import Observe, Recorder
from ..execute.starting import new_root
from ..machine.clocks import SECOND, system_clock
from ..machine.frames import Frame, copy_frame
from ..machine.places import (
    has_open_wait,
    holds_effect,
    is_at_rest,
    next_body_due,
    places,
)
from ..machine.records import Record
from ..run import Run, to_run
from ..values.encoding import check_savable, encode_update, to_text
from ..values.wording import Unsavable
from . import history
from .archive import Archive
from .journal import Journal
from .lookup import lock_at_rest, lock_for_start, take_lock
from .parts import Parts
from .saver import Saver
from .store import Change, Entry, Head, Lock
from .writer import Writer

_POLL = 0.05  # seconds between looks at a run that was taken during its backoff


class _Chore(Enum):
    """An effect of our own. A driver hands it to `save`, as any that it does not know."""

    LOOK = auto()  # see `Saving.look`
    RELEASE = auto()
    REOPEN = auto()


_SAVING = Saving(check_savable, encode_update, look=_Chore.LOOK)


class Session:
    """A method that names a run takes its lock, and leaving gives it back."""

    frame: Frame
    _saver: Saver
    _journal: Journal
    _scope: Scope
    _recorder: Recorder
    _writer: Writer

    def __init__(
        self,
        archive: Archive,
        observe: Observe | None = None,
        around: Around | None = None,
    ) -> None:
        self.archive, self.graph, self.store = archive, archive.graph, archive.store
        self._clock, self._around = archive.clock, around
        self._observe = observe and guarded(observe)
        self._lock: Lock | None = None
        self._is_resuming = False  # the run was opened with a body due
        self._leaves_work = False  # it was told not to drive a run that is ready
        self._fires_timers = False
        self._sleeps = True  # through a long backoff
        self._is_unsaved = False  # it has changed in a way that has no record
        self._count = 0  # of saved records
        self._records: list[Record] = []  # not yet saved
        self._addresses: list[str] = []  # of the journal, while it is in the store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def release(self) -> None:
        if self._lock is not None:
            self._lock.release()
            self._lock = None
            for wake in self.archive.wakers.copy() if self._leaves_work else ():
                wake()

    def begin(self, state: Any, id: str | None) -> None:
        frame = new_root(self.graph, state, id, self._clock, recorded=True)
        self._lock = lock_for_start(self.store, self.graph.name, frame.id)
        self._take(frame, None, {})
        self._writer = Writer(self._lock, None)
        self._recorder.record("start", self.graph.start)

    def _open(self, id: str, lock: Lock | None = None) -> Answers:
        self._lock = lock or take_lock(self.store, self.graph.name, id)
        head, frame, parts, journal = self.archive.open(id, self._lock.load)
        self._take(frame, parts, journal)
        saved = Change(head.status, frame.current, None, head.document, (), {})
        self._writer = Writer(self._lock, saved)
        self._count, self._is_resuming = head.records, head.status == "ready"
        self._writer.cancel = head.cancel
        answers = self._answers()
        answers.recover()
        self._carry_out_cancel()
        return answers

    def _answers(self) -> Answers:
        return Answers(self.graph, self._scope, self._saver.stage)

    def resume(self, id: str) -> None:
        self._open(id).tick()
        self._fires_timers = self.graph.has_timers
        # A timer that the spec has gained counts from now, if the wait was not dated.
        frame = self.frame
        if frame.timers and is_at_rest(frame) and frame.since is None:
            self._is_unsaved = True

    def take_up(self, head: Head) -> None:
        """`resume` for a worker, which has found the run due as `head` has it."""
        self.resume(head.id)
        self._sleeps = False
        # Even with nothing to do it is saved, since the store's `due` is then wrong.
        self._is_unsaved |= self._count == head.records

    def reopen(self) -> bool:
        """Take the lock again. False, with no lock, if another caller has used the run."""
        self._lock = take_lock(self.store, self.graph.name, self.frame.id)
        stored, saved = self._lock.load(self._count), self._writer.head
        assert saved is not None
        if stored is None or stored.history or stored.head.document != saved.document:
            self.release()
            return False
        if self.frame.children:  # which may have changed while the head has not
            self.release()
            return False
        self._writer = Writer(self._lock, saved)
        self._writer.cancel = stored.head.cancel
        return True

    def _take(self, frame: Frame, parts: Parts | None, journal: dict[str, Any]) -> None:
        self.frame, frame.clock = frame, self._clock
        self._saver = Saver(self.graph, frame, parts or Parts({}))
        self._journal, self._addresses = Journal(frame, journal), list(journal)
        self._recorder = Recorder(frame, self._records.append, self._observe)
        self._scope = Scope(
            frame, (), (), _SAVING, self._recorder, parks=True, around=self._around
        )

    def send(
        self,
        id: str,
        event: Any,
        values: Any,
        at: str | None,
        version: int | None,
        by: str | None,
    ) -> bool:
        """False if the event is refused, and then it leaves nothing to save."""
        check_by(by)
        answers = self._open(
            id, lock_at_rest(self.store, self.graph.name, id, "waiting")
        )
        if accepted := answers.send(event, values, at, version, by):
            self._is_resuming = False
        elif not any(record.kind == "cancel" for record in self._records):
            self._records.clear()
        return accepted

    def resolve(
        self,
        id: str,
        happened: bool,
        update: Any,
        retry: bool,
        at: str | None,
        version: int | None,
        by: str | None,
    ) -> None:
        check_by(by)
        self._open(id).resolve(happened, update, retry, at, version, by)
        self._is_resuming = False

    def retry(self, id: str, by: str | None) -> None:
        check_by(by)
        self._open(id, lock_at_rest(self.store, self.graph.name, id, "failed"))
        assert self._lock is not None
        stored = self._lock.load(self._count)
        assert stored is not None
        frame, parts, undone = self.archive.rewound(stored, self.frame.trail)
        self._take(frame, parts, {})
        self._saver.stage_below((), self.graph, frame)
        self._recorder.record("manual_retry", frame.current, by=by, undone=undone)

    def cancel(self, id: str, by: str | None, is_requested: bool) -> None:
        answers = self._open(id)
        if is_requested or not answers.check_cancel():
            return
        if answers.cancel(by):
            self._is_resuming = False
        else:  # an effect is to be settled first, perhaps by another caller
            self.request_cancel(id, by)
            self._writer.look()

    def request_cancel(self, id: str, by: str | None) -> None:
        self.store.request_cancel(self.graph.name, id, to_text({"by": by}))

    def cancel_unfit(self, id: str, by: str | None) -> Run[Any, Any]:
        """For a run that `cancel` found not to fit the spec."""

        def entry(node: str) -> Entry:
            record = Record(id, self._clock() / SECOND, "cancel", node, by=by)
            return history.to_entry(self.graph, record)

        assert self._lock is not None
        return self.archive.cancel_unfit(self._lock, id, entry)

    def _carry_out_cancel(self) -> bool:
        """If there is a request, and the run can take it now."""
        request = self._writer.cancel
        if request is None or not self._answers().cancel(json.loads(request)["by"]):
            return False
        self._is_resuming = False
        return True

    @property
    def cancel_drops_work(self) -> bool:
        return not self.frame.cancelled and self.frame.current != self.graph.on_cancel

    def _stops(self, should_stop: Callable[[], bool] | None, frame: Frame) -> bool:
        if should_stop is not None and should_stop():
            return True
        is_asked = self._writer.cancel is not None and not self.frame.cancelled
        return is_asked and not holds_effect(frame)

    @property
    def would_change(self) -> bool:
        """Whether driving would change the saved run."""
        if self._records or self._is_unsaved:
            return True
        is_ready = self.frame.status == "ready"
        return is_ready and (not self._parked_until() or self._may_sleep())

    def _may_sleep(self) -> bool:
        """There is no telling how long to sleep by a clock of the caller's."""
        is_real = self._sleeps and self.archive.clock is system_clock
        return is_real and not has_open_wait(places(self.graph, self.frame))

    def drive(self, nodes: int, should_stop: Callable[[], bool] | None = None) -> Plan:
        """Do the work of up to this many nodes, saving before and after each.

        Once `should_stop` is true, no other body is called.
        """
        is_worker = not self._sleeps
        self._leaves_work = not (nodes or is_worker) and self.frame.status == "ready"
        saving = _SAVING._replace(should_stop=partial(self._stops, should_stop))
        while True:
            paused = yield from self._turn(nodes, saving)
            if self._carry_out_cancel():
                nodes = min(nodes, 0)
                continue
            goes_on = nodes == ALL and not (should_stop and should_stop())
            if goes_on and self._fires_timers and self._answers().tick():
                continue
            until = self._parked_until() if paused else None
            if until is None or not self._may_sleep():
                return
            yield _Chore.RELEASE  # type: ignore[misc]
            yield Sleep((until - self._clock()) / SECOND, self._scope, None)
            self._clock = partial(_not_before, until)
            yield _Chore.REOPEN  # type: ignore[misc]
            while self._lock is None:
                yield Sleep(_POLL, self._scope, None)
                yield _Chore.REOPEN  # type: ignore[misc]

    def _turn(self, nodes: int, saving: Saving) -> Plan:
        """Drive until the run has to stop, and save it. True if it stopped within a node."""
        scope, unsaved = self._scope._replace(saving=saving), bool(self._records)
        paused = bool(nodes and self._parked_until())
        if nodes and self._is_resuming and not paused:
            # Saving first lets the next driver count it, if this one dies in the node.
            self._is_resuming, unsaved = False, True
            if self._answers().count_interruption() and nodes == 1:
                nodes = 0
        if not paused:
            plan = drive(self.graph, self.frame, scope, nodes, unsaved)
            paused = (yield from self._journal.answering(plan)) is PAUSED
            self._is_unsaved |= paused
        if self._records or self._is_unsaved:
            yield SavePart((), self.graph, self.frame)
        return paused

    def _parked_until(self) -> int | None:
        """When a backoff ends, if until then the run has no body to call."""
        frame = self.frame
        if frame.status != "ready" or not (frame.due or frame.children):
            return None
        until = next_body_due(places(self.graph, frame))
        return until if until > self._clock() else None

    def _do(self, chore: _Chore) -> None:
        if chore is _Chore.LOOK:
            self._writer.look()
        elif chore is _Chore.RELEASE:
            self.release()
        else:
            with suppress(Busy):
                self._open(self.frame.id)

    def save(self, part: SavePart | _Chore) -> None:
        if isinstance(part, _Chore):
            return self._do(part)
        taken: list[Record] = []
        try:
            self._writer.write(partial(self._prepare, part, taken))
        except Unsavable as error:
            if self._writer.head is None:
                raise  # the state that `start` was given
            # Every write was checked, so a body has edited the value in place.
            cause = f"run {self.frame.id!r} is left as it was last saved: {error}"
            raise StorageError(cause) from None
        if self._observe is not None:
            for record in taken:
                self._observe(record)

    def _prepare(self, part: SavePart, taken: list[Record]) -> Change:
        """The change, with the records so far. Other threads may be adding to them."""
        taken += self._records
        del self._records[: len(taken)]
        if self._observe is not None:
            numbered = enumerate(taken, self._count + 1)
            taken[:] = [record._replace(number=n) for n, record in numbered]
        self._count += len(taken)
        records = [history.to_entry(self.graph, record) for record in taken]
        if part.path:
            assert self._writer.head is not None
            return self._saver.child_change(part, self._writer.head, records)
        if self._addresses and not self._journal.outcomes:
            self._saver.staged |= dict.fromkeys(self._addresses)
            self._addresses = []
        self._is_unsaved = False
        change = self._saver.root_change(records)
        if self.frame.cancelled:
            return change._replace(clears_cancel=True)
        return change

    def run(self) -> Run[Any, Any]:
        if not self._records:
            self.archive.remember(self.frame, self._count)
        return to_run(copy_frame(self.frame))


def _not_before(moment: int) -> int:
    """The clock after a sleep, which may have ended a little early by it."""
    return max(system_clock(), moment)
