"""Making the records of a run, as it is driven."""

import time
from collections.abc import Callable
from typing import Any

from ..machine.clocks import SECOND
from ..machine.frames import Frame
from ..machine.graph import AnyGraph, graph_of
from ..machine.outcome import Failure
from ..machine.records import Record, RecordKind
from ..values.schema import Schema, gained_entries
from .hooks import Observe


class Recorder:
    """`listen` takes each record, and `emit` each emit. Any thread may call them."""

    def __init__(
        self,
        root: Frame,
        listen: Observe,
        emit: Observe | None = None,
        stopwatch: Callable[[], float] = time.monotonic,
    ) -> None:
        self._root, self._listen, self._emit = root, listen, emit
        self._state, self.stopwatch = root.state, stopwatch
        if root.moves is None:
            root.moves = []

    def record(self, kind: RecordKind, node: str, **details: Any) -> None:
        """Record a change of the root, with its moves and writes since the last one."""
        root = self._root
        details["moves"], root.moves = tuple(root.moves or ()), []
        if kind == "start":
            names = graph_of(root.state).schema.kinds
            details["changes"] = {name: getattr(root.state, name) for name in names}
        elif self._state is not root.state:
            details |= _written(graph_of(root.state).schema, self._state, root.state)
            self._state = root.state
        self._listen(self._made(kind, node, details))

    def record_below(self, kind: RecordKind, place: str, **details: Any) -> None:
        """Record something in an item, a branch or a called graph."""
        details["place"] = place
        self._listen(self._made(kind, self._root.current, details))

    def emit(self, place: str | None, data: object) -> None:
        if self._emit is not None:
            details = {"place": place, "data": data}
            self._emit(self._made("emit", self._root.current, details))

    def since(self, began: float) -> float:
        return round((self.stopwatch() - began) * SECOND) / SECOND

    def _made(self, kind: RecordKind, node: str, details: dict[str, Any]) -> Record:
        """`details` are attributes of the record, and perhaps the failure in `failed`."""
        failed: Failure | None = details.pop("failed", None)
        if failed is not None:
            details.update(error=failed.text, traceback=failed.traceback())
        now = self._root.clock() / SECOND
        return Record(self._root.id, now, kind, node, **details)


def written_below(graph: AnyGraph, before: Any, frame: Frame) -> dict[str, Any]:
    """The details for what a called graph wrote, if its state is saved.

    The writes of any other are in the record of the node that called it.
    """
    if not frame.nonce:
        return {}
    return {"called": graph.name, **_written(graph.schema, before, frame.state)}


def _written(schema: Schema, old: Any, new: Any) -> dict[str, Any]:
    """What a reducer only added to is given as the addition, or a history would be huge."""
    changes, extended = schema.changes(old, new)
    appended = []
    for name in changes:
        was, now = getattr(old, name), getattr(new, name)
        reducer = schema.reducers.get(name)
        if reducer is None:
            changes[name] = now
        elif name in extended:
            appended.append(name)
        elif reducer == "add" and isinstance(now, str) and now.startswith(was):
            changes[name] = now[len(was) :]
            appended.append(name)
        elif (gained := gained_entries(was, now)) is not None:
            changes[name] = gained
            appended.append(name)
    return {"changes": changes, "appended": tuple(appended)}
