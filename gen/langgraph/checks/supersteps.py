"""The sets of nodes that run together, found by acting out LangGraph's scheduler."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import chain, islice, product
from math import prod
from typing import NamedTuple

from gen.langgraph.checks.conditions import possible
from gen.langgraph.checks.outcomes import Decision, Decisions, Outcome, Task
from gen.langgraph.model import START
from gen.langgraph.python.choices import both, truth
from gen.langgraph.python.values import FALSE, TRUE

_MAX_COMBINATIONS = 64  # of the decisions of one step
_MAX_COMPARED = 8  # decisions of one step, for tests that they share
# The nodes share these visits equally, and one that has had its share is left out of steps.
_VISITS, _LEAST_SHARE = 4_000, 4

_Arrived = frozenset[tuple[int, str]]  # at a join, by its index


class Pending(NamedTuple):
    """What the scheduler holds between two steps."""

    tasks: tuple[Task, ...]
    arrived: _Arrived = frozenset()
    deferred: frozenset[str] = frozenset()


class Step(NamedTuple):
    pending: Pending
    before: "Step | None" = None

    def earlier_nodes(self) -> set[str]:
        """Those that ran on the shortest way to this step."""
        found, step = set[str](), self.before
        while step:
            found.update(task.node for task in step.pending.tasks)
            step = step.before
        return found


class Scheduler:
    """Of a graph with very many possible steps, it finds only some."""

    def __init__(self, decisions: Decisions) -> None:
        self.decisions, self.graph = decisions, decisions.graph
        self.found_all = decisions.are_all_known
        self._deferring = {
            name
            for name, node in self.graph.nodes.items()
            if truth(node.options.get("defer", FALSE)) is not FALSE
        }
        self._joins = defaultdict(list)
        for index, join in enumerate(self.graph.joins):
            for source in join.sources:
                self._joins[source].append(index)

    def steps(self, origins: Iterable[str] = ()) -> Iterator[Step]:
        """Nearest the start first, and then from each of the origins that was not met."""
        seen: set[Pending] = set()
        visits: Counter[str] = Counter()
        most = max(_VISITS // len(self.graph.leaving), _LEAST_SHARE)
        for origin in (x for x in (START, *origins) if not visits[x]):
            queue = deque([Step(Pending((Task(origin),)))])
            while queue:
                step = queue.popleft()
                if step.pending in seen:
                    continue
                seen.add(step.pending)
                tasks = tuple(x for x in step.pending.tasks if visits[x.node] < most)
                if tasks != step.pending.tasks:
                    self.found_all = False
                    step = Step(step.pending._replace(tasks=tasks), step.before)
                if not (names := list(dict.fromkeys(task.node for task in tasks))):
                    continue
                visits.update(names)
                yield step
                queue += (Step(x, step) for x in self._after(step.pending, names))

    def _after(self, pending: Pending, names: list[str]) -> Iterator[Pending]:
        arrived, sure = self._at_joins(pending.arrived, names)
        decisions = [x for name in names for x in self.decisions.after[name]]
        sure += [task for x in decisions if len(x) == 1 for task in x[0].tasks]
        for outcomes in self._combinations([x for x in decisions if len(x) > 1]):
            # Two routers that test the same key go the same way.
            if not possible(
                reduce(both, (x.when for x in outcomes[:_MAX_COMPARED]), TRUE)
            ):
                self.found_all = False
                continue
            tasks = {*sure, *(task for x in outcomes for task in x.tasks)}
            waiting = {x for x in tasks if not x.send and x.node in self._deferring}
            deferred = pending.deferred | {x.node for x in waiting}
            if tasks := tasks - waiting:
                yield Pending(tuple(sorted(tasks)), arrived, deferred)
            elif deferred:
                yield Pending(tuple(map(Task, sorted(deferred))), arrived)

    def _at_joins(
        self, before: _Arrived, names: list[str]
    ) -> tuple[_Arrived, list[Task]]:
        fresh = {(index, name) for name in names for index in self._joins.get(name, ())}
        if not fresh:
            return before, []
        arrived, released = fresh | before, list[Task]()
        for index in {index for index, _ in fresh}:
            join = self.graph.joins[index]
            if arrived >= (needed := {(index, source) for source in join.sources}):
                arrived -= needed
                released += self.decisions.tasks([join.target])
        return frozenset(arrived), released

    def _combinations(self, decisions: list[Decision]) -> Iterable[tuple[Outcome, ...]]:
        """All of them if they are few, and in any case each outcome once."""
        if prod(map(len, decisions[:_MAX_COMBINATIONS])) <= _MAX_COMBINATIONS:
            return product(*decisions)
        self.found_all = False
        longest = max(map(len, decisions))
        abreast = (tuple(x[i % len(x)] for x in decisions) for i in range(longest))
        return chain(
            abreast, islice(product(*decisions), _MAX_COMBINATIONS // len(decisions))
        )
