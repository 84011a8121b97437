"""Driving on, in the background, the runs that a person has answered.

It is the runtime's own worker, shown only those runs, and each only until it is at rest.
"""

import asyncio
import inspect
import math
import threading
from contextlib import suppress

from gen.operate.desk.codebase import Code
from gen.operate.failures import LOGGER
from gen.operate.running.loading import NoBodies, new_runner
from gen.operate.running.store_views import OnlyRuns, put_between
from gen.operate.stored.runs import Db
from gen.runtime.durable import lookup
from gen.runtime.durable.store import Store


class Drivers:
    """Threads may share it."""

    def __init__(self, db: Db) -> None:
        self.db, self.mutex, self.is_closing = db, threading.RLock(), False
        self._by_graph: dict[str, _Driver] = {}
        self._loop: asyncio.AbstractEventLoop | None = None

    def drive(self, code: Code, graph: str, id: str) -> None:
        """It returns at once."""
        with self.mutex:
            if not self.is_closing:
                self._by_graph.setdefault(graph, _Driver(self, graph)).add(code, id)

    def has(self, graph: str, id: str) -> bool:
        return graph in self._by_graph and id in self._by_graph[graph].ids

    def busy(self) -> list[str]:
        """The ids of the runs that are being driven."""
        with self.mutex:
            return sorted(id for x in self._by_graph.values() for id in x.ids)

    def close(self) -> None:
        """Start no other body, and wait until those under way have ended and are saved."""
        with self.mutex:
            self.is_closing = True
            threads = [x.thread for x in self._by_graph.values() if x.thread]
        for thread in threads:
            thread.join()
        if (loop := self._loop) is not None:
            self._loop = None
            loop.call_soon_threadsafe(loop.stop)

    def loop(self) -> asyncio.AbstractEventLoop:
        """One for all async bodies, since they may keep a client that is tied to it."""
        with self.mutex:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=_turn, args=[self._loop], daemon=True).start()
            return self._loop


def _turn(loop: asyncio.AbstractEventLoop) -> None:
    while not loop.is_closed():
        # If a body exits, asyncio raises that here too, and other runs must go on.
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()
            loop.close()


class _Driver:
    """One graph's worker. It has a thread only while it has runs."""

    _code: Code

    def __init__(self, drivers: Drivers, graph: str) -> None:
        self._drivers, self._graph = drivers, graph
        self.ids: frozenset[str] = frozenset()
        self.thread: threading.Thread | None = None

    def add(self, code: Code, id: str) -> None:
        self._code, self.ids = code, self.ids | {id}
        if self.thread is None:
            # A daemon, so that a second Ctrl-C can end the process.
            self.thread = threading.Thread(target=self._work, daemon=True)
            self.thread.start()

    def is_set(self) -> bool:
        """Whether to stop. The worker asks this before each body."""
        return self._drivers.is_closing or not (self.ids and self._code.is_on_disk())

    def _work(self) -> None:
        while True:
            has_failed = False
            try:
                self._work_until_stopped()
            except Exception:  # noqa: BLE001 - nobody else would hear of it
                LOGGER.exception("the runs of `%s` are left to a worker", self._graph)
                has_failed = True
            with self._drivers.mutex:  # a run may have been added as it stopped
                if has_failed or self.is_set():
                    self.ids, self.thread = frozenset(), None
                    return

    def _work_until_stopped(self) -> None:
        loaded = self._code.loaded
        assert loaded is not None
        bodies = NoBodies() if loaded.bodies is None else loaded.bodies
        runner = new_runner(loaded.module, bodies, self._drivers.db)
        put_between(runner, lambda store: OnlyRuns(store, self._unfinished))
        working = runner.work(drain=math.inf, stop=self)
        if inspect.iscoroutine(working):
            asyncio.run_coroutine_threadsafe(working, self._drivers.loop()).result()

    def _unfinished(self, store: Store) -> frozenset[str]:
        """Forgets the runs that wait, are in doubt or have ended."""

        def is_under_way(id: str) -> bool:
            seen = lookup.observe(store, store.find(self._graph, id))
            return seen is not None and seen.status in ("ready", "running")

        with self._drivers.mutex:  # or a run that is answered meanwhile would be lost
            self.ids = frozenset(filter(is_under_way, self.ids))
            return self.ids
