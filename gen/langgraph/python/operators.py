"""Arithmetic and comparisons."""

import ast
import operator
from collections.abc import Callable, Sequence
from math import prod
from typing import Any

from gen.langgraph.python import mappings, sequences, texts
from gen.langgraph.python.choices import any_of, both, leaves, mapped, negated, truth
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import Trace
from gen.langgraph.python.values import (
    FALSE,
    TRUE,
    Arguments,
    Choice,
    Condition,
    Const,
    Function,
    Items,
    Mapping,
    Opaque,
    Value,
)

_MAX_COMBINATIONS = 24
_SYMBOLS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.BitOr: "|",
}
_ON_NUMBERS: dict[str, Callable[[Any, Any], object]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
}


def combined(
    trace: Trace,
    name: str,
    operands: Sequence[Value],
    place: Place,
    work: Callable[..., Value | None],
) -> Value:
    """Works on each combination of what the operands can be, if those are few.

    Where `work` gives None, the result is the operation itself.
    """
    if prod(len(leaves(x)) for x in operands) > _MAX_COMBINATIONS:
        return trace.operation(name, place, *operands)
    at = next((i for i, x in enumerate(operands) if isinstance(x, Choice)), None)
    if at is None:
        return work(*operands) or trace.operation(name, place, *operands)
    before, after = operands[:at], operands[at + 1 :]
    return mapped(
        operands[at], lambda x: combined(trace, name, [*before, x, *after], place, work)
    )


def arithmetic(
    trace: Trace, kind: ast.operator, left: Value, right: Value, place: Place
) -> Value:
    symbol = _SYMBOLS.get(type(kind), type(kind).__name__)

    def work(one: Value, other: Value) -> Value | None:
        match symbol, one, other:
            case "+", Const(str(a)), Const(str(b)) if len(a) + len(b) < texts.MAX_TEXT:
                return Const(a + b, place)
            case _, Const(int(a)), Const(int(b)) if symbol in _ON_NUMBERS:
                fits = max(abs(a), abs(b)) < texts.MAX_NUMBER and (b or symbol in "+-*")
                return Const(_ON_NUMBERS[symbol](a, b), place) if fits else None
            case "+" | "|", Items(), Items():
                made = Items([], one.is_set)
                sequences.add(made, one.entries + other.entries)
                return made
            case "-", Items(is_set=True), Items():
                kept = (
                    x._replace(
                        when=both(
                            x.when, compare(trace, ast.NotIn(), x.value, other, place)
                        )
                    )
                    for x in one.entries
                )
                return Items([x for x in kept if x.when is not FALSE], True)
            case "%", Const(str(a)), _:
                return texts.method(trace, a, "__mod__", Arguments((other,)), place)
            case ("|", Mapping(), _) | ("|", _, Mapping()):
                merged = Mapping()
                mappings.merge(trace, merged, one, place)
                mappings.merge(trace, merged, other, place)
                return merged
        return None

    return combined(trace, symbol, (left, right), place, work)


def negative(trace: Trace, value: Value, place: Place) -> Value:
    if isinstance(value, Const) and isinstance(value.value, (int, float)):
        return Const(-value.value, place)
    return trace.operation("negative", place, value)


def compare(
    trace: Trace, kind: ast.cmpop, left: Value, right: Value, place: Place
) -> Condition:
    if isinstance(kind, (ast.Gt, ast.LtE)):
        left, right = right, left
    if isinstance(kind, (ast.In, ast.NotIn)):
        holds = combined(
            trace, "in", (left, right), place, lambda a, b: _within(trace, a, b, place)
        )
    elif isinstance(kind, (ast.Lt, ast.Gt, ast.LtE, ast.GtE)):
        holds = combined(trace, "<", (left, right), place, _less)
    else:
        holds = combined(trace, "==", (left, right), place, _equal)
    opposite = isinstance(kind, (ast.NotEq, ast.IsNot, ast.NotIn, ast.LtE, ast.GtE))
    return negated(truth(holds)) if opposite else truth(holds)


def _less(one: Value, other: Value) -> Value | None:
    match one, other:
        case Const(int(a) | float(a)), Const(int(b) | float(b)):
            return Const(a < b)
        case Const(str(first)), Const(str(second)):
            return Const(first < second)
    return None


def _equal(one: Value, other: Value) -> Value | None:
    match one, other:
        case Const(a), Const(b):
            return Const(a == b)
        case (Const(None), known) | (known, Const(None)) if not isinstance(
            known, Opaque
        ):
            return FALSE
        case (Const(), Function() | Items()) | (Function() | Items(), Const()):
            return FALSE
    return TRUE if one is other else None


def _within(trace: Trace, part: Value, whole: Value, place: Place) -> Value | None:
    match part, whole:
        case Const(str(a)), Const(str(b)):
            return Const(a in b)
        case _, Items() if not any(entry.loop for entry in whole.entries):
            return any_of(
                both(entry.when, compare(trace, ast.Eq(), part, entry.value, place))
                for entry in whole.entries
            )
        case _, Mapping():
            return mappings.has_key(trace, whole, part, place)
    return None
