"""One session with the server: its statements, and the advisory locks that it holds.

It is never opened a second time, so whatever it does, it does with its locks in place.
"""

import os
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import psycopg
from psycopg.pq import TransactionStatus

from ..contract import StorageError
from ..durable.urls import Url
from .connecting import MARK, POOLED, Sql, connect

T = TypeVar("T")

_LOCK = f"SELECT pg_try_advisory_lock(%(key)s) WHERE {MARK} = %(token)s".encode()
_UNLOCK = f"SELECT pg_advisory_unlock(%(key)s) WHERE {MARK} = %(token)s".encode()
_INTERRUPTED = (
    "a signal handler or finalizer cannot do this, because it has interrupted a use of "
    "the saved runs: set a flag there, and do the work afterwards"
)
_ADVICE = {  # by SQLSTATE
    "25006": "only the primary server can save runs, for a role that may write",
    "42501": "grant that to the role, or connect as another",
    "42P07": "the schema belongs to another program; name a new one with ?schema=",
    "54000": "a run's id may take up to 2,000 bytes",
}


class Lost(StorageError):
    """The session has ended, and its locks with it."""


class Unopened(StorageError):
    """The session could not begin."""


class Connection:
    """Threads take turns at it, a statement at a time. It opens on first use."""

    def __init__(self, url: Url) -> None:
        self._url, self._mutex = url, threading.Lock()
        self._sql: Sql | None = None
        self._refusal = ""  # why it could not be opened
        self._users: list[int] = []  # the threads that have their turn, or wait for it
        self.token = ""
        self.is_closed = False
        # Who holds each lock. The server would let a session take one twice.
        self.holders: dict[int, object] = {}

    @property
    def is_open(self) -> bool:
        return self._sql is not None and not self.is_closed

    @property
    def is_interrupted(self) -> bool:
        """Whether the caller is a signal handler or finalizer within a use of it."""
        return threading.get_ident() in self._users

    def use(self, work: Callable[[Sql], T]) -> T:
        if self.is_interrupted and not self.is_closed:
            raise StorageError(f"{self._url}: {_INTERRUPTED}")
        thread = threading.get_ident()
        try:
            self._users.append(thread)
            with self._mutex:
                return self._use(self._open(), work)
        finally:
            with suppress(ValueError):
                self._users.remove(thread)

    def _use(self, sql: Sql, work: Callable[[Sql], T]) -> T:
        try:
            return work(sql)
        except (psycopg.Error, UnicodeError) as error:
            cause = _explain(error)
        finally:
            # As when it has broken, or an exception has cut a statement short.
            if sql.pgconn.transaction_status != TransactionStatus.IDLE:
                self._close()
        raise (Lost if self.is_closed else StorageError)(f"{self._url}: {cause}")

    def _open(self) -> Sql:
        if self._refusal:
            raise Unopened(self._refusal)
        if self.is_closed:
            raise Lost(f"{self._url}: the connection has been lost")
        while self._sql is None:
            forks = _forks
            try:
                self._sql, self.token = connect(self._url)
            except StorageError as error:
                self._refusal, self.is_closed = str(error), True
                raise Unopened(self._refusal) from None
            _opened.add(self)
            if forks != _forks:  # a child has the socket, and does not know it
                self._sql.close()
                self._sql = None
        return self._sql

    def lock(self, key: int, holder: object) -> bool:
        def work(sql: Sql) -> bool:
            if key in self.holders:
                sql.execute("")  # which is so only while the session lives
                return False
            self.holders[key] = holder  # first, in case an interrupt comes next
            if not (taken := self._marked(sql, _LOCK, key)):
                del self.holders[key]
            return taken

        try:
            return self.use(work)
        except BaseException:
            self.unlock(key, holder)
            raise

    def unlock(self, key: int, holder: object) -> None:
        """Never fails: if the server cannot be told, the session is ended."""

        def work(sql: Sql) -> None:
            if self.holders.get(key) is holder:
                try:
                    self._marked(sql, _UNLOCK, key)
                    del self.holders[key]
                except BaseException:
                    self._close()
                    raise

        if self.is_closed or self.holders.get(key) is not holder:
            return
        if self.is_interrupted:
            threading.Thread(target=self.unlock, args=(key, holder)).start()
            return
        with suppress(StorageError):
            self.use(work)

    def _marked(self, sql: Sql, query: bytes, key: int) -> bool:
        if rows := sql.fetch(query, {"key": key, "token": self.token}):
            return bool(rows[0][0])
        self._close()
        raise StorageError(f"{self._url}: {POOLED}")

    def _close(self) -> None:
        self.is_closed = True
        if self._sql is not None:
            self._sql.close()

    def close_if_idle(self) -> None:
        if self._mutex.acquire(blocking=False):
            try:
                self._close()
            finally:
                self._mutex.release()

    def abandon(self) -> None:
        """In a forked child, whose copy of the socket would keep its parent's locks alive."""
        sql, self._sql, self.is_closed = self._sql, None, True
        self._mutex = threading.Lock()
        if sql is not None and not sql.closed:
            with open(os.devnull, "rb") as nothing:
                os.dup2(nothing.fileno(), sql.fileno(), inheritable=False)
            _abandoned.append(sql)  # another thread may have been halfway through it


def _explain(error: psycopg.Error | UnicodeError) -> str:
    if not isinstance(error, psycopg.Error) or error.sqlstate is None:
        return " ".join(str(error).split())
    advice = _ADVICE.get(error.sqlstate) or error.diag.message_hint
    return f"{error.diag.message_primary}{f': {advice}' if advice else ''}"


_opened: weakref.WeakSet[Connection] = weakref.WeakSet()
_abandoned: list[Sql] = []
_forks = 0


def _count_fork() -> None:
    global _forks
    _forks += 1


def _abandon_all() -> None:
    for connection in list(_opened):
        connection.abandon()


if sys.platform != "win32":
    os.register_at_fork(after_in_parent=_count_fork, after_in_child=_abandon_all)
