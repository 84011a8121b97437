"""The SQLite file: its connection, its transactions, and its errors in plain words."""

import os
import sqlite3
import sys
import threading
import time
import weakref
from collections.abc import Callable
from typing import TypeVar

from ..contract import StorageError
from . import formats

T = TypeVar("T")

_PATIENCE = 60.0  # seconds to wait for another writer
_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_IOERR: "the disk failed, or is full",
    sqlite3.SQLITE_READONLY: "the file or its folder is read-only",
    sqlite3.SQLITE_NOTADB: "the file is not a database",
    sqlite3.SQLITE_CORRUPT: "the database is damaged",
    sqlite3.SQLITE_CANTOPEN: "the file cannot be opened; is its folder there, and writable?",
    sqlite3.SQLITE_BUSY: f"another program has been writing for {_PATIENCE:.0f} seconds",
}


class Database:
    """One connection, which threads take turns to use."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = os.fspath(path)
        if self.name == ":memory:":
            raise StorageError("a runner needs a file; without one, use `advance`")
        self.path = os.path.realpath(path)
        self._mutex = threading.Lock()
        self._upgraded = False  # the file has been seen in the present format
        self._open: list[sqlite3.Connection] = []
        weakref.finalize(self, _close, self._open).atexit = False
        with _registry:
            _databases.add(self)
        self.read(lambda connection: None)

    def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Do the work on one snapshot of the file."""
        return self._transaction(False, work)

    def write(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Do all of the work and sync it to disk, or do none of it."""
        return self._transaction(True, work)

    def _transaction(self, writes: bool, work: Callable[[sqlite3.Connection], T]) -> T:
        with self._mutex:
            try:
                if not self._open:
                    self._open.append(self._connect())
                with self._open[0] as connection:
                    connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                    if writes and not self._upgraded:
                        self._upgraded = not formats.upgrade(connection, self.name)
                    return work(connection)
            except sqlite3.Error as error:
                cause = _CAUSES.get(_code(error), str(error))
                raise StorageError(f"{self.name}: {cause}") from error

    def _connect(self) -> sqlite3.Connection:
        self._upgraded = False
        connection = sqlite3.connect(
            self.path, timeout=_PATIENCE, isolation_level=None, check_same_thread=False
        )
        try:
            deadline = time.monotonic() + _PATIENCE
            while not self._prepare(connection, time.monotonic() < deadline):
                time.sleep(0.01)
        except BaseException:
            connection.close()
            raise
        return connection

    def _prepare(self, connection: sqlite3.Connection, patient: bool) -> bool:
        """False to try again: switching to WAL ignores the busy timeout."""
        try:
            connection.execute("PRAGMA synchronous = FULL")
            if not formats.read_format(connection, self.name):
                connection.execute("PRAGMA journal_mode = WAL")
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    formats.upgrade(connection, self.name)
        except sqlite3.OperationalError as error:
            if patient and _code(error) == sqlite3.SQLITE_BUSY:
                return False
            raise
        return True


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _close(connections: list[sqlite3.Connection]) -> None:
    while connections:
        connections.pop().close()


# SQLite may corrupt a file whose connection is carried across a fork, so each is closed
# before one, and opened again when it is next used.
_databases: weakref.WeakSet[Database] = weakref.WeakSet()
_registry = threading.Lock()
_paused: list[Database] = []


def _before_fork() -> None:
    _registry.acquire()
    _paused.extend(_databases)
    for database in _paused:
        database._mutex.acquire()
        _close(database._open)


def _after_fork() -> None:
    while _paused:
        _paused.pop()._mutex.release()
    _registry.release()


if sys.platform != "win32":
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
