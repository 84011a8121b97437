"""Which cycles are left when every bound has cut what it can.

Take a loop in which a counter is never set back. A run that stays in it for ever either
stops counting, and so keeps to the moves that do not count, or goes past the cap, and so
keeps to the moves that the cap allows. Each is a smaller problem of the same kind.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from gen.langgraph.checks.loops.counting import Counting
from gen.langgraph.checks.loops.cycles import loops_in
from gen.langgraph.checks.loops.moves import Move
from gen.langgraph.checks.loops.steps import Step
from gen.langgraph.python.choices import any_of, both, negated
from gen.langgraph.python.values import FALSE, Condition


class Endless(NamedTuple):
    """Moves that a run can keep to for ever."""

    moves: list[Move]
    undoing: Move | None = None  # that sets back a count which would else bound them


def only(moves: list[Move], allowed: Callable[[Step], Condition]) -> list[Move]:
    """The moves, each narrowed to where it is allowed."""
    allowed = cache(allowed)
    return [
        move if when is move.when else replace(move, when=when)
        for move in moves
        if (when := both(move.when, allowed(move.step))) is not FALSE
    ]


def without(moves: list[Move], barred: Callable[[Step], Condition]) -> list[Move]:
    return only(moves, lambda step: negated(barred(step)))


def unattended(moves: list[Move]) -> list[Move]:
    return without(moves, lambda step: any_of(part.waits for part in step.parts))


def endless(moves: list[Move], counts: list[Counting]) -> Iterator[Endless]:
    for loop in loops_in(moves):
        yield from _judge(loop, counts)


def _judge(loop: list[Move], counts: list[Counting]) -> Iterator[Endless]:
    useful = [x for x in counts if only(loop, x.advances) and _cuts(loop, x)]
    steady = next((x for x in useful if not only(loop, x.sets_back)), None)
    if steady:
        rest = [x for x in counts if x is not steady]
        yield from endless(without(loop, steady.advances), rest)
        for beyond in loops_in(past(loop, steady)):
            if only(beyond, steady.advances):
                yield from _judge(beyond, rest)
    elif useful:
        yield Endless(loop, only(loop, useful[0].sets_back)[0])
        yield from endless(without(loop, useful[0].sets_back), counts)
    else:
        yield Endless(loop)


def _cuts(loop: list[Move], count: Counting) -> bool:
    return [x.when for x in past(loop, count)] != [x.when for x in loop]


def past(loop: list[Move], count: Counting) -> list[Move]:
    """The moves that are left once the cap is reached.

    A count goes on past a number that `==` tests, unless the loop ends there.
    """
    left = [only(loop, x.allows) for x in (count, *count.passing_equals())]
    return min(left, key=lambda moves: sum(map(len, loops_in(moves))))


def cut_by(loop: list[Move], count: Counting) -> list[Move]:
    left = {(x.source, x.target, x.step) for x in past(loop, count)}
    return [x for x in loop if (x.source, x.target, x.step) not in left]
