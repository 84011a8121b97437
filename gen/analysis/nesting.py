"""Finding a graph's loops, how they nest, and which of them no limit bounds."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gen.analysis.search import components

Targets = Sequence[Sequence[int]]  # for each vertex, where its arcs lead


class Loop(NamedTuple):
    """A strongly connected component, once the limits of outer loops are taken out."""

    members: frozenset[int]
    limits: list[int]  # its limited nodes that nothing in it resets; none: unbounded
    outer: int | None  # the index of the loop around it


def is_cycle(component: Sequence[int], targets: Targets) -> bool:
    return len(component) > 1 or component[0] in targets[component[0]]


def nested_loops(
    outermost: list[list[int]],
    targets: Targets,
    resetters: Mapping[int, list[int]],
    cancel: int | None = None,
) -> list[Loop]:
    """Every loop in these components, each after the one around it.

    The `cancel` is taken out alone, so that the loops that it joins are bounded apart.
    """
    loops: list[Loop] = []
    todo: list[tuple[list[list[int]], int | None]] = [(outermost, None)]
    while todo:
        parts, outer = todo.pop()
        for component in parts:
            if not is_cycle(component, targets):
                continue
            members = frozenset(component)
            limits = [
                vertex
                for vertex in component
                if vertex in resetters and members.isdisjoint(resetters[vertex])
            ]
            if cancel is not None and cancel in members:
                limits = [cancel]
            if limits:
                inner = components(members.difference(limits), targets.__getitem__)
                todo.append((inner, len(loops)))
            loops.append(Loop(members, limits, outer))
    return loops
