"""Searching a slice state by state, with each flag, counter and other known value in it.

What cannot be known stays on the transitions as formulas, for the solver.
"""

import math
from collections.abc import Collection, Iterator
from itertools import pairwise, product
from typing import NamedTuple

from gen.analysis.search import Search
from gen.analysis.values import terms
from gen.analysis.values.budget import Budget
from gen.analysis.values.control import GOAL, START, Control
from gen.analysis.values.moves import Move
from gen.analysis.values.slices import Effect, Slice
from gen.analysis.values.terms import Constant, Term, Variable, is_constant

# Past one of these, the variables at fault are left to the solver.
_MOST_VALUES, _MOST_COUNT = 64, 1001  # of one variable; of a limit's count
_MOST_CASES = 256  # of one move
_STATES, _STATES_PER_POINT = 3000, 8
_UNITS_PER_CASE, _UNITS_PER_PART = 25, 5

Known = dict[Variable, Constant]


class Transition(NamedTuple):
    source: int
    target: int
    move: Move
    guard: tuple[Term, ...]
    values: dict[Variable, Term]  # the unknown ones that change
    known: Known  # as it begins


class _TooMany(Exception):
    def __init__(self, variables: Collection[Variable]) -> None:
        self.variables = variables


class States:
    """`START` and `GOAL` keep their numbers."""

    def __init__(
        self, control: Control, slice: Slice, budget: Budget, keep: Collection[int] = ()
    ) -> None:
        """At the points in `keep`, a variable counts even if nothing will read it."""
        self._control, self._slice, self._budget = control, slice, budget
        self._live = _live_variables(control, slice, keep)
        self._unknown: set[Variable] = set()  # those that are left to the solver
        self._most_values = {
            count: _MOST_COUNT
            for name, count in slice.system.counts.items()
            if (limit := slice.system.graph.nodes[name].limit)
            if isinstance(limit.max, int) and limit.max < _MOST_COUNT
        }
        while True:
            try:
                self.transitions = self._explore()  # by source
                break
            except _TooMany as many:
                self._unknown.update(many.variables)
        self.from_start = self.search([START], self.transitions)

    @staticmethod
    def search(origins: list[int], by_source: list[list[Transition]]) -> Search[int]:
        return Search(origins, lambda x: ((t.target, True) for t in by_source[x]))

    def moves_to(self, state: int) -> list[Move]:
        """The shortest route, whether or not its formulas can hold."""
        walk = self.from_start.walk_to(state)
        return [
            # Of two moves between the same states, one with no condition is sure to do.
            min((x for x in self.transitions[a] if x.target == b), key=_conditions).move
            for a, b in pairwise(walk)
        ]

    def _explore(self) -> list[list[Transition]]:
        states: list[tuple[int, Known]] = [(START, {}), (GOAL, {})]
        numbers = {(GOAL, frozenset[tuple[Variable, Constant]]()): GOAL}
        seen: dict[Variable, set[Constant]] = {}
        most = _STATES + _STATES_PER_POINT * len(self._control.moves)
        transitions: list[list[Transition]] = []
        for source, (point, known) in enumerate(states):
            transitions.append([])
            for move, there in self._control.moves[point]:
                for guard, values, case in self._cases(move, known, self._live[there]):
                    later = {x: v for x, v in case.items() if x in self._live[there]}
                    unknown = {}
                    for variable, term in values.items():
                        later.pop(variable, None)
                        if is_constant(term) and variable not in self._unknown:
                            later[variable] = term
                            self._note(variable, term, seen)
                        elif not self._is_listed(variable):
                            unknown[variable] = term
                    key = there, frozenset(later.items())
                    if (target := numbers.setdefault(key, len(states))) == len(states):
                        states.append((there, later))
                    transitions[-1].append(
                        Transition(source, target, move, guard, unknown, case)
                    )
            if len(states) > most:
                raise _TooMany(self._slice.followed)
        return transitions

    def _note(
        self, variable: Variable, value: Constant, seen: dict[Variable, set[Constant]]
    ) -> None:
        values = seen.setdefault(variable, set())
        values.add(value)
        is_huge = max(abs(value.numerator), value.denominator) >> 256
        if is_huge or len(values) > self._most_values.get(variable, _MOST_VALUES):
            raise _TooMany([variable])

    def _is_listed(self, variable: Variable) -> bool:
        """Such a variable is either known, or free to be any of its members."""
        return bool(variable.members) and variable not in self._unknown

    def _cases(
        self, move: Move, known: Known, live: Collection[Variable]
    ) -> Iterator[tuple[tuple[Term, ...], dict[Variable, Term], Known]]:
        """The move, once for each value of the listed variables that it reads."""
        effect = self._slice.effect(move)
        values = {x: term for x, term in effect.values.items() if x in live}
        if (whole := self._given(Effect(effect.guard, values), known)) is None:
            return
        guard, values = list(whole.guard), dict(whole.values)
        reads = [
            x for term in (*guard, *values.values()) for x in terms.variables_of(term)
        ]
        for variable, term in whole.values.items():
            if is_constant(term) or not self._is_listed(variable):
                continue
            if not (isinstance(term, Variable) and self._is_listed(term)):
                values[variable] = result = variable.fresh()
                guard.append(terms.equal(result, term))
                reads.append(result)
            elif (
                term.is_input
                and reads.count(term) == 1
                and term.members == variable.members
            ):
                reads.remove(term)  # nothing else reads it, so the variable is free
        listed = list(filter(self._is_listed, dict.fromkeys(reads)))
        if math.prod(len(variable.members) for variable in listed) > _MOST_CASES:
            raise _TooMany(self._left_to_solver(listed, effect))
        if not listed:
            yield tuple(guard), values, known
        for members in product(*(x.members for x in listed)) if listed else ():
            case = dict(zip(listed, members, strict=True))
            if (one := self._given(Effect(tuple(guard), values), case)) is not None:
                yield *one, known | case

    def _left_to_solver(self, listed: list[Variable], effect: Effect) -> list[Variable]:
        return [*listed, *(x for x in effect.values if x.members)]

    def _given(self, effect: Effect, known: Known) -> Effect | None:
        """None if its guard is then false."""
        parts = sum(map(terms.size_of, (*effect.guard, *effect.values.values())))
        self._budget.spend(_UNITS_PER_CASE + _UNITS_PER_PART * parts + len(known))
        if not parts:
            return effect
        guard = terms.all_of(*(terms.substituted(x, known) for x in effect.guard))
        if guard is False:
            return None
        values = {
            x: terms.substituted(term, known) for x, term in effect.values.items()
        }
        return Effect(terms.facts_of(guard), values)


def _conditions(transition: Transition) -> int:
    return len(transition.guard)


def _live_variables(
    control: Control, slice: Slice, keep: Collection[int]
) -> list[set[Variable]]:
    """By point: the variables that a later guard may depend on. The rest are forgotten."""
    live: list[set[Variable]] = [set() for _ in control.moves]
    for point in keep:
        live[point] = {x for x in slice.followed if not x.is_input}
    todo = dict.fromkeys(range(len(live)) if slice.followed else ())
    while todo:
        point, _ = todo.popitem()
        needed = set(live[point])
        for move, there in control.moves[point]:
            guard, values = slice.effect(move)
            needed |= live[there].difference(values)
            used = (*guard, *(term for x, term in values.items() if x in live[there]))
            needed.update(x for x in terms.variables_in(used) if not x.is_input)
        if needed != live[point]:
            live[point] = needed
            todo.update(dict.fromkeys(control.sources[point]))
    return live
