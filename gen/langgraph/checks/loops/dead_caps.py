"""Caps that would end a loop, if only their count got there."""

import re
from dataclasses import replace

from gen.langgraph.checks.loops.bounds import cut_by, only, without
from gen.langgraph.checks.loops.caps import Test
from gen.langgraph.checks.loops.causes import Cause, Dead, Explained
from gen.langgraph.checks.loops.changes import Change, holds_messages
from gen.langgraph.checks.loops.counting import Counting
from gen.langgraph.checks.loops.cycles import around, loops_in, nodes_of, parts_of
from gen.langgraph.checks.loops.moves import Move
from gen.langgraph.checks.loops.slots import number_of, parts, slot_of, slots_in
from gen.langgraph.checks.loops.ways import Way
from gen.langgraph.python.choices import both
from gen.langgraph.python.values import FALSE, NONE, Const, Operation, text_of

_RISING = re.compile(
    r"count|iter|retr(y|ies)|attempt|round|step|turn|revision|tries|trial|loop|depth"
    r"|cycle|calls|hops|passes|index|idx|^(n|i)$",
    re.IGNORECASE,
)
_FALLING = re.compile("remaining|left|budget|credits|fuel", re.IGNORECASE)
_LIMIT = re.compile("max|limit|cap$", re.IGNORECASE)

_Fault = tuple[Dead, Change | None]


def explain(loop: list[Move], moves: list[Move], count: Counting) -> Explained | None:
    """`moves` are all that a run can make."""
    cap, inside = count.cap, parts_of(loop)
    tests = [x for x in cap.tests if x.part in inside and cap.is_limit(x)]
    if not tests or holds_messages(count.graph, cap.slot):
        return None
    # What is known of a count that never changes would hide what the cap is for.
    unknowing = {replace(move, when=move.chosen): move for move in loop}
    cut = [unknowing[move] for move in cut_by(list(unknowing), count)]
    test = next((x for x in tests if x.limit is not None), tests[0])
    if not cut or not (fault := _Suspect(loop, moves, count, test).fault()):
        return None
    cause = Cause(fault[0], loop, cut[0], cap, test, fault[1])
    return Explained(cause, [move for move in loop if move not in cut])


class _Suspect:
    def __init__(
        self, loop: list[Move], moves: list[Move], count: Counting, test: Test
    ) -> None:
        self.moves, self.count, self.cap, self.test = moves, count, count.cap, test
        self.whole = around(loop, moves)
        self.inside = parts_of(self.whole)
        self.changes = [x for part in self.inside for x in part.changes(self.cap.slot)]
        self.lasting = [x for part in self.inside for x in part.lasting(self.cap.slot)]

    def fault(self) -> _Fault | None:
        limits = slots_in(self.test.limit or NONE)
        if any(part.lasting(slot) for part in self.inside for slot in limits):
            return None  # the other side of the comparison moves
        if only(self.whole, self.count.advances):
            return self._reset()
        for change in self.changes:
            if change.lost and change.way is self.cap.way:
                return change.lost, change
            if change.added and self.cap.way is Way.DOWN and self._takes_off(change):
                return "backwards", change
        if any(x.way is Way.FRESH for x in self.lasting) or not self._is_meant():
            return None
        return self._misused() if self.lasting else self._untouched()

    def _takes_off(self, change: Change) -> bool:
        """`steps[1:]` or `left - 1`."""
        match change.value:
            case Operation("item", (old, Operation("slice"))) | Operation(
                "-", (old, Const())
            ):
                return slot_of(old) == self.cap.slot
        return False

    def _reset(self) -> _Fault | None:
        """Every cycle that counts also resets the count, before the cap is reached."""
        count, cap = self.count, self.cap
        steady = loops_in(without(self.whole, count.sets_back))
        if (
            self.test.limit is None
            or any(only(loop, count.advances) for loop in steady)
            or not any(change.way is cap.way for change in self.lasting)
            or not self._is_meant()
        ):
            return None
        for part in self.inside:
            for change, when in count.setbacks(part):
                is_early = both(when, cap.unreached(part)) is not FALSE
                if change.way is Way.FIXED and is_early:
                    return "reset", change
        return None

    def _misused(self) -> _Fault | None:
        if self.test.of_size or self.test.limit is None:
            return None
        if wrong := next((x for x in self.lasting if x.way is not Way.FIXED), None):
            return "backwards", wrong
        # Several numbers are a score or a code, and not a count that went wrong.
        numbers = {number_of(x.value or NONE): x for x in self.lasting}
        if len(numbers) > 1:
            numbers.pop(0, None)
        return ("constant", numbers.popitem()[1]) if len(numbers) == 1 else None

    def _untouched(self) -> _Fault | None:
        slot = self.cap.slot
        outside = [x for part in self.count.about.atoms for x in part.lasting(slot)]
        if change := next((x for x in outside if x.way is self.cap.way), None):
            return "elsewhere", change
        if not slot.in_state or (len(slot.path) > 1 and not self._is_closed()):
            return None  # a setting, or a field of an object that other code may hold
        is_worked_out = any(x.value and x.way is not Way.FIXED for x in outside)
        if is_worked_out and not self._is_closed():
            return None  # such as how many results a search found before the loop
        return "unwritten", next(iter(self.changes), None)

    def _is_meant(self) -> bool:
        """Whether the test was meant as a cap, and is not just an option or a score."""
        name, limit = self.cap.slot.path[-1], self.test.limit
        falls = bool(_FALLING.search(name))
        if _LIMIT.search(name):
            return False
        if self.cap.way is Way.DOWN:
            if limit is None or self.test.of_size:
                return (falls or self.test.of_size) and self._is_closed()
            return falls or (number_of(limit) in (0, 1) and self._is_closed())
        if limit is None or self.test.of_size:
            return False
        names = [str(slot_of(x) or text_of(x) or "") for x in parts(limit)]
        return bool(
            (_RISING.search(name) and not falls)
            or any(map(_LIMIT.search, names))
            or self._is_closed()
        )

    def _is_closed(self) -> bool:
        """Whether the cap is the only way out."""
        nodes = nodes_of(self.whole)
        return not any(
            all(both(x.when, self.cap.unreached(y)) is not FALSE for y in x.step.parts)
            for x in self.moves
            if x.source.node in nodes and x.target.node not in nodes
        )
