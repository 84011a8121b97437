"""One connection to the SQLite file: opening it safely, a transaction, and closing it."""

import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from ..durable.store import NothingSaved
from . import formats
from .files import Identity, identify
from .guard import PATIENCE, Guard, Unusable

T = TypeVar("T")

WRITE, READ, QUERY = "BEGIN IMMEDIATE", "BEGIN", ""


class Connection:
    """For one thread at a time. It raises `Unusable`, `sqlite3.Error` or `OSError`."""

    def __init__(
        self,
        path: str,
        name: str,
        writes: bool,
        patience: float = PATIENCE,
        create: bool = True,
    ) -> None:
        self._path, self._name = os.fsencode(path), name  # bytes are quicker to look up
        self._log_path = self._path + b"-wal"
        self._create = create
        self._guard: Guard | None = None
        self._upgraded = False  # the file has been seen in the present format
        self.identity: Identity | None = None
        # False for a backup or a restored dump, until the first write to it.
        self.has_log = False
        self.sql = sqlite3.connect(
            path if create else f"{Path(path).as_uri()}?mode=rw",
            timeout=patience,
            isolation_level=None,
            check_same_thread=False,
            uri=not create,
        )
        try:
            self._open(path, writes, patience)
        except BaseException:
            self.close()
            raise

    def _open(self, path: str, writes: bool, patience: float) -> None:
        found = os.stat(path)
        if found.st_nlink > 1:
            raise Unusable(
                f"the file has {found.st_nlink} hard links, and each name would get its "
                "own log of saves: remove the others, or make them symbolic links"
            )
        self._guard = Guard(path)
        self._guard.begin_opening(patience)
        deadline = time.monotonic() + patience
        while not self._prepare(writes, time.monotonic() < deadline):
            time.sleep(0.01)
        has_log = self.sql.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        self._guard.end_opening(has_log)
        self.identity = found.st_dev, found.st_ino
        self.has_log = has_log

    def _prepare(self, writes: bool, patient: bool) -> bool:
        """False to try again: switching to WAL ignores the busy timeout."""
        sql = self.sql
        try:
            sql.execute("PRAGMA synchronous = FULL")
            # On macOS, a plain fsync leaves the data in the drive's cache.
            sql.execute("PRAGMA fullfsync = ON")
            is_new = not formats.read_format(sql, self._name)
            if is_new and not self._create:
                raise NothingSaved(f"{self._name}: no runs have been saved in the file")
            if is_new or writes:
                sql.execute("PRAGMA journal_mode = WAL")
                with sql:
                    sql.execute("BEGIN IMMEDIATE")  # which also opens the log
                    if is_new:
                        formats.upgrade(sql, self._name)
        except sqlite3.OperationalError as error:
            if patient and error_code(error) == sqlite3.SQLITE_BUSY:
                return False
            raise
        return True

    def is_in_place(self) -> bool:
        """Whether the next process to open the file would find what this one saves."""
        if identify(self._path) != self.identity:
            return False
        return not self.has_log or os.access(self._log_path, os.F_OK)

    def transact(self, begin: str, work: Callable[[sqlite3.Connection], T]) -> T:
        """`begin` is `WRITE`, `READ`, or `QUERY` for work that is one statement."""
        sql, guard, writes = self.sql, self._guard, begin is WRITE
        assert guard is not None
        try:
            guard.begin(writes)
            if begin:
                sql.execute(begin)
            if writes and not self._upgraded:
                self._upgraded = not formats.upgrade(sql, self._name)
            result = work(sql)
            if begin:
                sql.execute("COMMIT")
            guard.end(writes)
        except BaseException:  # even an interrupt in the line above
            try:
                sql.rollback()
            finally:
                guard.end(writes)
            raise
        return result

    def close(self) -> None:
        """This never waits, so a finalizer may call it."""
        guard, self._guard = self._guard, None
        try:
            with suppress(OSError, sqlite3.Error):
                if self.has_log and not self.is_in_place():
                    # Nobody would find the log again, so move its saves into the file.
                    self.sql.execute("PRAGMA busy_timeout = 0")
                    self.sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                elif guard is not None:
                    guard.begin_closing()
            self.sql.close()
        finally:
            if guard is not None:
                guard.close()


def error_code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
