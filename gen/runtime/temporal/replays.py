"""Where a replay could give other values than the first run did."""

from collections.abc import Iterable
from functools import lru_cache

from ..machine.graph import AnyGraph, Work
from ..values.schema import Schema


def reduced_by_import(schema: Schema, names: Iterable[str]) -> list[str]:
    """Those fields whose reducer is the program's own, and so may be impure."""
    return [name for name in names if callable(schema.reducers.get(name))]


def may_differ(work: Work) -> bool:
    """Whether the work may run such a reducer, in a called graph too."""
    if reduced_by_import(work.schema, work.writes):
        return True
    if work.call is not None:
        return _any_may_differ(work.call.graph)
    return any(map(may_differ, work.branches))


@lru_cache(256)
def _any_may_differ(graph: AnyGraph) -> bool:
    return any(node.work and may_differ(node.work) for node in graph.nodes.values())
