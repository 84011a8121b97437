"""Finding the part of a checked expression that could raise.

Overflow, and NaN made from infinities, are assumed not to happen.
"""

import ast
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from gen.expressions.operators import is_dynamic
from gen.model import datatypes as t
from gen.model.graph import Field

_UNKNOWN_TYPE = "the checker cannot see what this value allows"
_MIXED_ZONES = "one of the two may have a time zone, and the other none"
_UNHASHABLE = "this value may not do as a key"
_ORDER = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


class Hazard(NamedTuple):
    at: ast.expr
    why: str


class Hazards:
    def __init__(
        self,
        types: Mapping[ast.expr, t.Type],
        records: Mapping[str, Mapping[str, Field]],
    ) -> None:
        self._types, self._records = types, records

    def first(self, tree: ast.expr) -> Hazard | None:
        nodes = (node for node in ast.walk(tree) if isinstance(node, ast.expr))
        return next((Hazard(x, why) for x in nodes for why in self.reasons(x)), None)

    def _type(self, node: ast.expr) -> t.Type:
        return t.required(self._types[node])

    def reasons(self, node: ast.expr) -> Iterator[str]:
        """Why this operation could raise, given that its operands did not."""
        operands: list[ast.expr | None] = []
        match node:
            case ast.Subscript(base, ast.Slice(lower, upper, step)):
                operands = [base, lower, upper, step]
                if step is not None and not self._is_never_zero(step):
                    yield "the step may be zero"
            case ast.Subscript():
                yield "the item may be missing"
            case ast.Attribute(base) if base in self._types:  # `event` has no type
                operands = [base]
            case ast.Call(_, [operand]) | ast.UnaryOp(ast.USub() | ast.UAdd(), operand):
                operands = [operand]
            case ast.UnaryOp(_, operand) if self._runs_user_code(operand):
                yield _UNKNOWN_TYPE
            case ast.BoolOp(_, parts) if any(map(self._runs_user_code, parts[:-1])):
                yield _UNKNOWN_TYPE
            case ast.BinOp(left, _, right):
                operands = [left, right]
                yield from self._of_arithmetic(node)
            case ast.Compare(first, ops, others):
                for op, (left, right) in zip(ops, pairwise([first, *others])):
                    yield from self._of_comparison(left, op, right)
            case ast.Dict(keys) if not all(x and self._is_hashable(x) for x in keys):
                yield _UNHASHABLE
        if any(x is not None and is_dynamic(self._type(x)) for x in operands):
            yield _UNKNOWN_TYPE

    def _of_arithmetic(self, node: ast.BinOp) -> Iterator[str]:
        match node.op, node.right:
            case (
                ast.Div() | ast.FloorDiv() | ast.Mod(),
                divisor,
            ) if not self._is_never_zero(divisor):
                yield "the divisor may be zero"
            case (ast.FloorDiv() | ast.Mod(), _) if self._type(node) == t.DECIMAL:
                yield "the quotient may have more digits than a Decimal holds"
            case ast.Pow(), ast.Constant(power) if type(power) is not int or not power:
                yield "this power is not defined for every number"
            case ast.Sub(), right if self._type(right) == t.DATETIME:
                yield _MIXED_ZONES

    def _of_comparison(
        self, left: ast.expr, op: ast.cmpop, right: ast.expr
    ) -> Iterator[str]:
        if isinstance(op, (ast.Is, ast.IsNot)):
            return
        if self._runs_user_code(left) or self._runs_user_code(right):
            yield _UNKNOWN_TYPE
        elif isinstance(op, _ORDER):
            if is_dynamic(self._type(left)) or is_dynamic(self._type(right)):
                yield _UNKNOWN_TYPE
            elif self._type(left) in (t.DATETIME, t.TIME):
                yield _MIXED_ZONES
        elif isinstance(op, (ast.In, ast.NotIn)):
            yield from self._of_membership(left, right)

    def _of_membership(self, sought: ast.expr, container: ast.expr) -> Iterator[str]:
        if isinstance(container, ast.Set):
            if not all(map(self._is_hashable, (sought, *container.elts))):
                yield _UNHASHABLE
        elif not isinstance(container, (ast.List, ast.Tuple)):
            match self._type(container), self._type(sought):
                case t.ListType(), _:
                    pass
                case t.DictType(), _ if not self._is_hashable(sought):
                    yield _UNHASHABLE
                case (t.ANY | t.UNKNOWN, _) | (_, t.ANY | t.UNKNOWN):
                    yield _UNKNOWN_TYPE
                case t.BYTES, other if other != t.BYTES:
                    yield "the number may not be a byte"

    def _is_never_zero(self, node: ast.expr) -> bool:
        match node, self._type(node):
            case ast.Constant(value), _:
                return bool(value)
            case ast.UnaryOp(ast.USub() | ast.UAdd(), operand), _:
                return self._is_never_zero(operand)
            case _, t.LiteralType(members):
                return all(members)
        return False

    def _is_hashable(self, node: ast.expr) -> bool:
        type_ = self._type(node)
        plain = isinstance(type_, (t.Basic, t.LiteralType, t.StandardType))
        return plain and not is_dynamic(type_)

    def _runs_user_code(self, node: ast.expr) -> bool:
        """Whether testing or comparing it may call a method of an imported class."""
        match node:
            case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts):
                return any(map(self._runs_user_code, parts))
            case ast.BoolOp(_, parts) | ast.Dict(_, parts):
                return any(map(self._runs_user_code, parts))
        return holds_imported(self._types[node], self._records)


def holds_imported(type_: t.Type, records: Mapping[str, Mapping[str, Field]]) -> bool:
    """Whether a value of the type may have an imported class anywhere in it."""
    todo, seen = [type_], set()
    while todo:
        *_, inner = t.within(todo.pop())
        if inner == t.UNKNOWN or isinstance(inner, t.ImportedType):
            return True
        if isinstance(inner, t.RecordType) and inner not in seen:
            seen.add(inner)
            todo += (field.type for field in records[inner.name].values())
    return False
