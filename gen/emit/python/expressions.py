"""A checked expression as Python source. It is written from its tree, not its text."""

import ast
import copy
from decimal import Decimal

from gen.emit.python.quoting import constant, string
from gen.emit.python.scope import Scope
from gen.model import datatypes as t
from gen.model.node import Expression, WrittenNumber


def expression(value: Expression, scope: Scope, variable: str | None = None) -> str:
    """`variable` is the one name in it that is not a field: `item` or `event`."""
    return ast.unparse(_Rewriter(scope, variable).visit(copy.deepcopy(value.tree)))


def condition(value: Expression, scope: Scope, variable: str | None) -> str:
    text = expression(value, scope, variable)
    surely_bool = value.type == t.BOOL and not value.dynamic
    return text if surely_bool else f"{scope['bool']}({text})"


class _Rewriter(ast.NodeTransformer):
    def __init__(self, scope: Scope, variable: str | None) -> None:
        self.scope, self.variable = scope, variable

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id == self.variable:
            return node
        return ast.Attribute(ast.Name("state"), node.id)

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        # `unparse` writes a name as it is, so this is quoted like all other text.
        value: object = node.value
        if isinstance(value, WrittenNumber):
            number = self.scope.from_classes("numbers", "number")
            return ast.Name(f"{number}({string(value.digits)})")
        if isinstance(value, Decimal):
            digits = str(value) if str(value).isdigit() else string(str(value))
            return ast.Name(f"{self.scope['Decimal']}({digits})")
        return ast.Name(constant(value))

    def visit_Set(self, node: ast.Set) -> ast.AST:
        # A `WrittenNumber` has no hash, since it equals two numbers.
        constants = (x for x in ast.walk(node) if isinstance(x, ast.Constant))
        values: list[object] = [x.value for x in constants]
        unhashable = any(isinstance(value, WrittenNumber) for value in values)
        return self.generic_visit(ast.Tuple(node.elts) if unhashable else node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        return ast.Call(ast.Name(self.scope["len"]), [self.visit(node.args[0])], [])

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        match node:
            case ast.Compare(_, [ast.Eq() | ast.NotEq() as op], [ast.Constant(None)]):
                node.ops = [ast.Is() if isinstance(op, ast.Eq) else ast.IsNot()]
        return self.generic_visit(node)
