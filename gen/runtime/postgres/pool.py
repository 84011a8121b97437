"""The few connections that a process keeps to one database.

A connection is not lent out. It holds the locks of any number of runs and is busy only
during a statement, so no caller ever waits for another's body to end.
"""

import os
import sys
import threading
import time
import weakref
from collections import Counter
from collections.abc import Callable
from typing import TypeVar

from ..durable.urls import Url
from .connection import Connection, Lost, Unopened

T = TypeVar("T")

SIZE = 8
_PAUSE = 5.0  # seconds in which to make do, after the server has refused one more


class Pool:
    def __init__(self, url: Url) -> None:
        self._url = url
        self._connections: list[Connection] = []
        self._callers: Counter[Connection] = Counter()
        self._mutex = threading.RLock()  # a signal handler may list runs
        self._may_grow_at = 0.0
        weakref.finalize(self, _close, self._connections)

    def use(self, work: Callable[[Connection], T], to_lock: bool = False) -> T:
        """The work may be done again, if its connection turns out to have been lost."""
        spare = 2 * SIZE
        while True:
            connection, spare = self._choose(to_lock), spare - 1
            was_open = connection.is_open
            try:
                return work(connection)
            except Lost:
                if not (was_open and spare):
                    raise
            except Unopened:
                if not (spare and any(each.is_open for each in self._connections)):
                    raise
                self._may_grow_at = time.monotonic() + _PAUSE
            finally:
                with self._mutex:
                    self._callers[connection] -= 1
                    if not self._callers[connection]:
                        del self._callers[connection]

    def _choose(self, to_lock: bool) -> Connection:
        """Locks are spread out, so that their runs' commits can overlap."""

        def load(each: Connection) -> int:
            return self._callers.get(each, 0) + (len(each.holders) if to_lock else 0)

        with self._mutex:
            live = self._connections
            live[:] = [each for each in live if not each.is_closed]
            usable = (each for each in live if not each.is_interrupted)
            best = min(usable, key=load, default=None)
            may_grow = len(live) < SIZE and time.monotonic() >= self._may_grow_at
            if best is None or (may_grow and load(best)):
                live.append(best := Connection(self._url))
            self._callers[best] += 1
            return best

    def forget(self) -> None:
        """In a forked child, which has none of its parent's connections or threads."""
        self._mutex = threading.RLock()
        self._connections.clear()
        self._callers.clear()


def _close(connections: list[Connection]) -> None:
    for connection in connections:
        connection.close_if_idle()


_shared: weakref.WeakValueDictionary[str, Pool] = weakref.WeakValueDictionary()
_pools: weakref.WeakSet[Pool] = weakref.WeakSet()


def pool_for(url: Url) -> Pool:
    """The runners of all graphs share it, and it closes when the last of them is gone."""
    pool = _shared.setdefault(os.fspath(url), Pool(url))
    _pools.add(pool)
    return pool


def _forget_all() -> None:
    for pool in list(_pools):
        pool.forget()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_all)
