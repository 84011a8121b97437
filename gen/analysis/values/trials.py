"""Trying one route: what its values must satisfy, and values that do."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import NamedTuple

from gen.analysis.values import terms
from gen.analysis.values.budget import Budget
from gen.analysis.values.moves import Assume, Move, Op
from gen.analysis.values.smtlib import Names
from gen.analysis.values.solver import Answer
from gen.analysis.values.system import System
from gen.analysis.values.terms import Constant, Formula, Term, Variable

_UNITS_PER_MOVE, _UNITS_PER_PART = 20, 5
_FEW_CONSTRAINTS = 100
_MOST_REMEMBERED = 2_000_000  # entries in all the trials of one graph
_MOST_GUESSES = 40  # for one condition


class Constraint(NamedTuple):
    term: Term  # over the values that the run was given
    reads: tuple[Variable, ...]  # what its condition read, as the system names them
    move: Move | None = None  # whose condition it is


class Conflict(NamedTuple):
    """No values take the route, because of conditions that read these variables."""

    reads: tuple[Variable, ...]
    moves: tuple[Move, ...]  # that have those conditions


class Made(NamedTuple):
    """A move that a trial has made."""

    move: Move
    given: dict[Variable, Variable]  # what it took in
    conditions: list[Assume]  # over the values given
    before: "Made | None"


class Trial:
    """A route so far. Going on from it leaves it as it is."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.last: Made | None = None
        self.values: dict[Variable, Constant] = {}  # of those given; else the plainest
        self.constraints: dict[Variable, tuple[Constraint, ...]] = {}
        self._state: dict[Variable, Term] = {}  # one that is absent is as it started
        self._unmet: tuple[Constraint, ...] = ()  # by `values`
        self._conflict: Conflict | None = None  # the route goes on as if it were met
        # Routes share their beginnings, so each is remembered while there is room.
        self._then: dict[Move, Trial] = {}
        self._room = Budget(_MOST_REMEMBERED)

    def along(self, moves: Iterable[Move], budget: Budget) -> "Trial | Conflict":
        """Of several conflicts it gives the last, which is nearest to what is asked about."""
        trial = self
        for move in moves:
            trial = trial._then.get(move) or trial._after(move, budget)
        trial._settle(budget)
        return trial._conflict or trial

    def ending(self, condition: Assume, budget: Budget) -> "Trial | Conflict":
        """The same route, where this holds at its end."""
        assert self.last is not None
        move, given, conditions, before = self.last
        trial = self._copy(Made(move, dict(given), list(conditions), before), budget)
        trial._do([condition], budget)
        return trial.along([], budget)

    def _after(self, move: Move, budget: Budget) -> "Trial":
        trial = self._copy(Made(move, {}, [], self.last), budget)
        trial._do(move.ops, budget)
        # A small question is asked at once, so that later routes have its answer.
        is_new = trial._unmet and not self._unmet
        if is_new and len(trial._to_solve()) <= _FEW_CONSTRAINTS:
            trial._settle(budget)
        self._room.charge(trial._size)
        if self._room.units > 0:
            self._then[move] = trial
        return trial

    @property
    def _size(self) -> int:
        return len(self._state) + len(self.values) + len(self.constraints) + 50

    def _copy(self, last: Made, budget: Budget) -> "Trial":
        budget.spend(_UNITS_PER_MOVE + self._size // 50)
        trial = copy(self)
        trial.last, trial._then = last, {}
        trial._state, trial.values = dict(self._state), dict(self.values)
        trial.constraints = dict(self.constraints)
        return trial

    def _do(self, ops: Iterable[Op], budget: Budget) -> None:
        assert self.last is not None
        for op in ops:
            if isinstance(op, Assume):
                for fact in terms.facts_of(op.term):
                    term, reads = self._now(fact, budget), terms.variables_of(fact)
                    if term is False:
                        self._conflict = Conflict(reads, (self.last.move,))
                        continue
                    for part in terms.facts_of(term):
                        self.last.conditions.append(Assume(part, op.text))
                        self._require(Constraint(part, reads, self.last.move), budget)
                continue
            new = {
                x: self._named(x, self._now(v, budget)) for x, v in op.values.items()
            }
            for variable in self.system.changed_by(op):
                new[variable] = self.last.given[variable] = variable.fresh()
            self._state |= new

    def _now(self, term: Term, budget: Budget) -> Term:
        budget.spend(_UNITS_PER_PART * terms.size_of(term))
        assert self.last is not None
        for variable in terms.variables_of(term):
            if variable.is_input and variable not in self.last.given:
                self._state[variable] = self.last.given[variable] = variable.fresh()
        return terms.substituted(term, self._state)

    def _named(self, variable: Variable, term: Term) -> Term:
        """A formula gets a variable of its own, or it would grow on each turn of a loop."""
        if not isinstance(term, Formula):
            return term
        name = Variable(variable.sort, assumed=any(x.assumed for x in term.variables))
        self.values[name] = self.value_of(term)
        self._add(Constraint(terms.equal(name, term), ()))
        return name

    def value_of(self, term: Term) -> Constant:
        known = {x: self.values.get(x, x.plainest) for x in terms.variables_of(term)}
        value = terms.substituted(term, known)
        assert terms.is_constant(value)
        return value

    def _add(self, constraint: Constraint) -> None:
        for variable in terms.variables_of(constraint.term):
            self.constraints[variable] = (
                *self.constraints.get(variable, ()),
                constraint,
            )

    def _require(self, constraint: Constraint, budget: Budget) -> None:
        self._add(constraint)
        if not (self.value_of(constraint.term) or self._guess(constraint.term, budget)):
            self._unmet += (constraint,)

    def _guess(self, term: Term, budget: Budget) -> bool:
        """Whether one obvious change meets it. So most specs never load the solver."""
        for _, (variable, value) in zip(range(_MOST_GUESSES), self._obvious(term)):
            was = self.values.get(variable, variable.plainest)
            self.values[variable] = value
            affected = [x.term for x in reversed(self.constraints[variable])]
            budget.spend(_UNITS_PER_PART * sum(map(terms.size_of, affected)))
            if all(map(self.value_of, affected)):
                return True
            self.values[variable] = was
        return False

    def _obvious(self, term: Term) -> Iterator[tuple[Variable, Constant]]:
        variables = terms.variables_of(term)
        near = dict.fromkeys(
            [*terms.constants_in(term), *map(self.value_of, variables)]
        )
        for variable in reversed(variables):
            if variable.sort == "Bool":
                yield from ((variable, x) for x in variable.members)
                continue
            values = (x + step for x in near for step in (0, 1, -1))
            for value in dict.fromkeys([*values, *variable.members[:2]]):
                if variable.allows(value):
                    yield variable, value

    def _settle(self, budget: Budget) -> None:
        if self._unmet and (conflict := self.solve(self._to_solve(), budget)):
            self._conflict = conflict
            for variable in terms.variables_in(x.term for x in self._unmet):
                met = (x for x in self.constraints[variable] if x not in self._unmet)
                self.constraints[variable] = tuple(met)
        self._unmet = ()

    def _to_solve(self) -> list[Constraint]:
        return self.linked_to(terms.variables_in(x.term for x in self._unmet))

    def linked_to(self, variables: Iterable[Variable]) -> list[Constraint]:
        """The constraints that a change to these variables can affect, however remotely."""
        todo = list(variables)
        seen = set(todo)
        found: dict[Constraint, None] = {}
        for variable in todo:
            for constraint in self.constraints.get(variable, ()):
                found[constraint] = None
                new = [x for x in terms.variables_of(constraint.term) if x not in seen]
                seen.update(new)
                todo += new
        return list(found)

    def solve(
        self, constraints: Sequence[Constraint], budget: Budget
    ) -> Conflict | None:
        """Change `values` so that they meet the constraints, if any values can."""
        names, by_flag = Names(), {f"c{i}": x for i, x in enumerate(constraints)}
        script = "".join(
            f"(declare-const {flag} Bool)(assert (=> {flag} {names.text(x.term)}))"
            for flag, x in by_flag.items()
        )
        answer = Answer(
            names.declared(names.of) + script, budget, assuming=list(by_flag)
        )
        if not answer.can_hold:
            flags = answer.in_conflict
            causes = [x for flag, x in by_flag.items() if flag in flags]
            reads = tuple(variable for x in causes for variable in x.reads)
            return Conflict(reads, tuple(x.move for x in causes if x.move))
        found = {x: answer.value(name, x.sort) for x, name in names.of.items()}
        self.values = self.values | found
        return None

    def history(self) -> list[Made]:
        found, made = [], self.last
        while made is not None:
            found.append(made)
            made = made.before
        return found[::-1]
