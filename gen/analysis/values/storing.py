"""Putting a value into a field's variables, and whether the field refuses it."""

import ast
from typing import NamedTuple

from gen.analysis.values import operations, terms
from gen.analysis.values.state import State, Value
from gen.analysis.values.terms import Term, Variable, all_of, any_of, choice, negated
from gen.model import datatypes as t


class Stored(NamedTuple):
    values: dict[Variable, Term]
    refused: Term


def stored(state: State, name: str, value: Value) -> Stored:
    field, type_ = state.fields[name], t.required(state.graph.fields[name].type)
    if field.type == t.FLOAT and value.type == t.INT:
        exact = terms.fits_a_float(value.number)
        value = Value(t.FLOAT, value.none, value.number if exact else None)
    misfit: Term = False
    if isinstance(type_, t.LiteralType) and field.number is not None:
        members = map(state.constant, type_.members)
        tests = [operations.is_equal(value, member) for member in members]
        known = [test for test in tests if test is not None]
        exact = known == tests and value.type == field.type
        misfit = negated(any_of(*known)) if exact else terms.assumed_flag()
    elif field.number is None or not _is_compatible(field, value):
        misfit = terms.assumed_flag()
    takes_none = isinstance(field.none, Variable) and not field.none.assumed
    refused = any_of(
        all_of(value.none, not takes_none), all_of(negated(value.none), misfit)
    )
    return Stored(_parts(field, value, False), refused)


def _is_compatible(field: Value, value: Value) -> bool:
    return value.type == field.type or (field.type, value.type) == (t.DECIMAL, t.INT)


def _parts(field: Value, value: Value, is_absent: Term) -> dict[Variable, Term]:
    """`is_absent`: the record that holds it is None."""
    number, size = value.number if _is_compatible(field, value) else None, value.size
    if field.is_listed and not value.is_listed and number is not None:
        number = None if size is None else choice(terms.equal(size, 0), 0, number)
    if isinstance(field.type, t.StandardType) != isinstance(value.type, t.StandardType):
        size = None  # bytes and text
    unused = any_of(is_absent, value.none)
    found: dict[Variable, Term] = {}
    for variable, term, absent in (
        (field.none, value.none, is_absent),
        (field.number, number, unused),
        (field.size, size, unused),
    ):
        if isinstance(variable, Variable):
            if term is None:
                term = variable.fresh()
                term.assumed = True
            found[variable] = choice(absent, variable.plainest, term)
    for name, part in field.fields.items():
        unknown = Value(t.UNKNOWN, terms.assumed_flag())
        found |= _parts(part, value.fields.get(name, unknown), unused)
    return found


def reduced(old: Value, reducer: object, given: Value) -> Value:
    """What a field holds once an event's value has gone through its reducer."""
    if reducer == "last":
        return given
    if reducer == "add" and isinstance(old.type, t.ListType):
        if old.size is not None and given.size is not None:
            return Value(old.type, given.none, size=terms.total(old.size, given.size))
    elif reducer == "add" and (found := operations.arithmetic(old, ast.Add(), given)):
        return found[0]._replace(none=given.none)
    return Value(t.UNKNOWN, all_of(old.none is not False, terms.assumed_flag()))
