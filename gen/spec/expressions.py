"""Conditions and `input` values: a small part of Python, checked against the fields."""

import ast
import math
from collections.abc import Mapping

from gen.model import datatypes as t
from gen.model.node import Expression
from gen.spec import operators
from gen.spec.document import Scalar, Value
from gen.spec.fields import Data
from gen.spec.python_syntax import Fault, parse
from gen.spec.values import Reader

_ALLOWED = (
    "use fields, literals, comparisons, `in`, `is None`, `and`, `or`, `not`, "
    "arithmetic, `len()`, indexes and attributes; put anything more in a body"
)
_YAML_WORDS = {"true": True, "false": False, "null": None}

# The parts of the state known not to be None, by the dump of their tree.
Present = Mapping[str, ast.expr]


def read_expression(
    reader: Reader,
    value: Value,
    data: Data,
    item: t.Type | None = None,
    present: Present | None = None,
) -> Expression:
    """The expression, or after a finding a stand-in for it.

    `present` is what earlier rows have shown not to be None. Where the expression
    relies on that, the test is repeated in it, so that it stands alone for mypy.
    """
    stand_in = Expression("?", value.span, ast.Constant(True), t.UNKNOWN, True)
    if not isinstance(value, Scalar) or not value.text.strip():
        message = "an expression is expected here"
        reader.report("bad-condition", value.span, message, "write one, in quotes")
        return stand_in
    checker = _Checker(reader, data, item, present or {})
    try:
        tree = parse(value.text, "the expression", _ALLOWED)
        tree = _Words(checker).visit(tree)
        type_ = checker.type_of(tree, {})
    except Fault as fault:
        fault.report(reader, "bad-condition", value)
        return stand_in
    if checker.relied:
        none = [ast.Constant(None)]
        tests = [
            ast.Compare(x, [ast.IsNot()], [*none]) for x in checker.relied.values()
        ]
        tree = ast.BoolOp(ast.And(), [*tests, tree])
    return Expression(value.text.strip(), value.span, tree, type_, checker.dynamic)


def present_when(node: ast.expr, outcome: bool) -> Present:
    """What is not None, given that the expression came out true, or false."""
    match node:
        case ast.UnaryOp(ast.Not(), inner):
            return present_when(inner, not outcome)
        case ast.BoolOp(op, parts) if isinstance(op, ast.And) == outcome:
            return {k: v for p in parts for k, v in present_when(p, outcome).items()}
        case ast.Compare(left, [op], [ast.Constant(None)]):
            shown = isinstance(op, (ast.IsNot, ast.NotEq)) == outcome
            return {ast.dump(left): left} if shown else {}
        case ast.Name() | ast.Attribute() | ast.Subscript() if outcome:
            return {ast.dump(node): node}
    return {}


class _Checker:
    def __init__(
        self, reader: Reader, data: Data, item: t.Type | None, earlier: Present
    ) -> None:
        self.reader, self.data, self.item, self.earlier = reader, data, item, earlier
        self.relied: dict[str, ast.expr] = {}
        self.dynamic = False

    def type_of(self, node: ast.expr, present: Present) -> t.Type:
        type_ = self._infer(node, present)
        self.dynamic = self.dynamic or operators.is_dynamic(type_)
        return type_

    def _value(self, node: ast.expr, present: Present) -> t.Type:
        """The type of an operand that may not be None."""
        type_ = self.type_of(node, present)
        if not isinstance(type_, t.OptionalType):
            return type_
        key = ast.dump(node)
        if key not in present:
            if key not in self.earlier:
                text = ast.unparse(node)
                help = f"test it first: `{text} is not None and ...`"
                raise Fault(f"`{text}` may be None here", help, node)
            self.relied[key] = node
        return type_.inner

    def _infer(self, node: ast.expr, present: Present) -> t.Type:
        match node:
            case ast.Constant(value):
                return _constant(value, node)
            case ast.Name(name):
                return self._name(name, node)
            case ast.Attribute(base, name):
                return self._attribute(self._value(base, present), name, node)
            case ast.Subscript(base, ast.Slice(lower, upper, step)):
                bounds = [self._value(x, present) for x in (lower, upper, step) if x]
                return operators.sliced(self._value(base, present), bounds, node)
            case ast.Subscript(base, index):
                types = self._value(base, present), self._value(index, present)
                return operators.indexed(*types, node)
            case ast.Call(ast.Name("len"), [argument], []):
                return operators.length(self._value(argument, present), node)
            case ast.UnaryOp(ast.Not(), operand):
                self.type_of(operand, present)
                return t.BOOL
            case ast.UnaryOp(ast.USub() | ast.UAdd(), operand):
                return operators.signed(self._value(operand, present), node)
            case ast.BinOp(left, _, right):
                types = self._value(left, present), self._value(right, present)
                return operators.arithmetic(*types, node)
            case ast.BoolOp(op, parts):
                found = []
                for part in parts:
                    found.append(self.type_of(part, present))
                    present = {**present, **present_when(part, isinstance(op, ast.And))}
                return t.BOOL if all(x == t.BOOL for x in found) else t.UNKNOWN
            case ast.Compare(left, ops, rights):
                for comparison, right in zip(ops, rights, strict=True):
                    self._compare(left, comparison, right, present)
                    left = right
                return t.BOOL
            case ast.List(items):
                return t.ListType(self._common(items, present))
            case ast.Dict(keys, values) if all(keys):
                key = self._common([key for key in keys if key], present)
                return t.DictType(key, self._common(values, present))
        raise Fault("this is not allowed in an expression", _ALLOWED, node)

    def _common(self, nodes: list[ast.expr], present: Present) -> t.Type:
        types = [self.type_of(node, present) for node in nodes]
        literals = [x for x in types if isinstance(x, t.LiteralType)]
        if types and len(literals) == len(types):
            return t.LiteralType(tuple(m for x in literals for m in x.members))
        return types[0] if len(set(types)) == 1 else t.UNKNOWN

    def _name(self, name: str, node: ast.expr) -> t.Type:
        if name == "item" and self.item is not None:
            return self.item
        if name in self.data.fields:
            return self.data.fields[name].type
        if "state" in self.reader.unread:
            return t.UNKNOWN
        otherwise = "add it under `state`, or quote it if it is text"
        if name == "state":
            otherwise = "name the field alone, without `state.`"
        help = self.reader.suggest(name, self.data.fields, otherwise)
        raise Fault(f"there is no field `{name}`", help, node, "unknown-field")

    def _attribute(self, base: t.Type, name: str, node: ast.expr) -> t.Type:
        if name.startswith("_"):
            raise Fault("an attribute may not start with `_`", _ALLOWED, node)
        if base == t.UNKNOWN or isinstance(base, t.ImportedType):
            return t.UNKNOWN
        fields = self.data.records[base.name] if isinstance(base, t.RecordType) else {}
        if name in fields:
            return fields[name].type
        index = f"for a dict's key, write `['{name}']`"
        help = self.reader.suggest(
            name, fields, "check its fields" if fields else index
        )
        raise Fault(f"{t.widen(base)} has no attribute `{name}`", help, node)

    def _compare(
        self, left: ast.expr, op: ast.cmpop, right: ast.expr, present: Present
    ) -> None:
        if isinstance(op, (ast.Lt, ast.LtE, ast.Gt, ast.GtE)):
            types = self._value(left, present), self._value(right, present)
            operators.check_order(*types, right)
        elif not isinstance(op, (ast.In, ast.NotIn)):
            singleton = isinstance(right, ast.Constant) and (
                right.value is None or isinstance(right.value, bool)
            )
            if isinstance(op, (ast.Is, ast.IsNot)) and not singleton:
                raise Fault("`is` compares only with None", "use `==`", right)
            types = self.type_of(left, present), self.type_of(right, present)
            operators.check_equality(*types, right)
        elif isinstance(right, (ast.List, ast.Tuple, ast.Set)):
            sought = self.type_of(left, present)
            for item in right.elts:
                operators.check_equality(sought, self.type_of(item, present), item)
        else:
            container = self._value(right, present)
            look = self._value if t.widen(container) == t.STR else self.type_of
            operators.check_membership(look(left, present), container, left)


class _Words(ast.NodeTransformer):
    """Reads YAML's `true`, `false` and `null` as Python's, unless a field is so named."""

    def __init__(self, checker: _Checker) -> None:
        self.fields = checker.data.fields

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in _YAML_WORDS and node.id not in self.fields:
            return ast.copy_location(ast.Constant(_YAML_WORDS[node.id]), node)
        return node


def _constant(value: object, node: ast.expr) -> t.Type:
    if value is None or isinstance(value, bool):
        return t.NONE if value is None else t.BOOL
    if isinstance(value, str) or (isinstance(value, int) and value.bit_length() < 2000):
        return t.LiteralType((value,))
    if isinstance(value, float) and math.isfinite(value):
        return t.FLOAT
    raise Fault("this literal is not allowed", "use text, a number or None", node)
