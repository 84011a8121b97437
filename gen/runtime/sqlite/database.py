"""The SQLite file as threads, signal handlers and forks share it, and its errors."""

import atexit
import os
import sqlite3
import sys
import weakref
from collections.abc import Callable
from contextlib import nullcontext
from threading import RLock, get_ident
from typing import TypeVar

from ..contract import StorageError
from .connection import QUERY, READ, WRITE, Connection, error_code
from .files import Identity, identify
from .guard import OUT_OF_PATIENCE, PATIENCE, Unusable

T = TypeVar("T")
Work = Callable[[sqlite3.Connection], T]

_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_IOERR: "the disk failed, or is full",
    sqlite3.SQLITE_READONLY: "the file or its folder is read-only",
    sqlite3.SQLITE_NOTADB: "the file is not a database",
    sqlite3.SQLITE_CORRUPT: "the database is damaged",
    sqlite3.SQLITE_CANTOPEN: "the file cannot be opened; is its folder there, and writable?",
    sqlite3.SQLITE_BUSY: OUT_OF_PATIENCE,
}
_MOVED = (
    "the file was moved, replaced or removed while this runner had it open: "
    "put it back, or make a new runner"
)
_INTERRUPTED = (
    "a signal handler or finalizer cannot do this, because it has interrupted a use of "
    "the saved runs: set a flag there, and do the work afterwards"
)

# What each thread is using just now. A thread that finds itself here has been interrupted
# by a signal handler or a finalizer, and must not wait for anything that it may hold.
# Every copy of this module in the process shares it.
_inside: dict[int, object] = sys.__dict__.setdefault("_gen_threads_in_storage", {})


def explain(error: Exception) -> str:
    """An error of SQLite or the system, in plain words."""
    if isinstance(error, OSError):
        return error.strerror or str(error)
    return _CAUSES.get(error_code(error), str(error))


class _Slot:
    """A database's connection, which must be closed after the `Database` is gone."""

    def __init__(self, path: str) -> None:
        self.path, self.mutex = path, RLock()
        self.connection: Connection | None = None

    def is_opening(self, path: str) -> bool:
        """For a slot that is in use: whether it is opening or closing this file."""
        return self.connection is None and self.path == path

    def close(self) -> None:
        connection, self.connection = self.connection, None
        if connection is not None:
            connection.close()

    def close_if_idle(self) -> None:
        if self not in list(_inside.values()) and self.mutex.acquire(blocking=False):
            try:
                _as_user(self, self.close)
            finally:
                self.mutex.release()

    def discard(self) -> None:
        self.close_if_idle()  # if it is not, a fork is closing it
        _slots.discard(self)


class Database:
    """One connection, which threads take turns to use."""

    def __init__(self, path: str | os.PathLike[str], create: bool = True) -> None:
        self.name, self._create = os.fspath(path), create
        if self.name == ":memory:":
            raise StorageError("a runner needs a file; without one, use `advance`")
        self.path = os.path.realpath(path)
        self._identity: Identity | None = None  # of the file that was first opened
        self._slot = _Slot(self.path)
        weakref.finalize(self, self._slot.discard).atexit = False
        with nullcontext() if get_ident() in _inside else _forking:
            _slots.add(self._slot)
        self.query(lambda connection: None)

    def query(self, work: Work[T]) -> T:
        """`read`, for work that is at most one statement."""
        return self._transaction(QUERY, work)

    def read(self, work: Work[T]) -> T:
        """Do the work on one snapshot of the file."""
        return self._transaction(READ, work)

    def write(self, work: Work[T]) -> T:
        """Do all of the work and sync it to disk, or do none of it."""
        return self._transaction(WRITE, work)

    def _transaction(self, begin: str, work: Work[T]) -> T:
        thread, slot = get_ident(), self._slot
        if thread in _inside:
            return self._while_interrupted(begin, work)
        try:
            _inside[thread] = slot
            with slot.mutex:
                connection = slot.connection
                if connection is None or not connection.is_in_place():
                    slot.close()
                    connection = slot.connection = self._connect(begin, PATIENCE)
                try:
                    return connection.transact(begin, work)
                finally:
                    if not connection.has_log:  # it may gain one, which needs a guard
                        slot.close()
        except (sqlite3.Error, OSError, Unusable) as error:
            raise StorageError(f"{self.name}: {explain(error)}") from error
        finally:
            _inside.pop(thread, None)

    def _while_interrupted(self, begin: str, work: Work[T]) -> T:
        """Read the last save, through a connection of its own."""
        used = _inside[get_ident()]
        if begin is WRITE or (isinstance(used, _Slot) and used.is_opening(self.path)):
            raise StorageError(f"{self.name}: {_INTERRUPTED}")
        try:
            connection = self._connect(begin, patience=1)
            try:
                return connection.transact(begin, work)
            finally:
                connection.close()
        except (sqlite3.Error, OSError, Unusable) as error:
            waited = isinstance(error, TimeoutError)
            waited |= error_code(error) == sqlite3.SQLITE_BUSY
            cause = _INTERRUPTED if waited else explain(error)
            raise StorageError(f"{self.name}: {cause}") from error

    def _connect(self, begin: str, patience: float) -> Connection:
        if self._identity not in (None, identify(self.path)):
            raise Unusable(_MOVED)
        for slot in list(_slots):  # an idle runner may still hold a file that has moved
            other = slot.connection
            if other is not None and slot.path == self.path and not other.is_in_place():
                slot.close_if_idle()
        connection = Connection(
            self.path, self.name, begin is WRITE, patience, self._create
        )
        self._identity = connection.identity
        return connection


def _as_user(used: object, work: Callable[[], None]) -> None:
    """Do the work with this thread noted in `_inside`."""
    thread = get_ident()
    try:
        _inside.setdefault(thread, used)
        work()
    finally:
        if _inside.get(thread) is used:
            del _inside[thread]


_slots: set[_Slot] = set()


@atexit.register
def _close_all() -> None:
    """The last process to close the file leaves it whole, with no log beside it."""
    for slot in list(_slots):
        slot.close_if_idle()


# SQLite may corrupt a file whose connection is carried across a fork, so each is closed
# before one, and opened again when it is next used.
_forking = RLock()
_paused: list[_Slot] = []
_abandoned: list[Connection] = []


def _before_fork() -> None:
    in_use = _inside.setdefault(get_ident(), _forking)
    _forking.acquire()
    for slot in list(_slots):
        slot.mutex.acquire()
        _paused.append(slot)
        if slot is not in_use:  # as one is, if a signal handler forks
            slot.close()


def _after_fork() -> None:
    while _paused:
        _paused.pop().mutex.release()
    _forking.release()
    if _inside.get(get_ident()) is _forking:
        del _inside[get_ident()]


def _after_fork_in_child() -> None:
    for thread in _inside.keys() - {get_ident()}:
        del _inside[thread]
    for slot in _paused:
        if slot.connection is not None:  # closing it would undo the parent's work
            _abandoned.append(slot.connection)
            slot.connection = None
    _after_fork()


if sys.platform != "win32":
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=_after_fork,
        after_in_child=_after_fork_in_child,
    )
