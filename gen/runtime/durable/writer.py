"""Writing one run's changes: any number are staged, and then share one commit."""

import threading

from ..contract import StorageError
from ..execute.effects import SavePart
from ..execute.hooks import Observe
from ..machine.records import Record
from ..values.wording import Unsavable
from .history import to_entry
from .saver import Saver
from .store import Entry, Head, Lock


class Writer:
    """Any thread may stage or commit, and one may stage while another commits."""

    def __init__(
        self, lock: Lock, head: Head | None, saver: Saver, observe: Observe | None
    ) -> None:
        """`head` is None for a new run."""
        self.lock, self.saver, self._observe = lock, saver, observe
        self._exists = head is not None
        self.cancel = head.cancel if head else None  # a request, once it has been seen
        self.count = head.records if head else 0  # of records saved or staged
        self.records: list[Record] = []  # they go with the next frame that is staged
        self.must_save = False  # the run has changed in a way that has no record
        self._staged: list[tuple[Record, Entry]] | None = None  # None: nor is any frame
        self._failure: BaseException | None = None
        self._staging, self._committing = threading.Lock(), threading.Lock()

    @property
    def is_behind(self) -> bool:
        """Whether the root has changed since it was staged."""
        return bool(self.records) or self.must_save

    def look(self) -> None:
        """Bring `cancel` up to date. Raises if the lock has been lost."""
        if self._exists:
            self._learn(self.lock.confirm())

    def _learn(self, cancel: str | None) -> None:
        if cancel is not None:  # another thread's answer may be the later one
            self.cancel = cancel

    def stage(self, part: SavePart) -> None:
        """Take the frame as it is now, with the records so far."""
        with self._staging:
            records = self.records[:]
            del self.records[: len(records)]  # other threads may be adding to them
            try:
                entries = [(x, to_entry(self.saver.graph, x)) for x in records]
                self.saver.take(part)
            except Unsavable as error:
                if not self._exists:
                    raise  # the state that `start` was given
                # Every write was checked, so a body has edited the value in place.
                left = f"run {self.saver.root.id!r} is left as it was last saved"
                raise StorageError(f"{left}: {error}") from None
            if self._staged is None:
                self._staged = entries
            else:
                self._staged += entries
            self.count += len(entries)
            self.must_save &= bool(part.path)

    def commit(self) -> None:
        """Return once all that has been staged is on disk, and the observer is told."""
        with self._committing:
            if self._failure is not None:
                raise self._failure  # the saver is ahead of the store for good
            try:
                with self._staging:
                    staged, self._staged, count = self._staged, None, self.count
                    if staged is None:
                        return
                    change = self.saver.change([entry for _, entry in staged])
                if self._exists:
                    self._learn(self.lock.update(change))
                else:
                    self.lock.create(change)
                self._exists = True
            except BaseException as error:
                self._failure = error
                raise
            if self._observe is not None:
                for number, (record, _) in enumerate(staged, count - len(staged) + 1):
                    self._observe(record._replace(number=number))
