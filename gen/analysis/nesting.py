"""Finding a graph's loops, how they nest, and which of them no limit bounds."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from gen.analysis.flow import Flow, components


class Loop(NamedTuple):
    """A strongly connected component, once the limits of outer loops are taken out."""

    members: frozenset[int]
    limits: list[int]  # its limited nodes that nothing in it resets; none: unbounded
    outer: int | None  # the index of the loop around it


def nested_loops(flow: Flow, vertices: Collection[int]) -> list[Loop]:
    """Every loop among the vertices, each after the one around it."""
    loops: list[Loop] = []
    todo: list[tuple[Collection[int], int | None]] = [(vertices, None)]
    while todo:
        among, outer = todo.pop()
        for component in components(among, flow.targets.__getitem__):
            if not flow.is_cycle(component):
                continue
            members = frozenset(component)
            limits = [
                vertex
                for vertex in component
                if vertex in flow.resetters
                and members.isdisjoint(flow.resetters[vertex])
            ]
            if limits:
                todo.append((members.difference(limits), len(loops)))
            loops.append(Loop(members, limits, outer))
    return loops


def unbounded_loops(flow: Flow, vertices: Iterable[int]) -> list[frozenset[int]]:
    """The sets of these vertices that a run could walk round for ever."""
    found = [
        loop.members for loop in nested_loops(flow, set(vertices)) if not loop.limits
    ]
    return sorted(found, key=min)
