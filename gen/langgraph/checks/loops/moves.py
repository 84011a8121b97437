"""Moves: steps between positions, where a position is a node and what is known there.

A supervisor that picks its worker by `last_actor` is at one position for each value, so
only the cycles that a run can follow are left.
"""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from gen.langgraph.checks.loops.changes import Change
from gen.langgraph.checks.loops.questions import (
    Facts,
    Question,
    answer,
    known,
    question_of,
)
from gen.langgraph.checks.loops.slots import Slot, slots_in
from gen.langgraph.checks.loops.steps import Part, Step
from gen.langgraph.checks.loops.ways import Way
from gen.langgraph.model import START
from gen.langgraph.python.choices import (
    any_of,
    both,
    either,
    implies,
    negated,
    tests,
    truth,
)
from gen.langgraph.python.effort import TooMuchWork, meter
from gen.langgraph.python.values import (
    FALSE,
    TRUE,
    Choice,
    Condition,
    Const,
    Opaque,
    Value,
)

_MAX_WORK = 100_000
_Known = dict[Question, bool]


class Position(NamedTuple):
    node: str
    facts: Facts


@dataclass(frozen=True, eq=False)
class Move:
    source: Position
    target: Position
    step: Step
    chosen: Condition  # the tests that lead here
    when: Condition  # those, and what is known of them


class Relevant(NamedTuple):
    """What can bear on where a run goes or whether it waits, however indirectly."""

    atoms: dict[Part, list[Value]]
    slots: set[Slot]


def relevant(steps: list[Step]) -> Relevant:
    parts = dict.fromkeys(part for step in steps for part in step.parts)
    atoms = {x: dict.fromkeys([*x.deciding, *tests(x.waits)]) for x in parts}
    slots: set[Slot] = set()
    while more := sorted(
        {slot for each in atoms.values() for x in each for slot in slots_in(x)} - slots
    ):
        slots.update(more)
        for part in parts:
            for change in (x for slot in more for x in part.changes(slot)):
                atoms[part] |= dict.fromkeys(tests(change.when))
    return Relevant({part: list(each) for part, each in atoms.items()}, slots)


def moves_of(steps: list[Step], about: Relevant) -> list[Move]:
    """If there are too many positions, only what routers test directly is kept track of."""
    try:
        with meter.allowing(_MAX_WORK):
            return _Explorer(steps, about.atoms).moves()
    except TooMuchWork:
        direct = {x: [*x.deciding, *tests(x.waits)] for x in about.atoms}
        return _Explorer(steps, direct).moves()


class _Explorer:
    """Finds every move that a run can reach."""

    def __init__(self, steps: list[Step], atoms: dict[Part, list[Value]]) -> None:
        """It keeps track of the answers to these tests, and of no others."""
        self._leaving: dict[str, list[Step]] = {}
        for step in steps:
            self._leaving.setdefault(step.edge.source, []).append(step)
        self._asks = {
            part: [
                (asked[0], truth(atom) if asked[1] else negated(truth(atom)))
                for atom in own
                if (asked := question_of(atom))
            ]
            for part, own in atoms.items()
        }
        askers = Counter(x for asks in self._asks.values() for x in dict(asks))
        self._flags = {
            slot
            for slot in {question.slot for question in askers}
            for part in self._asks
            if any(isinstance(x.value, Const) for x in part.changes(slot))
        }
        self._questions: dict[Slot, list[Question]] = {}
        for question in askers:
            self._questions.setdefault(question.slot, []).append(question)
        # A test that a run has passed is remembered, if another function makes it too.
        self._learned = {x for x, count in askers.items() if count > 1}
        self._live = self._find_live(steps)

    def _find_live(self, steps: list[Step]) -> dict[str, set[Question]]:
        """For each node, the questions that may be asked before their slot is set again."""
        live: dict[str, set[Question]] = {name: set() for name in self._leaving}
        size = -1
        while size != (size := sum(map(len, live.values()))):
            for step in reversed(steps):
                later = live.get(step.edge.target, set()) | self._asked(step.router)
                live[step.edge.source] |= self._asked(step.node) | {
                    x for x in later if not _always_sets(step.node, x.slot)
                }
        return live

    def _asked(self, part: Part | None) -> set[Question]:
        return {question for question, _ in self._asks[part]} if part else set()

    def moves(self) -> list[Move]:
        found: list[Move] = []
        positions = [Position(START, frozenset())]
        seen = set(positions)
        for here in positions:  # which grows meanwhile
            for step in self._leaving.get(here.node, ()):
                for move in self._take(here, step):
                    found.append(move)
                    if move.target not in seen:
                        seen.add(move.target)
                        positions.append(move.target)
        return found

    def _take(self, here: Position, step: Step) -> list[Move]:
        target = step.edge.target
        live = self._live.get(target, set())
        paths = [_Path(dict(here.facts), step.when, step.when)]
        for part in step.parts:
            wanted = live | self._asked(step.router if part.node else None)
            paths = [x for path in paths for x in self._through(part, path, wanted)]
        merged: dict[Facts, tuple[Condition, Condition]] = {}
        for facts, chosen, when in paths:
            kept = frozenset(
                x
                for x in facts.items()
                if x[0] in live and not _is_forgotten(step, x[0].slot)
            )
            old = merged.get(kept, (FALSE, FALSE))
            merged[kept] = either(old[0], chosen), either(old[1], when)
        return [Move(here, Position(target, x), step, *y) for x, y in merged.items()]

    def _through(
        self, part: Part, path: "_Path", wanted: set[Question]
    ) -> list["_Path"]:
        facts, assumed, unsettled = dict(path.facts), TRUE, []
        meter.spend(1 + len(facts))
        for question, yes in self._asks[part]:
            if (holds := known(path.facts, question)) is not None:
                assumed = both(yes if holds else negated(yes), assumed)
            elif question in self._learned:
                unsettled.append((question, yes))
        if (when := both(path.when, assumed)) is FALSE:
            return []
        tested = set(tests(when))
        for question, yes in unsettled:
            for holds, then in ((True, yes), (False, negated(yes))):
                if tested.issuperset(tests(yes)) and implies(when, then):
                    facts[question] = holds
        paths = [_Path(facts, path.chosen, when)]
        for slot, every in self._questions.items():
            changes = [x for x in part.changes(slot) if self._is_felt(x, slot)]
            questions = [x for x in every if x in wanted]
            if changes and questions:
                paths = [x for y in paths for x in _after(y, slot, changes, questions)]
        return paths

    def _is_felt(self, change: Change, slot: Slot) -> bool:
        """An update that was not read is taken to leave alone a flag that the code sets."""
        if change.way is Way.EITHER and change.value is None and slot in self._flags:
            return False
        return change.lost != "in place" and change.way is not Way.SAME


class _Path(NamedTuple):
    facts: _Known
    chosen: Condition
    when: Condition


def _always_sets(part: Part | None, slot: Slot) -> bool:
    return bool(part and any(x.when is TRUE for x in part.lasting(slot)))


def _is_forgotten(step: Step, slot: Slot) -> bool:
    """Only a node's own router sees an undeclared key. A person may change any key."""
    return step.sent(slot) or any(
        part.waits is TRUE or any(x.lost == "undeclared" for x in part.changes(slot))
        for part in step.parts
    )


def _after(
    path: _Path, slot: Slot, changes: list[Change], questions: list[Question]
) -> list[_Path]:
    """Splits a path by the answers that the slot then gives."""
    others = {x: holds for x, holds in path.facts.items() if x.slot != slot}
    groups: dict[Facts, Condition] = {}
    for change in changes:
        for facts, when in _answers(change, questions, path.when):
            groups[facts] = either(groups.get(facts, FALSE), when)
    outcomes = [(others | dict(x), when) for x, when in groups.items()]
    untouched = negated(any_of(change.when for change in changes))
    return [
        _Path(facts, both(path.chosen, when), then)
        for facts, when in [*outcomes, (path.facts, untouched)]
        if (then := both(path.when, when)) is not FALSE
    ]


def _answers(
    change: Change, questions: list[Question], so_far: Condition
) -> list[tuple[Facts, Condition]]:
    splits: list[tuple[Facts, Condition]] = [(frozenset(), change.when)]
    for question in questions:
        yes, no = answer(question, change)
        if isinstance(change.value, Opaque) and isinstance(yes, Choice):
            # It is known to be true or false only if this path has tested it.
            here = both(change.when, so_far)
            yes, no = (TRUE if implies(here, x) else FALSE for x in (yes, no))
        options: list[tuple[Facts, Condition]] = [
            (frozenset({(question, True)}), yes),
            (frozenset({(question, False)}), no),
            (frozenset(), negated(either(yes, no))),
        ]
        splits = [
            (facts | more, then)
            for facts, when in splits
            for more, condition in options
            if (then := both(when, condition)) is not FALSE
        ]
    return splits
