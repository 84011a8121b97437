"""One caller's turn at a saved run: its lock, its frames, and what the caller asks of it."""

import json
from typing import Any, Self

from ..execute.answers import Answers, check_by
from ..execute.effects import SavePart, Saving, Scope, Staged
from ..execute.hooks import Around, Observe, guarded
from ..execute.recorder import Recorder
from ..execute.starting import new_root
from ..machine.frames import Frame, copy_frame
from ..machine.places import is_at_rest
from ..run import Run, to_run
from ..values.encoding import check_savable, encode_update
from .archive import Archive
from .journal import Journal
from .lookup import lock_at_rest, lock_for_start, take_lock
from .parts import Parts
from .saver import Saver
from .store import Head, Lock
from .writer import Writer

SAVING = Saving(check_savable, encode_update)


class Session:
    """A method that names a run takes its lock, and leaving gives it back.

    None of them saves: `driving.drive` comes next, even if it is to call no body.
    """

    frame: Frame
    journal: Journal
    scope: Scope
    writer: Writer

    def __init__(
        self,
        archive: Archive,
        observe: Observe | None = None,
        around: Around | None = None,
    ) -> None:
        self.archive, self.graph, self.store = archive, archive.graph, archive.store
        self.clock, self._around = archive.clock, around
        self._observe = observe and guarded(observe)
        self.lock: Lock | None = None
        self.is_resuming = False  # the run was opened with a body due
        self.leaves_work = False  # it was told not to drive a run that is ready
        self.fires_timers = False
        self.is_worker = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def release(self) -> None:
        if self.lock is not None:
            self.lock.release()
            self.lock = None
            for wake in self.archive.wakers.copy() if self.leaves_work else ():
                wake()

    def begin(self, state: Any, id: str | None) -> None:
        frame = new_root(self.graph, state, id, self.clock, recorded=True)
        self.lock = lock_for_start(self.store, self.graph.name, frame.id)
        self._take(None, frame, Parts({}), {})
        self.scope.record("start", self.graph.start)

    def open(self, id: str, lock: Lock | None = None) -> Answers:
        self.lock = lock or take_lock(self.store, self.graph.name, id)
        head, frame, parts, journal = self.archive.open(id, self.lock.load)
        self._take(head, frame, parts, journal)
        self.is_resuming = head.status == "ready"
        answers = self.answers()
        answers.recover()
        self.carry_out_cancel()
        return answers

    def reopen(self) -> bool:
        """Take the lock again. False, with no lock, if another caller has used the run."""
        self.lock = take_lock(self.store, self.graph.name, self.frame.id)
        writer = self.writer
        stored = self.lock.load(writer.count, ())
        if (
            stored is None
            or stored.history
            or stored.head.document != writer.saver.document
            or self.frame.children  # which may have changed while the head has not
        ):
            self.release()
            return False
        writer.lock, writer.cancel = self.lock, stored.head.cancel
        return True

    def _take(
        self,
        head: Head | None,
        frame: Frame,
        parts: Parts,
        journal: dict[str, Any],
    ) -> None:
        assert self.lock is not None
        self.frame, frame.clock = frame, self.clock
        self.journal, document = Journal(frame, journal), head.document if head else ""
        saver = Saver(self.graph, frame, parts, document)
        self.writer = Writer(self.lock, head, saver, self._observe)
        recorder = Recorder(frame, self.writer.records.append, self._observe)
        self.scope = Scope(
            frame, (), (), SAVING, recorder, parks=True, around=self._around
        )

    def answers(self) -> Answers:
        return Answers(self.graph, self.scope, self.writer.saver.stage)

    def resume(self, id: str) -> None:
        self.open(id).tick()
        self.fires_timers = self.graph.has_timers
        # A timer that the spec has gained counts from now, if the wait was not dated.
        frame = self.frame
        if frame.timers and is_at_rest(frame) and frame.since is None:
            self.writer.must_save = True

    def take_up(self, head: Head) -> None:
        """`resume` for a worker, which has found the run due as `head` has it."""
        self.resume(head.id)
        self.is_worker = True
        # Even with nothing to do it is saved, since the store's `due` is then wrong.
        self.writer.must_save |= self.writer.count == head.records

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
        lock = lock_at_rest(self.store, self.graph.name, id, "waiting")
        if accepted := self.open(id, lock).send(event, values, at, version, by):
            self.is_resuming = False
        elif not any(record.kind == "cancel" for record in self.writer.records):
            self.writer.records.clear()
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
        self.open(id).resolve(happened, update, retry, at, version, by)
        self.is_resuming = False

    def retry(self, id: str, by: str | None) -> None:
        check_by(by)
        lock = lock_at_rest(self.store, self.graph.name, id, "failed")
        self.open(id, lock)
        stored = lock.load(self.writer.count)
        assert stored is not None
        frame, parts, undone = self.archive.rewound(stored, self.frame.trail)
        self._take(stored.head, frame, parts, {})
        self.writer.saver.stage_below((), self.graph, frame)
        self.scope.record("manual_retry", frame.current, by=by, undone=undone)

    def carry_out_cancel(self) -> bool:
        """If there is a request, and the run can take it now."""
        request = self.writer.cancel
        if request is None or not self.answers().cancel(json.loads(request)["by"]):
            return False
        self.is_resuming = False
        return True

    @property
    def cancel_drops_work(self) -> bool:
        return not self.frame.cancelled and self.frame.current != self.graph.on_cancel

    def stage(self, part: SavePart) -> Staged:
        if not part.path and (spent := self.journal.take_spent()):
            self.writer.saver.staged |= dict.fromkeys(spent)
        self.writer.stage(part)
        return Staged(self.writer.commit)

    def run(self) -> Run[Any, Any]:
        self.archive.remember(self.frame.id, self.writer.saver.parts)
        return to_run(copy_frame(self.frame))
