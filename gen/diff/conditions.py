"""Comparing expressions, however they are spelt and whatever their fields are called."""

import ast
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from gen.model.node import Expression, WrittenNumber

# A syntax tree as nested tuples, each led by the name of its class.
Term = tuple[Any, ...]
TRUE: Term = ("Constant", "True")
_MIRRORED = {"Gt": "Lt", "GtE": "LtE"}


def term(expression: Expression | None, rename: Callable[[str], str]) -> Term:
    """Where there is no condition, it always holds."""
    return TRUE if expression is None else _term(expression.tree, rename)


def _term(tree: object, rename: Callable[[str], str]) -> Term:
    match tree:
        case ast.Name(name):
            return "Name", rename(name)
        case ast.Constant(value):
            return _constant(value)
        case ast.UnaryOp(ast.USub(), ast.Constant(value)) if _is_number(value):
            return "Number", -_constant(value)[1]
        case ast.BoolOp(op, values):
            return type(op).__name__, *(_term(x, rename) for x in values)
        case ast.Compare(first, ops, rest):
            sides = [_term(x, rename) for x in (first, *rest)]
            tests = [_test(op, *sides[i : i + 2]) for i, op in enumerate(ops)]
            return ("And", *tests) if tests[1:] else tests[0]
        case ast.AST():
            parts = (_term(x, rename) for _, x in ast.iter_fields(tree))
            return type(tree).__name__, *parts
        case list():
            return "list", *(_term(x, rename) for x in tree)
    return "text", tree


def _is_number(value: object) -> bool:
    return type(value) in (int, float, Decimal, WrittenNumber)


def _constant(value: Any) -> Term:
    if not _is_number(value):
        return "Constant", repr(value)
    if isinstance(value, WrittenNumber):
        return "Number", Decimal(value.digits)
    return "Number", Decimal(str(value) if isinstance(value, float) else value)


def _test(op: ast.cmpop, left: Term, right: Term) -> Term:
    name = type(op).__name__
    return (_MIRRORED[name], right, left) if name in _MIRRORED else (name, left, right)


def implies(one: Term, other: Term) -> bool:
    """Whether `other` plainly holds wherever `one` does. False if that is not plain."""
    if one == other or other == TRUE:
        return True
    if other[0] == "And":
        return all(implies(one, part) for part in other[1:])
    if one[0] == "Or":
        return all(implies(part, other) for part in one[1:])
    if one[0] == "And":
        # Opening both sides at every level would take exponential time.
        wanted = [other, *other[1:]] if other[0] == "Or" else [other]
        return any(_bounds(part, x) for part in one[1:] for x in wanted)
    if other[0] == "Or":
        return any(implies(one, part) for part in other[1:])
    return _bounds(one, other)


def _bounds(one: Term, other: Term) -> bool:
    """`a < b` gives `c < d` if c is at most a, and b at most d."""
    if one[0] not in ("Lt", "LtE", "Eq") or other[0] not in ("Lt", "LtE"):
        return one == other
    (test, *sides), (wanted, c, d) = one, other
    for a, b in (sides, sides[::-1]) if test == "Eq" else (sides,):
        if _at_most(c, a) and _at_most(b, d):
            return wanted == "LtE" or test == "Lt" or (a, b) != (c, d)
    return False


def _at_most(one: Term, other: Term) -> bool:
    return one == other or (one[0] == other[0] == "Number" and one[1] <= other[1])
