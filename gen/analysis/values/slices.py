"""The moves as they look when only some variables are followed."""

from collections.abc import Iterable
from typing import NamedTuple

from gen.analysis.values import terms
from gen.analysis.values.moves import Assume, Move, Update
from gen.analysis.values.system import System
from gen.analysis.values.terms import Term, Variable


class Effect(NamedTuple):
    """A whole move, in terms of the state before it and of its inputs."""

    guard: tuple[Term, ...]
    values: dict[Variable, Term]


class Sources:
    """Which variables each one is worked out from."""

    def __init__(self, system: System) -> None:
        self._of: dict[Variable, dict[Variable, None]] = {}
        for moves in (system.starts, *system.moves.values()):
            for op in (
                op for move in moves for op in move.ops if isinstance(op, Update)
            ):
                for variable, term in op.values.items():
                    if reads := terms.variables_of(term):
                        self._of.setdefault(variable, {}).update(dict.fromkeys(reads))

    def with_sources(self, variables: Iterable[Variable]) -> dict[Variable, None]:
        found = dict.fromkeys(variables)
        for variable in (todo := list(found)):
            new = [x for x in self._of.get(variable, ()) if x not in found]
            found |= dict.fromkeys(new)
            todo += new
        return found


class Slice:
    """A condition that reads any other variable is left out, so a slice has every real run."""

    def __init__(self, system: System, followed: dict[Variable, None]) -> None:
        self.system, self.followed = system, followed
        self._effects: dict[Move, Effect] = {}

    def follows(self, variables: Iterable[Variable]) -> bool:
        return all(variable in self.followed for variable in variables)

    def effect(self, move: Move) -> Effect:
        if move not in self._effects:
            self._effects[move] = self._effect(move)
        return self._effects[move]

    def _effect(self, move: Move) -> Effect:
        guard: list[Term] = []
        values: dict[Variable, Term] = {}
        for op in move.ops:
            if isinstance(op, Assume):
                for fact in terms.facts_of(op.term):
                    if self.follows(terms.variables_of(fact)):
                        guard += terms.facts_of(terms.substituted(fact, values))
                continue
            new = {
                x: x.fresh() for x in self.system.changed_by(op) if x in self.followed
            }
            assigned = ((x, v) for x, v in op.values.items() if x in self.followed)
            values |= new | {x: terms.substituted(term, values) for x, term in assigned}
        return Effect(tuple(guard), values)
