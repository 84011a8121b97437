"""The arcs of a flow, told apart by what they write.

That depends on whether a step is skipped, and past a limit or a deadline on which groups the
run came from. A stay writes too, so here it leads from its node to itself. No walk has two cancels.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gen.analysis.flow import Flow
from gen.analysis.successors import Edge
from gen.analysis.writes import Write, Writes
from gen.diagnostics.unread import unread_at
from gen.model.node import Node


class Spot(NamedTuple):
    vertex: int
    groups: tuple[str, ...]  # around the node that the run was last at
    cancelled: bool = False


@dataclass(frozen=True, eq=False, slots=True)
class Hop:
    source: Spot | None  # None at an origin
    target: Spot
    edge: Edge | None = None
    skipped: bool = False  # the source is a step whose guard is already true

    @property
    def stays(self) -> bool:
        return self.edge is not None and self.edge.stays

    @property
    def counts(self) -> bool:
        """Whether it makes a path longer."""
        return self.edge is not None and not self.edge.stays


class Hops:
    def __init__(self, flow: Flow) -> None:
        self.flow, self._writes = flow, Writes(flow.graph)
        starts = [Hop(None, self._spot(vertex, (), False)) for vertex in flow.starts]
        self.out_of: dict[Spot | None, list[Hop]] = {None: starts}
        self.into: dict[Spot, list[Hop]] = {}
        self._by_edge: dict[tuple[Spot | None, int, bool], Hop] = {}
        todo = list(starts)
        for hop in todo:
            self.into.setdefault(hop.target, []).append(hop)
            self._by_edge[hop.source, id(hop.edge), hop.skipped] = hop
            if hop.target not in self.out_of:
                self.out_of[hop.target] = list(self._leaving(hop.target))
                todo += self.out_of[hop.target]

    def at(self, vertex: int) -> list[Spot]:
        """The spots that a run can reach at a node."""
        spots = (self._spot(vertex, (), cancelled) for cancelled in (False, True))
        return [spot for spot in spots if spot in self.into]

    def taking(
        self, spot: Spot | None, edge: Edge | None, skipped: bool, enters: bool
    ) -> list[Hop]:
        """The hops along an edge: into its target, or else as far as that node's limit."""
        flow, hops = self.flow, [self._by_edge[spot, id(edge), skipped]]
        while not flow.is_node((spot := hops[-1].target).vertex):
            if flow.is_limit_test(spot.vertex) and not enters:
                break
            hops.append(self._by_edge[spot, id(None), False])
        return hops

    def _spot(self, vertex: int, groups: tuple[str, ...], cancelled: bool) -> Spot:
        flow = self.flow
        groups = flow.nodes[vertex].groups if flow.is_node(vertex) else groups
        return Spot(vertex, groups, cancelled or vertex == flow.cancel)

    def _leaving(self, spot: Spot) -> Iterator[Hop]:
        flow = self.flow
        for stay in flow.stays.get(spot.vertex, ()):
            yield Hop(spot, spot, stay)
        for _, vertex, edge in flow.arcs[spot.vertex]:
            if spot.cancelled and vertex == flow.cancel:
                continue
            target = self._spot(vertex, spot.groups, spot.cancelled)
            yield Hop(spot, target, edge)
            if edge and edge.row and self.is_guarded(flow.nodes[spot.vertex]):
                yield Hop(spot, target, edge, skipped=True)

    def is_guarded(self, node: Node) -> bool:
        step, unread = node.irreversible, self.flow.graph.unread
        return step is not None and bool(
            step.guard or unread_at(unread, node.name, "guard")
        )

    def writes_along(self, hop: Hop) -> Iterator[Write]:
        """If its edge approves, the approval is of the values after these."""
        if hop.edge is not None and not hop.edge.skips_node:
            yield from self._writes.along(hop.edge, hop.skipped)

    def writes_after(self, hop: Hop) -> Iterator[Write]:
        """The rest of what it writes."""
        flow = self.flow
        if hop.source is None or hop.stays:
            return
        if flow.is_node(hop.source.vertex):
            yield from self._writes.leaving(flow.nodes[hop.source.vertex])
        if flow.is_node(hop.target.vertex):
            node = flow.nodes[hop.target.vertex]
            yield from self._writes.arriving(hop.source.groups, node)

    def names(self, walk: Sequence[Hop]) -> tuple[str, ...]:
        return self.flow.names(vertices_of(walk))


def vertices_of(walk: Sequence[Hop]) -> list[int]:
    return [hop.target.vertex for hop in walk if not hop.stays]
