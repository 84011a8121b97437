"""The one definition of where a run can go from a node.

The checks, the generated tables, the diagram and the design sheet all read these edges,
so a new way to leave a node is added here.
"""

from typing import Literal, NamedTuple, assert_never

from gen.diagnostics.findings import Ref
from gen.model.graph import Graph
from gen.model.node import (
    APPROVE,
    Goto,
    InvalidExit,
    Next,
    Node,
    OnEvent,
    Row,
    Terminal,
)

EdgeKind = Literal["next", "goto", "on", "limit", "error"]


class Edge(NamedTuple):
    source: str
    to: Ref
    kind: EdgeKind
    row: Row | None = None  # for `next`, `goto` and `on`
    conditional: bool = False  # it, or another row for the same event, has a `when`
    approves: bool = False  # it is a gate's `approve`
    inherited: bool = False  # it is the graph's `on_error`, not the node's

    @property
    def is_failure(self) -> bool:
        """Whether a run takes it because the node failed."""
        return self.kind == "error"

    @property
    def skips_node(self) -> bool:
        """Whether a run takes it instead of entering the node."""
        return self.kind == "limit"


def successors(graph: Graph, node: Node) -> tuple[Edge, ...]:
    """Every way out of the node: its rows in order, its limit, then its failure."""
    edges = _exit_edges(node)
    if node.limit is not None:
        edges.append(Edge(node.name, node.limit.otherwise, "limit"))
    if _can_fail(node):
        edges += _error_edges(graph, node)
    return tuple(edges)


def _exit_edges(node: Node) -> list[Edge]:
    match node.exit:
        case OnEvent(rows):
            return _row_edges(node, "on", rows)
        case Next(rows) | InvalidExit(rows):
            return _row_edges(node, "next", rows)
        case Goto(rows):
            return _row_edges(node, "goto", rows)
        case Terminal():
            return []
        case _:
            assert_never(node.exit)


def _row_edges(node: Node, kind: EdgeKind, rows: tuple[Row, ...]) -> list[Edge]:
    conditional = {row.event for row in rows if row.when}
    name, is_gate = node.name, node.gate is not None
    edges = []
    for row in rows:
        approves = is_gate and row.event == APPROVE
        edges.append(Edge(name, row.to, kind, row, row.event in conditional, approves))
    return edges


def _can_fail(node: Node) -> bool:
    """Work can raise, and so can a condition of `next`. An event is refused instead."""
    return node.has_body or (isinstance(node.exit, Next) and node.exit.conditional)


def _error_edges(graph: Graph, node: Node) -> list[Edge]:
    """Empty if a failure here ends the run."""
    if node.on_error is not None:
        return [Edge(node.name, node.on_error, "error")]
    handler = graph.on_error
    if handler is None or handler.name == node.name or node.terminal == "failure":
        return []
    return [Edge(node.name, handler, "error", inherited=True)]
