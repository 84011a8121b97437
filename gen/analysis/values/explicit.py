"""Searching a slice state by state, with each flag, counter and other known value in it.

What cannot be known stays on the transitions as formulas, for the solver.
"""

import math
from collections.abc import Collection, Iterable, Iterator
from itertools import product
from typing import NamedTuple

from gen.analysis.values import terms
from gen.analysis.values.budget import Budget
from gen.analysis.values.control import GOAL, START, Control
from gen.analysis.values.moves import Move
from gen.analysis.values.slices import NO_EFFECT, Effect, Slice
from gen.analysis.values.terms import Constant, Term, Variable, is_constant

# Past one of these, the variables at fault are left to the solver.
_MOST_VALUES, _MOST_COUNT = 64, 1001  # of one variable; of a limit's count
_MOST_CASES = 256  # of one move
_TRANSITIONS, _TRANSITIONS_PER_MOVE = 4000, 8
_UNITS_PER_MOVE, _UNITS_PER_CASE, _UNITS_PER_PART = 10, 25, 5

Known = dict[Variable, Constant]
_Case = tuple[tuple[Term, ...], dict[Variable, Term], Known]  # an effect, and when
_Effects = list[list[tuple[Move, int, Effect]]]  # as `Control.moves`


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
        self,
        control: Control,
        slice: Slice,
        budget: Budget,
        keep: Collection[int] = (),
        patient: bool = False,
    ) -> None:
        """At the points in `keep`, a variable counts even if nothing will read it.

        A `patient` search keeps any number of values, and stops when it reaches the goal.
        """
        self._patient = patient
        self._slice, self._budget = slice, budget
        self._effects = [
            [(x, there, slice.effect(x)) for x, there in own] for own in control.moves
        ]
        self._live = _live_variables(self._effects, control, slice, keep)
        self.transitions: list[Transition] = []
        # By state: the last of a shortest route.
        self.way_to: dict[int, Transition] = {}
        self._unknown: set[Variable] = set()  # those that are left to the solver
        self._most_values: dict[Variable, int] = {}
        for name, count in slice.system.counts.items():
            limit = slice.system.graph.nodes[name].limit
            if limit and isinstance(limit.max, int) and limit.max < _MOST_COUNT:
                self._most_values[count] = _MOST_COUNT
            elif not patient:
                self._unknown.add(count)
        while True:
            try:
                self._explore()
                break
            except _TooMany as many:
                self._unknown.update(many.variables)

    def moves_to(self, state: int) -> list[Move]:
        """The shortest route, whether or not its formulas can hold."""
        moves = []
        while state != START:
            moves.append(self.way_to[state].move)
            state = self.way_to[state].source
        return moves[::-1]

    def _explore(self) -> None:
        """Breadth first, so that of two states the one with the lower number is no further."""
        self.transitions, self.way_to = [], {}
        states: list[tuple[int, Known]] = [(START, {}), (GOAL, {})]
        numbers = {(GOAL, frozenset[tuple[Variable, Constant]]()): GOAL}
        seen: dict[Variable, set[Constant]] = {}
        most = _TRANSITIONS + _TRANSITIONS_PER_MOVE * sum(map(len, self._effects))
        for source, (point, known) in enumerate(states):
            self._budget.spend(
                (_UNITS_PER_MOVE + len(known)) * len(self._effects[point])
            )
            for move, there, effect in self._effects[point]:
                live = self._live[there]
                for guard, values, case in self._cases(effect, known, live):
                    later = {x: v for x, v in case.items() if x in live} if case else {}
                    unknown = self._take(values, later, seen) if values else values
                    key = there, frozenset(later.items())
                    if (target := numbers.setdefault(key, len(states))) == len(states):
                        states.append((there, later))
                    transition = Transition(source, target, move, guard, unknown, case)
                    self.transitions.append(transition)
                    first = self.way_to.setdefault(target, transition)
                    if first.source == source and len(guard) < len(first.guard):
                        self.way_to[target] = transition  # it is likelier to hold
            if self._patient and GOAL in self.way_to:
                break
            if len(self.transitions) > most and not self._patient:
                self._know_less()

    def _know_less(self) -> None:
        """Numbers go to the solver first, and then flags."""
        known = [x for x in self._slice.followed if x not in self._unknown]
        if numbers := [x for x in known if not x.members]:
            raise _TooMany(numbers)
        if known:
            raise _TooMany(known)

    def _take(
        self,
        values: dict[Variable, Term],
        known: Known,
        seen: dict[Variable, set[Constant]],
    ) -> dict[Variable, Term]:
        """Put the known values in `known`, and give those that are left to the solver."""
        unknown = {}
        for variable, term in values.items():
            known.pop(variable, None)
            if is_constant(term) and variable not in self._unknown:
                known[variable] = term
                self._note(variable, term, seen)
            elif not self._is_listed(variable):
                unknown[variable] = term
        return unknown

    def _note(
        self, variable: Variable, value: Constant, seen: dict[Variable, set[Constant]]
    ) -> None:
        values = seen.setdefault(variable, set())
        values.add(value)
        is_huge = max(abs(value.numerator), value.denominator) >> 256
        most = self._most_values.get(variable, _MOST_VALUES)
        if is_huge or (len(values) > most and not self._patient):
            raise _TooMany([variable])

    def _is_listed(self, variable: Variable) -> bool:
        """Such a variable is either known, or free to be any of its members."""
        return bool(variable.members) and variable not in self._unknown

    def _cases(
        self, effect: Effect, known: Known, live: Collection[Variable]
    ) -> Iterable[_Case]:
        return (
            [((), {}, known)]
            if effect is NO_EFFECT
            else self._split(effect, known, live)
        )

    def _split(
        self, effect: Effect, known: Known, live: Collection[Variable]
    ) -> Iterator[_Case]:
        """The move, once for each value of the listed variables that it reads."""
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
        self._budget.spend(_UNITS_PER_CASE + _UNITS_PER_PART * parts)
        if not parts:
            return effect
        guard = terms.all_of(*(terms.substituted(x, known) for x in effect.guard))
        if guard is False:
            return None
        values = {
            x: terms.substituted(term, known) for x, term in effect.values.items()
        }
        return Effect(terms.facts_of(guard), values)


def _live_variables(
    effects: _Effects, control: Control, slice: Slice, keep: Collection[int]
) -> list[set[Variable]]:
    """By point: the variables that a later guard may depend on. The rest are forgotten."""
    live: list[set[Variable]] = [set() for _ in control.moves]
    for point in keep:
        live[point] = {x for x in slice.followed if not x.is_input}
    todo = dict.fromkeys(range(len(live)) if slice.followed else ())
    while todo:
        point, _ = todo.popitem()
        needed = set(live[point])
        for _, there, effect in effects[point]:
            if effect is NO_EFFECT:
                needed |= live[there]
                continue
            guard, values = effect
            needed |= live[there].difference(values)
            used = (*guard, *(term for x, term in values.items() if x in live[there]))
            needed.update(x for x in terms.variables_in(used) if not x.is_input)
        if needed != live[point]:
            live[point] = needed
            todo.update(dict.fromkeys(control.sources[point]))
    return live
