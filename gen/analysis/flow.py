"""The moves that a run can make, as numbered vertices and arcs.

Each node is a vertex. On its way from one node to the next, a move may pass others:

- A limit test, which leads to its node or to the limit's `else`.
- A group's deadline, if a run can still be in the group after it. Like a limit of one, it
  is passed once, and is reset by entering any node outside the group.
- The cancel, which leads to `on_cancel`. It is a limit of one that nothing resets.

A stay is no move, so it has no arc.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from gen.analysis.facts import Facts
from gen.analysis.nesting import Loop, is_cycle, nested_loops
from gen.analysis.search import Search, breadth_first, components
from gen.analysis.successors import Edge
from gen.model.node import Node, Timer


class Arc(NamedTuple):
    source: int
    target: int
    # None from a limit test to its node, and out of a deadline or the cancel.
    edge: Edge | None

    @property
    def is_failure(self) -> bool:
        return self.edge is not None and self.edge.is_failure

    @property
    def cuts_short(self) -> bool:
        return self.edge is not None and self.edge.cuts_short


class Flow:
    def __init__(self, facts: Facts, origins: Sequence[str]) -> None:
        """`origins` are where runs begin, and what they lead to is "reachable"."""
        self.facts, self.origins = facts, origins
        self.graph = graph = facts.graph
        self.nodes: list[Node] = list(graph.nodes.values())  # by vertex
        self.node_count = len(self.nodes)  # the other vertices are numbered after these
        self.vertex = {node.name: index for index, node in enumerate(self.nodes)}
        self.entry = dict(self.vertex)  # where a move to the node arrives
        self.resetters: dict[int, list[int]] = {}  # by limited node, and of `once`
        for node in graph.nodes.values():
            if node.limit is not None:
                self.entry[node.name] = len(self.nodes)
                self.nodes.append(node)
                resetters = [self.vertex[ref.name] for ref in node.limit.reset]
                self.resetters[self.vertex[node.name]] = resetters
        self.starts = dict.fromkeys(self.entry[name] for name in origins)

        self.arcs: list[list[Arc]] = [[] for _ in self.nodes]
        self.stays: dict[int, list[Edge]] = {}  # by node
        self.once: set[int] = set()  # the deadlines and the cancel
        passes = {
            name: self._add_once(group.timer.to.name)
            for name, group in graph.groups.items()
            if group.timer and self._can_outlast(name, group.timer)
        }
        self.deadlines = {vertex: group for group, vertex in passes.items()}
        self.cancel = self._add_once(graph.on_cancel.name) if graph.on_cancel else None
        for name, edges in facts.edges.items():
            own, entry = self.vertex[name], self.entry[name]
            if entry != own:
                self.arcs[entry].append(Arc(entry, own, None))
            for edge in edges:
                source = entry if edge.skips_node else own
                target = self.entry[edge.to.name]
                if edge.timer and edge.group in passes:
                    target = passes[edge.group]
                elif self.cancel is not None and edge.is_cancel:
                    target = self.cancel
                if edge.stays:
                    self.stays.setdefault(own, []).append(edge)
                else:
                    self.arcs[source].append(Arc(source, target, edge))
        self.targets = [[arc.target for arc in arcs] for arcs in self.arcs]
        for deadline in self.deadlines:
            self.resetters[deadline] = self._first_outside(deadline)

    def _first_outside(self, deadline: int) -> list[int]:
        """The nodes that a run can enter as it leaves the deadline's group."""

        def onward(vertex: int) -> list[int]:
            return self.targets[vertex] if self.keeps_group(deadline, vertex) else []

        reached = breadth_first(self.members[self.deadlines[deadline]], onward).reached
        return [vertex for vertex in reached if not self.keeps_group(deadline, vertex)]

    def _can_outlast(self, group: str, deadline: Timer) -> bool:
        """Whether a run can be in the group once its deadline has fired."""
        node, tried = self.graph.nodes[deadline.to.name], set()
        while group not in node.groups and node.limit and node.name not in tried:
            tried.add(node.name)
            node = self.graph.nodes[node.limit.otherwise.name]
        return group in node.groups or any(x.can_raise for x in deadline.sets)

    def _add_once(self, to: str) -> int:
        vertex = len(self.nodes)
        self.once.add(vertex)
        self.resetters[vertex] = []
        self.nodes.append(self.graph.nodes[to])
        self.arcs.append([Arc(vertex, self.entry[to], None)])
        return vertex

    def is_node(self, vertex: int) -> bool:
        return vertex < self.node_count

    def is_limit_test(self, vertex: int) -> bool:
        return vertex >= self.node_count and vertex not in self.once

    def without(self, drops: Callable[[Node, Edge], bool]) -> "Flow":
        """The same vertices, reached in the same ways, with fewer arcs to go on by."""
        fewer = copy(self)
        fewer.from_start = self.from_start
        fewer.arcs = [
            [arc for arc in arcs if arc.edge is None or not drops(node, arc.edge)]
            for node, arcs in zip(self.nodes, self.arcs, strict=True)
        ]
        fewer.targets = [[arc.target for arc in arcs] for arcs in fewer.arcs]
        for stale in ("incoming", "components", "loops"):
            vars(fewer).pop(stale, None)
        return fewer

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
    def before_cancel(self) -> Search[int]:
        """The same, for a run that is not cancelled."""
        return self.search(self.starts, set(self.from_start.reached) - {self.cancel})

    @cached_property
    def lost_regions(self) -> list[tuple[Node, list[Node]]]:
        """Each unreachable region: the node that leads to the rest, and the rest."""
        unreached = set(range(len(self.nodes))).difference(self.from_start.reached)
        regions = []
        for component in components(unreached, self.targets.__getitem__)[::-1]:
            if component[0] not in unreached or not self.nodes_at(component):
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
        nodes = (self.nodes[v] for v in vertices if v not in self.once)
        return list({node.name: node for node in nodes}.values())

    @cached_property
    def components(self) -> list[list[int]]:
        """The strongly connected components of the reachable vertices."""
        return components(self.from_start.reached, self.targets.__getitem__)

    @cached_property
    def loops(self) -> list[Loop]:
        """The loops among the reachable vertices."""
        return nested_loops(self.components, self.targets, self.resetters, self.cancel)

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

    def follow_deadline(
        self,
        deadline: int,
        origins: Iterable[tuple[int, bool]],
        within: Callable[[int], bool],
    ) -> Search[tuple[int, bool]]:
        """Like `search`, with each vertex paired with whether the deadline has fired."""
        group = self.deadlines[deadline]
        timer = self.graph.groups[group].timer
        can_raise = timer is not None and any(x.can_raise for x in timer.sets)

        def moves(state: tuple[int, bool]) -> Iterator[tuple[tuple[int, bool], bool]]:
            vertex, fired = state
            for arc in self.arcs[vertex]:
                there, counts = arc.target, arc.edge is not None
                if not within(there):
                    continue
                if not self.keeps_group(deadline, there):
                    yield (there, False), counts
                elif there != deadline or not fired:
                    yield (there, fired or there == deadline), counts
                    # The deadline's own `set` may be what failed.
                    node = self.nodes[vertex]
                    if can_raise and arc.is_failure and node.waits:
                        yield (there, fired or group in node.groups), counts

        return Search(origins, moves)

    def keeps_group(self, deadline: int, vertex: int) -> bool:
        """Whether a run can go to the vertex without leaving the deadline's group."""
        groups = self.nodes[vertex].groups
        return not self.is_node(vertex) or self.deadlines[deadline] in groups

    @cached_property
    def members(self) -> dict[str, list[int]]:
        """The vertices of the nodes in each group."""
        groups = self.graph.members.items()
        return {name: [self.vertex[x.name] for x in nodes] for name, nodes in groups}

    def names(self, walk: Sequence[int]) -> tuple[str, ...]:
        """A walk as node names. A node whose limit sends the run on is named too."""
        names = [self.nodes[walk[0]].name]
        for before, vertex in pairwise(v for v in walk if v not in self.once):
            node = self.nodes[vertex]
            if self.is_limit_test(vertex) or node.limit is None:
                names.append(node.name)
            else:
                assert self.nodes[before] is node
        return tuple(names)

    def cancel_in(self, walk: Sequence[int]) -> int | None:
        """Where in its `names` the run is cancelled."""
        if self.cancel is None or self.cancel not in walk:
            return None
        return len(self.names(walk[: walk.index(self.cancel)])) - 1

    def edge(self, source: int, target: int) -> Edge | None:
        return next(arc.edge for arc in self.arcs[source] if arc.target == target)
