"""The one definition of where a run can go from a node.

The checks, the generated tables, the diagram and the design sheet all read these edges,
so a new way to leave a node is added here.
"""

from typing import Literal, NamedTuple, assert_never

from gen.diagnostics.findings import Ref
from gen.model.graph import Graph
from gen.model.node import (
    APPROVE,
    Assignments,
    Catch,
    Goto,
    Group,
    InvalidExit,
    Level,
    Next,
    Node,
    OnEvent,
    Row,
    Terminal,
    Timer,
)

EdgeKind = Literal["next", "goto", "on", "after", "limit", "error", "cancel"]


class Edge(NamedTuple):
    source: str
    to: Ref
    kind: EdgeKind
    row: Row | None = None  # for `next`, `goto` and `on`
    conditional: bool = False  # it, or another row for the same event, has a `when`
    approves: bool = False  # it is a gate's `approve`
    inherited: bool = False  # it is a group's or the graph's `on_error`, not the node's
    group: str | None = None  # the group that declares it
    timer: Timer | None = None  # for `after`
    catch: Catch | None = None  # for an `error` that is not the `else`

    @property
    def stays(self) -> bool:
        """Whether its event only writes. Nothing is left or entered, so it is no move."""
        return self.row is not None and self.row.stays

    @property
    def sets(self) -> Assignments:
        way = self.row or self.timer
        return way.sets if way else ()

    @property
    def is_failure(self) -> bool:
        """Whether a run takes it because the node failed."""
        return self.kind == "error"

    @property
    def is_cancel(self) -> bool:
        """A run takes at most one such edge."""
        return self.kind == "cancel"

    @property
    def cuts_short(self) -> bool:
        """Whether the run leaves the node with nothing done and nothing written."""
        return self.kind in ("error", "cancel")

    @property
    def skips_node(self) -> bool:
        """Whether a run takes it instead of entering the node."""
        return self.kind == "limit"


def successors(graph: Graph, node: Node) -> tuple[Edge, ...]:
    """Every way out of the node: its rows in order, timers, limit, failures and cancel."""
    edges = _exit_edges(node)
    for level in graph.levels_at(node) if node.waits else ():
        if (timer := level.timer) is not None:
            group = None if level is node else level.name
            edges.append(Edge(node.name, timer.to, "after", group=group, timer=timer))
    if node.limit is not None:
        edges.append(Edge(node.name, node.limit.otherwise, "limit"))
    if _can_fail(node, edges):
        edges += _error_edges(graph, node)
    # Only a run that rests can be cancelled, and at `on_cancel` it then stays as it is.
    if (to := graph.on_cancel) and to.name != node.name and node.rests:
        edges.append(Edge(node.name, to, "cancel"))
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
        approves = is_gate and row.event == APPROVE and not row.stays
        has_when = row.event in conditional
        edges.append(Edge(name, row.to, kind, row, has_when, approves, group=row.group))
    return edges


def _can_fail(node: Node, edges: list[Edge]) -> bool:
    """Work can raise, and so can a `when` or a `set`. An event is refused instead."""
    if node.has_body or (isinstance(node.exit, Next) and node.exit.conditional):
        return True
    return any(x.can_raise for edge in edges if edge.kind != "on" for x in edge.sets)


def handlers_of(level: Level | Graph) -> list[str]:
    """The nodes that its own `on_error` leads to."""
    otherwise = [level.on_error.name] if level.on_error else []
    return [catch.to.name for catch in level.catches] + otherwise


def _error_edges(graph: Graph, node: Node) -> list[Edge]:
    """Those of the innermost `on_error` that applies. Empty if a failure ends the run."""
    levels: list[Level | Graph] = [node, *reversed(graph.around(node))]
    for level in levels:
        if level.on_error is None:
            continue
        ways = [*((catch.to, catch) for catch in level.catches), (level.on_error, None)]
        inherited = level is not node
        is_handler = node.name in handlers_of(level)
        if not (inherited and (is_handler or node.terminal == "failure")):
            group = level.name if isinstance(level, Group) else None
            edge = Edge(node.name, level.on_error, "error", inherited=inherited)
            if not node.has_body:  # only what a body raises has a class
                ways = ways[-1:]
            return [edge._replace(to=to, group=group, catch=x) for to, x in ways]
    return []
