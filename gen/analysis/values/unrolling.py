"""Finding the shortest route to the goal that values can take, by trying longer and longer."""

from collections.abc import Sequence

from gen.analysis.values.budget import Budget
from gen.analysis.values.control import GOAL, START
from gen.analysis.values.explicit import Transition
from gen.analysis.values.horn import state_variables, toward_goal
from gen.analysis.values.moves import Move
from gen.analysis.values.smtlib import Names, apply
from gen.analysis.values.solver import Answer

_NOW, _NEXT = "@", "#"  # in a name, they become the numbers of a step and the one after


def shortest(transitions: Sequence[Transition], budget: Budget) -> list[Move] | None:
    """None if there is none. Raises `OutOfWork`."""
    routes = _Routes(transitions, budget)
    too_few = least = routes.away[START] - 1
    while (best := routes.within(most := 2 * too_few - least + 1)) is None:
        if routes.tried_all:
            return None
        too_few = most
    while len(best) > too_few + 1:
        most = (len(best) + too_few) // 2
        if (shorter := routes.within(most)) is None:
            too_few = most
        else:
            best = shorter
    return best


class _Routes:
    def __init__(self, transitions: Sequence[Transition], budget: Budget) -> None:
        self.budget, self.tried_all = budget, False
        self.transitions, self.away = toward_goal(transitions)
        self.leaving: dict[int, list[int]] = {}
        names, state = Names(f"_{_NOW}"), state_variables(self.transitions)
        later = {x: names.text(x).replace(_NOW, _NEXT) for x in state}
        self.effects = []
        for index, x in enumerate(self.transitions):
            self.leaving.setdefault(x.source, []).append(index)
            values = (f"(= {later[v]} {names.text(x.values.get(v, v))})" for v in state)
            parts = [
                *map(names.text, x.guard),
                *(values if x.values else [f"same{_NOW}"]),
            ]
            self.effects.append(" ".join(parts))
        self.declared = names.declared(names.of)
        same = apply("and", (f"(= {later[x]} {names.text(x)})" for x in state))
        self.same = f"(define-fun same{_NOW} () Bool {same})"

    def within(self, most: int) -> list[Move] | None:
        """A route of at most so many moves."""
        # For each step: the states that it can end at, and the transitions to each.
        steps: list[dict[int, list[int]]] = []
        script, self.tried_all = [self.declared.replace(_NOW, "0")], True
        for step in range(most):
            arriving: dict[int, list[int]] = {}
            steps.append(arriving)
            for source in steps[step - 1] if step else [START]:
                for index in self.leaving.get(source, ()):
                    target = self.transitions[index].target
                    if step + 1 + self.away[target] <= most:
                        arriving.setdefault(target, []).append(index)
                    else:
                        self.tried_all = False
            script.append(self._step(step, arriving))
            self.budget.spend(len(script[-1]) // 10)
        ends = [step for step, arriving in enumerate(steps) if GOAL in arriving]
        script.append(f"(assert {apply('or', (f's{GOAL}_{x + 1}' for x in ends))})")
        answer = Answer("".join(script), self.budget)
        if not answer.can_hold:
            return None
        last = next(step for step in ends if answer.value(f"s{GOAL}_{step + 1}"))
        state, moves = GOAL, []
        for step in range(last, -1, -1):
            index = next(x for x in steps[step][state] if answer.value(f"t{x}_{step}"))
            state = self.transitions[index].source
            moves.append(self.transitions[index].move)
        return moves[::-1]

    def _step(self, step: int, arriving: dict[int, list[int]]) -> str:
        """A flag `t` says that a transition is taken, and `s` that the run is at a state."""
        parts = [self.declared.replace(_NOW, _NEXT), self.same]
        for target, indexes in arriving.items():
            for index in indexes:
                at = f"s{self.transitions[index].source}_{_NOW}" if step else "true"
                parts.append(f"(declare-const t{index}_{_NOW} Bool)")
                parts.append(
                    f"(assert (=> t{index}_{_NOW} (and {at} {self.effects[index]})))"
                )
            ways = apply("or", (f"t{index}_{_NOW}" for index in indexes))
            parts.append(f"(declare-const s{target}_{_NEXT} Bool)")
            parts.append(f"(assert (=> s{target}_{_NEXT} {ways}))")
        return "".join(parts).replace(_NOW, str(step)).replace(_NEXT, str(step + 1))
