"""Writing one run's changes, with one commit for all that are waiting."""

import threading
from collections.abc import Callable

from .store import Change, Lock


class Writer:
    """The items of an `each` finish on many threads, and need not queue for the disk."""

    def __init__(self, lock: Lock, head: Change | None) -> None:
        self._lock, self._exists = lock, head is not None
        self.head = head  # as the latest change leaves it; None for a new run
        self.cancel: str | None = None  # a request to cancel, once it has been seen
        self._waiting: Change | None = None
        self._failure: BaseException | None = None
        self._begun = self._ended = 0  # commits
        self._mutex = threading.Lock()
        self._changed: threading.Condition | None = None  # made once a thread waits

    def look(self) -> None:
        """Bring `cancel` up to date. Raises if the lock has been lost."""
        if self._exists:
            self._learn(self._lock.confirm())

    def _learn(self, cancel: str | None) -> None:
        if cancel is not None:  # another thread's answer may be the later one
            self.cancel = cancel

    def write(self, prepare: Callable[[], Change]) -> None:
        """Return once the change is on disk. Only one `prepare` runs at a time."""
        with self._mutex:
            self.head = change = prepare()
            if (waiting := self._waiting) is not None:
                records = [*waiting.records, *change.records]
                parts = {**waiting.parts, **change.parts}
                kept = waiting.waits.keys() - change.parts.keys() - {""}
                waits = {name: waiting.waits[name] for name in kept} | {**change.waits}
                change = change._replace(records=records, parts=parts, waits=waits)
                if waiting.clears_cancel:
                    change = change._replace(clears_cancel=True)
            self._waiting, commit = change, self._begun + 1
            while self._begun > self._ended < commit and self._failure is None:
                self._changed = self._changed or threading.Condition(self._mutex)
                self._changed.wait()
            if self._ended >= commit:
                return
            if self._failure is not None:
                raise self._failure
            change, self._waiting, self._begun = self._waiting, None, commit
        try:
            if self._exists:
                self._learn(self._lock.update(change))
            else:
                self._lock.create(change)
            self._exists, self._ended = True, commit
        except BaseException as error:
            self._failure = error
            raise
        finally:
            with self._mutex:
                if self._changed is not None:
                    self._changed.notify_all()
