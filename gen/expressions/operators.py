"""Which types each operator of an expression takes, and which it gives."""

import ast

from gen.expressions import standard
from gen.expressions.syntax import ExpressionError
from gen.model import datatypes as t
from gen.names import listing, suggest

_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow)
_CHECK_TYPES = "check the types of the fields"
_HIGHEST_POWER = 64
_NUMBERS = (t.INT, t.FLOAT, t.DECIMAL)


def is_dynamic(type_: t.Type) -> bool:
    """Whether only the running code knows what the value can do."""
    return type_ in (t.ANY, t.UNKNOWN) or isinstance(type_, t.ImportedType)


def _is_number(type_: t.Type) -> bool:
    return t.widen(type_) in (*_NUMBERS, t.BOOL) or is_dynamic(type_)


def _is_text(type_: t.Type) -> bool:
    return t.widen(type_) == t.STR or is_dynamic(type_)


def _is_index(type_: t.Type) -> bool:
    return t.widen(type_) == t.INT or is_dynamic(type_)


def length(type_: t.Type, node: ast.expr) -> t.Type:
    if (
        _is_text(type_)
        or type_ == t.BYTES
        or isinstance(type_, (t.ListType, t.DictType))
    ):
        return t.INT
    raise ExpressionError(f"{t.widen(type_)} has no length", _CHECK_TYPES, node)


def signed(type_: t.Type, node: ast.expr) -> t.Type:
    if type_ in (t.DECIMAL, t.TIMEDELTA):
        return type_
    if not _is_number(type_):
        raise ExpressionError(f"{t.widen(type_)} is not a number", _CHECK_TYPES, node)
    return t.UNKNOWN if is_dynamic(type_) else t.FLOAT if type_ == t.FLOAT else t.INT


def arithmetic(left: t.Type, right: t.Type, node: ast.BinOp) -> t.Type:
    if not isinstance(node.op, _ARITHMETIC):
        help = "use + - * / // % ** on numbers, and `and` or `or` on conditions"
        raise ExpressionError("this operator is not allowed", help, node)
    if isinstance(node.op, ast.Pow):
        _check_power(node)
    dynamic = is_dynamic(left) or is_dynamic(right)
    if {left, right} == {t.DECIMAL, t.FLOAT}:
        help = "make both fields Decimal: only a written number is exact"
        raise ExpressionError("a Decimal and a float cannot be mixed", help, node)
    if _is_number(left) and _is_number(right):
        if t.DECIMAL in (left, right) and not dynamic:
            return t.DECIMAL
        real = t.FLOAT in (left, right) or isinstance(node.op, ast.Div)
        return t.UNKNOWN if dynamic else t.FLOAT if real else t.INT
    if isinstance(node.op, ast.Add) and _is_text(left) and _is_text(right):
        return t.STR
    match left, node.op, right:
        case t.ListType(one), ast.Add(), t.ListType(other) if _can_be_equal(one, other):
            return left if one in (other, t.widen(other)) else t.ListType(t.UNKNOWN)
        case (t.ListType(), ast.Add(), t.UNKNOWN) | (
            t.UNKNOWN,
            ast.Add(),
            t.ListType(),
        ):
            return t.UNKNOWN
    if found := standard.ARITHMETIC.get((t.widen(left), type(node.op), t.widen(right))):
        return found
    if dynamic and any(isinstance(x, t.StandardType) for x in (left, right)):
        return t.UNKNOWN
    message = f"this arithmetic cannot be done on {t.widen(left)} and {t.widen(right)}"
    raise ExpressionError(message, _CHECK_TYPES, node)


def _check_power(node: ast.BinOp) -> None:
    """Refuse a power such as `9 ** 9 ** 9`, which would hang the run."""
    power = node.right.value if isinstance(node.right, ast.Constant) else None
    nested = any(isinstance(part, ast.Pow) for part in ast.walk(node.left))
    if nested or not isinstance(power, (int, float)) or power > _HIGHEST_POWER:
        help = f"raise a plain value to a written number, up to {_HIGHEST_POWER}"
        raise ExpressionError("this power could take too long to work out", help, node)


def indexed(base: t.Type, index: t.Type, node: ast.Subscript) -> t.Type:
    if is_dynamic(base):
        return t.ANY if base == t.ANY else t.UNKNOWN
    if isinstance(base, t.DictType):
        check_equality(base.key, index, node.slice)
        return base.item
    whole = sliced(base, [index], node)
    if whole == t.BYTES:
        return t.INT
    return whole.item if isinstance(whole, t.ListType) else whole


def sliced(base: t.Type, bounds: list[t.Type], node: ast.expr) -> t.Type:
    if not (_is_text(base) or base == t.BYTES or isinstance(base, t.ListType)):
        help = "for a record's field, write `.name`"
        raise ExpressionError(
            f"{t.widen(base)} cannot be indexed like this", help, node
        )
    if not all(map(_is_index, bounds)):
        raise ExpressionError("an index must be a whole number", _CHECK_TYPES, node)
    return t.widen(base)


def check_order(left: t.Type, right: t.Type, node: ast.expr) -> None:
    known = {x for x in (left, right) if not is_dynamic(x)}
    if len(known) == 1 and isinstance(known.pop(), t.StandardType):
        return
    if not any(test(left) and test(right) for test in (_is_number, _is_text)):
        message = f"{t.widen(left)} and {t.widen(right)} cannot be put in order"
        raise ExpressionError(message, _CHECK_TYPES, node)


def check_membership(sought: t.Type, container: t.Type, node: ast.expr) -> None:
    if isinstance(container, t.ListType):
        check_equality(container.item, sought, node)
    elif isinstance(container, t.DictType):
        check_equality(container.key, sought, node)
    elif container == t.BYTES and (sought == t.BYTES or _is_index(sought)):
        return
    elif not is_dynamic(container) and not (_is_text(container) and _is_text(sought)):
        message = f"{t.widen(sought)} cannot be looked for in {t.widen(container)}"
        raise ExpressionError(message, _CHECK_TYPES, node)


def check_equality(left: t.Type, right: t.Type, node: ast.expr) -> None:
    """Refuse a comparison that could never be true."""
    if _can_be_equal(left, right):
        return
    left, right = t.required(left), t.required(right)
    match left, right:
        case t.ListType(t.LiteralType() as item), t.ListType(t.LiteralType() as other):
            left, right = item, other
    if isinstance(left, t.LiteralType) and isinstance(right, t.LiteralType):
        one, many = sorted((right, left), key=lambda literal: len(literal.members))
        members = list(map(str, many.members))
        help = suggest(str(one.members[0]), members, f"use {listing(members, 'or')}")
        raise ExpressionError(f"{many} is never {one.members[0]!r}", help, node)
    message = f"{t.widen(left)} is never equal to {t.widen(right)}"
    raise ExpressionError(message, _CHECK_TYPES, node)


def _can_be_equal(left: t.Type, right: t.Type) -> bool:
    if is_dynamic(left) or is_dynamic(right) or left == right:
        return True
    match left, right:
        case (t.OptionalType(), t.OptionalType() | t.NONE) | (t.NONE, t.OptionalType()):
            return True
        case (t.OptionalType(inner), other) | (other, t.OptionalType(inner)):
            return _can_be_equal(inner, other)
        case t.LiteralType(members), t.LiteralType() as literal:
            constants = len(members) == len(literal.members) == 1 and not left.name
            return constants or any(map(literal.has, members))
        case (t.LiteralType(members), other) | (other, t.LiteralType(members)):
            return any(_can_be_equal(t.BASIC[type(m).__name__], other) for m in members)
        case t.ListType(one), t.ListType(other):
            return _can_be_equal(one, other)
        case t.DictType(key, one), t.DictType(other_key, other):
            return _can_be_equal(key, other_key) and _can_be_equal(one, other)
    return left in _NUMBERS and right in _NUMBERS
