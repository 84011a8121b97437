"""Which optional values a condition shows not to be None."""

import ast
from collections.abc import Mapping

# Parts of the state, such as `order.total`, keyed by `ast.dump` of their tree.
NotNone = Mapping[str, ast.expr]


def not_none_when(node: ast.expr, outcome: bool) -> NotNone:
    """What is not None, given that the expression came out true, or false."""
    match node:
        case ast.UnaryOp(ast.Not(), inner):
            return not_none_when(inner, not outcome)
        case ast.BoolOp(op, parts) if isinstance(op, ast.And) == outcome:
            return {k: v for p in parts for k, v in not_none_when(p, outcome).items()}
        case ast.Compare(left, [op], [ast.Constant(None)]):
            shown = isinstance(op, (ast.IsNot, ast.NotEq)) == outcome
            return {ast.dump(left): left} if shown else {}
        case ast.Name() | ast.Attribute() | ast.Subscript() if outcome:
            return {ast.dump(node): node}
    return {}
