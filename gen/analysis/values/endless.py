"""Deciding whether values let a run go round a loop for ever.

A loop ends if its states never come round again, if it closes a gap that a condition
needs open, or if the solver shows that one of its moves cannot be made three times.
"""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise

from gen.analysis.search import breadth_first, components
from gen.analysis.values import horn, terms
from gen.analysis.values.budget import Budget, OutOfWork
from gen.analysis.values.control import FAULT, GOAL, Until, control
from gen.analysis.values.explicit import States, Transition
from gen.analysis.values.moves import Move
from gen.analysis.values.prover import IMPOSSIBLE, UNKNOWN, NoRoute, Prover
from gen.analysis.values.slices import Slice
from gen.analysis.values.smtlib import Names
from gen.analysis.values.terms import Formula, Term, Variable
from gen.analysis.values.trials import Trial

_PURPOSE, _TURNS = "loops", 3
_LEAST_STEP = Fraction(1, 10**9)  # by which a gap must close each time

Which = Callable[[Move], bool]
Cycles = list[Transition]  # those of one strongly connected component
Parts = list[list[Transition]]  # smaller sets, one of which an endless run must keep to


class _Repeated:
    """Watches for a move being made `_TURNS` times while the run keeps within a loop."""

    start = 0

    def __init__(self, move: Move, within: Collection[Move]) -> None:
        self.move, self.within = move, within

    def after(self, times: int, move: Move) -> Iterator[tuple[Move, Hashable]]:
        times = times + (move is self.move) if move in self.within else 0
        yield move, FAULT if times == _TURNS else times


class _FollowMore(Exception):
    def __init__(self, variables: Collection[Variable]) -> None:
        self.variables = variables


def endless_turn(
    prover: Prover, within: Which, through: Sequence[Which]
) -> list[Move] | NoRoute:
    """A cycle of moves `within` the loop that may repeat for ever, with each of `through`."""
    budget, slice = prover.budget(_PURPOSE), prover.slice()
    with suppress(OutOfWork):
        points = control(prover.system, Until(within), budget)
        inside = [
            i for i, own in enumerate(points.moves) if any(x == GOAL for _, x in own)
        ]
        while True:
            states = States(points, slice, budget, inside)
            loops = _Loops(prover, states, slice, through, budget)
            try:
                return loops.turn(within) or IMPOSSIBLE
            except _FollowMore as more:
                slice = prover.slice([*slice.followed, *more.variables])
    return UNKNOWN


class _Loops:
    def __init__(
        self,
        prover: Prover,
        states: States,
        slice: Slice,
        through: Sequence[Which],
        budget: Budget,
    ) -> None:
        self.prover, self.states, self.slice = prover, states, slice
        self.through, self.budget = through, budget
        self.all = [x for x in states.transitions if x.target != GOAL]

    def turn(self, within: Which) -> list[Move] | None:
        todo = self._cycles([x for x in self.all if within(x.move)])
        while todo:
            turn = self._shortest_turn(cycles := todo.pop())
            self._follow(_tested_by(turn))
            parts = self._by_gap(cycles, turn)
            if parts is None and len(turn) < len(cycles) and self._by_gap(turn, turn):
                # This turn ends, but another starts it again. That one may end too.
                self._follow(_tested_by(cycles))
                parts = self._by_gap(cycles, cycles)
            if parts is None:
                parts = self._by_rare_move(cycles, turn)
            if parts is None:
                return [x.move for x in turn]
            todo += (smaller for part in parts for smaller in self._cycles(part))
        return None

    def _cycles(self, transitions: list[Transition]) -> list[Cycles]:
        self.budget.spend(10 * len(transitions))
        onward: dict[int, list[int]] = {}
        for x in transitions:
            onward.setdefault(x.source, []).append(x.target)
        parts = components(onward, onward.__getitem__)
        part_of = {state: index for index, part in enumerate(parts) for state in part}
        found: list[Cycles] = [[] for _ in parts]
        for x in transitions:
            if part_of[x.source] == part_of.get(x.target):
                found[part_of[x.source]].append(x)
        return [own for own in found if own and self._has_each(own)]

    def _has_each(self, cycles: Cycles) -> bool:
        return all(any(has(x.move) for x in cycles) for has in self.through)

    def _shortest_turn(self, cycles: Cycles) -> list[Transition]:
        leaving: dict[int, list[Transition]] = {}
        for x in sorted(cycles, key=lambda x: len(x.guard)):
            leaving.setdefault(x.source, []).append(x)
        nearest = sorted(cycles, key=lambda x: x.source)
        stops = [next(x for x in nearest if has(x.move)) for has in self.through]

        def onward(state: int) -> Iterator[int]:
            return (x.target for x in leaving[state])

        turn = []
        for stop, later in pairwise([*stops, stops[0]]):
            turn.append(stop)
            walk = breadth_first([stop.target], onward).walk_to(later.source)
            for here, there in pairwise(walk):
                turn.append(next(x for x in leaving[here] if x.target == there))
        return turn

    def _follow(self, variables: Collection[Variable]) -> None:
        if not self.slice.follows(variables):
            raise _FollowMore(variables)

    def _by_gap(self, cycles: Cycles, testing: list[Transition]) -> Parts | None:
        """Try each gap that one of `testing` needs open."""
        effects = (self.slice.effect(x.move).values for x in cycles)
        given = {
            x for values in effects for x, term in values.items() if _is_given(x, term)
        }
        gaps = dict(pair for x in testing for pair in self._gaps(x, given))
        for name, gap in gaps.items():
            changes = [(x, by) for x in cycles if (by := self._change(gap, x)) != 0]
            if not changes:
                continue
            need_it = [x for x in cycles if name in dict(self._gaps(x, given))]
            wrong = [_fault(x, terms.less(-_LEAST_STEP, by)) for x, by in changes]
            wrong += [_fault(x, terms.less(gap, 0)) for x in need_it]
            if horn.is_unreachable([*self.all, *wrong], self.budget.share(1 / 4)):
                # It cannot both close the gap for ever, and find it open for ever.
                kinds = {id(x) for x, _ in changes}, set(map(id, need_it))
                return [[x for x in cycles if id(x) not in kind] for kind in kinds]
        return None

    def _gaps(
        self, transition: Transition, given: set[Variable]
    ) -> Iterator[tuple[object, Term]]:
        """For each `a < b` in its guard, `b - a`, with a key that equal gaps share.

        What is `given` on each turn is left out: `spent + cost <= budget` gives `budget - spent`.
        """
        # No step closes an infinite gap. Decimal arithmetic is already assumed to be finite.
        assumes_finite = self.slice.system.translator.uses_decimal_arithmetic
        for fact in transition.guard:
            match fact:
                case Formula(op="<" | "<=", parts=[low, high], variables=variables):
                    numbers = (x for x in variables if x.sort != "Bool")
                    zeros = {x: 0 for x in numbers if x.is_input or x in given}
                    own = tuple(x for x in variables if x not in zeros)
                    reals = [x for x in own if x.sort == "Real"]
                    is_finite = all(assumes_finite and not x.is_float for x in reals)
                    if is_finite and not any(x.is_input for x in own):
                        gap = terms.substituted(terms.minus(high, low), zeros)
                        yield (Names().text(gap), own), gap

    def _by_rare_move(self, cycles: Cycles, turn: list[Transition]) -> Parts | None:
        moves = [x.move for x in turn]
        route = self.states.moves_to(turn[0].source) + moves * _TURNS
        if isinstance(self.prover.beginning.along(route, self.budget), Trial):
            return None
        within = {x.move for x in cycles}
        for rare in dict.fromkeys([x.move for x in turn if x.guard] or moves[:1]):
            if self.prover.find(_Repeated(rare, within), _PURPOSE) is IMPOSSIBLE:
                return [[x for x in cycles if x.move is not rare]]
        return None

    def _change(self, gap: Term, transition: Transition) -> Term:
        later = terms.substituted(gap, self.slice.effect(transition.move).values)
        change = 0 if later is gap else terms.minus(later, gap)
        return terms.substituted(change, transition.known)


def _tested_by(transitions: list[Transition]) -> Collection[Variable]:
    return terms.variables_in(test for x in transitions for test in x.move.tests)


def _is_given(variable: Variable, term: Term) -> bool:
    """Whether the term puts a number from outside in place of the variable's own."""
    reads = terms.variables_of(term)
    return variable not in reads and any(x.is_input for x in reads)


def _fault(transition: Transition, term: Term) -> Transition:
    return transition._replace(target=GOAL, guard=(*transition.guard, term))
