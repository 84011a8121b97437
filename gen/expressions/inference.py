"""Checking an expression against the types of the fields, and finding its own type."""

import ast
import math
from collections.abc import Iterator
from contextlib import suppress

from gen.diagnostics.findings import Span
from gen.expressions import operators, standard
from gen.expressions.environment import Environment, EventValues
from gen.expressions.exactness import Exactness
from gen.expressions.narrowing import NotNone, not_none_when
from gen.expressions.rewrites import JoinedLists, YamlConstants
from gen.expressions.syntax import ExpressionError, parse, source
from gen.model import datatypes as t
from gen.model.node import EVENT, Expression, PartTypes

_ALLOWED = (
    "use fields, literals, comparisons, `in`, `is None`, `and`, `or`, `not`, "
    "arithmetic, `len()`, indexes and attributes; put anything more in a body"
)


def check_expression(
    text: str, span: Span, environment: Environment, not_none: NotNone | None = None
) -> Expression:
    """The typed expression. Raises `ExpressionError`.

    `not_none` is what earlier rows have shown not to be None. Where the expression
    relies on that, the test is repeated in it, so that it stands alone for mypy.
    """
    checker = TypeChecker(text, environment, not_none or {})
    tree = checker.tree
    type_ = checker.type_of(tree, {})
    parts, opaque_type = checker.parts(tree, span), None
    tree = checker.finish()
    if any(map(t.is_declared_standard, checker.all_types())):
        with suppress(ExpressionError):
            loose = environment._replace(opaque=True)
            opaque_type = check_expression(text, span, loose, not_none).type
    if tests := checker.assumptions():
        tree = ast.BoolOp(ast.And(), [*tests, tree])
    return Expression(
        text.strip(),
        span,
        tree,
        type_,
        checker.dynamic,
        opaque_type,
        parts,
        checker.types,
    )


class TypeChecker:
    def __init__(
        self, text: str, environment: Environment, from_earlier_rows: NotNone
    ) -> None:
        self.environment, self.from_earlier_rows = environment, from_earlier_rows
        self.assumed: dict[str, ast.expr] = {}  # those of them that were needed
        self.dynamic = False
        self.types = PartTypes()
        self.exactness = Exactness(source(text), self.types)
        tree = parse(text, "the expression", _ALLOWED)
        self.tree: ast.expr = YamlConstants(environment).visit(tree)

    def finish(self) -> ast.expr:
        """The checked tree, changed into the one that is to run."""
        self.exactness.apply()
        if not any(isinstance(node, ast.BinOp) for node in self.types):
            return self.tree
        tree: ast.expr = JoinedLists(self.types).visit(self.tree)
        return tree

    def assumptions(self) -> list[ast.expr]:
        """A test for each thing that it took from earlier rows."""
        return [
            ast.Compare(part, [ast.IsNot()], [ast.Constant(None)])
            for part in self.assumed.values()
        ]

    def all_types(self) -> Iterator[t.Type]:
        return (inner for type_ in self.types.values() for inner in t.within(type_))

    def parts(
        self, node: ast.expr, span: Span
    ) -> tuple[tuple[str | None, Expression], ...]:
        """As in `Expression.parts`."""
        match node:
            case ast.List(items):
                keys: list[object] = [None] * len(items)
            case ast.Dict(written, items):
                keys = [
                    x.value if isinstance(x, ast.Constant) else None for x in written
                ]
            case _:
                return ()
        return tuple(
            (
                key if isinstance(key, str) else None,
                Expression("", span, x, self.types[x], True, None, self.parts(x, span)),
            )
            for key, x in zip(keys, items, strict=True)
        )

    def type_of(self, node: ast.expr, not_none: NotNone) -> t.Type:
        type_ = self._infer(node, not_none)
        type_ = self.types[node] = t.opaque(type_) if self.environment.opaque else type_
        self.dynamic = self.dynamic or operators.is_dynamic(type_)
        return type_

    def _operand(self, node: ast.expr, not_none: NotNone) -> t.Type:
        """The type of an operand that may not be None."""
        type_ = self.type_of(node, not_none)
        if not isinstance(type_, t.OptionalType):
            return type_
        key = ast.dump(node)
        if key not in not_none:
            if key not in self.from_earlier_rows:
                text = ast.unparse(node)
                help = f"test it first: `{text} is not None and ...`"
                raise ExpressionError(f"`{text}` may be None here", help, node)
            self.assumed[key] = node
        return type_.inner

    def _infer(self, node: ast.expr, not_none: NotNone) -> t.Type:
        match node:
            case ast.Constant(value):
                return _constant(value, node)
            case ast.Name(name):
                return self._name(name, node)
            case ast.Attribute(ast.Name(base), name) if self._is_the_event(base):
                return self._event_value(name, node)
            case ast.Attribute(base, name):
                return self._attribute(self._operand(base, not_none), name, node)
            case ast.Subscript(base, ast.Slice(lower, upper, step)):
                bounds = [self._operand(x, not_none) for x in (lower, upper, step) if x]
                return operators.sliced(self._operand(base, not_none), bounds, node)
            case ast.Subscript(base, index):
                types = self._operand(base, not_none), self._operand(index, not_none)
                return operators.indexed(*types, node)
            case ast.Call(ast.Name("len"), [argument], []):
                return operators.length(self._operand(argument, not_none), node)
            case ast.UnaryOp(ast.Not(), operand):
                self.type_of(operand, not_none)
                return t.BOOL
            case ast.UnaryOp(ast.USub() | ast.UAdd(), operand):
                return operators.signed(self._operand(operand, not_none), node)
            case ast.BinOp(left, _, right):
                for operand in (left, right):
                    self._operand(operand, not_none)
                one, other = map(t.required, self._side_by_side(left, right))
                return operators.arithmetic(one, other, node)
            case ast.BoolOp(op, parts):
                found = []
                for part in parts:
                    found.append(self.type_of(part, not_none))
                    not_none = {
                        **not_none,
                        **not_none_when(part, isinstance(op, ast.And)),
                    }
                return t.BOOL if all(x == t.BOOL for x in found) else t.UNKNOWN
            case ast.Compare(left, ops, rights):
                for comparison, right in zip(ops, rights, strict=True):
                    self._compare(left, comparison, right, not_none)
                    left = right
                return t.BOOL
            case ast.List(items):
                return t.ListType(self._common_type(items, not_none))
            case ast.Dict(keys, values) if all(keys):
                key = self._common_type([key for key in keys if key], not_none)
                return t.DictType(key, self._common_type(values, not_none))
        raise ExpressionError("this is not allowed in an expression", _ALLOWED, node)

    def _side_by_side(self, left: ast.expr, right: ast.expr) -> tuple[t.Type, t.Type]:
        """The types of two checked operands, once a written number is made exact."""
        beside, types = self.exactness.beside, self.types
        return beside(left, types[right]), beside(right, types[left])

    def _common_type(self, nodes: list[ast.expr], not_none: NotNone) -> t.Type:
        types = [self.type_of(node, not_none) for node in nodes]
        literals = [x for x in types if isinstance(x, t.LiteralType)]
        if types and len(literals) == len(types):
            return t.LiteralType(tuple(m for x in literals for m in x.members))
        return types[0] if len(set(types)) == 1 else t.UNKNOWN

    def _name(self, name: str, node: ast.expr) -> t.Type:
        fields, variables = self.environment.fields, self.environment.variables
        if name in variables:
            return variables[name]
        if name in fields:
            return fields[name].type
        if not self.environment.complete:
            return t.UNKNOWN
        otherwise = "add it under `state`, or quote it if it is text"
        if name == EVENT and self.environment.event is not None:
            message = "an event is read one value at a time"
            raise ExpressionError(message, "write `event.NAME`", node)
        if name == EVENT:
            otherwise = "only a row of `on` has an event: `set` a field there"
        if name == "state":
            otherwise = "name the field alone, without `state.`"
        help = self.environment.suggest(name, fields, otherwise)
        raise ExpressionError(
            f"there is no field `{name}`", help, node, "unknown-field"
        )

    def _is_the_event(self, name: str) -> bool:
        has_event = self.environment.event is not None
        return name == EVENT and has_event and name not in self.environment.fields

    def _event_value(self, name: str, node: ast.expr) -> t.Type:
        event = self.environment.event
        assert event is not None
        if event.values and name in event.values:
            return event.values[name].type
        if not event.complete:
            return t.UNKNOWN
        help = f"declare it: `events: {{{event.name}: {{{name}: TYPE}}}}`"
        if event.values is None:
            message = (
                f"`events` does not declare `{event.name}`, so it has no values to read"
            )
        else:
            message = f"the event `{event.name}` has no value `{name}`"
            help = self.environment.suggest(name, event.values, help)
        raise ExpressionError(message, help, node, "unknown-field")

    def _attribute(self, base: t.Type, name: str, node: ast.expr) -> t.Type:
        if name.startswith("_"):
            raise ExpressionError("an attribute may not start with `_`", _ALLOWED, node)
        if base == t.UNKNOWN or isinstance(base, t.ImportedType):
            return t.UNKNOWN
        records = self.environment.records
        fields = standard.ATTRIBUTES.get(base, {})
        if isinstance(base, t.RecordType):
            fields = {key: field.type for key, field in records[base.name].items()}
        if name in fields:
            return fields[name]
        index = f"for a dict's key, write `['{name}']`"
        help = self.environment.suggest(
            name, fields, "check its fields" if fields else index
        )
        match node, self.environment.event:
            case ast.Attribute(ast.Name(owner)), EventValues(
                values=values
            ) if owner == EVENT and name in (values or ()):
                help = "the field `event` hides the event's values: rename the field"
        raise ExpressionError(f"{t.widen(base)} has no attribute `{name}`", help, node)

    def _compare(
        self, left: ast.expr, op: ast.cmpop, right: ast.expr, not_none: NotNone
    ) -> None:
        if isinstance(op, (ast.Lt, ast.LtE, ast.Gt, ast.GtE)):
            types = self._operand(left, not_none), self._operand(right, not_none)
            operators.check_order(*types, right)
            self._side_by_side(left, right)
        elif not isinstance(op, (ast.In, ast.NotIn)):
            singleton = isinstance(right, ast.Constant) and (
                right.value is None or isinstance(right.value, bool)
            )
            if isinstance(op, (ast.Is, ast.IsNot)) and not singleton:
                raise ExpressionError("`is` compares only with None", "use `==`", right)
            types = self.type_of(left, not_none), self.type_of(right, not_none)
            operators.check_equality(*types, right)
            self._side_by_side(left, right)
        elif isinstance(right, (ast.List, ast.Tuple, ast.Set)):
            sought = self.type_of(left, not_none)
            for item in right.elts:
                operators.check_equality(sought, self.type_of(item, not_none), item)
                self._side_by_side(left, item)
        else:
            container = self._operand(right, not_none)
            type_of = self._operand if t.widen(container) == t.STR else self.type_of
            operators.check_membership(type_of(left, not_none), container, left)
            held = container.item if isinstance(container, t.ListType) else container
            self.exactness.beside(left, held)


def _constant(value: object, node: ast.expr) -> t.Type:
    if value is None or isinstance(value, bool):
        return t.NONE if value is None else t.BOOL
    if isinstance(value, str) or (isinstance(value, int) and value.bit_length() < 2000):
        return t.LiteralType((value,))
    if isinstance(value, float) and math.isfinite(value):
        return t.FLOAT
    raise ExpressionError(
        "this literal is not allowed", "use text, a number or None", node
    )
