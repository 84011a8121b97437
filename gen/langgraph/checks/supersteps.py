"""The sets of nodes that run together, found by acting out LangGraph's scheduler.

Every step that is found can happen. Of a graph with very many, only some are found.
"""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, product
from math import prod
from typing import NamedTuple

from gen.langgraph.checks.conditions import CommonTerms, possible, rewritten
from gen.langgraph.checks.labels import path_map
from gen.langgraph.model import START, Body, Graph, Route
from gen.langgraph.python.choices import both, choose, either, leaves, negated, truth
from gen.langgraph.python.effort import TooMuchWork
from gen.langgraph.python.values import (
    FALSE,
    TRUE,
    Condition,
    Const,
    Operation,
    Value,
    text_of,
)

_MAX_OUTCOMES = 32  # of one router, beyond one for each of its routes
_MAX_COMBINATIONS = 64  # of the outcomes of one step's routers
_MAX_VISITS = 48  # of a node, before a step with no fresher one is left out


class Task(NamedTuple):
    node: str
    send: int | None = None  # which of `Scheduler.sends` made it


@dataclass(frozen=True)
class Pending:
    """What the scheduler holds between two steps."""

    tasks: frozenset[Task]
    arrived: frozenset[tuple[int, str]] = frozenset()  # at a join, by its index
    deferred: frozenset[str] = frozenset()


class Step(NamedTuple):
    pending: Pending
    before: "Step | None"

    @property
    def tasks(self) -> list[Task]:
        return sorted(self.pending.tasks, key=lambda x: (x.node, x.send or 0))


class Send(NamedTuple):
    source: str
    body: Body
    route: Route
    many: bool


class _Outcome(NamedTuple):
    tasks: tuple[Task, ...] = ()
    when: Condition = TRUE


class Scheduler:
    def __init__(self, graph: Graph, terms: CommonTerms) -> None:
        self.graph, self.terms = graph, terms
        self.sends: list[Send] = []
        self._joins: dict[str, list[int]] = {}
        for index, join in enumerate(graph.joins):
            for source in join.sources:
                self._joins.setdefault(source, []).append(index)
        self._deciders = self._all_deciders()

    def steps(self) -> Iterator[Step]:
        """Nearest the start first. Past a gap, the search goes on from the nodes it missed."""
        seen: set[Pending] = set()
        visits: Counter[str] = Counter()
        origins = [START] if self.graph.complete else [START, *self.graph.nodes]
        for origin in (x for x in origins if not visits[x]):
            queue = deque([Step(Pending(frozenset([Task(origin)])), None)])
            while queue:
                step = queue.popleft()
                names = [task.node for task in step.pending.tasks]
                if step.pending in seen or all(visits[x] >= _MAX_VISITS for x in names):
                    continue
                seen.add(step.pending)
                visits.update(names)
                yield step
                queue += (Step(x, step) for x in self._after(step))

    def _after(self, step: Step) -> Iterator[Pending]:
        names = list(dict.fromkeys(task.node for task in step.tasks))
        arrived, released = self._at_joins(step.pending.arrived, names)
        deciders = [x for name in names for x in self._deciders[name]]
        sure = released + [y for x in deciders if len(x) == 1 for y in x[0].tasks]
        for outcomes in _combinations([x for x in deciders if len(x) > 1]):
            if not _compatible(outcomes):
                continue
            tasks = {*sure, *(y for x in outcomes for y in x.tasks)}
            waiting = {x for x in tasks if x.send is None and self._is_deferred(x.node)}
            deferred = step.pending.deferred | {x.node for x in waiting}
            if tasks := tasks - waiting:
                yield Pending(frozenset(tasks), arrived, deferred)
            elif deferred:
                yield Pending(frozenset(map(Task, deferred)), arrived)

    def _is_deferred(self, name: str) -> bool:
        return truth(self.graph.nodes[name].options.get("defer", FALSE)) is not FALSE

    def _at_joins(
        self, before: frozenset[tuple[int, str]], names: list[str]
    ) -> tuple[frozenset[tuple[int, str]], list[Task]]:
        fresh = {(index, name) for name in names for index in self._joins.get(name, ())}
        if not fresh:
            return before, []
        arrived, released = fresh | before, list[Task]()
        for index in {index for index, _ in fresh}:
            join = self.graph.joins[index]
            if arrived >= (needed := {(index, source) for source in join.sources}):
                arrived -= needed
                released += self._tasks([join.target])
        return frozenset(arrived), released

    def _tasks(self, names: Iterable[str | None]) -> tuple[Task, ...]:
        return tuple(Task(x) for x in names if x is not None and x in self.graph.nodes)

    def _all_deciders(self) -> dict[str, list[list[_Outcome]]]:
        """What follows each node: for each thing that decides, all that it may decide.

        What only some builds of the graph have may never be there together, so it is one.
        """
        graph = self.graph
        found: dict[str, list[list[_Outcome]]] = {}
        variants: dict[str, list[_Outcome]] = {}
        for name, edges in graph.leaving.items():
            plain = [x for x in edges if x.kind == "plain"]
            found[name] = [
                [_Outcome(self._tasks(x.target for x in plain if x.certain))]
            ]
            variants[name] = [
                _Outcome(self._tasks([x.target])) for x in plain if not x.certain
            ]
        for name, node in graph.nodes.items():
            declared = [x.target for x in graph.leaving[name] if x.kind == "command"]
            table: dict[object, Value] = {x: Const(x) for x in declared}
            found[name].append(self._outcomes(name, node.body, table))
        varying = {gap.place for gap in graph.gaps if gap.hides == "nothing"}
        for router in graph.routers:
            if router.source in found:
                outcomes = self._outcomes(
                    router.source,
                    router.body,
                    path_map(router) or {x.value: x for x in router.body.hint},
                    bool(path_map(router)),
                )
                if router.place in varying:
                    variants[router.source] += outcomes
                else:
                    found[router.source].append(outcomes)
        return {
            name: [x for x in (*found[name], variants[name]) if x] for name in found
        }

    def _outcomes(
        self,
        source: str,
        body: Body,
        table: dict[object, Value],
        is_strict: bool = False,
    ) -> list[_Outcome]:
        any_one = [
            _Outcome(self._tasks(map(text_of, leaves(x)[:1]))) for x in table.values()
        ]
        if not body.followed:
            return any_one
        outcomes = [_Outcome()]
        try:
            for route in body.routes:
                when = self.terms.condition(_in_any_turn(route))
                if not isinstance(route.label, Const):
                    options = any_one or [_Outcome()]
                elif route.payload is not None:
                    self.sends.append(
                        Send(
                            source,
                            body,
                            route,
                            route.repeated and not _picks_an_item(route),
                        )
                    )
                    tasks = self._tasks([text_of(route.label)])
                    options = [
                        _Outcome(tuple(Task(x.node, len(self.sends)) for x in tasks))
                    ]
                else:
                    target = table.get(
                        route.label.value, FALSE if is_strict else route.label
                    )
                    options = [
                        _Outcome(self._tasks([text_of(x)])) for x in leaves(target)
                    ]
                outcomes = _split(outcomes, when, options)
        except TooMuchWork:
            return any_one
        return outcomes

    def send_of(self, task: Task) -> Send | None:
        return self.sends[task.send - 1] if task.send else None


def _split(
    outcomes: list[_Outcome], when: Condition, options: list[_Outcome]
) -> list[_Outcome]:
    """Each outcome with one of a route's options, and without. Of too many, the fullest stay."""
    found = []
    is_crowded = len(outcomes) > _MAX_OUTCOMES
    for outcome in outcomes:
        taken, passed = both(outcome.when, when), both(outcome.when, negated(when))
        if is_taken := taken is not FALSE and possible(taken):
            some = options[:1] if is_crowded and outcome.tasks else options
            found += [_Outcome(outcome.tasks + x.tasks, taken) for x in some]
        if not is_taken:
            found.append(outcome)
        elif not (is_crowded and outcome.tasks) and possible(passed):
            found.append(_Outcome(outcome.tasks, passed))
    return found


def _is_on_the_item(test: Value) -> bool:
    return (
        isinstance(test, Operation)
        and test.operator == "=="
        and any(
            isinstance(x, Operation) and x.operator == "element" for x in test.operands
        )
    )


def _in_any_turn(route: Route) -> Condition:
    """A loop that tests `item == "a"` may meet "b" on another turn."""
    if not route.repeated:
        return route.when
    return rewritten(
        route.when,
        lambda x, yes, no: (
            either(yes, no) if _is_on_the_item(x) else choose(truth(x), yes, no)
        ),
    )


def _picks_an_item(route: Route) -> bool:
    """Such a list of names most likely has each only once."""
    return _in_any_turn(route) is not route.when


def _combinations(deciders: list[list[_Outcome]]) -> Iterable[tuple[_Outcome, ...]]:
    """All of them if they are few, and in any case each outcome once."""
    longest = max(map(len, deciders), default=0)
    if prod(map(len, deciders[:_MAX_COMBINATIONS])) <= _MAX_COMBINATIONS:
        return product(*deciders)
    abreast = (tuple(x[i % len(x)] for x in deciders) for i in range(longest))
    return chain(
        abreast, islice(product(*deciders), _MAX_COMBINATIONS * 8 // len(deciders))
    )


def _compatible(outcomes: tuple[_Outcome, ...]) -> bool:
    """Two routers that test the same key go the same way. Only neighbours in a crowd are compared."""
    when = TRUE
    for outcome in outcomes[:8] if len(outcomes) > 1 else ():
        when = both(when, outcome.when)
    return possible(when)
