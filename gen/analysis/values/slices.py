"""The moves as they look when only some variables are followed."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from gen.analysis.values import terms
from gen.analysis.values.moves import Assume, Move, Update
from gen.analysis.values.system import System
from gen.analysis.values.terms import Term, Variable


class Effect(NamedTuple):
    """A whole move, in terms of the state before it and of its inputs."""

    guard: tuple[Term, ...]
    values: dict[Variable, Term]


NO_EFFECT = Effect((), {})


class Uses:
    """Which variables each move uses, and which each variable is worked out from."""

    def __init__(self, system: System) -> None:
        self.system = system
        self._by_move: dict[Move, frozenset[Variable]] = {}

    def of(self, move: Move) -> frozenset[Variable]:
        if move not in self._by_move:
            found: list[Variable] = []
            for op in move.ops:
                if isinstance(op, Assume):
                    found += terms.variables_of(op.term)
                else:
                    found += [*op.values, *self.system.changed_by(op)]
            self._by_move[move] = frozenset(found)
        return self._by_move[move]

    @cached_property
    def sources(self) -> dict[Variable, dict[Variable, None]]:
        found: dict[Variable, dict[Variable, None]] = {}
        for moves in (self.system.starts, *self.system.moves.values()):
            for op in (
                op for move in moves for op in move.ops if isinstance(op, Update)
            ):
                for variable, term in op.values.items():
                    if reads := terms.variables_of(term):
                        found.setdefault(variable, {}).update(dict.fromkeys(reads))
        return found


class Slice:
    """A condition that reads any other variable is left out, so a slice has every real run."""

    def __init__(self, uses: Uses, variables: Iterable[Variable]) -> None:
        """It follows these variables, and those that they are worked out from."""
        self.system, self._uses = uses.system, uses
        self.followed = dict.fromkeys(variables)
        for variable in (todo := list(self.followed)):
            new = [x for x in uses.sources.get(variable, ()) if x not in self.followed]
            self.followed |= dict.fromkeys(new)
            todo += new
        self._effects: dict[Move, Effect] = {}

    def follows(self, variables: Iterable[Variable]) -> bool:
        return all(variable in self.followed for variable in variables)

    def effect(self, move: Move) -> Effect:
        if not self.followed or self._uses.of(move).isdisjoint(self.followed):
            return NO_EFFECT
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
