"""Changes between an expression as it is written and the Python that runs."""

import ast
from collections.abc import Mapping

from gen.expressions.environment import Environment
from gen.model import datatypes as t

_YAML_CONSTANTS = {"true": True, "false": False, "null": None}


class YamlConstants(ast.NodeTransformer):
    """Reads YAML's `true`, `false` and `null` as Python's, unless a field is so named."""

    def __init__(self, environment: Environment) -> None:
        self.fields = environment.fields

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in _YAML_CONSTANTS and node.id not in self.fields:
            return ast.copy_location(ast.Constant(_YAML_CONSTANTS[node.id]), node)
        return node


class JoinedLists(ast.NodeTransformer):
    """Writes `a + [x]` as `[*a, x]`, since to mypy a list field is only a `Sequence`."""

    def __init__(self, types: Mapping[ast.expr, t.Type]) -> None:
        self.types = types

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(self.types.get(node), t.ListType):
            return node
        items: list[ast.expr] = []
        for side in (node.left, node.right):
            items += side.elts if isinstance(side, ast.List) else [ast.Starred(side)]
        return ast.List(items)
