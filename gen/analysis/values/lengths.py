"""How long a run can be, where its loops are ended by values and not by limits.

No solver takes part, since the numbers go into the design sheet.
"""

from collections.abc import Callable, Collection
from contextlib import suppress

from gen.analysis.bounds import Bounds
from gen.analysis.search import components
from gen.analysis.values import terms
from gen.analysis.values.budget import OutOfWork
from gen.analysis.values.control import GOAL, START, Until, control
from gen.analysis.values.explicit import States, Transition
from gen.analysis.values.moves import Move
from gen.analysis.values.prover import Prover


def with_lengths(bounds: Bounds, prover: Prover, looping: Collection[str]) -> Bounds:
    """Of a graph whose every run ends. It has numbers if no state ever comes round again."""
    system, budget = prover.system, prover.budget("lengths")
    bounds = bounds._replace(finite=True, exact=False)
    moves = (x for own in system.moves.values() for x in own if x.source in looping)
    tests = (test for move in moves for test in move.tests)
    slice = prover.slice([*terms.variables_in(tests), *system.limiters])
    with suppress(OutOfWork):
        states = States(control(system, Until(lambda _: True), budget), slice, budget)
        runs = _Runs([x for x in states.transitions if x.target != GOAL])
        if runs.can_loop:
            return bounds
        steps = runs.most(lambda move: move.entered is not None)
        entries = {k: steps if n is None else n for k, n in bounds.entries.items()}
        bounds = bounds._replace(max_steps=steps, entries=dict(entries))
        for name in (x for x, n in entries.items() if n > 1):
            budget.spend(len(states.transitions))
            bounds.entries[name] = runs.entries(name)
    return bounds


class _Runs:
    def __init__(self, transitions: list[Transition]) -> None:
        onward: dict[int, list[int]] = {START: []}
        for x in transitions:
            onward.setdefault(x.source, []).append(x.target)
            onward.setdefault(x.target, [])
        parts = components(onward, onward.__getitem__)
        self._part = part = {x: i for i, own in enumerate(parts) for x in own}
        # A stay may come round to the same state, and adds no step.
        self.can_loop = any(
            x.move.to and part[x.source] == part[x.target] for x in transitions
        )
        self._last_first = sorted(transitions, key=lambda x: part[x.source])

    def entries(self, node: str) -> int:
        return self.most(lambda move: move.entered == node)

    def most(self, counts: Callable[[Move], bool]) -> int:
        most = dict.fromkeys(self._part.values(), 0)  # from each part onwards
        for x in self._last_first:
            here, there = self._part[x.source], self._part[x.target]
            most[here] = max(most[here], most[there] + counts(x.move))
        return most[self._part[START]]
