"""A loop that no limit bounds, and whether values can keep it going."""

from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import NamedTuple

from gen.analysis.flow import Flow
from gen.analysis.successors import Edge
from gen.analysis.values.endless import Which, endless_turn
from gen.analysis.values.moves import Move
from gen.analysis.values.prover import IMPOSSIBLE, NoRoute, Prover
from gen.analysis.witness import Pairs, endless_walk, takes_one


class Unbounded(NamedTuple):
    flow: Flow
    members: frozenset[int]
    events: Pairs | None = None  # if given, each turn takes one of these arcs

    def can_go_on(self, prover: Prover | None, through: Collection[int] = ()) -> bool:
        """Whether values may keep it going, by way of one of these nodes if any are given."""
        return prover is None or self._turn(prover, through) is not IMPOSSIBLE

    def endless_part(self, prover: Prover | None) -> "Unbounded | None":
        """None if values end it. Otherwise a part whose shortest turn they may keep up."""
        if prover is None:
            return self
        if not isinstance(turn := self._turn(prover), list):
            return None if turn is IMPOSSIBLE else self
        pairs = set(pairwise(endless_walk(*self)[1]))
        arcs = (arc for source, _ in pairs for arc in self.flow.arcs[source])
        shortest = self._along(x.edge for x in arcs if (x.source, x.target) in pairs)
        if shortest.can_go_on(prover):
            return self
        part = self._along(move.edge for move in turn)
        loops = part.flow.unbounded_loops(self.members)
        fitting = (
            x for x in loops if not self.events or takes_one(part.flow, x, self.events)
        )
        return next((part._replace(members=x) for x in fitting), self)

    def _along(self, edges: Iterable[Edge | None]) -> "Unbounded":
        kept = set(map(id, edges))
        return self._replace(
            flow=self.flow.without(lambda _, edge: id(edge) not in kept)
        )

    def _turn(
        self, prover: Prover, through: Collection[int] = ()
    ) -> list[Move] | NoRoute:
        flow, members = self.flow, self.members
        arcs = [
            x for v in members for x in flow.arcs[v] if x.edge and x.target in members
        ]
        edges = {id(arc.edge) for arc in arcs}
        names = {flow.nodes[vertex].name for vertex in through}

        def is_within(move: Move) -> bool:
            if move.to is None:  # a stay is no turn, but it can change the values
                return (
                    move.place is not None and flow.vertex[move.place.node] in members
                )
            enters = move.entered is None or flow.vertex[move.entered] in members
            return enters and id(move.edge) in edges

        wanted: list[Which] = [lambda move: move.to is not None]
        if self.events is not None:
            events = {id(x.edge) for x in arcs if (x.source, x.target) in self.events}
            wanted = [lambda move: id(move.edge) in events]
        wanted += [lambda move: move.entered in names] if names else []
        return endless_turn(prover, is_within, wanted)
