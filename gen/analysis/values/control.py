"""The routes that lead to a fault, before any value is read."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, Final, NamedTuple, Protocol

from gen.analysis.search import breadth_first
from gen.analysis.values.budget import Budget
from gen.analysis.values.moves import Move, Place
from gen.analysis.values.system import System

FAULT: Final = object()
START, GOAL = 0, 1  # two of the points
_UNITS_PER_MOVE = 10


class Watch(Protocol):
    """Follows a run, and remembers what it needs to tell when a fault has happened."""

    @property
    def start(self) -> Hashable: ...

    def after(self, memory: Any, move: Move) -> Iterable[tuple[Move, Hashable]]:
        """The new memory, or `FAULT`, with the move or a narrower form of it."""


class Until:
    """Watches for one kind of move, which is the fault."""

    start = None

    def __init__(self, is_wanted: Callable[[Move], bool]) -> None:
        self._is_wanted = is_wanted

    def after(self, _: None, move: Move) -> Iterable[tuple[Move, Hashable]]:
        return (
            [(move, None), (move, FAULT)] if self._is_wanted(move) else [(move, None)]
        )


class Control(NamedTuple):
    """A point is a place with a memory. Only points that can lead to `GOAL` have moves."""

    # By point, each with the point that it leads to.
    moves: list[list[tuple[Move, int]]]
    sources: list[list[int]]


def control(system: System, watch: Watch, budget: Budget) -> Control:
    points: list[tuple[Place | None, Hashable]] = [(None, watch.start), (None, FAULT)]
    numbers: dict[tuple[Place | None, Hashable], int] = {}
    moves: list[list[tuple[Move, int]]] = []
    sources: list[list[int]] = [[], []]
    for point, (place, memory) in enumerate(points):
        own = system.moves[place] if place else system.starts if point == START else []
        budget.spend(_UNITS_PER_MOVE * len(own))
        moves.append([])
        for move, later in (x for plain in own for x in watch.after(memory, plain)):
            if not move.can_hold or (move.place is None and later is not FAULT):
                continue
            key = move.place, later
            target = GOAL if later is FAULT else numbers.setdefault(key, len(points))
            if target == len(points):
                points.append((move.place, later))
                sources.append([])
            moves[point].append((move, target))
            sources[target].append(point)
    useful = breadth_first([GOAL], sources.__getitem__).reached
    return Control([[x for x in own if x[1] in useful] for own in moves], sources)
