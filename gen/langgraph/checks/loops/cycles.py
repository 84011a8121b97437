"""Cycles and walks among moves."""

from collections.abc import Iterable
from itertools import pairwise

from gen.analysis.search import Search, breadth_first, components
from gen.langgraph.checks.loops.moves import Move, Position
from gen.langgraph.checks.loops.steps import Part
from gen.langgraph.python.effort import meter


def _leaving(moves: Iterable[Move]) -> dict[Position, list[Move]]:
    after: dict[Position, list[Move]] = {}
    for move in moves:
        meter.spend()
        after.setdefault(move.source, []).append(move)
    return after


def loops_in(moves: Iterable[Move]) -> list[list[Move]]:
    """The moves that lie on a cycle, by strongly connected component."""
    after, found = _leaving(moves), []
    for members in components(after, lambda at: (x.target for x in after[at])):
        inside = set(members)
        found.append([x for at in members for x in after[at] if x.target in inside])
    return [loop for loop in found if loop]


def search(origin: Position, moves: list[Move]) -> Search[Position]:
    after = _leaving(moves)
    return breadth_first([origin], lambda at: (x.target for x in after.get(at, ())))


def cycle_through(move: Move, moves: list[Move]) -> list[Move]:
    """The shortest cycle that ends with this move."""
    walk = search(move.target, moves).walk_to(move.source)
    between = {(x.source, x.target): x for x in reversed(moves)}
    return [*(between[pair] for pair in pairwise(walk)), move]


def decisive(cycle: list[Move]) -> Move:
    """The last move that a router or a `Command` chooses."""
    chosen = [x for x in cycle if x.step.edge.kind in ("router", "command")]
    return (chosen or cycle)[-1]


def around(loop: list[Move], moves: list[Move]) -> list[Move]:
    """The whole loop that one lies in, with the cycles that are bounded."""
    nodes = nodes_of(loop)
    return [x for each in loops_in(moves) if nodes & nodes_of(each) for x in each]


def nodes_of(moves: list[Move]) -> set[str]:
    return {move.source.node for move in moves}


def parts_of(moves: list[Move]) -> list[Part]:
    return list(dict.fromkeys(part for move in moves for part in move.step.parts))
