"""Breadth-first search and strongly connected components, for any kind of vertex.

Nothing here recurses, so a graph may be as deep as it is large.
"""

from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)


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


def breadth_first(origins: Iterable[T], after: Callable[[T], Iterable[T]]) -> Search[T]:
    """A search in which every move counts as a step."""
    return Search(origins, lambda here: ((there, True) for there in after(here)))


def cycles(vertices: Collection[T], after: Callable[[T], Iterable[T]]) -> list[list[T]]:
    """The components that a walk can go round."""
    return [x for x in components(vertices, after) if x[1:] or x[0] in after(x[0])]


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
