"""What stands out in a diagram: a refused design's offending path, or a run's own."""

from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import NamedTuple

from gen.analysis.facts import Facts
from gen.analysis.successors import Edge
from gen.diagnostics.findings import Finding

_FAULT, _TAKEN = "#e5178f", "#1f7aff"


class Marks(NamedTuple):
    colour: str = _FAULT
    nodes: Collection[str] = ()
    edges: Collection[Edge] = ()
    notes: tuple[tuple[str, str], ...] = ()  # a node, and one more line for its label


class Move(NamedTuple):
    """A run going from one node that it entered to the next."""

    source: str | None  # None at the start
    target: str
    event: str | None = None
    failed: bool | None = None  # None where the record does not say


def fault_marks(facts: Facts, findings: Collection[Finding]) -> Marks:
    errors = [finding for finding in findings if finding.is_error]
    notes = {(f.node, f.rule): None for f in errors if f.node is not None}
    nodes = {name for f in errors for name in f.path} | {name for name, _ in notes}
    edges = set()
    for finding in errors:
        for source, target in pairwise(finding.path):
            found = [e for e in facts.edges[source] if e.to.name == target]
            # Of two edges that lead the same way, the finding points at the one at fault.
            blamed = [edge for edge in found if edge.to.span == finding.span]
            edges.update(blamed or found[:1])
    return Marks(_FAULT, nodes, edges, tuple(notes))


def run_marks(facts: Facts, moves: Iterable[Move], current: str, status: str) -> Marks:
    distinct = set(moves)
    edges = {edge for move in distinct for edge in _edges_of(facts, move)}
    nodes = {move.target for move in distinct}
    return Marks(_TAKEN, nodes, edges, ((current, f"run is here, {status}"),))


def _edges_of(facts: Facts, move: Move) -> list[Edge]:
    """The edge taken, then the `else` of each limit that turned the run away."""
    if move.source is None or move.source not in facts.edges:
        return []
    routes = []
    for edge in facts.edges[move.source]:
        event = edge.row.event if edge.row else None
        if edge.kind == "limit" or event != move.event:
            continue
        if move.failed not in (None, edge.kind == "error"):
            continue
        route = [edge]
        while route[-1].to.name != move.target and len(route) <= len(facts.edges):
            onward = facts.edges[route[-1].to.name]
            if (turn := next((e for e in onward if e.kind == "limit"), None)) is None:
                break
            route.append(turn)
        if route[-1].to.name == move.target:
            routes.append(route)
    return min(routes, key=len, default=[])
