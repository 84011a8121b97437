"""`parallel-write`: two tasks of one superstep write a key that has no reducer."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import combinations, islice
from typing import NamedTuple

from gen.analysis.search import cycles
from gen.diagnostics.findings import Finding
from gen.langgraph.checks.conditions import CommonTerms, possible, terms
from gen.langgraph.checks.outcomes import Decisions, Task
from gen.langgraph.checks.reporting import finding
from gen.langgraph.checks.state import WHOLE, State
from gen.langgraph.checks.supersteps import Scheduler
from gen.langgraph.checks.updates import Update, Updates, echoes, plain_keys
from gen.langgraph.model import Graph
from gen.langgraph.python.choices import both
from gen.langgraph.python.values import (
    Condition,
    Key,
    Mapping,
    Operation,
    text_of,
)
from gen.langgraph.routes import hidden_routes
from gen.names import listing

_MAX_SHOWN = 5
_MAX_PAIRS = 200  # of one key's writers in one step


class Clash(NamedTuple):
    key: str
    updates: tuple[Update, ...]
    certain: bool
    doubt: int  # that the key has a value: 1 if only the input can give it, else 2

    @property
    def nodes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(x.node for x in self.updates))


def check(graph: Graph) -> Iterator[Finding]:
    """One finding for each set of nodes, with all the keys that they fight over."""
    if not plain_keys(state := State(graph)):
        return
    by_nodes, blamed = defaultdict(list), defaultdict[str, set[str]](set)
    for clash in sorted(
        _Search(state).clashes(), key=lambda x: (not x.certain, -len(x.nodes))
    ):
        if blamed[clash.key].isdisjoint(clash.nodes):
            by_nodes[clash.nodes].append(clash)
        blamed[clash.key].update(clash.nodes)
    for clashes in by_nodes.values():
        surest = min((not x.certain, x.doubt) for x in clashes)
        yield _finding(
            graph, [x for x in clashes if (not x.certain, x.doubt) == surest]
        )


class _Search:
    def __init__(self, state: State) -> None:
        self.graph, self.state = state.graph, state
        self.decisions = Decisions(self.graph, CommonTerms())
        self.updates = Updates(state, self.decisions)

    def clashes(self) -> Iterator[Clash]:
        seen = set()
        for step in Scheduler(self.decisions).steps(self.hidden_origins()):
            tasks = step.pending.tasks
            if len(tasks) == 1 and not self.is_many(tasks[0]):
                continue
            by_key = defaultdict(list)
            for task in tasks:
                for key in self.updates.of(task):
                    by_key[key].append(task)
            earlier = cache(step.earlier_nodes)
            for key, writers in by_key.items():
                if (key, *writers) not in seen and (
                    clash := self.clash(key, writers, earlier)
                ):
                    seen.add((key, *writers))
                    yield clash

    def hidden_origins(self) -> list[str]:
        """The nodes that a run may reach in a way that the scheduler does not follow."""
        if not self.decisions.are_all_known:
            return list(self.graph.nodes)
        routes = (x for node in self.graph.nodes.values() for x in hidden_routes(node))
        return [x.node for x in self.decisions.tasks(text_of(x.label) for x in routes)]

    def clash(
        self, key: str, writers: list[Task], earlier: Callable[[], set[str]]
    ) -> Clash | None:
        runs = [y for x in writers for y in [x] * (1 + self.is_many(x))]
        pairs = islice(combinations(runs, 2), _MAX_PAIRS)
        if not (pair := next((x for x in pairs if self.both_write(key, *x)), None)):
            return None
        writers = [x for x in writers if x in pair or self.both_write(key, pair[0], x)]
        updates = tuple(self.updates.of(x)[key] for x in writers)
        sure = sum(self.surely_has(key, x) * (1 + self.is_many(x)) for x in writers)
        if (is_set := sure > 1 or self.is_set(key, earlier())) is False:
            return None
        nodes = {x.node for x in writers}
        is_written = key in self.state.writers or not all(x.echoed for x in updates)
        doubt = 0 if is_set else 1 + is_written
        # If two write back all that they are given, any input that has such a key will do.
        is_set = is_set or sum(echoes(self.graph.nodes[x.node]) for x in runs) > 1
        # Each `Send` has its own payload, so perhaps only one passes a test for equality.
        is_picky = len(nodes) == 1 and _tests_equality(updates[0].when)
        # Two branches that are both going round may or may not fall into step.
        is_late = nodes <= self.looping and not nodes.isdisjoint(earlier())
        return Clash(key, updates, bool(is_set) and not (is_picky or is_late), doubt)

    def is_many(self, task: Task) -> bool:
        return bool((send := self.decisions.send_of(task)) and send.many)

    def both_write(self, key: str, one: Task, other: Task) -> bool:
        first, second = (self.updates.of(x)[key].when for x in (one, other))
        return bool(one.send or other.send) or possible(both(first, second))

    def surely_has(self, key: str, task: Task) -> bool:
        send = self.decisions.send_of(task)
        payload = send and send.route.payload
        is_sent = isinstance(payload, Mapping) and key in payload.entries
        return is_sent or not self.updates.of(task)[key].echoed

    def is_set(self, key: str, earlier: set[str]) -> bool | None:
        """Whether the key has a value by now. None if that is up to a caller that is not seen."""
        graph, state = self.graph, self.state
        writers = [node.name for node, _ in state.writers.get(key, ())]
        if not earlier.isdisjoint(writers):
            return True
        accepted = state.keys(graph.input or graph.state)
        if accepted is not None and key not in accepted:
            return False
        default = state.fields[key].default
        if (
            graph.state
            and graph.state.has_attributes
            and getattr(default, "value", True) is not None
        ):
            return True
        if any(isinstance(x, Mapping) and key in x.entries for x in graph.inputs):
            return True
        if state.input_keys is not None:
            return False
        # A run needs the keys that are read and never written.
        return (not writers and key in self.needed) or None

    @cached_property
    def needed(self) -> set[str | None]:
        return {
            x.key for body in self.graph.bodies for x in body.reads if x.default is None
        }

    @cached_property
    def looping(self) -> set[str]:
        return {
            x for loop in cycles(self.graph.leaving, self.graph.targets) for x in loop
        }


def _tests_equality(when: Condition) -> bool:
    return any(
        isinstance(x, Operation)
        and x.operator == "=="
        and any(isinstance(y, Key) for y in x.operands)
        for x in terms(when)
    )


def _finding(graph: Graph, clashes: list[Clash]) -> Finding:
    """It points at a key that is written on purpose, if there is one."""
    first = min(clashes, key=lambda x: sum(y.echoed for y in x.updates))
    keys = list(dict.fromkeys([first.key, *(x.key for x in clashes)]))
    who = f"{listing(first.nodes)} run in the same step"
    if len(first.nodes) == 1:
        who = f"`Send` runs {listing(first.nodes)} several times in one step"
    does = "writes" if first.certain else "may write"
    what = f"{listing(keys)}, which {'have' if keys[1:] else 'has'} no reducer"
    if first.key == WHOLE:
        what = "the state, which as a plain `dict` is one value"
    *others, last = sorted(first.updates, key=lambda x: (not x.echoed, x.place.line))
    return finding(
        "parallel-write",
        last.place,
        f"{who}, and each {does} {what}, so the run fails with `InvalidUpdateError`",
        _help(graph, first, clashes),
        last.node,
        also=[(f"`{x.node}` writes it too", x.place) for x in others[:_MAX_SHOWN]],
        warns=not first.certain,
    )


def _help(graph: Graph, first: Clash, clashes: list[Clash]) -> str:
    if first.key == WHOLE:
        return "declare the state as a `TypedDict`"
    reduce = f"give `{first.key}` a reducer, such as `Annotated[list, operator.add]`"
    echoing = [x.node for clash in clashes for x in clash.updates if x.echoed]
    if not echoing:
        return f"{reduce}, or let only one write it"
    if graph.nodes[name := echoing[0]].subgraph:
        advice = f"`{name}` writes back its whole output: give that subgraph an `output_schema` with"
    else:
        advice = f"`{name}` returns the whole state: return"
    advice += " only the keys that it changes"
    return advice if any(x.echoed for x in first.updates) else f"{advice}, and {reduce}"
