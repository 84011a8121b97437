"""Stand-ins for a runner's store, which narrow what the runner may do."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from gen.errors import CannotRun
from gen.runtime.durable.store import Head, Lock, Store


class Changed(CannotRun):
    """The run is no longer as the person saw it, and nothing has been done to it."""


class _View:
    def __init__(self, store: Store) -> None:
        self._store = store

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)


def put_between(runner: Any, view: Callable[[Store], _View]) -> None:
    """Have a new runner use its store through the view."""
    runner._archive.store = view(runner._archive.store)


class IfUnchanged(_View):
    """Lets a change begin only if the run is as `seen` has it.

    It looks once the run is locked, so no other caller can come in between.
    """

    def __init__(self, store: Store, seen: Head) -> None:
        super().__init__(store)
        self._seen: Head | None = seen

    def lock(self, graph: str, id: str) -> Lock | None:
        if (lock := self._store.lock(graph, id)) is not None:
            try:
                self._check()
            except BaseException:
                lock.release()
                raise
        return lock

    def request_cancel(self, graph: str, id: str, request: str) -> None:
        """A driver has the lock, so the run may yet take a step before it sees this."""
        self._check()
        self._store.request_cancel(graph, id, request)

    def _check(self) -> None:
        seen = self._seen
        if seen is not None and self._store.find(seen.graph, seen.id) != seen:
            raise Changed("the run changed just then")
        self._seen = None


class OnlyRuns(_View):
    """Shows a worker only the runs that `ids` gives, so that it touches no other."""

    def __init__(self, store: Store, ids: Callable[[Store], Collection[str]]) -> None:
        super().__init__(store)
        self._ids = ids

    def due(self, graph: str, now: int) -> Iterator[Head]:
        free = {x for x in self._ids(self._store) if not self.is_locked(graph, x)}
        heads = self._store.due(graph, now) if free else ()
        return (head for head in heads if head.id in free)

    def cancel_requests(self, graph: str) -> list[str]:
        ids = self._ids(self._store)
        return [id for id in self._store.cancel_requests(graph) if id in ids]

    def scan(self, *query: object) -> Iterator[Head]:
        """A worker scans for the waiting runs to which a deploy has added a timer."""
        return iter(())
