"""A route that values can take, and those values as a person would write them."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from copy import copy
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any
from uuid import UUID

from gen.analysis.successors import Edge
from gen.analysis.values import terms
from gen.analysis.values.budget import Budget, OutOfWork
from gen.analysis.values.moves import Move
from gen.analysis.values.state import Value
from gen.analysis.values.terms import Term, Variable
from gen.analysis.values.trials import Constraint, Made, Trial
from gen.diagnostics.counterexample import Counterexample, Step
from gen.model import datatypes as t
from gen.model.graph import Field

_UNITS_TO_ROUND = 500_000
_PLACES = (0, 2, 6)  # after the point, tried in turn
_LONGEST = 10_000  # text or list that is made
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_FILLERS: dict[t.Type, object] = {
    t.ANY: 0,
    t.DATETIME: "2000-01-01T00:00:00+00:00",
    t.TIME: "00:00:00",
}


class Route:
    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.moves: list[Move] = [made.move for made in trial.history()]

    @property
    def path(self) -> tuple[str, ...]:
        """A node whose limit sends the run on is named too."""
        return tuple(move.to for move in self.moves if move.to)

    @property
    def cancelled_at(self) -> int | None:
        """Where in `path` the run is cancelled."""
        kinds = [move.kind for move in self.moves if move.to]
        return kinds.index("cancel") - 1 if "cancel" in kinds else None

    @cached_property
    def example(self) -> Counterexample:
        writer = _Writer(_rounded(self.trial))
        return tuple(map(writer.step, self.trial.history()))


def _rounded(trial: Trial) -> Trial:
    """The solver may choose a third, which is no Decimal. Ask it for round numbers."""
    trial, budget = copy(trial), Budget(_UNITS_TO_ROUND)
    for variable in [x for x in trial.values if x.sort == "Real"]:
        if 100 % trial.values[variable].denominator == 0:
            continue
        linked = trial.linked_to([variable])
        reals = [x for x in terms.variables_in(c.term for c in linked)]
        for places in _PLACES:
            whole = (
                terms.equal(terms.times(10**places, x), Variable("Int"))
                for x in reals
                if x.sort == "Real"
            )
            with suppress(OutOfWork):
                if not trial.solve(
                    [*linked, *(Constraint(x, ()) for x in whole)], budget
                ):
                    break
    return trial


class _CannotMake(Exception):
    """There is no such value, or it is of an imported type."""


class _Writer:
    def __init__(self, trial: Trial) -> None:
        self.trial, self.system = trial, trial.system
        self.graph, self.state = trial.system.graph, trial.system.state
        self.texts = {(n, len(text)): text for text, n in self.state.texts.items()}
        # The variables whose values could not be written as they are.
        self.inexact: set[Variable] = set()

    def step(self, made: Made) -> Step:
        move = made.move
        values: dict[str, object] = {}
        fillers: dict[str, object] = {}
        given = (lambda x: x) if move.kind == "start" else made.given.get
        for field, value, is_needed in self._taken_in(move):
            own = {x: given(x) or x.fresh() for x in value.variables()}
            matters = any(x in self.trial.constraints for x in own.values())
            if matters or is_needed:
                try:
                    data = self._data(field.type, value, own, ())
                    (values if matters else fillers)[field.name] = data
                except (_CannotMake, OverflowError):
                    self._doubt(own.values())
        doubted = (
            text
            for term, text in made.conditions
            if any(x.assumed or x in self.inexact for x in terms.variables_of(term))
        )
        assumed = tuple(dict.fromkeys(filter(None, doubted)))
        edge, timer = (self._index(x) for x in (move.edge, move.timer))
        return Step(move.source, move.kind, edge, values, fillers, assumed, timer)

    def _doubt(self, variables: Iterable[Variable]) -> None:
        linked = self.trial.linked_to(variables)
        self.inexact.update(terms.variables_in(x.term for x in linked))

    def _index(self, edge: Edge | None) -> int | None:
        edges = self.system.facts.edges[edge.source] if edge else ()
        return next((index for index, x in enumerate(edges) if x is edge), None)

    def _taken_in(self, move: Move) -> list[tuple[Field, Value, bool]]:
        """What comes from outside in this move, and whether it must be given."""
        graph, state, row = self.graph, self.state, move.edge and move.edge.row
        declared: Mapping[str, Field] = {}
        names: list[str] = []
        if move.kind == "start":
            fixed = {*graph.owned, *self.system.facts.assigned}
            names = [name for name in graph.fields if name not in fixed]
        elif move.kind == "work" and move.source:
            names = [ref.name for ref in graph.nodes[move.source].work_writes]
        elif move.kind == "event" and row and row.event:
            declared = graph.events.get(row.event, {})
            names = [ref.name for ref in row.writes if ref.name not in declared]
        fields = [graph.fields[name] for name in names]
        event = state.events.get(row.event or "", {}) if row else {}
        return [(x, event[k], not x.default) for k, x in declared.items()] + [
            (x, state.fields[x.name], move.kind == "start" and not x.default)
            for x in fields
        ]

    def _data(
        self,
        declared: t.Type,
        value: Value | None,
        given: Mapping[Variable, Variable],
        within: tuple[t.Type, ...],
    ) -> object:
        """As JSON. With no `value`, the plainest of the type."""

        def known(term: Term | None, otherwise: int = 0) -> Any:
            if term is None:
                return otherwise
            return self.trial.value_of(terms.substituted(term, given))

        def plainest(type_: t.Type) -> object:
            return self._data(type_, None, given, within)

        type_ = t.required(declared)
        if known(value and value.none, type_ != declared):
            return None
        number, size = known(value and value.number), known(value and value.size)
        if size > _LONGEST:
            raise _CannotMake
        match type_:
            case t.LiteralType(members):
                numbers = [self.state.constant(x).number for x in members]
                is_known = value is not None and value.number is not None
                return members[numbers.index(number) if is_known else 0]
            case t.RecordType(name) if within.count(type_) < 4:
                parts = value.fields if value else {}
                return {
                    k: self._data(x.type, parts.get(k), given, (*within, type_))
                    for k, x in self.graph.records[name].items()
                    if k in parts or not x.default
                }
            case t.ListType(item):
                return [plainest(item)] * size if size else []
            case t.DictType(key, item):
                keys = key.members if isinstance(key, t.LiteralType) else range(size)
                if len(keys) < size:
                    raise _CannotMake
                return {str(k): plainest(item) for k in keys[:size]}
            case t.STR:
                return self._text(number, size)
            case t.FLOAT | t.DECIMAL:
                return _fraction(Fraction(number), type_)
        if type_ in _FILLERS:
            return _FILLERS[type_]
        return _scalar(type_, number, size)

    def _text(self, number: int, size: int) -> str:
        """Each pair of a number and a size stands for a text of its own."""
        if size and (number, size) not in self.texts:
            taken = set(self.texts.values())
            letters = [*_LETTERS, *map(chr, range(0x4E00, 0x4E00 + len(taken)))]
            texts = (letter * size for letter in letters)
            self.texts[number, size] = next(x for x in texts if x not in taken)
        return self.texts[number, size] if size else ""


def _fraction(number: Fraction, type_: t.Type) -> object:
    if type_ == t.FLOAT:
        data: Any = float(number)
    else:
        data = f"{Decimal(number.numerator) / number.denominator:f}"
    if number not in (Fraction(str(data)), Fraction(data)):
        raise _CannotMake
    return data


def _scalar(type_: t.Type, number: int, size: int) -> object:
    from gen.runtime.classes.texts import TEXTS

    makers: dict[t.Type, Callable[[], object]] = {
        t.BOOL: lambda: bool(number),
        t.INT: lambda: int(number),
        t.TIMEDELTA: lambda: timedelta(microseconds=number),
        t.DATE: lambda: date.fromordinal(number or 1),
        t.UUID: lambda: UUID(int=number),
        t.BYTES: lambda: bytes(size),
    }
    if type_ not in makers:
        raise _CannotMake
    value = makers[type_]()
    return TEXTS[type(value)].write(value) if type(value) in TEXTS else value
