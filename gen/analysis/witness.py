"""The shortest route that shows a run going round a loop for ever."""

from collections.abc import Collection
from itertools import pairwise

from gen.analysis.flow import Flow

# Each vertex of a loop is tried as the start of the turn, at the cost of one search.
# After this many arcs in all, the best route so far is used.
_MOST_ARCS_SEARCHED = 100_000

Pairs = set[tuple[int, int]]  # arcs, each as its source and its target


def endless_walk(
    flow: Flow, loop: frozenset[int], through: Pairs | None = None
) -> tuple[list[int], list[int]]:
    """A walk from the start to the loop, and a walk round it from there.

    If `through` is given, the second takes one of those arcs.
    """
    parts = flow.unbounded_loops(loop.difference(flow.resetters))
    unlimited = [
        part for part in parts if through is None or takes_one(flow, part, through)
    ]
    home = {
        vertex: part
        for part in unlimited or [loop]
        for vertex in part.difference(flow.deadlines)
    }
    distance = flow.from_start.reached
    best: tuple[int, list[int]] | None = None
    searched = 0
    for anchor in sorted(home, key=lambda vertex: (distance[vertex], vertex)):
        if best and (distance[anchor] + 1 >= best[0] or searched > _MOST_ARCS_SEARCHED):
            break
        turn, searches = _turn(flow, anchor, home[anchor], through)
        searched += searches * sum(len(flow.arcs[vertex]) for vertex in home[anchor])
        steps = distance[anchor] + len(flow.names(turn)) - 1
        if best is None or steps < best[0]:
            best = steps, turn
    assert best is not None
    return flow.from_start.walk_to(best[1][0]), best[1]


def takes_one(flow: Flow, loop: frozenset[int], arcs: Pairs) -> tuple[int, int] | None:
    """One of the arcs that lies within the loop, if any does."""
    own = (
        (v, there) for v in sorted(loop) for there in flow.targets[v] if there in loop
    )
    return next((pair for pair in own if pair in arcs), None)


def _turn(
    flow: Flow, anchor: int, loop: frozenset[int], through: Pairs | None
) -> tuple[list[int], int]:
    """A closed walk that resets every limit it passes, and the searches it took."""
    stops = [anchor]
    searches = 0
    while True:
        walk = [anchor]
        for stop in stops[1:] if anchor in stops[1:][-1:] else [*stops[1:], anchor]:
            walk += _shortest_walk(flow, walk[-1], stop, loop)
        searches += len(stops)
        passed = set(walk)
        missed = [
            next(resetter for resetter in flow.resetters[vertex] if resetter in loop)
            for vertex in walk
            if vertex in flow.resetters and passed.isdisjoint(flow.resetters[vertex])
        ]
        more = missed[:1]
        if through is not None and through.isdisjoint(pairwise(walk)):
            pair = takes_one(flow, loop, through)
            assert pair is not None
            more = [*pair[1:]] if pair[0] == stops[-1] else [*pair]
        if not more or searches * len(loop) > _MOST_ARCS_SEARCHED:
            return walk, searches
        stops += more


def _shortest_walk(
    flow: Flow, origin: int, goal: int, within: Collection[int]
) -> list[int]:
    first = [vertex for vertex in flow.targets[origin] if vertex in within]
    return flow.search(first, within).walk_to(goal)
