"""Deciding whether values can take a route to a fault, and finding the shortest that they can.

The search begins by following no variable. If values cannot take the route that it finds,
it follows the variables that stood in the way too, and searches again. So it follows only
what the answer depends on.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import Enum
from functools import cached_property

from gen.analysis.facts import Facts
from gen.analysis.successors import Edge
from gen.analysis.values import horn, unrolling
from gen.analysis.values.budget import Budget, OutOfWork
from gen.analysis.values.control import GOAL, START, Control, Watch, control
from gen.analysis.values.examples import Route
from gen.analysis.values.explicit import States
from gen.analysis.values.moves import Assume, Move
from gen.analysis.values.slices import Slice, Uses
from gen.analysis.values.system import System
from gen.analysis.values.terms import Term, Variable
from gen.analysis.values.trials import Conflict, Trial

# The work for one question. A rule of the user's always has as much; the questions
# behind any one kind of finding have `_QUESTIONS` times as much between them.
_UNITS, _UNITS_PER_NODE, _QUESTIONS = 5_000_000, 10_000, 3
# The purposes of warnings and remarks, which get less so as not to slow a build.
ADVICE, TRIGGERS = "advice", "triggers"
_FEW_GUARDS = 20
_MOST_WAYS = 4  # of taking the same edges, that `follow` keeps


class NoRoute(Enum):
    IMPOSSIBLE = "no values can take any such route"
    UNKNOWN = "the budget ran out"


IMPOSSIBLE, UNKNOWN = NoRoute.IMPOSSIBLE, NoRoute.UNKNOWN


class Prover:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self._units = _UNITS + _UNITS_PER_NODE * len(facts.graph.nodes)
        self._pools: dict[str, Budget] = {}
        self._by_edge: dict[tuple[object, ...], list[Trial]] = {}
        self.used_values = False  # whether the last `find` had to follow any

    @cached_property
    def system(self) -> System:
        return System(self.facts)

    @cached_property
    def _uses(self) -> Uses:
        return Uses(self.system)

    @cached_property
    def beginning(self) -> Trial:
        """The route of no moves."""
        return Trial(self.system)

    def budget(self, purpose: str) -> Budget:
        """For one question. Those with the same purpose share a pool."""
        units = self._units
        if purpose in (ADVICE, TRIGGERS):
            units = _UNITS // 5 + _UNITS_PER_NODE // 20 * len(self.facts.graph.nodes)
        pool = self._pools.setdefault(purpose, Budget(_QUESTIONS * units))
        return Budget(units, pool)

    def slice(self, variables: Iterable[Variable] = ()) -> Slice:
        return Slice(self._uses, variables)

    def find(self, watch: Watch, purpose: str) -> Route | NoRoute:
        """`purpose` names the pool that its budget comes from."""
        budget = self.budget(purpose)
        with suppress(OutOfWork):
            points = control(self.system, watch, budget)
            self.used_values = bool(points.moves[START])
            with suppress(OutOfWork):
                return self._find(points, budget.share(3 / 4), patient=False)
            # The solver is slow to find a fault that takes hundreds of turns of a loop.
            return self._find(points, budget, patient=True)
        return UNKNOWN

    def _find(self, points: Control, budget: Budget, patient: bool) -> Route | NoRoute:
        slice = self.slice()
        while GOAL in (states := States(points, slice, budget, patient=patient)).way_to:
            found = self.beginning.along(states.moves_to(GOAL), budget)
            if isinstance(found, Conflict) and slice.follows(found.reads):
                if patient:
                    return UNKNOWN
                if (moves := _solve(states, found, budget)) is None:
                    break
                found = self.beginning.along(moves, budget)
            if isinstance(found, Trial):
                return Route(found)
            slice = self.slice([*slice.followed, *found.reads])
        return IMPOSSIBLE

    def follow(
        self, edges: Sequence[Edge], ending: Term = True, text: str = ""
    ) -> Route | None:
        """The route that takes these edges from the start, if values are found for it.

        It enters the last edge's target, and `ending` then holds, which comes from `text`.
        """
        with suppress(OutOfWork):
            budget = self.budget("follow")
            trials = self._onward([self.beginning], None, budget)
            for edge in edges:
                key = *trials, id(edge)
                if key not in self._by_edge:
                    self._by_edge[key] = self._onward(trials, edge, budget)
                trials = self._by_edge[key]
            for trial in (x for x in trials if x.last and x.last.move.entered):
                whole = trial.ending(Assume(ending, text), budget)
                if isinstance(whole, Trial):
                    return Route(whole)
        return None

    def _onward(
        self, trials: list[Trial], edge: Edge | None, budget: Budget
    ) -> list[Trial]:
        ways = ((x, move) for x in trials for move in self.moves_after(x))
        tried = (x.along([move], budget) for x, move in ways if move.edge is edge)
        return [x for x in tried if isinstance(x, Trial)][:_MOST_WAYS]

    def moves_after(self, trial: Trial) -> list[Move]:
        if trial.last is None:
            return self.system.starts
        place = trial.last.move.place
        return self.system.moves[place] if place else []


def _solve(states: States, conflict: Conflict, budget: Budget) -> list[Move] | None:
    """The shortest route whose formulas can hold, or None if there is none."""
    if sum(bool(x.guard) for x in states.transitions) > _FEW_GUARDS:
        # What stopped the shortest route often stops them all, and is much less to solve.
        edges = {id(move.edge) for move in conflict.moves}
        fewer = []
        for x in states.transitions:
            is_kept = id(x.move.edge) in edges or x.source == START or x.target == GOAL
            fewer.append(x if is_kept else x._replace(guard=()))
        if horn.is_unreachable(fewer, budget.share(1 / 20)):
            return None
    if horn.is_unreachable(states.transitions, budget.share(2 / 3)):
        return None
    return unrolling.shortest(states.transitions, budget)
