"""What can follow each node: every set of tasks that its edges, router or `Command` can start."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gen.langgraph.checks.conditions import CommonTerms, possible, rewritten
from gen.langgraph.checks.labels import path_map
from gen.langgraph.model import Body, Graph, Route
from gen.langgraph.python.choices import both, choose, either, leaves, negated, truth
from gen.langgraph.python.values import (
    FALSE,
    TRUE,
    Condition,
    Const,
    Operation,
    Value,
    text_of,
)
from gen.langgraph.routes import declared_targets

_MAX_OUTCOMES = 32  # of one router, beyond one for each of its routes


class Task(NamedTuple):
    node: str
    send: int = 0  # which `Send` made it, counting from 1


class Send(NamedTuple):
    route: Route
    many: bool


class Outcome(NamedTuple):
    tasks: tuple[Task, ...] = ()
    when: Condition = TRUE


Decision = list[Outcome]  # of which one is taken


class Decisions:
    def __init__(self, graph: Graph, terms: CommonTerms) -> None:
        self.graph, self.terms = graph, terms
        self.are_all_known = graph.complete and not any(
            x.handler for x in graph.nodes.values()
        )
        self.after: dict[str, list[Decision]] = {name: [] for name in graph.leaving}
        self._sends: list[Send] = []
        # What only some builds of the graph have may never be there together.
        variants: dict[str, Decision] = {name: [] for name in graph.leaving}
        for name, edges in graph.leaving.items():
            plain = [x for x in edges if x.kind == "plain"]
            self.after[name].append(
                [Outcome(self.tasks(x.target for x in plain if x.certain))]
            )
            variants[name] += [
                Outcome(self.tasks([x.target])) for x in plain if not x.certain
            ]
        for name, node in graph.nodes.items():
            table = _as_table(declared_targets(node))
            self.after[name].append(self._decision(node.body, table))
        varying = {gap.place for gap in graph.gaps if gap.hides == "nothing"}
        for router in (x for x in graph.routers if x.source in self.after):
            given = path_map(router)
            decision = self._decision(
                router.body, given or _as_table(router.body.hint), bool(given)
            )
            if router.place in varying or not router.certain:
                variants[router.source] += decision
            else:
                self.after[router.source].append(decision)
        for name, decisions in self.after.items():
            decisions[:] = filter(None, [*decisions, variants[name]])

    def send_of(self, task: Task) -> Send | None:
        return self._sends[task.send - 1] if task.send else None

    def tasks(self, names: Iterable[str | None], send: int = 0) -> tuple[Task, ...]:
        return tuple(
            Task(x, send) for x in names if x is not None and x in self.graph.nodes
        )

    def _decision(
        self, body: Body, table: dict[object, Value], is_a_map: bool = False
    ) -> Decision:
        """A label that was not resolved is taken to be just one of those in the table."""
        any_one = self._each_of(table.values())
        if not body.followed:
            self.are_all_known &= not table
            return any_one
        outcomes = [Outcome()]
        for route in body.routes:
            if not isinstance(route.label, Const):
                self.are_all_known = False
                options = any_one or [Outcome()]
            elif route.payload is not None:
                # A list that is searched for one name most likely has it only once.
                many = route.repeated and _in_any_turn(route) is route.when
                self._sends.append(Send(route, many))
                options = [
                    Outcome(self.tasks([text_of(route.label)], len(self._sends)))
                ]
            else:
                options = self._each_of(
                    [table.get(route.label.value, FALSE if is_a_map else route.label)]
                )
            self.are_all_known &= len(outcomes) <= _MAX_OUTCOMES
            when = self.terms.condition(_in_any_turn(route))
            outcomes = list(_split(outcomes, when, options))
        return outcomes

    def _each_of(self, targets: Iterable[Value]) -> Decision:
        return [
            Outcome(self.tasks([text_of(x)])) for each in targets for x in leaves(each)
        ]


def _as_table(targets: Iterable[Value]) -> dict[object, Value]:
    return {text_of(target): target for target in targets}


def _split(outcomes: Decision, when: Condition, options: Decision) -> Iterator[Outcome]:
    """Each outcome with one of a route's options, and without. Of too many, the fullest stay."""
    for outcome in outcomes:
        taken = both(outcome.when, when)
        if not possible(taken):
            yield outcome
            continue
        is_crowded = len(outcomes) > _MAX_OUTCOMES and outcome.tasks
        for option in options[:1] if is_crowded else options:
            yield Outcome(outcome.tasks + option.tasks, taken)
        if not is_crowded and possible(passed := both(outcome.when, negated(when))):
            yield Outcome(outcome.tasks, passed)


def _in_any_turn(route: Route) -> Condition:
    """A loop that tests `item == "a"` may meet "b" on another turn."""

    def change(test: Value, yes: Condition, no: Condition) -> Condition:
        match test:
            case Operation("==", (Operation("element"), _) | (_, Operation("element"))):
                return either(yes, no)
        return choose(truth(test), yes, no)

    return rewritten(route.when, change) if route.repeated else route.when
