"""One lock for each run, which dies with the process that holds it.

A lock is one byte of an empty file beside the database, which is where every release of
gen looks for it. Where it can be, it is also a byte of the database itself, so that
removing the lock file frees no run.
"""

import hashlib
import os
import sys

from ..contract import StorageError
from .database import Database
from .files import EXCLUSIVE, FREE, File, identify, request
from .guard import RUNS

# Each file that runs are locked in, with the byte at which they begin.
Places = list[tuple[File, int]]

# What this process holds, by lock file and offset, since a descriptor's locks do not keep
# its own users apart. Every copy of this module shares it. A signal handler may come here
# at any moment, so `setdefault` stands in for a mutex.
_held: dict[tuple[str, int], object] = sys.__dict__.setdefault("_gen_held_runs", {})
_OFFSETS = 1 << 40
_TESTS_STRETCHES = sys.platform != "win32"  # where asking about a byte takes its lock
_process = object()  # replaced in a forked child, which has none of its parent's locks


def _forget() -> None:
    global _process
    _process = object()
    _held.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget)


def offset_of(graph: str, id: str) -> int:
    """40 bits: a clash only makes a run `Busy`, and any file system can seek so far."""
    name = f"{graph}/{id}".encode("utf-8", "surrogatepass")
    return int.from_bytes(hashlib.blake2b(name, digest_size=5).digest())


class RunLock:
    def __init__(self, key: tuple[str, int]) -> None:
        self.key = key
        self.places: Places = []

    def is_held(self) -> bool:
        return _held.get(self.key) is self

    def release(self) -> None:
        if _held.get(self.key) is self:
            try:
                while self.places:
                    file, first = self.places.pop()
                    file.set(request(FREE, first + self.key[1]))
            finally:
                del _held[self.key]


class LockFile:
    """Any number of locks share its two descriptors."""

    def __init__(self, database: Database) -> None:
        self._database, self._path = database, f"{database.path}-lock"
        self._places: Places = []
        self._opened_by: object = None

    def acquire(self, offset: int) -> RunLock | None:
        lock, taken = RunLock((self._path, offset)), False
        try:
            if _held.setdefault(lock.key, lock) is not lock:
                return None
            for place in self._open(create=True):
                lock.places.append(place)  # first, in case an interrupt comes next
                if not place[0].set(request(EXCLUSIVE, place[1] + offset)):
                    return None
            taken = True
            return lock
        except OSError as error:
            raise StorageError(f"{self._path}: {error.strerror}") from error
        finally:
            if not taken:
                lock.release()

    def is_held(self, offset: int) -> bool:
        return (self._path, offset) in _held or self._meets(offset, 1)

    def is_idle(self) -> bool:
        """True only if no run is locked."""
        return not (self._ours() or self._may_meet(0, _OFFSETS - 1))

    def held_among(self, offsets: list[int]) -> set[int]:
        """They are sorted, so that one question rules out a whole stretch."""
        held, stretches = self._ours(), [offsets]
        while stretches:
            some = stretches.pop()
            if some and self._may_meet(some[0], some[-1]):
                if some[0] == some[-1]:
                    held.add(some[0])
                else:
                    stretches += some[: len(some) // 2], some[len(some) // 2 :]
        return held

    def _ours(self) -> set[int]:
        return {offset for path, offset in list(_held) if path == self._path}

    def _may_meet(self, first: int, last: int) -> bool:
        return (first < last and not _TESTS_STRETCHES) or self._meets(
            first, last - first + 1
        )

    def _meets(self, offset: int, length: int) -> bool:
        try:
            places = self._open(create=False)
            return any(file.is_locked(first + offset, length) for file, first in places)
        except OSError as error:
            raise StorageError(f"{self._path}: {error.strerror}") from error

    def _open(self, create: bool) -> Places:
        """The files stay open from one lock to the next, unless the lock file changes."""
        identity, places = identify(self._path), self._places
        if self._opened_by is _process and places[0][0].identity == identity:
            return places
        # Within a query, a fork waits until the new descriptors are on record.
        places = self._database.query(lambda _: self._reopen(create, bool(identity)))
        if (create or identity) and all(file.writable for file, _ in places):
            self._places, self._opened_by = places, _process
        return places

    def _reopen(self, create: bool, exists: bool) -> Places:
        try:
            places = [(File(self._path, create), 0)] if create or exists else []
        except OSError as error:
            raise StorageError(f"{self._path}: {error.strerror}") from error
        database = File(self._database.path)
        if database.can_guard and (database.writable or not create):
            places.append((database, RUNS))
        return places
