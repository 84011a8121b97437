"""An expression of the spec as formulas: what it gives, and whether it raises."""

import ast
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from gen.analysis.values import operations, terms
from gen.analysis.values.budget import OutOfWork
from gen.analysis.values.state import State, Value
from gen.analysis.values.terms import Term, all_of, any_of, negated
from gen.analysis.values.unknowns import Unknowns
from gen.expressions.raising import Hazards
from gen.model import datatypes as t
from gen.model.node import Expression, PartTypes

# Past these, the whole of an expression is assumed.
_MOST_PARTS, _MOST_DEPTH = 20_000, 80


class Result(NamedTuple):
    value: Value
    raises: Term = False


class Test(NamedTuple):
    is_true: Term
    raises: Term = False

    @property
    def holds(self) -> Term:
        return all_of(negated(self.raises), self.is_true)

    @property
    def fails(self) -> Term:
        """It gives false, without raising."""
        return all_of(negated(self.raises), negated(self.is_true))


class Translator:
    def __init__(self, state: State) -> None:
        self.state = state
        self.unknowns = Unknowns(state)
        self.uses_decimal_arithmetic = False

    def test(
        self,
        expression: Expression,
        event: str | None = None,
        written: Mapping[str, Value] = {},
    ) -> Test:
        """`written` are values that it sees in place of those fields."""
        with suppress(OutOfWork):
            test = _Reading(self, expression.types, event, written).test(
                expression.tree
            )
            if _is_small(*test):
                return test
        return Test(terms.assumed_flag(), terms.assumed_flag())

    def result(self, expression: Expression, event: str | None) -> Result:
        with suppress(OutOfWork):
            found = _Reading(self, expression.types, event, {}).result(expression.tree)
            if _is_small(found.raises, *found.value.parts()):
                return found
        return Result(Value(t.UNKNOWN, terms.assumed_flag()), terms.assumed_flag())


class _Reading:
    def __init__(
        self,
        translator: Translator,
        types: PartTypes,
        event: str | None,
        written: Mapping[str, Value],
    ) -> None:
        self.translator, self.state = translator, translator.state
        self.unknowns = translator.unknowns
        self.types, self.event, self.written = types, event, written
        self.graph = translator.state.graph
        self.error_field = self.graph.error_field and self.graph.error_field.name

    def test(self, node: ast.expr) -> Test:
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                is_true, raises = self.test(operand)
                return Test(negated(is_true), raises)
            case ast.BoolOp(op, parts):
                return _in_turn([self.test(x) for x in parts], isinstance(op, ast.And))
            case ast.Compare(first, ops, others):
                pairs = zip(ops, pairwise([first, *others]), strict=True)
                return _in_turn([self._compare(a, op, b) for op, (a, b) in pairs], True)
        value, raises = self.result(node)
        is_true, can_raise = self._truth(node, value)
        return Test(is_true, any_of(raises, can_raise))

    def _truth(self, node: ast.expr, value: Value) -> Test:
        is_true, raises = operations.truth(value), False
        if is_true is None:
            is_true = self._unknown_flag(node, "truth")
            raises = value.type == t.UNKNOWN or isinstance(value.type, t.ImportedType)
        there = negated(value.none)
        can_raise = raises and all_of(there, self._unknown_flag(node, "truth raises"))
        return Test(all_of(there, is_true), can_raise)

    def result(self, node: ast.expr) -> Result:
        match node:
            case ast.Constant():
                return Result(self.state.constant(node.value))
            case ast.Name(name) if name != self.error_field:
                return Result(self.written.get(name) or self.state.fields[name])
            case ast.Attribute(ast.Name(base), name) if base not in self.graph.fields:
                return Result(self.state.events[self.event or ""][name])
            case ast.UnaryOp(ast.Not()) | ast.Compare():
                is_true, raises = self.test(node)
                # An imported class may answer a comparison with anything.
                if isinstance(node, ast.Compare) and not self.unknowns.reads_plain_data(
                    node, self.event
                ):
                    return Result(self._unknown(node, "value", t.UNKNOWN), raises)
                return Result(Value(t.BOOL, number=is_true), raises)
            case ast.BoolOp():
                return self._first_that_settles(node)
            case ast.IfExp():  # its test is one that earlier rows have passed
                return self.result(node.body)
        parts = [self.result(part) for part in _operands(node)]
        values = [part.value for part in parts]
        value, raises = self._operation(node, values) or self._not_modelled(node)
        # `a and b` may be None where its type does not say so.
        nones = (x.none for x in _not_optional(node, values))
        return Result(value, any_of(*(part.raises for part in parts), *nones, raises))

    def _first_that_settles(self, node: ast.BoolOp) -> Result:
        is_and = isinstance(node.op, ast.And)
        last, raises = self.result(node.values[-1])
        value: Value | None = last
        for part in reversed(node.values[:-1]):
            own = self.result(part)
            is_true, can_raise = self._truth(part, own.value)
            goes_on = is_true if is_and else negated(is_true)
            value = value and operations.either(goes_on, value, own.value)
            raises = any_of(own.raises, can_raise, all_of(goes_on, raises))
        return Result(value or self._unknown(node, "value", t.UNKNOWN), raises)

    def _operation(self, node: ast.expr, values: list[Value]) -> Result | None:
        match node, values:
            case ast.Attribute(_, name), [base] if name in base.fields and isinstance(
                base.type, t.RecordType
            ):
                return Result(base.fields[name])
            case ast.Call(), [value] if value.size is not None:
                return Result(Value(t.INT, number=value.size))
            case ast.UnaryOp(op), [value]:
                if value.type == t.FLOAT and value.number is not None:
                    sign = -1 if isinstance(op, ast.USub) else 1
                    return Result(
                        value._replace(number=terms.times(sign, value.number))
                    )
                zero = Value(t.INT if value.type == t.BOOL else value.type, number=0)
                adds = ast.Sub() if isinstance(op, ast.USub) else ast.Add()
                found = operations.arithmetic(zero, adds, value)
                return found and Result(*found)
            case ast.BinOp(), [left, right]:
                return self._arithmetic(node, left, right)
            case ast.List(items), _:
                sizes = [
                    value.size if isinstance(item, ast.Starred) else 1
                    for item, value in zip(items, values, strict=True)
                ]
                known = [size for size in sizes if size is not None]
                size = terms.total(*known) if known == sizes else None
                return Result(Value(t.ListType(t.UNKNOWN), size=size))
            case ast.Dict(keys), _:
                names = [x.value if isinstance(x, ast.Constant) else x for x in keys]
                pairs = zip(names, values[len(keys) :], strict=True)
                fields = {k: value for k, value in pairs if isinstance(k, str)}
                if all(isinstance(name, str) for name in names):
                    type_ = t.DictType(t.STR, t.UNKNOWN)
                    return Result(Value(type_, size=len(fields), fields=fields))
            case ast.Subscript(), [base, *indexes]:
                return self._part_of(node, base, indexes)
        return None

    def _arithmetic(self, node: ast.BinOp, left: Value, right: Value) -> Result:
        types = {left.type, right.type}
        is_decimal = t.DECIMAL in types and types <= {t.DECIMAL, t.INT, t.BOOL}
        self.translator.uses_decimal_arithmetic |= is_decimal
        if found := operations.arithmetic(left, node.op, right):
            if not self.unknowns.compounds(node):
                return Result(*found)
            return Result(self._unknown(node, "value", found[0].type))
        type_ = t.DECIMAL if is_decimal else self.types[node]
        # A float that is worked out may be NaN, which is in no order with any number.
        value = (
            Value(type_) if type_ == t.FLOAT else self._unknown(node, "value", type_)
        )
        if types == {t.STR} and left.size is not None and right.size is not None:
            return Result(value._replace(size=terms.total(left.size, right.size)))
        if is_decimal or (_fits_a_float(left) and _fits_a_float(right)):
            if isinstance(node.op, (ast.Add, ast.Sub, ast.Mult)):
                return Result(value)
            divisor = operations.number(right)
            if isinstance(node.op, ast.Div) and divisor is not None:
                return Result(value, terms.equal(divisor, 0))
        return Result(value, self._unknown_flag(node, "raises"))

    def _part_of(
        self, node: ast.Subscript, base: Value, indexes: list[Value]
    ) -> Result | None:
        if isinstance(cut := node.slice, ast.Slice):
            bounds = [x.number for x in indexes if x.type == t.INT and x.none is False]
            exact = len(bounds) == len(indexes) and None not in bounds and not cut.step
            if not (exact and isinstance(base.type, t.ListType)) or base.size is None:
                return None
            lower, upper = (
                bounds.pop(0) if x else None for x in (cut.lower, cut.upper)
            )
            size = operations.size_of_slice(base.size, lower, upper)
            return Result(Value(base.type, size=size))
        raises = operations.is_outside(base, indexes[0])
        if isinstance(base.type, t.DictType):
            raises = negated(self._compare(node.slice, ast.In(), node.value).holds)
        if raises is None:
            return None
        return Result(self._unknown(node, "value", self.types[node]), raises)

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Test:
        if (opposite := _OPPOSITES.get(type(op))) is not None:
            is_true, raises = self._compare(left, opposite(), right)
            return Test(negated(is_true), raises)
        whole, one = ast.Compare(left, [op], [right]), self.result(left)
        listed = isinstance(op, ast.In) and isinstance(right, _WRITTEN_OUT)
        items = _operands(right) if listed else [right]
        others = [self.result(item) for item in items]
        raises = any_of(one.raises, *(other.raises for other in others))
        if not isinstance(op, (ast.Is, ast.Eq)) and not listed:
            sought = () if isinstance(op, ast.In) else (one.value.none,)
            raises = any_of(raises, *sought, others[0].value.none)
        found: list[Term | None]
        if isinstance(op, ast.In) and not listed:
            size, is_in = others[0].value.size, self._unknown_flag(whole, "truth")
            if size is not None and others[0].value.type not in (t.STR, t.BYTES):
                is_in = all_of(terms.less(0, size), is_in)
            return Test(is_in, any_of(raises, self._hazard(whole)))
        if isinstance(op, ast.Is):
            found = [_is_same(one.value, others[0].value)]
        elif listed and any(isinstance(item, ast.Starred) for item in items):
            found = [None]
        elif isinstance(op, ast.Eq) or listed:
            found = [self._is_equal(one.value, other.value) for other in others]
        else:
            found = [operations.in_order(one.value, op, others[0].value)]
        known = [term for term in found if term is not None]
        if len(known) == len(found) and not isinstance(right, ast.Set):
            return Test(any_of(*known), raises)
        if len(known) < len(found):
            known = [self._unknown_flag(whole, "truth")]
        return Test(any_of(*known), any_of(raises, self._hazard(whole)))

    def _is_equal(self, left: Value, right: Value) -> Term | None:
        if t.NONE in (left.type, right.type):
            plain = all(self.unknowns.is_plain(x.type) for x in (left, right))
            return all_of(left.none, right.none) if plain else None
        if (same := operations.is_equal(left, right)) is None:
            return None
        neither = all_of(negated(left.none), negated(right.none), same)
        return any_of(all_of(left.none, right.none), neither)

    def _not_modelled(self, node: ast.expr) -> Result:
        type_ = self.types[node]
        is_sum = type_ == t.FLOAT and isinstance(node, ast.UnaryOp)  # it may be NaN
        value = Value(type_) if is_sum else self._unknown(node, "value", type_)
        return Result(value, self._hazard(node))

    def _hazard(self, node: ast.expr) -> Term:
        can_raise = any(Hazards(self.types, self.graph.records).reasons(node))
        return can_raise and self._unknown_flag(node, "raises")

    def _unknown_flag(self, node: ast.expr, what: str) -> Term:
        flag = self._unknown(node, what, t.BOOL).number
        assert flag is not None
        return flag

    def _unknown(self, node: ast.expr, what: str, type_: t.Type) -> Value:
        return self.unknowns.value(node, what, type_, self.event, self.written)


_WRITTEN_OUT = (ast.List, ast.Tuple, ast.Set)
_OPPOSITES: dict[type[ast.cmpop], Callable[[], ast.cmpop]] = {
    ast.NotEq: ast.Eq,
    ast.NotIn: ast.In,
    ast.IsNot: ast.Is,
}


def _operands(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.Call(_, arguments):
            return arguments
        case ast.Subscript(base, ast.Slice(lower, upper, step)):
            return [base, *filter(None, (lower, upper, step))]
        case ast.List(items):
            return [x.value if isinstance(x, ast.Starred) else x for x in items]
    return [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]


def _not_optional(node: ast.expr, operands: list[Value]) -> list[Value]:
    """Those that make it raise if they are None."""
    match node:
        case ast.List(items):
            return [
                x for item, x in zip(items, operands) if isinstance(item, ast.Starred)
            ]
        case ast.Dict():
            return []
        case ast.Subscript(_, ast.Slice()):
            return operands[:1]
        case ast.Subscript() if isinstance(operands[0].type, t.DictType):
            return operands[:1]
    return operands


def _in_turn(tests: list[Test], is_and: bool) -> Test:
    """A later test can raise only if the earlier ones leave the answer open."""
    raises: Term = False
    for test in reversed(tests):
        goes_on = test.is_true if is_and else negated(test.is_true)
        raises = any_of(test.raises, all_of(goes_on, raises))
    return Test((all_of if is_and else any_of)(*(x.is_true for x in tests)), raises)


def _is_same(value: Value, singleton: Value) -> Term | None:
    if singleton.type == t.NONE:
        return value.none
    if (
        value.type == t.BOOL
        and (same := operations.is_equal(value, singleton)) is not None
    ):
        return all_of(negated(value.none), same)
    return None


def _fits_a_float(value: Value) -> bool:
    """An int can be too large for one, and then arithmetic with a float raises."""
    is_small = value.type == t.INT and terms.fits_a_float(value.number)
    return value.type == t.FLOAT or is_small


def _is_small(*parts: Term | None) -> bool:
    formulas = (part for part in parts if isinstance(part, terms.Formula))
    return all(x.size <= _MOST_PARTS and x.depth <= _MOST_DEPTH for x in formulas)
