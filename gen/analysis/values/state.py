"""What the checker can know of a value, and the variables that hold it."""

from collections.abc import Callable, Iterator, Mapping
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from gen.analysis.values import terms
from gen.analysis.values.terms import Constant, Term, Variable
from gen.model import datatypes as t
from gen.model.graph import Graph

_RECORD_DEPTH, _RECORD_FIELDS = 3, 100  # that are followed in one value
_MOST_EXPONENT = 1000  # of a Decimal that is read exactly

# The types whose value is one number. A text's number only tells it from other texts.
_NUMBERS: dict[t.Type, Callable[[], Variable]] = {
    t.BOOL: terms.flag,
    t.INT: lambda: Variable("Int"),
    t.STR: lambda: Variable("Int"),
    t.FLOAT: lambda: Variable("Real", is_float=True),
    t.DECIMAL: lambda: Variable("Real"),
    t.TIMEDELTA: lambda: Variable("Int"),  # in microseconds
    t.DATE: lambda: Variable("Int", low=1, high=date.max.toordinal()),
    t.UUID: lambda: Variable("Int", low=0, high=2**128 - 1),
}


class Value(NamedTuple):
    """A part that is None is not known. If the value is None, the rest mean nothing."""

    type: t.Type  # never optional, and a Literal is its members' type
    none: Term = False
    number: Term | None = None
    size: Term | None = None  # its `len`
    fields: Mapping[str, "Value"] = {}
    is_listed: bool = False  # a text of the spec's, so its number settles its size

    def parts(self) -> Iterator[Term | None]:
        yield from (self.none, self.number, self.size)
        for value in self.fields.values():
            yield from value.parts()

    def variables(self) -> Iterator[Variable]:
        return (part for part in self.parts() if isinstance(part, Variable))


NONE = Value(t.NONE, True)


def has_size(type_: t.Type) -> bool:
    return type_ in (t.STR, t.BYTES) or isinstance(type_, (t.ListType, t.DictType))


class State:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.texts: dict[str, int] = {"": 0}  # the number of each text in the spec
        # By field: the variables that a write to it changes.
        self.changed_with: dict[str, list[Variable]] = {}
        self.fields = {name: self.any_value(x.type) for name, x in graph.fields.items()}
        for name, value in self.fields.items():
            self.changed_with[name] = list(value.variables())
        self.events = {
            event: {k: self.any_value(x.type, is_input=True) for k, x in values.items()}
            for event, values in graph.events.items()
        }

    def any_value(
        self, type_: t.Type, is_input: bool = False, assumed: bool = False
    ) -> Value:
        """A value of the type, made of new variables."""
        value = self._any_value(type_, _RECORD_DEPTH, iter(range(_RECORD_FIELDS)))
        for variable in value.variables():
            variable.is_input = is_input
            variable.assumed |= assumed
        return value

    def _any_value(self, declared: t.Type, depth: int, room: Iterator[int]) -> Value:
        type_ = t.required(declared)
        none: Term = False
        if type_ != declared or type_ in (t.ANY, t.UNKNOWN):
            none = terms.flag()
        elif isinstance(type_, t.ImportedType):  # the class may be `object`
            none = terms.assumed_flag()
        if isinstance(type_, t.LiteralType):
            return self._any_member(type_)._replace(none=none)
        if isinstance(type_, t.RecordType) and depth:
            fields = zip(self.graph.records[type_.name].items(), room, strict=False)
            known = {
                k: self._any_value(x.type, depth - 1, room) for (k, x), _ in fields
            }
            return Value(type_, none, fields=known)
        number = _NUMBERS[type_]() if type_ in _NUMBERS else None
        size = Variable("Int", low=0) if has_size(type_) else None
        return Value(type_, none, number, size)

    def _any_member(self, literal: t.LiteralType) -> Value:
        type_ = t.widen(literal)
        if type_ not in _NUMBERS:  # it has both texts and numbers
            return Value(type_)
        members = [self.constant(member) for member in literal.members]
        numbers: Any = {member.number: member.size for member in members}
        number = Variable("Bool" if type_ == t.BOOL else "Int", tuple(numbers))
        if type_ != t.STR:
            return Value(type_, number=number)
        sizes = (terms.choice(terms.equal(number, k), n, 0) for k, n in numbers.items())
        return Value(type_, False, number, terms.total(*sizes), is_listed=True)

    def constant(self, value: object) -> Value:
        match value:
            case None:
                return NONE
            case bool() | int():
                return Value(t.BASIC[type(value).__name__], number=value)
            case str():
                number = self.texts.setdefault(value, len(self.texts))
                return Value(t.STR, False, number, len(value), is_listed=True)
            case float():
                return Value(t.FLOAT, number=_float(value))
            case Decimal():
                fits = value.is_finite() and abs(value.adjusted()) < _MOST_EXPONENT
                return Value(t.DECIMAL, number=Fraction(value) if fits else None)
        return Value(t.UNKNOWN)

    def default(self, declared: t.Type, data: Any) -> Value:
        """The value of a field's default, as far as it can be known."""
        from gen.runtime.classes.texts import TEXTS

        type_ = t.required(declared)
        if data is None:
            return NONE
        if isinstance(type_, t.RecordType):
            fields = self.graph.records[type_.name]
            given = {k: x.default.value for k, x in fields.items() if x.default} | data
            known = {k: self.default(fields[k].type, x) for k, x in given.items()}
            return Value(type_, fields=known)
        if isinstance(type_, (t.ListType, t.DictType)):
            return Value(type_, size=len(data))
        if type_ == t.DECIMAL:
            return self.constant(TEXTS[Decimal].read(data))
        if type_ == t.TIMEDELTA:
            return Value(
                type_, number=TEXTS[timedelta].read(data) // timedelta.resolution
            )
        if isinstance(type_, (t.Basic, t.LiteralType)) and type_ != t.ANY:
            return self.constant(data)
        return Value(type_)


def _float(value: float) -> Constant | None:
    """0.1 is taken as a tenth, which keeps its order among floats and whole numbers."""
    if abs(value) == float("inf"):
        return None
    return Fraction(repr(value)) if abs(value) < 2**53 else Fraction(value)
