"""Python's operators on values. Each gives None where it cannot be exact."""

import ast
from fractions import Fraction

from gen.analysis.values import terms
from gen.analysis.values.state import Value, has_size
from gen.analysis.values.terms import Term, all_of, any_of, choice, equal, negated
from gen.model import datatypes as t

_WHOLE = (t.BOOL, t.INT)
# What a whole number is compared with exactly.
_BESIDE_WHOLE: tuple[set[t.Type], ...] = (set(), {t.FLOAT}, {t.DECIMAL})
_ALWAYS_TRUE = (t.DATE, t.DATETIME, t.TIME, t.UUID)
_HIGHEST_POWER = 4


def number(value: Value) -> Term | None:
    """A flag counts as 0 or 1."""
    if value.type == t.BOOL and value.number is not None:
        return choice(value.number, 1, 0)
    return value.number


def truth(value: Value) -> Term | None:
    """Whether it is true, given that it is not None."""
    if value.type in (t.NONE, *_ALWAYS_TRUE) or isinstance(value.type, t.RecordType):
        return True
    if value.number is None or (value.type == t.STR and not value.is_listed):
        return None if value.size is None else terms.less(0, value.size)
    return value.number if value.type == t.BOOL else negated(equal(value.number, 0))


def _comparable(left: Value, right: Value) -> tuple[Term, Term] | None:
    one, other, types = number(left), number(right), {left.type, right.type}
    if one is None or other is None or t.STR in types:
        return None
    is_mixed = len(types) > 1 and types.difference(_WHOLE) not in _BESIDE_WHOLE
    return None if is_mixed else (one, other)


def is_equal(left: Value, right: Value) -> Term | None:
    """Given that neither is None."""
    if left.type == right.type and left.number is not None and right.number is not None:
        same = equal(left.number, right.number)
        if left.type != t.STR or (left.is_listed and right.is_listed):
            return same
        if left.size is not None and right.size is not None:
            empty = (equal(x, 0) for x in (left.size, right.size))
            both = all_of(*empty)
            return all_of(equal(left.size, right.size), any_of(both, same))
    if numbers := _comparable(left, right):
        return equal(*numbers)
    if type(left.type) is type(right.type) and type(left.type) is not t.Basic:
        sizes = left.size, right.size
        if sizes[0] is not None and sizes[1] is not None and 0 in sizes:
            return equal(*sizes)
    return None


def in_order(left: Value, op: ast.cmpop, right: Value) -> Term | None:
    if (numbers := _comparable(left, right)) is None:
        return None
    low, high = numbers if isinstance(op, (ast.Lt, ast.LtE)) else numbers[::-1]
    return (terms.less if isinstance(op, (ast.Lt, ast.Gt)) else terms.at_most)(
        low, high
    )


def arithmetic(
    left: Value, op: ast.operator, right: Value
) -> tuple[Value, Term] | None:
    """The result, and whether it raises instead."""
    one, other = number(left), number(right)
    types = {left.type, right.type}.difference(_WHOLE)
    type_ = types.pop() if types else t.INT
    if one is None or other is None or types:
        return None
    if type_ not in (t.INT, t.DECIMAL, t.TIMEDELTA):
        return None
    both = left.type == right.type
    if type_ == t.TIMEDELTA and not isinstance(
        op, (ast.Add, ast.Sub) if both else ast.Mult
    ):
        return None
    raises: Term = False
    match op:
        case ast.Add():
            result = terms.total(one, other)
        case ast.Sub():
            result = terms.minus(one, other)
        case ast.Mult():
            result = terms.times(one, other)
        case ast.FloorDiv() | ast.Mod() if type_ == t.INT:
            result, raises = _floored(one, op, other), equal(other, 0)
        case ast.Div() if type_ == t.DECIMAL and (part := _exact_inverse(other)):
            result = terms.times(one, part)
        case ast.Pow() if (
            type(other) is int
            and other >= 1
            and (other <= _HIGHEST_POWER or terms.is_constant(one))
        ):
            result = one
            for _ in range(other - 1):
                result = terms.times(result, one)
        case _:
            return None
    return Value(type_, number=result), raises


def _floored(left: Term, op: ast.operator, right: Term) -> Term:
    """Python rounds down, and its remainder has the sign of the divisor."""
    opposite = terms.minus(0, left), terms.minus(0, right)
    if isinstance(op, ast.Mod):
        ways = terms.remainder(left, right), terms.minus(0, terms.remainder(*opposite))
    else:
        ways = terms.quotient(left, right), terms.quotient(*opposite)
    return choice(terms.less(0, right), *ways)


def _exact_inverse(divisor: Term) -> Fraction | None:
    """A Decimal is not rounded when it is divided by 2, 5, 100 and their like."""
    if not terms.is_constant(divisor) or not divisor:
        return None
    inverse = 1 / Fraction(divisor)
    return inverse if 10**12 % inverse.denominator == 0 else None


def either(test: Term, then: Value, otherwise: Value) -> Value | None:
    if terms.is_constant(test):
        return then if test else otherwise
    none = choice(test, then.none, otherwise.none)
    if t.NONE in (then.type, otherwise.type):
        return (otherwise if then.type == t.NONE else then)._replace(none=none)
    if then.type != otherwise.type:
        return None
    number, size = (
        None if one is None or other is None else choice(test, one, other)
        for one, other in ((then.number, otherwise.number), (then.size, otherwise.size))
    )
    is_listed = then.is_listed and otherwise.is_listed
    return Value(then.type, none, number, size, is_listed=is_listed)


def is_outside(base: Value, index: Value) -> Term | None:
    """Whether the index of a list or a text raises."""
    at, size = number(index), base.size
    is_sequence = has_size(base.type) and not isinstance(base.type, t.DictType)
    if at is None or size is None or index.type not in _WHOLE or not is_sequence:
        return None
    return any_of(terms.at_most(size, at), terms.less(at, terms.minus(0, size)))


def size_of_slice(size: Term, lower: Term | None, upper: Term | None) -> Term:
    def within(bound: Term) -> Term:
        at = choice(terms.less(bound, 0), terms.total(bound, size), bound)
        return choice(terms.less(at, 0), 0, choice(terms.less(size, at), size, at))

    first = 0 if lower is None else within(lower)
    end = size if upper is None else within(upper)
    return choice(terms.less(first, end), terms.minus(end, first), 0)
