"""What each step does for one cap. Where that cannot be told, the cap gets the benefit."""

from dataclasses import replace
from functools import cache, reduce

from gen.langgraph.checks.loops.caps import Cap, Test
from gen.langgraph.checks.loops.changes import Change, drift, holds_messages
from gen.langgraph.checks.loops.moves import Relevant
from gen.langgraph.checks.loops.people import is_exception
from gen.langgraph.checks.loops.questions import question_of
from gen.langgraph.checks.loops.slots import Slot, parts, slot_of, slots_in
from gen.langgraph.checks.loops.steps import Part, Step
from gen.langgraph.checks.loops.ways import Way
from gen.langgraph.model import Graph
from gen.langgraph.python.choices import any_of, both, either, negated, tests, truth
from gen.langgraph.python.values import (
    FALSE,
    TRUE,
    Call,
    Condition,
    Const,
    Operation,
    Value,
)


class Counting:
    def __init__(self, graph: Graph, about: Relevant, cap: Cap) -> None:
        self.graph, self.about, self.cap = graph, about, cap
        self.drifts = drift(graph, cap.slot)
        self._advances = cache(self._part_advances)
        self._allows = cache(self._part_allows)

    def passing_equals(self) -> list["Counting"]:
        """The same, with the count beyond every number that `==` tests, if there is one."""
        passed = [
            x._replace(holds=False) if x.is_equality else x for x in self.cap.tests
        ]
        if passed == self.cap.tests:
            return []
        return [Counting(self.graph, self.about, replace(self.cap, tests=passed))]

    def advances(self, step: Step) -> Condition:
        """When it brings the cap nearer."""
        if self.drifts:
            return TRUE if self.cap.way in (self.drifts, Way.EITHER) else FALSE
        if step.sent(self.cap.slot):
            return TRUE
        is_command = step.edge.kind == "command"
        return any_of(self._advances(part, is_command) for part in step.parts)

    def sets_back(self, step: Step) -> Condition:
        return any_of(when for part in step.parts for _, when in self.setbacks(part))

    def setbacks(self, part: Part) -> list[tuple[Change, Condition]]:
        if self.cap.way is Way.EITHER:
            return []
        counts = self._counts(part)
        if counts not in (TRUE, FALSE) and self._may_leave_when_idle(
            part, counts, True
        ):
            return []  # as when success gives a result, and clears the retries
        return [
            (change, both(change.when, negated(self._is_unset(part))))
            for change in part.lasting(self.cap.slot)
            if not self._is_forward(change)
        ]

    def allows(self, step: Step) -> Condition:
        """When it can be taken once the cap is reached."""
        return reduce(both, map(self._allows, step.parts), TRUE)

    def _is_forward(self, change: Change) -> bool:
        if self.cap.way is Way.EITHER:
            return change.way not in (Way.FIXED, Way.FRESH)
        # A list that is emptied is as far down as it goes.
        is_cleared = change.way is Way.FIXED and truth(change.value or TRUE) is FALSE
        return change.way in (self.cap.way, Way.EITHER) or (
            is_cleared
            and self.cap.way is Way.DOWN
            and any(x.of_size for x in self.cap.tests)
        )

    def _is_unset(self, part: Part) -> Condition:
        """When the slot has no value yet, as in the second half of `state.get("n") or 0`."""
        slot, found = self.cap.slot, []
        for atom in self.about.atoms[part]:
            held, unset = slot_of(atom), negated(truth(atom))
            if held == slot and self.cap.way is not Way.UP:
                continue
            match atom:
                case Operation("==", (term, Const(None))):
                    held, unset = slot_of(term), truth(atom)
                case Operation("exists" | "isinstance", (term, *_)):
                    held = slot_of(term)
                case Operation("in", (Const(name), term)) | Operation(
                    "hasattr", (term, Const(name))
                ) if (name in slot.path):
                    held = slot_of(term) or slot
            if held and held.holds(slot):
                found.append(unset)
        return any_of(found)

    def _counts(self, part: Part) -> Condition:
        changes = part.lasting(self.cap.slot)
        return any_of(change.when for change in changes if self._is_forward(change))

    def _part_advances(self, part: Part, is_command: bool) -> Condition:
        when = self._counts(part)
        if when in (TRUE, FALSE):
            return when
        if self.cap.way is Way.EITHER or (
            not is_command and self._may_leave_when_idle(part, when)
        ):
            return TRUE
        when = either(when, self._is_unset(part))
        reached = self.cap.reached(part)
        if reached is not TRUE and both(when, reached) is not reached:
            when = either(when, reached)  # it may stop counting at the cap
        # A `try` may have counted in place before it failed.
        failed = any_of(truth(x) for x in tests(when) if is_exception(x))
        return either(when, both(failed, part.body.returns_state))

    def _may_leave_when_idle(
        self, part: Part, counts: Condition, but_messages: bool = False
    ) -> bool:
        """Whether the paths that do not count may be just those that end the loop.

        So it is with `if reply.tool_calls: count += 1`, before a router that asks the same.
        """
        sources = {x for atom in tests(counts) for x in _sources(atom)}
        for slot in self.about.slots - {self.cap.slot}:
            if but_messages and holds_messages(self.graph, slot):
                continue
            for change in part.lasting(slot):
                if self._is_vague(slot, change) and change.value is not None:
                    only_idle = both(change.when, counts) is FALSE
                    if only_idle or sources & _sources(change.value):
                        return True
        decided = {
            slot
            for other in self.about.atoms
            for atom in other.deciding
            if not question_of(atom)
            for slot in slots_in(atom)
        }
        return bool(sources & decided - {self.cap.slot})

    def _is_vague(self, slot: Slot, change: Change | None) -> bool:
        """Whether a router can tell from this change something that no question does."""
        if change and not isinstance(change.value, Const):
            return True
        return holds_messages(self.graph, slot) or any(
            slot in slots_in(atom) and not question_of(atom)
            for atoms in self.about.atoms.values()
            for atom in atoms
        )

    def _part_allows(self, part: Part) -> Condition:
        cap, own = self.cap, [x for x in self.cap.tests if x.part is part]
        if cap.way is Way.EITHER:
            decides = any(x.atom in part.deciding for x in own)
            return FALSE if decides or (own and self._sets_flags(part, own)) else TRUE
        if any(self.drifts or cap.is_limit(x) for x in own) and self._steers(part):
            return FALSE
        allowed = both(cap.reached(part), negated(self._is_unset(part)))
        # To take from an empty list raises.
        takes = (
            x.when
            for x in part.lasting(cap.slot)
            if x.way is Way.DOWN and x.value is None
        )
        return both(allowed, negated(any_of(takes))) if cap.way is Way.DOWN else allowed

    def _sets_flags(self, part: Part, own: list[Test]) -> bool:
        return any(
            test.atom in tests(change.when)
            for slot in self.about.slots - {self.cap.slot}
            for change in part.lasting(slot)
            if isinstance(change.value, Const)
            for test in own
        )

    def _steers(self, part: Part) -> bool:
        """Whether at the cap it writes something else for a router to look at.

        An agent that is out of steps may answer with a message that calls no tool.
        """
        reached, unreached = self.cap.reached(part), self.cap.unreached(part)

        def only_at_cap(when: Condition) -> bool:
            return both(when, reached) is not FALSE and both(when, unreached) is FALSE

        for slot in self.about.slots:
            changes = part.lasting(slot)
            # To trim or to sum up a long conversation does not end it.
            if slot == self.cap.slot and not (
                holds_messages(self.graph, slot)
                and all(
                    x.way is Way.UP and slot not in slots_in(x.value or TRUE)
                    for x in changes
                )
            ):
                continue
            unchanged = negated(any_of([part.stops, *(x.when for x in changes)]))
            if any(
                only_at_cap(x.when) and self._is_vague(slot, x) for x in changes
            ) or (changes and only_at_cap(unchanged) and self._is_vague(slot, None)):
                return True
        return False


def _sources(value: Value) -> set[Value | Slot]:
    """The calls and the slots that it comes from."""
    return {*slots_in(value), *(x for x in parts(value) if isinstance(x, Call))}
