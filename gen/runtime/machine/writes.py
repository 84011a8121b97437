"""Assignments, and the log of what a called graph has written."""

from collections.abc import Iterable
from typing import Any

from ..contract import Replace
from ..values.schema import Values, Writes
from ..values.wording import Refused, describe
from .frames import Frame
from .graph import AnyGraph
from .tables import Assign


def evaluate(graph: AnyGraph, assign: Assign, key: str, *args: Any) -> Values:
    """The checked values of a `set`, `on_enter` or `on_exit`. Raises `Refused`."""
    try:
        return graph.schema.check_update(assign(*args), graph.schema.kinds)
    except Exception as error:
        verb = "gave a wrong value for" if isinstance(error, Refused) else "raised"
        raise Refused(f"`{key}` {verb} {describe(error)}") from error


def replacing(values: Values) -> Writes:
    """Assigned values as writes, which skip the reducers."""
    return {name: (Replace(value),) for name, value in values.items()}


def log(graph: AnyGraph, frame: Frame, updates: Iterable[Writes]) -> None:
    """Add to a called graph's writes, dropping those that no longer count."""
    if frame.writes is None:
        return
    kept = {name: list(writes) for name, writes in frame.writes.items()}
    for update in updates:
        # One that is saved whole logs only the fields that it began with a place for.
        for name in update.keys() & kept.keys() if frame.nonce else update:
            for write in update[name]:
                if type(write) is Replace or name not in graph.schema.reducers:
                    kept[name] = [write]
                else:
                    kept.setdefault(name, []).append(write)
    frame.writes = {name: tuple(writes) for name, writes in kept.items()}
