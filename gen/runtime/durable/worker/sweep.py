"""Finding the runs that wait at a node to which a deploy has added a timer.

The store's `due` does not know of such a timer until the run is saved again.
"""

import json
import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ...contract import StorageError
from ...machine.graph import AnyGraph
from ..archive import Archive
from ..store import Head

_BATCH = 200  # runs
# Old code may still be saving such runs, so the sweep is repeated after a rest.
_LEAST_REST, _REST_PER_RUN = 60.0, 0.02  # seconds


class Sweep:
    def __init__(self, archive: Archive) -> None:
        self._graph, self._store = archive.graph, archive.store
        self._timers = {
            name: {
                key: {level.name for level in node.levels if level.timer}
                for key, node in graph.nodes.items()
            }
            for name, graph in self._graph.family.items()
        }
        self._is_deep = any(x.has_timers for x in self._graph.callees.values())
        self._heads: Iterator[Head] | None = None
        self._count, self._resumes = 0, 0.0

    @property
    def is_due(self) -> bool:
        return self._graph.has_timers and time.monotonic() >= self._resumes

    def advance(self) -> list[Head]:
        """Look at a few more runs, and give those that lack a timer."""
        if self._heads is None:
            self._heads, self._count = self._scan(), 0
        try:
            heads = list(islice(self._heads, _BATCH))
            found = [head for head in heads if self._lacks_timer(head)]
        except StorageError:
            self._heads = None
            raise
        self._count += len(heads)
        if len(heads) < _BATCH:
            rest = max(_LEAST_REST, self._count * _REST_PER_RUN)
            self._heads, self._resumes = None, time.monotonic() + rest
        return found

    def _scan(self) -> Iterator[Head]:
        # A called graph may wait while its run is ready or in doubt elsewhere.
        for status in ("waiting", "in_doubt", "ready")[: 3 if self._is_deep else 1]:
            yield from self._store.scan(self._graph.name, status, None)

    def _lacks_timer(self, head: Head) -> bool:
        """It reads no state, and takes no lock."""
        try:
            document = json.loads(head.document)
            if "outputs" not in document:  # it is not in a called graph that waits
                return self._lacks(self._graph, document)
            stored = self._is_deep and self._store.load(*head[:2], head.records, ())
            return any(
                self._lacks(graph, json.loads(text))
                for path, text in (stored.parts.items() if stored else ())
                if (graph := self._graph.family.get(path.rpartition("/")[2]))
            )
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
            return False  # it is damaged, and no timer could move it

    def _lacks(self, graph: AnyGraph, document: dict[str, Any]) -> bool:
        if document.get("status") != "waiting":
            return False
        node, renamed = document["current"], graph.was_nodes
        timers = self._timers[graph.name].get(renamed.get(node, node))
        known = document.get("timers", ())
        return bool(timers and timers.difference(renamed.get(x, x) for x in known))
