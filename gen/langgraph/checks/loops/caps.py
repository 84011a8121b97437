"""Caps: tests that come out one way for good, once a slot has moved far enough."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from gen.langgraph.checks.loops.changes import drift, holds_messages, is_looking
from gen.langgraph.checks.loops.moves import Relevant
from gen.langgraph.checks.loops.slots import (
    Slot,
    collection_of,
    method_of,
    number_of,
    parts,
    slot_of,
    slots_in,
)
from gen.langgraph.checks.loops.steps import Part
from gen.langgraph.checks.loops.ways import Way
from gen.langgraph.model import Graph
from gen.langgraph.python.choices import both, negated, truth
from gen.langgraph.python.values import (
    TRUE,
    Call,
    Condition,
    Const,
    Items,
    Operation,
    Value,
    last_name,
    text_of,
)


class Test(NamedTuple):
    part: Part
    atom: Value
    holds: bool  # once the cap is reached
    limit: Value | None = None  # None if it only asks whether the slot is empty
    of_size: bool = False

    @property
    def is_equality(self) -> bool:
        return self.limit is not None and getattr(self.atom, "operator", "") == "=="


@dataclass(eq=False)
class Cap:
    """All the tests of one slot, as they are when it has moved far in one direction.

    With `Way.EITHER` they are tests that could not be read, which may come out any way.
    """

    slot: Slot
    way: Way
    tests: list[Test] = field(default_factory=list)

    def reached(self, part: Part) -> Condition:
        """In that function's terms."""
        return _all(x for x in self.tests if x.part is part)

    def unreached(self, part: Part) -> Condition:
        own = [x for x in self.tests if x.part is part]
        limited = [x for x in own if self.is_limit(x)]
        return _all(x._replace(holds=not x.holds) for x in limited or own)

    def is_limit(self, test: Test) -> bool:
        """Whether it is more than a test for the first turn, such as `count > 0`."""
        if self.way is not Way.UP or test.limit is None:
            return self.way is Way.DOWN
        number = number_of(test.limit)
        return number is None or number > test.of_size


def _all(tests: Iterator[Test]) -> Condition:
    each = (truth(x.atom) if x.holds else negated(truth(x.atom)) for x in tests)
    return reduce(both, each, TRUE)


def caps_of(graph: Graph, about: Relevant) -> list[Cap]:
    found: dict[tuple[Slot, Way], Cap] = {}
    for part, atoms in about.atoms.items():
        for atom in atoms:
            for slot, way, test in _tests(graph, part, atom, atoms):
                if not (way is not Way.UP and holds_messages(graph, slot)):
                    found.setdefault((slot, way), Cap(slot, way)).tests.append(test)
    return [
        cap
        for cap in found.values()
        if cap.way is not Way.UP
        or drift(graph, cap.slot)
        or any(x.limit is not None for x in cap.tests)
    ]


def _tests(
    graph: Graph, part: Part, atom: Value, beside: list[Value]
) -> Iterator[tuple[Slot, Way, Test]]:
    match atom:
        case Operation("<" | "==" as symbol, (left, right)):
            for side, limit, sign in ((left, right, -1), (right, left, 1)):
                if isinstance(limit, Const) and not isinstance(
                    limit.value, (int, float)
                ):
                    continue
                for slot, weight, of_size in _terms(side, beside):
                    for way, step in ((Way.UP, 1), (Way.DOWN, -1)):
                        holds = sign * weight * step > 0
                        if symbol == "==":
                            number = number_of(limit)
                            holds = step < 0 or number is None or number > of_size
                        yield slot, way, Test(part, atom, holds, limit, of_size)
            if emptied := _compared_with_empty(left, right):
                yield emptied, Way.DOWN, Test(part, atom, True, of_size=True)
        case Operation("in", (item, whole)) if seen := slot_of(whole):
            if not holds_messages(graph, seen):  # such as a list of the nodes that ran
                yield seen, Way.UP, Test(part, atom, True, item, of_size=True)
                yield seen, Way.DOWN, Test(part, atom, False, of_size=True)
        case _:
            for slot, _, of_size in _terms(atom, []):
                yield slot, Way.UP, Test(part, atom, True, of_size=of_size)
                yield slot, Way.DOWN, Test(part, atom, False, of_size=of_size)
    for slot in sorted(_unread_in(atom)):
        yield slot, Way.EITHER, Test(part, atom, True)


def _compared_with_empty(one: Value, other: Value) -> Slot | None:
    is_empty = text_of(other) == "" or (isinstance(other, Items) and not other.entries)
    return slot_of(one) if is_empty else None


def _terms(value: Value, beside: list[Value]) -> Iterator[tuple[Slot, int, bool]]:
    """The slots that a number is made of, each with its sign and whether by its size."""
    if slot := slot_of(value):
        yield slot, 1, False
    match value:
        case Operation("+" | "*" | "min" | "max" | "abs" | "round", operands):
            for operand in operands:
                yield from _terms(operand, beside)
        case Operation("-" | "/" | "//", (left, right)):
            yield from _terms(left, beside)
            yield from ((x, -sign, size) for x, sign, size in _terms(right, beside))
        case Operation("len" | "sum", (items,)) if slot := collection_of(items):
            yield slot, 1, True
        case Operation("item", (_, Operation("slice"))) if slot := collection_of(value):
            yield slot, 1, True
        case Operation("so far"):  # a count that a `for` loop keeps
            yield from ((x, 1, True) for x in filter(None, map(collection_of, beside)))
        case Call() if (method := method_of(value)) and method[1] == "total_seconds":
            yield from _terms(method[0], beside)
        case Call() if (method := method_of(value)) and method[1] == "count":
            yield from ((x, 1, True) for x in sorted(slots_in(method[0])))


def _unread_in(atom: Value) -> set[Slot]:
    """Slots that it tests item by item, under a computed key or through unknown code."""
    found: set[Slot] = set()
    for part in parts(atom):
        if slot_of(part):
            continue
        method = method_of(part)
        match part:
            case Operation("element" | "%") | Operation(
                "item", (_, Operation() | Call())
            ):
                found |= slots_in(part)
            case Operation("item", (_, index)) if slot_of(index):
                found |= slots_in(part)
            case Call() if method and is_looking(method[1]) and method[1] != "get":
                pass
            case Call(function) if last_name(function) not in ("print", "str"):
                found |= slots_in(part)
    return found
