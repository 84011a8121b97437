"""Tests of a slot against a constant, in a form that is the same in every function.

This is how a flag that one node writes decides where a later router goes.
"""

from typing import Literal, NamedTuple

from gen.langgraph.checks.loops.changes import Change
from gen.langgraph.checks.loops.slots import Slot, number_of, slot_of
from gen.langgraph.checks.loops.ways import Way
from gen.langgraph.python.choices import negated, truth
from gen.langgraph.python.values import (
    FALSE,
    TRUE,
    Condition,
    Const,
    Items,
    Opaque,
    Operation,
    Value,
    text_of,
)

_Test = Literal["true", "==", "<", ">", "has"]


class Question(NamedTuple):
    slot: Slot
    test: _Test
    constant: object = None


Facts = frozenset[tuple[Question, bool]]


def question_of(atom: Value) -> tuple[Question, bool] | None:
    """What a test asks, and the answer that makes it true."""
    if slot := slot_of(atom):
        return Question(slot, "true"), True
    match atom:
        case Operation("len", (items,)):
            return question_of(items)
        case Operation("<" | "==" as symbol, (left, right)):
            if symbol == "==":
                return _compared(left, "==", right) or _compared(right, "==", left)
            return _compared(left, "<", right) or _compared(right, ">", left)
        case Operation("in", (Const(part), whole)) if slot := slot_of(whole):
            return Question(slot, "has", part), True
    return None


def _compared(term: Value, test: _Test, other: Value) -> tuple[Question, bool] | None:
    if not isinstance(other, Const):
        return None
    if isinstance(term, Operation) and term.operator == "len":
        slot = slot_of(term.operands[0])
        if slot and (test, other.value) in (("==", 0), ("<", 1), (">", 0)):
            return Question(slot, "true"), test == ">"
    slot = slot_of(term)
    return (Question(slot, test, other.value), True) if slot else None


def answer(question: Question, change: Change) -> tuple[Condition, Condition]:
    """When the change makes the answer yes, and when no. Otherwise it is not known."""
    value = change.value
    if value is None or (change.added and question.test != "true"):
        return FALSE, FALSE
    if change.added:
        fills = isinstance(value, Items) or (number_of(value) or 0) > 0
        return (truth(value) if fills else FALSE), FALSE
    if isinstance(value, Const):
        holds = _holds(question, value.value)
    elif question.test == "true" and not _has_text(value):
        if change.way is Way.UP:
            return TRUE, FALSE
        return truth(value), negated(truth(value))
    elif not isinstance(value, Opaque) or _has_text(value):
        is_nothing = question.test == "==" and question.constant in (None, "")
        holds = True if question.test == "true" else False if is_nothing else None
    else:
        holds = None
    return {True: (TRUE, FALSE), False: (FALSE, TRUE), None: (FALSE, FALSE)}[holds]


def _has_text(value: Value) -> bool:
    """An f-string that is never empty."""
    return (
        isinstance(value, Operation)
        and value.operator == "format"
        and any(map(text_of, value.operands))
    )


def _holds(question: Question, value: object) -> bool | None:
    match question.test, value, question.constant:
        case "true", _, _:
            return bool(value)
        case "==", _, constant:
            return value == constant
        case "<" | ">", int(a) | float(a), int(b) | float(b):
            return a < b if question.test == "<" else a > b
        case "has", str(whole), str(part):
            return part in whole
    return None


def known(facts: dict[Question, bool], question: Question) -> bool | None:
    """The answer, if the facts hold it or the slot's very value."""
    if question in facts:
        return facts[question]
    for (slot, test, constant), holds in facts.items():
        if holds and test == "==" and slot == question.slot:
            return _holds(question, constant)
    return None
