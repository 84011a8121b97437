"""Sorting the claims that fail by cause, since one mistake can break thousands.

| the approval is | the cause |
| --- | --- |
| not given | the edge by which the walk last leaves the ways that lead to the gate |
| used | the last edge that leads back towards the start |
| stale | the first write to a covered field |
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gen.analysis.flow import Flow
from gen.analysis.search import breadth_first
from gen.analysis.writes import Cause as Writer
from gen.checks.approvals.claims import FAULTS, Approval, Claims, each
from gen.checks.approvals.survey import Arrival, State, Survey
from gen.diagnostics.findings import Ref


class Cause(NamedTuple):
    approval: Approval  # as the step is reached
    at: Ref | None = None  # an edge's target, or a written field
    writer: Writer | None = None
    no_gate_for: str | None = None


class Causes:
    def __init__(self, claims: Claims) -> None:
        self.claims, self.flow = claims, claims.hops.flow
        self._ahead: dict[str, int] = defaultdict(int)  # by node: see `_before_gate`
        self._known = 0  # the claims that are in `_ahead`

    def of(
        self, survey: Survey, faults: Iterable[Arrival]
    ) -> dict[Cause, list[Arrival]]:
        """The faults of each cause, in order. Only a claim's first of each rule counts."""
        seen: dict[str, int] = defaultdict(int)
        ends: dict[Approval, list[Arrival]] = defaultdict(list)
        for fault in faults:
            approval = fault.state[1].approval
            if bits := fault.bits & ~seen[FAULTS[approval]]:
                seen[FAULTS[approval]] |= bits
                ends[approval].append(fault._replace(bits=bits))
        return {
            cause: [x._replace(bits=x.bits & bits) for x in own if x.bits & bits]
            for approval, own in ends.items()
            for cause, bits in self._trace(survey, approval, own).items()
        }

    def _trace(
        self, survey: Survey, approval: Approval, ends: list[Arrival]
    ) -> dict[Cause, int]:
        """Go back along all their walks together, until each meets its cause."""
        found: dict[Cause, int] = defaultdict(int)
        wanted: dict[State, int] = defaultdict(int)
        for end in ends:
            wanted[end.state] |= end.bits
        for arrival in reversed(survey.arrivals):
            if bits := arrival.bits & wanted.get(arrival.state, 0):
                for cause, blamed in self._blame(approval, arrival, bits):
                    if blamed & bits:
                        found[cause] |= blamed & bits
                        bits &= ~blamed
                wanted[arrival.before] |= bits
        return found

    def _blame(
        self, approval: Approval, arrival: Arrival, bits: int
    ) -> Iterator[tuple[Cause, int]]:
        claims, hop, distance = self.claims, arrival.hop, self.flow.from_start.reached
        for bit in each(bits & claims.of_gate.get(None, 0)):
            yield Cause(approval, no_gate_for=claims[bit].field.name), bit
        if hop.source is None:
            yield Cause(approval), bits
        elif approval is Approval.STALE:
            if arrival.before[1].approval is not Approval.STALE:
                for write, field, covering in claims.covered_writes(hop):
                    yield Cause(approval, field, write.cause), covering
        elif hop.edge is not None and hop.counts:
            if approval is Approval.NONE:
                yield Cause(approval, hop.edge.to), self._ahead_of(
                    hop.edge.source, bits
                )
            elif distance[hop.target.vertex] <= distance[hop.source.vertex]:
                yield Cause(approval, hop.edge.to), bits

    def _ahead_of(self, node: str, bits: int) -> int:
        """The claims whose gate still lies ahead of a run at the node."""
        for gate, own in self.claims.of_gate.items() if bits & ~self._known else ():
            if own & bits & ~self._known:
                self._known |= own
                for vertex in () if gate is None else _before_gate(self.flow, gate):
                    self._ahead[self.flow.nodes[vertex].name] |= own
        return self._ahead[node]


def _before_gate(flow: Flow, gate: int) -> Iterable[int]:
    """The vertices that lead to the gate.

    In a loop they all do. So of those that `approve` leads to, only the ones on the shortest
    way from the start count.
    """
    if gate not in flow.from_start.reached:
        return flow.starts

    def onward(vertex: int) -> list[int]:
        return [] if vertex == gate else flow.targets[vertex]

    def back(vertex: int) -> Iterator[int]:
        return (x.source for x in flow.incoming[vertex] if x.source not in past)

    approved = (arc.target for arc in flow.arcs[gate] if arc.edge and arc.edge.approves)
    past = breadth_first(approved, onward).reached
    return breadth_first(flow.from_start.walk_to(gate), back).reached
