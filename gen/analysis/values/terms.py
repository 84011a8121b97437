"""Formulas over flags and numbers. Each is simplified as it is made.

An operator has its SMT-LIB name and meaning.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, TypeGuard

from gen.analysis.values.budget import OutOfWork

_MOST_DEPTH, _MOST_BITS = 120, 10_000

Sort = Literal["Bool", "Int", "Real"]
Constant = bool | int | Fraction


@dataclass(eq=False, slots=True)
class Variable:
    sort: Sort
    members: tuple[Constant, ...] = ()  # all its values, if they can be listed
    low: int | None = None
    high: int | None = None
    is_input: bool = False  # each move has a new one; the others are part of the state
    assumed: bool = False  # it stands for a result that the checker cannot work out
    is_float: bool = False  # so it may be infinite, which is taken as very large

    def fresh(self) -> "Variable":
        return replace(self, is_input=True)

    @property
    def plainest(self) -> Constant:
        return self.members[0] if self.members else self.low or 0

    def allows(self, value: Constant) -> bool:
        if self.members:
            return value in self.members
        if self.sort == "Int" and value.denominator != 1:
            return False
        low, high = self.low, self.high
        return (low is None or low <= value) and (high is None or value <= high)


def flag() -> Variable:
    return Variable("Bool", (False, True))


def assumed_flag() -> Variable:
    """One that may go either way, each time."""
    return replace(flag(), is_input=True, assumed=True)


class Formula:
    def __init__(self, op: str, *parts: "Term") -> None:
        self.op, self.parts = op, parts
        self.size: int = 1
        self.depth: int = 1
        for part in parts:
            if isinstance(part, Formula):
                self.size += part.size
                self.depth = max(self.depth, part.depth + 1)
        if self.depth > _MOST_DEPTH:
            raise OutOfWork

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(variables_in(self.parts))


Term = Constant | Variable | Formula


def is_constant(term: Term) -> TypeGuard[Constant]:
    return type(term) is not Formula and type(term) is not Variable


def fits_a_float(term: Term | None) -> bool:
    """Whether it is a number that a float holds exactly, if it is whole."""
    return term is not None and is_constant(term) and abs(term.numerator) < 2**53


def variables_of(term: Term) -> tuple[Variable, ...]:
    if isinstance(term, Formula):
        return term.variables
    return (term,) if isinstance(term, Variable) else ()


def variables_in(terms: Iterable[Term]) -> dict[Variable, None]:
    """In the order met. A set would have them in another order on each run."""
    return {variable: None for term in terms for variable in variables_of(term)}


def size_of(term: Term) -> int:
    return term.size if isinstance(term, Formula) else 1


def _joined(op: str, settles: bool, terms: Iterable[Term]) -> Term:
    parts: list[Term] = []
    for term in terms:
        if isinstance(term, Formula) and term.op == op:
            parts += term.parts
        elif not is_constant(term):
            parts.append(term)
        elif term == settles:
            return settles
    if len(parts) > 1:
        return Formula(op, *parts)
    return parts[0] if parts else not settles


def all_of(*terms: Term) -> Term:
    return _joined("and", False, terms)


def any_of(*terms: Term) -> Term:
    return _joined("or", True, terms)


def negated(term: Term) -> Term:
    """`not` goes inwards, so that each fact of a condition stands alone."""
    match term:
        case Formula(op="not", parts=[inner]):
            return inner
        case Formula(op="and"):
            return any_of(*map(negated, term.parts))
        case Formula(op="or"):
            return all_of(*map(negated, term.parts))
        case Formula(op="<" | "<=", parts=[left, right]):
            return Formula("<=" if term.op == "<" else "<", right, left)
        case Formula(op="=", parts=[Variable(low=int(low)) as size, least]):
            if least == low:
                return less(low, size)
    return not term if is_constant(term) else Formula("not", term)


def facts_of(term: Term) -> tuple[Term, ...]:
    """The parts that must each hold."""
    if isinstance(term, Formula) and term.op == "and":
        return term.parts
    return () if term is True else (term,)


def choice(test: Term, then: Term, otherwise: Term) -> Term:
    if is_constant(test):
        return then if test else otherwise
    return then if then == otherwise else Formula("ite", test, then, otherwise)


def _binary(op: str, compute: Callable[[Any, Any], Any]) -> Callable[..., Term]:
    def make(left: Term, right: Term) -> Term:
        if not (is_constant(left) and is_constant(right)):
            return Formula(op, left, right)
        result: Constant = compute(left, right)
        if max(abs(result.numerator), result.denominator).bit_length() > _MOST_BITS:
            raise OutOfWork
        return result

    return make


def _quotient(left: int, right: int) -> int:
    """It leaves a remainder that is never negative. A division by zero is never used."""
    return right and (left - left % abs(right)) // right


equal, less = _binary("=", operator.eq), _binary("<", operator.lt)
at_most, minus = _binary("<=", operator.le), _binary("-", operator.sub)
times, quotient = _binary("*", operator.mul), _binary("div", _quotient)
remainder = _binary("mod", lambda left, right: right and left % abs(right))


def total(*terms: Term) -> Term:
    known = sum(filter(is_constant, terms))
    parts = [term for term in terms if not is_constant(term)]
    parts += [known] if known or not parts else []
    return Formula("+", *parts) if parts[1:] else parts[0]


_MAKERS: dict[str, Callable[..., Term]] = {
    "and": all_of,
    "or": any_of,
    "not": negated,
    "ite": choice,
    "=": equal,
    "<": less,
    "<=": at_most,
    "+": total,
    "-": minus,
    "*": times,
    "div": quotient,
    "mod": remainder,
}


def substituted(term: Term, values: Mapping[Variable, Term]) -> Term:
    if isinstance(term, Variable):
        return values.get(term, term)
    if isinstance(term, Formula) and any(x in values for x in term.variables):
        return _MAKERS[term.op](*[substituted(part, values) for part in term.parts])
    return term


def constants_in(term: Term) -> Iterator[Constant]:
    if isinstance(term, Formula):
        for part in term.parts:
            yield from constants_in(part)
    elif is_constant(term):
        yield term
