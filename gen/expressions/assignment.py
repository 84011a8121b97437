"""Checking an expression against the field that it is assigned to."""

import ast
from collections.abc import Collection
from typing import NamedTuple

from gen.diagnostics.findings import Span
from gen.expressions.environment import Environment
from gen.expressions.fitting import Fit, fit, item_of, key_of
from gen.expressions.inference import TypeChecker
from gen.expressions.narrowing import NotNone
from gen.expressions.raising import Hazard, Hazards
from gen.expressions.syntax import ExpressionError
from gen.model import datatypes as t
from gen.model.graph import Field
from gen.model.node import Expression
from gen.names import listing, suggest


class Assigned(NamedTuple):
    value: Expression
    hazard: Hazard | None  # how it could raise, or give what the field refuses


def check_assignment(
    field: Field,
    text: str,
    span: Span,
    environment: Environment,
    not_none: NotNone,
    zoned: Collection[str],
) -> Assigned:
    """Raises `ExpressionError`, also if a part of the value can never fit the field.

    `zoned` names the fields that refuse a datetime with no time zone.
    """
    checker = TypeChecker(text, environment, not_none)
    tree = checker.tree
    type_ = checker.type_of(tree, {})
    fitter = _Fitter(checker, field.name, zoned)
    fitter.check(tree, field.type)
    hazard = Hazards(checker.types, environment.records).first(tree) or fitter.hazard
    tree = checker.finish()
    if tests := checker.assumptions():
        # They hold already. They are repeated so that the value stands alone for mypy.
        test = ast.BoolOp(ast.And(), tests) if tests[1:] else tests[0]
        tree = ast.IfExp(test, tree, ast.Constant(None))
    return Assigned(
        Expression(
            text.strip(), span, tree, type_, checker.dynamic, types=checker.types
        ),
        hazard,
    )


class _Fitter:
    """Goes through a written list, a written dict or an `or` part by part."""

    def __init__(self, checker: TypeChecker, name: str, zoned: Collection[str]) -> None:
        self.checker, self.name, self.zoned = checker, name, zoned
        self.hazard: Hazard | None = None

    def check(self, node: ast.expr, target: t.Type, if_true: bool = False) -> None:
        """With `if_true` only a true value is assigned, as on the left of an `or`."""
        shape = t.required(target)
        match node, shape:
            case ast.BoolOp(ast.Or(), [*firsts, last]), _:
                for part in firsts:
                    self.check(part, target, True)
                self.check(last, target, if_true)
            case ast.BoolOp(_, parts), _:
                for part in parts[-1:] if if_true else parts:
                    self.check(part, target, if_true)
            case ast.List(items), t.ListType() | t.ANY:
                for item in items:
                    self.check(item, item_of(shape))
            case ast.BinOp(left, _, right), t.ListType() | t.ANY if isinstance(
                self.checker.types[node], t.ListType
            ):
                self.check(left, shape, True)
                self.check(right, shape, True)
            case ast.Dict(keys, values), t.DictType() | t.ANY:
                for key, value in zip(filter(None, keys), values, strict=True):
                    self.check(key, key_of(shape))
                    self.check(value, item_of(shape))
            case ast.Dict(), t.RecordType():
                self._record(node, shape)
            case ast.Constant(float()), t.ANY:  # it is finite, as JSON needs
                pass
            case _:
                self._whole(node, target, if_true)

    def _whole(self, node: ast.expr, target: t.Type, if_true: bool) -> None:
        source = self.checker.types[node]
        match node:
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number))) if source == t.INT:
                source = t.LiteralType((-number,))
        if t.required(target) == t.DECIMAL:
            source = self.checker.exactness.beside(node, target)
        if if_true or ast.dump(node) in self.checker.from_earlier_rows:
            source = t.required(source)
        found = fit(source, target)
        if found == Fit.NEVER:
            raise self._misfit(node, source, target)
        if found == Fit.SOMETIMES:
            why = f"`{self.name}` takes {target} here, and the value may be another"
            if fit(t.required(source), target) == Fit.ALWAYS:
                why = f"it may be None, which `{self.name}` refuses"
            self.hazard = self.hazard or Hazard(node, why)
        elif self.name in self.zoned and source != t.NONE and not self._has_zone(node):
            why = f"it may have no time zone, which `{self.name}` needs for `until`"
            self.hazard = self.hazard or Hazard(node, why)

    def _has_zone(self, node: ast.expr) -> bool:
        if isinstance(node, ast.BinOp):  # a datetime and a timedelta
            return self._has_zone(node.left) or self._has_zone(node.right)
        return isinstance(node, ast.Name) and node.id in self.zoned

    def _misfit(
        self, node: ast.expr, source: t.Type, target: t.Type
    ) -> ExpressionError:
        got, help = str(t.widen(source)), "change the value, or the type of the field"
        match node, t.required(target):
            case ast.Constant(None), _:
                help = f"make the type `{target} | None`"
            case ast.Constant(value), t.LiteralType(members):
                got, texts = repr(value), list(map(str, members))
                help = suggest(str(value), texts, f"use {listing(texts, 'or')}")
            case _, t.DECIMAL if source == t.FLOAT:
                help = "make both fields Decimal: only a written number is exact"
        return ExpressionError(
            f"`{self.name}` takes {target} here, not {got}", help, node
        )

    def _record(self, node: ast.Dict, record: t.RecordType) -> None:
        fields = self.checker.environment.records[record.name]
        given = set()
        for key, value in zip(node.keys, node.values, strict=True):
            name = key.value if isinstance(key, ast.Constant) else None
            if not isinstance(name, str) or name not in fields:
                message = f"this is not the name of a field of {record}"
                help = f"write one of {listing(list(fields), 'or')}, in quotes"
                raise ExpressionError(message, help, key)
            given.add(name)
            self.check(value, fields[name].type)
        if lacking := [
            k for k, x in fields.items() if not x.default and k not in given
        ]:
            message = f"this lacks the {listing(lacking)} of {record}"
            raise ExpressionError(message, "give each field that has no default", node)
