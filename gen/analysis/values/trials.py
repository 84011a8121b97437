"""Trying one route: what its values must satisfy, and values that do."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import NamedTuple

from gen.analysis.values import terms
from gen.analysis.values.budget import Budget
from gen.analysis.values.moves import Assume, Move
from gen.analysis.values.solver import Answer, Names
from gen.analysis.values.system import System
from gen.analysis.values.terms import Constant, Formula, Term, Variable

_UNITS_PER_PART = 5
_MOST_GUESSES = 40  # for one condition


class Constraint(NamedTuple):
    term: Term  # over the values that the run was given
    reads: tuple[Variable, ...]  # what its condition read, as the system names them


class Conflict(NamedTuple):
    """No values take the route, because of conditions that read these variables."""

    reads: tuple[Variable, ...]


class Trial:
    """A route so far. Going on from it leaves it as it is."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.before: Trial | None = None
        self.move: Move | None = None
        self.given: dict[Variable, Variable] = {}  # what the last move took in
        self.conditions: list[Assume] = []  # of the last move, over the given values
        self.values: dict[Variable, Constant] = {}  # of those given; else the plainest
        self.constraints: dict[Variable, tuple[Constraint, ...]] = {}
        self._state: dict[Variable, Term] = {}  # one that is absent is as it started
        self._unmet: tuple[Constraint, ...] = ()  # by `values`

    def along(self, moves: Iterable[Move], budget: Budget) -> "Trial | Conflict":
        trial = self
        for move in moves:
            trial = copy(before := trial)
            trial.before = before
            if conflict := trial._make(move, budget):
                return conflict
        return trial._settle(budget) or trial

    def _make(self, move: Move, budget: Budget) -> Conflict | None:
        self.move, self.given, self.conditions = move, {}, []
        budget.spend(_UNITS_PER_PART * 4 + (len(self._state) + len(self.values)) // 16)
        if move.ops:
            self._state, self.values = dict(self._state), dict(self.values)
            self.constraints = dict(self.constraints)
        for op in move.ops:
            if isinstance(op, Assume):
                for fact in terms.facts_of(op.term):
                    term, reads = self._now(fact, budget), terms.variables_of(fact)
                    if term is False:
                        return Conflict(reads)
                    for part in terms.facts_of(term):
                        self.conditions.append(Assume(part, op.text))
                        self._require(Constraint(part, reads), budget)
                continue
            new = {
                x: self._named(x, self._now(v, budget)) for x, v in op.values.items()
            }
            for variable in self.system.changed_by(op):
                new[variable] = self.given[variable] = variable.fresh()
            self._state |= new
        return None

    def _now(self, term: Term, budget: Budget) -> Term:
        budget.spend(_UNITS_PER_PART * terms.size_of(term))
        for variable in terms.variables_of(term):
            if variable.is_input and variable not in self.given:
                self._state[variable] = self.given[variable] = variable.fresh()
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

    def _settle(self, budget: Budget) -> Conflict | None:
        if not self._unmet:
            return None
        linked = self.linked_to(terms.variables_in(x.term for x in self._unmet))
        if conflict := self.solve(linked, budget):
            return conflict
        self._unmet = ()
        return None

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
            flags = answer.in_conflict()
            causes = (x for flag, x in by_flag.items() if flag in flags)
            return Conflict(tuple(variable for x in causes for variable in x.reads))
        found = {x: answer.value(name, x.sort) for x, name in names.of.items()}
        self.values = self.values | found
        return None

    def steps(self) -> list["Trial"]:
        """The trial after each of its moves."""
        found, trial = [], self
        while trial.before is not None:
            found.append(trial)
            trial = trial.before
        return found[::-1]
