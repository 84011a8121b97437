"""One move of a run: what must hold for it, and what it writes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from gen.analysis.monitors import Now
from gen.analysis.successors import Edge
from gen.analysis.values.terms import Term, Variable
from gen.analysis.writes import Cause
from gen.diagnostics.counterexample import StepKind


class Assume(NamedTuple):
    term: Term
    text: str = ""  # the expression of the spec that it comes from


class Update(NamedTuple):
    """Each term sees the state before. Whatever else is in the fields may be anything."""

    cause: Cause
    fields: tuple[str, ...]
    values: Mapping[Variable, Term]
    tested: frozenset[str] = frozenset()  # the rules that the generated code then tests


Op = Assume | Update


class Place(NamedTuple):
    """A run has entered the node, or its limit has turned the run away."""

    node: str
    turned_from: tuple[str, ...] | None = None  # the groups around the node it left
    cancelled: bool = False


@dataclass(frozen=True, eq=False)
class Move:
    """Following an edge and trying to enter its target; or the start, or the end."""

    kind: StepKind
    source: str | None
    edge: Edge | None
    ops: tuple[Op, ...]
    moments: tuple[Now, ...]
    place: Place | None  # where the run is afterwards. None: it has ended
    to: str | None = None  # the node that it tries to enter
    timer: Edge | None = None  # the one whose `set` raised
    blamed: Update | None = None  # in a fault: the write that breaks a rule

    @property
    def entered(self) -> str | None:
        return self.to if self.place and self.place.turned_from is None else None

    @property
    def tests(self) -> list[Term]:
        return [op.term for op in self.ops if isinstance(op, Assume)]

    @cached_property
    def can_hold(self) -> bool:
        return not any(test is False for test in self.tests)

    def then(self, term: Term, text: str = "") -> "Move":
        """The same move, where this holds at its end."""
        return replace(self, ops=(*self.ops, Assume(term, text)))
