"""The moves that a run can make, as numbered vertices, and searches over them.

A limited node is two vertices: its limit test, which leads to the node or to its `else`,
and the node itself. Nothing here recurses, so a graph may be as deep as it is large.
"""

from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

from gen.analysis.facts import Facts
from gen.analysis.successors import Edge
from gen.model.node import Node

T = TypeVar("T", bound=Hashable)


class Arc(NamedTuple):
    source: int
    target: int
    edge: Edge | None  # None from a limit test to its node

    @property
    def is_failure(self) -> bool:
        return self.edge is not None and self.edge.is_failure


class Flow:
    def __init__(self, facts: Facts, start: str) -> None:
        self.facts = facts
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
        self.start = self.entry[start]

        self.arcs: list[list[Arc]] = [[] for _ in self.nodes]
        for name, edges in facts.edges.items():
            own, entry = self.vertex[name], self.entry[name]
            if entry != own:
                self.arcs[entry].append(Arc(entry, own, None))
            for edge in edges:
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
    def from_start(self) -> "Search[int]":
        return self.search([self.start])

    @cached_property
    def components(self) -> list[list[int]]:
        """The strongly connected components of the reachable vertices."""
        return components(self.from_start.reached, self.targets.__getitem__)

    def is_cycle(self, component: Sequence[int]) -> bool:
        return len(component) > 1 or component[0] in self.targets[component[0]]

    def search(
        self, origins: Iterable[int], within: Collection[int] | None = None
    ) -> "Search[int]":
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


class Search(Generic[T]):
    """A breadth-first search from some origins.

    `moves` gives each neighbour, and whether going there counts as a step.
    """

    def __init__(
        self, origins: Iterable[T], moves: Callable[[T], Iterable[tuple[T, bool]]]
    ) -> None:
        self.reached: dict[T, int] = {}  # with the steps to each, nearest first
        self._before: dict[T, T | None] = {}
        queue: deque[tuple[T, T | None, int]] = deque((x, None, 0) for x in origins)
        while queue:
            here, before, steps = queue.popleft()
            if here in self.reached:
                continue
            self.reached[here], self._before[here] = steps, before
            for there, counts in moves(here):
                if not counts:
                    queue.appendleft((there, here, steps))
                elif there not in self.reached:
                    queue.append((there, here, steps + 1))

    def walk_to(self, goal: T) -> list[T]:
        walk = [goal]
        while (before := self._before[walk[-1]]) is not None:
            walk.append(before)
        return walk[::-1]


def components(
    vertices: Collection[T], after: Callable[[T], Iterable[T]]
) -> list[list[T]]:
    """The strongly connected components (Tarjan), in reverse topological order."""
    found: list[list[T]] = []
    number: dict[T, int] = {}
    low: dict[T, int] = {}  # only of the vertices that are not yet in a component
    pending: list[T] = []
    for root in vertices:
        if root in number:
            continue
        number[root] = low[root] = len(number)
        path = [(root, iter(after(root)), len(pending))]
        pending.append(root)
        while path:
            here, onward, position = path[-1]
            for there in onward:
                if there in low:
                    low[here] = min(low[here], number[there])
                elif there not in number and there in vertices:
                    number[there] = low[there] = len(number)
                    path.append((there, iter(after(there)), len(pending)))
                    pending.append(there)
                    break
            else:
                path.pop()
                if low[here] < number[here]:
                    low[path[-1][0]] = min(low[path[-1][0]], low[here])
                    continue
                found.append(pending[position:])
                del pending[position:]
                for member in found[-1]:
                    del low[member]
    return found
