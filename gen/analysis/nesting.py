"""Taking a graph's loops apart, from the outermost in."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from gen.analysis.flow import Flow, components


class Loop(NamedTuple):
    """A strongly connected component of what the loops around it leave."""

    members: frozenset[int]
    bounds: list[int]  # its limited nodes that nothing in it resets; none: unbounded
    outer: int | None  # the position of the loop around it


def nest(flow: Flow, vertices: Collection[int]) -> list[Loop]:
    """Every loop among the vertices, each after the one around it."""
    loops: list[Loop] = []
    todo: list[tuple[Collection[int], int | None]] = [(vertices, None)]
    while todo:
        among, outer = todo.pop()
        for component in components(among, flow.after.__getitem__):
            if not flow.is_cycle(component):
                continue
            members = frozenset(component)
            bounds = [
                vertex
                for vertex in component
                if vertex in flow.resetters
                and members.isdisjoint(flow.resetters[vertex])
            ]
            if bounds:
                todo.append((members.difference(bounds), len(loops)))
            loops.append(Loop(members, bounds, outer))
    return loops


def unbounded(flow: Flow, vertices: Iterable[int]) -> list[frozenset[int]]:
    """The sets of these vertices that a run could walk round for ever."""
    found = [loop.members for loop in nest(flow, set(vertices)) if not loop.bounds]
    return sorted(found, key=min)
