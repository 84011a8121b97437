"""Making a number exact where it is written beside a `Decimal`."""

import ast
from collections.abc import Mapping
from decimal import Decimal

from gen.model import datatypes as t
from gen.model.node import WrittenNumber


class Exactness:
    """Notes which numbers to change while an expression is checked, then changes them."""

    def __init__(self, source: str, types: Mapping[ast.expr, t.Type]) -> None:
        self._source, self._types = source, types
        self._exact: list[ast.expr] = []
        self._beside_unknown: list[ast.expr] = []

    def beside(self, node: ast.expr, other: t.Type) -> t.Type:
        """The type of an operand, given the type of what it meets."""
        other, own = t.required(other), t.required(self._types[node])
        match node, other:
            case _, t.DECIMAL if own == t.FLOAT and self._can_be_exact(node):
                self._exact.append(node)
                return t.DECIMAL
            case _, t.UNKNOWN | t.ImportedType() if own == t.FLOAT:
                self._beside_unknown.append(node)
            case (ast.List(items), t.ListType(item)) | (
                ast.Dict(_, items),
                t.DictType(_, item),
            ):
                for part in items:
                    self.beside(part, item)
        return self._types[node]

    def _can_be_exact(self, node: ast.expr) -> bool:
        """Whether it is made of written numbers and whole ones alone."""
        match node:
            case ast.Constant():
                return True
            case ast.UnaryOp(ast.USub() | ast.UAdd(), operand):
                return self._can_be_exact(operand)
            case ast.BinOp(left, _, right):
                return self._can_be_exact(left) and self._can_be_exact(right)
        return t.widen(t.required(self._types[node])) in (t.INT, t.BOOL)

    def apply(self) -> None:
        for node in self._exact:
            self._make_exact(node)
        # Only an imported class, or a Decimal itself, can hide a Decimal.
        if any(_may_hide_decimal(type_) for type_ in self._types.values()):
            for node in self._beside_unknown:
                self._leave_open(node)

    def _make_exact(self, node: ast.expr) -> None:
        if self._types.get(node) != t.FLOAT:
            return
        match node:
            case ast.Constant(float()):
                _set(node, Decimal(self._digits(node)))
            case ast.UnaryOp(_, operand):
                self._make_exact(operand)
            case ast.BinOp(left, _, right) if left in self._types:
                self._make_exact(left)
                self._make_exact(right)
                if t.FLOAT not in (self._types[left], self._types[right]):  # `n / 3`
                    node.left = _as_decimal(left)

    def _leave_open(self, node: ast.expr) -> None:
        match node:
            case ast.Constant(float()):
                _set(node, WrittenNumber(self._digits(node)))
            case ast.UnaryOp(_, ast.Constant(float()) as operand):
                self._leave_open(operand)

    def _digits(self, node: ast.expr) -> str:
        return str(Decimal(ast.get_source_segment(self._source, node) or ""))


def _as_decimal(whole: ast.expr) -> ast.expr:
    match whole:
        case ast.Constant(int(number)):
            return _set(whole, Decimal(number))
    return ast.BinOp(_set(ast.Constant(1), Decimal(1)), ast.Mult(), whole)


def _set(node: ast.Constant, value: object) -> ast.Constant:
    vars(node)["value"] = value  # not among the classes that Python's own parser gives
    return node


def _may_hide_decimal(type_: t.Type) -> bool:
    return any(x == t.DECIMAL or isinstance(x, t.ImportedType) for x in t.within(type_))
