"""Proving that no run of any length reaches the goal, with Z3's solver for Horn clauses."""

from collections.abc import Sequence
from contextlib import suppress

from gen.analysis.search import breadth_first
from gen.analysis.values import terms
from gen.analysis.values.budget import Budget, OutOfWork
from gen.analysis.values.control import GOAL, START
from gen.analysis.values.explicit import Transition
from gen.analysis.values.products import has_products, with_products_named
from gen.analysis.values.smtlib import Names, apply
from gen.analysis.values.solver import Answer
from gen.analysis.values.terms import Variable


def toward_goal(
    transitions: Sequence[Transition],
) -> tuple[list[Transition], dict[int, int]]:
    """Those from which the goal can be reached, and how far it is from each state."""
    sources: dict[int, list[int]] = {}
    for transition in transitions:
        sources.setdefault(transition.target, []).append(transition.source)
    away = breadth_first([GOAL], lambda x: sources.get(x, ())).reached
    return [x for x in transitions if x.target in away], away


def state_variables(transitions: Sequence[Transition]) -> list[Variable]:
    """Those that a transition reads."""
    used = (term for x in transitions for term in (*x.guard, *x.values.values()))
    return [x for x in terms.variables_in(used) if not x.is_input]


def is_unreachable(transitions: Sequence[Transition], budget: Budget) -> bool:
    """False means only that it is not shown."""
    useful, _ = toward_goal(transitions)
    with suppress(OutOfWork):
        if not has_products(useful):
            return _is_proved(useful, budget)
        # The solver is much surer to finish if it need not know what a product is.
        if _is_proved(with_products_named(useful, exact=False), budget):
            return True
        return _is_proved(with_products_named(useful, exact=True), budget.share(1 / 4))
    return False


def _is_proved(useful: Sequence[Transition], budget: Budget) -> bool:
    state, group = state_variables(useful), _groups(useful)
    sorts = " ".join(variable.sort for variable in state)
    names = Names()
    clauses = dict.fromkeys(
        _clause(x, group, state, names)
        for x in useful
        if x.source in group and (_acts(x) or group[x.source] != group[x.target])
    )
    declared = (
        f"(declare-fun {x} ({sorts}) Bool)" for x in dict.fromkeys(group.values())
    )
    return Answer("".join([*declared, *clauses]), budget, horn=True).can_hold


def _acts(transition: Transition) -> bool:
    is_at_an_end = transition.source == START or transition.target == GOAL
    return is_at_an_end or bool(transition.guard or transition.values)


def _groups(transitions: Sequence[Transition]) -> dict[int, str]:
    """A name for each state. States that must hold the same values share one.

    Most transitions neither test nor write what is followed. So what a state can hold
    depends only on where the last one that did may have ended.
    """
    onward: dict[int, list[int]] = {}
    ends = {START: 1}  # each a set of such states, as bits
    for x in transitions:
        if _acts(x):
            ends.setdefault(x.target, 1 << len(ends))
        else:
            onward.setdefault(x.source, []).append(x.target)
    todo = list(ends)
    for state in todo:
        for later in onward.get(state, ()):
            if ends[state] & ~ends.get(later, 0):
                ends[later] = ends.get(later, 0) | ends[state]
                todo.append(later)
    names = {bits: f"p{i}" for i, bits in enumerate(dict.fromkeys(ends.values()))}
    return {state: names[bits] for state, bits in ends.items()}


def _clause(
    transition: Transition, group: dict[int, str], state: list[Variable], names: Names
) -> str:
    after, body = list(state), list(transition.guard)
    for index, variable in enumerate(state):
        if variable in transition.values:
            after[index] = variable.fresh()
            body.append(terms.equal(after[index], transition.values[variable]))
    used = terms.variables_in(body)
    parts = [*map(names.text, body), *(x for v in used for x in names.limits(v))]
    if transition.source != START:
        parts.insert(0, apply(group[transition.source], map(names.text, state)))
    head = "false"
    if transition.target != GOAL:
        head = apply(group[transition.target], map(names.text, after))
    text = f"(=> {apply('and', parts)} {head})"
    bound = " ".join(
        f"({names.text(x)} {x.sort})" for x in dict.fromkeys([*state, *used])
    )
    return f"(assert (forall ({bound}) {text}))" if bound else f"(assert {text})"
