"""The one definition of what a move writes, and in what order.

A move goes along an edge to the node that is finally entered, after any limits have turned
it away. Its writes are:

1. `along` the edge. If the edge approves, the approval is of the values after these.
2. `leaving` its source.
3. `arriving` at that node.

A stay writes only the first, and the start only the last. The error field is left out: no
proof may rest on it, since any failure can change it.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from gen.analysis.successors import Edge
from gen.diagnostics.findings import Ref
from gen.model.graph import Graph
from gen.model.node import Assignments, Node

Cause = Literal["work", "event", "set", "on_exit", "on_enter", "owned"]


class Write(NamedTuple):
    """Fields that may change together. All of its expressions see the state before it."""

    cause: Cause  # `owned`: the runtime sets a gate, a guard or a counter
    fields: tuple[Ref, ...]
    values: Assignments = ()  # one for each field, if they are assigned


def _assigned(cause: Cause, values: Assignments) -> Write:
    return Write(cause, tuple(x.field for x in values), values)


class Writes:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._owned_on_entry: dict[str, list[Ref]] = {}
        for owner in graph.owners:
            if owner.node is None:
                continue
            node, names = graph.nodes[owner.node], [owner.node]
            if owner.role == "counter" and node.limit:
                names += [ref.name for ref in node.limit.reset]
            elif owner.role == "guard" and node.irreversible:
                names = [ref.name for ref in node.irreversible.reset]
            for name in names:
                self._owned_on_entry.setdefault(name, []).append(owner.field)

    def along(self, edge: Edge, skipped: bool = False) -> Iterator[Write]:
        """`skipped`: the source is an irreversible step whose guard is already true.

        A node that fails or is cancelled has written nothing, and such an edge has no `set`.
        """
        node = self.graph.nodes[edge.source]
        if edge.row is not None and not skipped:
            yield Write("work", tuple(node.work_writes))
            if node.irreversible and node.irreversible.guard:
                yield Write("owned", (node.irreversible.guard,))
            yield Write("event", edge.row.writes)
        yield _assigned("set", edge.sets)
        if edge.approves and node.gate:
            yield Write("owned", (node.gate.field,))

    def leaving(self, node: Node) -> Iterator[Write]:
        """A move leaves its source even if it comes straight back."""
        yield _assigned("on_exit", node.on_exit)

    def arriving(self, groups: tuple[str, ...], node: Node) -> Iterator[Write]:
        """`groups` are those around the move's source, outermost first."""
        for name in reversed(groups):
            if name not in node.groups:
                yield _assigned("on_exit", self.graph.groups[name].on_exit)
        yield Write("owned", tuple(self._owned_on_entry.get(node.name, ())))
        for name in node.groups:
            if name not in groups:
                yield _assigned("on_enter", self.graph.groups[name].on_enter)
        yield _assigned("on_enter", node.on_enter)
