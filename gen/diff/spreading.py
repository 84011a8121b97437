"""Following many facts along a graph's routes at once, each as one bit of a number."""

from collections.abc import Callable, Iterable, Mapping

from gen.analysis.facts import Facts
from gen.analysis.flow import Arc, Flow
from gen.analysis.search import components

Bits = Mapping[str, int]  # by node
# What an arc clears, and then what it sets.
Effect = Callable[[Arc], tuple[int, int]]


class Routes:
    def __init__(self, facts: Facts) -> None:
        start = facts.graph.start
        self.flow = Flow(facts, [start] if start else [])

    def forwards(self, seeds: Bits, effect: Effect) -> Bits:
        """At each node, the bits that a run may bring there from a move to a seed."""
        flow = self.flow
        moves = [[(x.target, *effect(x)) for x in arcs] for arcs in flow.arcs]
        return self._spread({flow.entry[k]: x for k, x in seeds.items()}, moves)

    def backwards(self, seeds: Bits, effect: Effect) -> Bits:
        """At each node, the bits of the seeds that a run there may still come to."""
        flow = self.flow
        moves: list[list[tuple[int, int, int]]] = [[] for _ in flow.arcs]
        for arc in (arc for arcs in flow.arcs for arc in arcs):
            moves[arc.target].append((arc.source, *effect(arc)))
        return self._spread({flow.vertex[k]: x for k, x in seeds.items()}, moves)

    def on_entry(self, bits: Bits, arc: Arc) -> int:
        """The bits of the node that the arc enters, if it enters one."""
        flow = self.flow
        return bits.get(flow.nodes[arc.target].name, 0) * flow.is_node(arc.target)

    def _spread(
        self, seeds: Mapping[int, int], moves: list[list[tuple[int, int, int]]]
    ) -> Bits:
        bits = [seeds.get(vertex, 0) for vertex in range(len(moves))]
        parts = components(range(len(moves)), lambda v: (x[0] for x in moves[v]))
        for part in reversed(parts):
            changed = True
            while changed:
                changed = False
                for vertex in part:
                    for there, cleared, added in moves[vertex]:
                        if (more := bits[vertex] & ~cleared | added) & ~bits[there]:
                            bits[there] |= more
                            changed = True
                part.reverse()  # so that a bit runs down a long chain in either direction
        return {name: bits[vertex] for name, vertex in self.flow.vertex.items()}


def gathered(pairs: Iterable[tuple[str, int]]) -> dict[str, int]:
    """By name, the union of its bits."""
    found: dict[str, int] = {}
    for name, bits in pairs:
        found[name] = found.get(name, 0) | bits
    return found
