"""The moves that a run can make, as numbered vertices and arcs.

A limited node is two vertices: its limit test, which leads to the node or to its `else`,
and the node itself. A stay is no move, so it has no arc.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from gen.analysis.facts import Facts
from gen.analysis.nesting import Loop, is_cycle, nested_loops
from gen.analysis.search import Search, components
from gen.analysis.successors import Edge
from gen.model.node import Node


class Arc(NamedTuple):
    source: int
    target: int
    edge: Edge | None  # None from a limit test to its node

    @property
    def is_failure(self) -> bool:
        return self.edge is not None and self.edge.is_failure


class Flow:
    def __init__(self, facts: Facts, origins: Sequence[str]) -> None:
        """`origins` are where runs begin, and what they lead to is "reachable"."""
        self.facts, self.origins = facts, origins
        self.graph = graph = facts.graph
        self.nodes: list[Node] = list(graph.nodes.values())  # by vertex
        self.node_count = len(self.nodes)  # the limit tests are numbered after these
        self.vertex = {node.name: index for index, node in enumerate(self.nodes)}
        self.entry = dict(self.vertex)  # where a move to the node arrives
        self.resetters: dict[int, list[int]] = {}  # by limited node: what resets it
        for node in graph.nodes.values():
            if node.limit is not None:
                self.entry[node.name] = len(self.nodes)
                self.nodes.append(node)
                resetters = [self.vertex[ref.name] for ref in node.limit.reset]
                self.resetters[self.vertex[node.name]] = resetters
        self.starts = dict.fromkeys(self.entry[name] for name in origins)

        self.arcs: list[list[Arc]] = [[] for _ in self.nodes]
        for name, edges in facts.edges.items():
            own, entry = self.vertex[name], self.entry[name]
            if entry != own:
                self.arcs[entry].append(Arc(entry, own, None))
            for edge in edges:
                if edge.stays:
                    continue
                source = entry if edge.skips_node else own
                self.arcs[source].append(Arc(source, self.entry[edge.to.name], edge))
        self.targets = [[arc.target for arc in arcs] for arcs in self.arcs]

    def is_limit_test(self, vertex: int) -> bool:
        return vertex >= self.node_count

    @cached_property
    def incoming(self) -> list[list[Arc]]:
        """For each vertex, the arcs into it from reachable vertices."""
        incoming: list[list[Arc]] = [[] for _ in self.nodes]
        for vertex in self.from_start.reached:
            for arc in self.arcs[vertex]:
                incoming[arc.target].append(arc)
        return incoming

    @cached_property
    def from_start(self) -> Search[int]:
        return self.search(self.starts)

    @cached_property
    def lost_regions(self) -> list[tuple[Node, list[Node]]]:
        """Each unreachable region: the node that leads to the rest, and the rest."""
        unreached = set(range(len(self.nodes))).difference(self.from_start.reached)
        regions = []
        for component in components(unreached, self.targets.__getitem__)[::-1]:
            if component[0] not in unreached:
                continue
            region = self.search(component, unreached).reached
            unreached.difference_update(region)
            heads = self.nodes_at(sorted(component))
            kept = (n for n in heads if self.graph.waiver("unreachable", n.name))
            head = next(kept, heads[0])
            rest = [node for node in self.nodes_at(sorted(region)) if node is not head]
            regions.append((head, rest))
        return regions

    def nodes_at(self, vertices: Iterable[int]) -> list[Node]:
        """Each node once, though a limited one is two vertices."""
        return list({self.nodes[v].name: self.nodes[v] for v in vertices}.values())

    @cached_property
    def components(self) -> list[list[int]]:
        """The strongly connected components of the reachable vertices."""
        return components(self.from_start.reached, self.targets.__getitem__)

    @cached_property
    def loops(self) -> list[Loop]:
        """The loops among the reachable vertices."""
        return nested_loops(self.components, self.targets, self.resetters)

    def unbounded_loops(self, vertices: Iterable[int]) -> list[frozenset[int]]:
        """The sets of these vertices that a run could walk round for ever."""
        parts = components(set(vertices), self.targets.__getitem__)
        loops = nested_loops(parts, self.targets, self.resetters)
        return sorted((loop.members for loop in loops if not loop.limits), key=min)

    def is_cycle(self, component: Sequence[int]) -> bool:
        return is_cycle(component, self.targets)

    def search(
        self, origins: Iterable[int], within: Collection[int] | None = None
    ) -> Search[int]:
        def moves(vertex: int) -> Iterator[tuple[int, bool]]:
            for arc in self.arcs[vertex]:
                if within is None or arc.target in within:
                    yield arc.target, arc.edge is not None

        return Search(origins, moves)

    def names(self, walk: Sequence[int]) -> tuple[str, ...]:
        """A walk as node names. A node whose limit sends the run on is named too."""
        names = [self.nodes[walk[0]].name]
        for before, vertex in pairwise(walk):
            node = self.nodes[vertex]
            if self.is_limit_test(vertex) or node.limit is None:
                names.append(node.name)
            else:
                assert self.nodes[before] is node
        return tuple(names)

    def edge(self, source: int, target: int) -> Edge | None:
        return next(arc.edge for arc in self.arcs[source] if arc.target == target)
