"""Where a replay could give other values than the first run did."""

from collections.abc import Iterable
from functools import lru_cache

from ..execute.effects import Scope
from ..machine.frames import visited
from ..machine.graph import AnyGraph, Work
from ..values.schema import Schema


def reduced_by_import(schema: Schema, names: Iterable[str]) -> list[str]:
    """Those fields whose reducer is the program's own, and so may be impure."""
    return [name for name in names if callable(schema.reducers.get(name))]


def reduces_unseen(work: Work) -> bool:
    """Whether it may run such a reducer in a called graph whose writes are not checked.

    The workflow is shown each write of a graph that is saved whole, and of no other.
    """
    return any(map(_reduces_unseen, work.callees))


def follows_reducer(graph: AnyGraph, scope: Scope) -> bool:
    """Whether a child's state may come from such a reducer in the present history.

    A child's trail is not handed on, so it holds just the nodes of this history.
    """
    frame = scope.root
    for key in scope.path:
        frame = frame.children[key]
        if frame.trail is not None:
            graph = graph.callees[key]
            if (nodes := _reducing(graph)) and nodes & {*visited(frame.trail[0])}:
                return True
    return False


@lru_cache(256)
def _reduces_unseen(graph: AnyGraph) -> bool:
    if not graph.is_saved_whole:
        return bool(_reducing(graph))
    return any(map(_reduces_unseen, graph.callees.values()))


@lru_cache(256)
def _reducing(graph: AnyGraph) -> set[str]:
    """The nodes whose work may run such a reducer, in a called graph too."""
    return {k for k, node in graph.nodes.items() if node.work and _reduces(node.work)}


def _reduces(work: Work) -> bool:
    writes = [name for part in (work, *work.branches) for name in part.writes]
    own = reduced_by_import(work.schema, writes)
    return bool(own) or any(map(_reducing, work.callees))
