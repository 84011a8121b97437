"""What stands out in a diagram: a refused design's offending path, or a run's own."""

from collections.abc import Collection, Iterable, Iterator, Sequence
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
    called: Collection[tuple[str, str]] = ()  # a called graph, and a node in it
    from_start: bool = False  # whether the arrow from `start` is taken


class Move(NamedTuple):
    """A run following an edge."""

    source: str
    target: str
    event: str | None = None
    failed: bool | None = None  # None where a history of format 1 does not say
    turned_away: bool = False  # by the source's limit
    timed: bool = False
    group: str | None = None  # whose deadline it was
    cancelled: bool = False


def fault_marks(facts: Facts, findings: Collection[Finding]) -> Marks:
    return finding_marks(facts, [finding for finding in findings if finding.is_error])


def finding_marks(facts: Facts, findings: Collection[Finding]) -> Marks:
    notes = {(node, _label(f)): None for f in findings for node in f.nodes}
    nodes = {name for f in findings for name in f.path} | {name for name, _ in notes}
    edges: set[Edge] = set()
    for finding in findings:
        edges.update((_taken if finding.example else _likely)(facts, finding))
    from_start = any(f.path[:1] == (facts.graph.start,) for f in findings)
    return Marks(_FAULT, nodes, edges, tuple(notes), from_start=from_start)


def _taken(facts: Facts, finding: Finding) -> Iterator[Edge]:
    """The example's edges. It may go one past `path`, if the fault is in a node's work."""
    left = len(finding.path) - 1
    for step in finding.example:
        if step.node is not None and step.edge is not None:
            edge = facts.edges[step.node][step.edge]
            left -= not edge.stays
            yield from [edge] if left >= 0 else ()


def _likely(facts: Facts, finding: Finding) -> Iterator[Edge]:
    """With no example, an edge between each two nodes of the path."""
    for index, (source, target) in enumerate(pairwise(finding.path)):
        found = [e for e in facts.edges[source] if e.to.name == target and not e.stays]
        found = [e for e in found if e.is_cancel == (index == finding.cancelled_at)]
        found.sort(key=lambda edge: _is_innocent(edge, finding.rule))
        # Of two edges that lead the same way, the finding points at the one at fault.
        blamed = [edge for edge in found if edge.to.span == finding.span]
        yield from blamed or found[:1]


def _label(finding: Finding) -> str:
    if finding.user_rule is None:
        return finding.rule
    verb = "breaks" if finding.rule == "broken-rule" else "unproved:"
    return f"{verb} {finding.user_rule}"


def _is_innocent(edge: Edge, rule: str) -> bool:
    """Whether the edge does what the rule found to be missing from the path."""
    if rule == "unbounded-loop":
        return edge.kind == "on"
    return rule == "gate-bypass" and edge.approves


def run_marks(
    facts: Facts, moves: Iterable[Move], visited: Sequence[str], status: str
) -> Marks:
    """The moves and `visited` may have the names from before a `was`."""

    def now(name: str) -> str:
        return facts.graph.was_nodes.get(name, name)

    renamed = {
        x._replace(
            source=now(x.source), target=now(x.target), group=x.group and now(x.group)
        )
        for x in moves
    }
    routes = {move: _edges_of(facts, move) for move in renamed}
    edges = {edge for route in routes.values() for edge in route}
    here = (now(visited[-1]), f"run is here, {status}")
    lost = sorted({move.target for move, route in routes.items() if not route})
    notes = (here, *((name, "by a removed edge") for name in lost))
    from_start = now(visited[0]) == facts.graph.start
    return Marks(_TAKEN, set(map(now, visited)), edges, notes, from_start=from_start)


def walk_marks(
    nodes: Collection[str], edges: Collection[Edge], called: Collection[tuple[str, str]]
) -> Marks:
    """They add no note, which would move the boxes about at every step."""
    return Marks(_TAKEN, nodes, edges, called=called, from_start=True)


def _edges_of(facts: Facts, move: Move) -> list[Edge]:
    """The edge taken. Format 1 left out a limit's `else`, so any that is needed follows."""
    if move.source not in facts.edges:
        return []
    routes = []
    for edge in facts.edges[move.source]:
        event = edge.row.event if edge.row else None
        if edge.skips_node != move.turned_away or event != move.event:
            continue
        if edge.stays or (edge.kind == "after") != move.timed:
            continue
        if edge.is_cancel != move.cancelled or (
            move.timed and edge.group != move.group
        ):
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
