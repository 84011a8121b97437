"""`parallel-write`: two tasks of one superstep write a key that has no reducer."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, islice
from typing import NamedTuple

from gen.diagnostics.findings import Finding
from gen.langgraph.checks.conditions import CommonTerms, possible, terms
from gen.langgraph.checks.reporting import finding
from gen.langgraph.checks.state import State, keys_of, output_keys
from gen.langgraph.checks.supersteps import Scheduler, Step, Task
from gen.langgraph.model import Field, Graph, Node
from gen.langgraph.python.choices import any_of, both, leaves
from gen.langgraph.python.files import Place
from gen.langgraph.python.values import (
    FALSE,
    TRUE,
    Condition,
    External,
    Key,
    Mapping,
    Operation,
    Unknown,
    library_name,
)
from gen.names import listing

_WHOLE = "__root__"  # LangGraph's one key for a state with no schema
_MAX_PAIRS = 200


class Update(NamedTuple):
    node: str
    place: Place
    when: Condition = TRUE
    echoed: bool = False  # it is written back just as it was given, if it was


class Clash(NamedTuple):
    key: str
    updates: tuple[Update, ...]
    certain: bool

    @property
    def nodes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(x.node for x in self.updates))


def check(graph: Graph) -> Iterator[Finding]:
    search = _Search(graph)
    if not search.plain:
        return
    by_nodes: dict[tuple[str, ...], list[Clash]] = defaultdict(list)
    found = sorted(search.clashes(), key=lambda x: (not x.certain, -len(x.nodes)))
    blamed: dict[str, set[str]] = defaultdict(set)
    for clash in found:
        if blamed[clash.key].isdisjoint(clash.nodes):
            by_nodes[clash.nodes].append(clash)
        blamed[clash.key].update(clash.nodes)
    for clashes in by_nodes.values():
        yield _finding(graph, [x for x in clashes if x.certain == clashes[0].certain])


class _Search:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.state, self.terms = graph, State(graph), CommonTerms()
        self._updates: dict[Task, dict[str, Update]] = {}

    @cached_property
    def plain(self) -> set[str]:
        """The keys that take one value in a step."""
        schemas = self.graph.schemas
        if [library_name(x.value) for x in schemas] == ["builtins.dict"]:
            return {_WHOLE}
        if not (self.graph.state and self.graph.state.fields):
            return set()
        merged = {
            x.name
            for schema in schemas
            for x in schema.fields.values()
            if _may_merge(x)
        }
        known = (
            self.state.fields if self.graph.state.complete else self.graph.state.fields
        )
        return known.keys() - merged

    @cached_property
    def scheduler(self) -> Scheduler:
        return Scheduler(self.graph, self.terms)

    def clashes(self) -> Iterator[Clash]:
        seen = set()
        for step in self.scheduler.steps():
            tasks = [x for x in step.tasks if x.node in self.graph.nodes]
            if len(tasks) < 2 and not any(x.send for x in tasks):
                continue
            by_key = defaultdict(list)
            for task in tasks:
                for key in self.updates(task):
                    by_key[key].append(task)
            for key, writers in by_key.items():
                if (key, *writers) not in seen and (
                    clash := self.clash(key, writers, step)
                ):
                    seen.add((key, *writers))
                    yield clash

    def clash(self, key: str, writers: list[Task], step: Step) -> Clash | None:
        copies = [y for x in writers for y in [x] * (1 + self.is_many(x))]
        pairs = islice(combinations(copies, 2), _MAX_PAIRS)
        if not (pair := next((x for x in pairs if self.both_write(key, *x)), None)):
            return None
        updates = tuple(
            self.updates(x)[key]
            for x in writers
            if x in pair or self.both_write(key, pair[0], x)
        )
        written = [x for x in copies if not self.updates(x)[key].echoed or x.send]
        is_set = len(written) > 1 or self.is_set(key, step)
        if is_set is False:
            return None
        # Each `Send` has its own payload, so perhaps only one passes a test for equality.
        is_picky = pair[0].node == pair[1].node and _tests_equality(updates[0].when)
        return Clash(key, updates, bool(is_set) and not is_picky)

    def is_many(self, task: Task) -> bool:
        return bool((send := self.scheduler.send_of(task)) and send.many)

    def both_write(self, key: str, one: Task, other: Task) -> bool:
        first, second = self.updates(one)[key].when, self.updates(other)[key].when
        return bool(one.send or other.send) or possible(both(first, second))

    def is_set(self, key: str, step: Step) -> bool | None:
        """Whether the key has a value by this step. None if that is up to an unseen caller."""
        field = self.state.fields[key]
        earlier = step.before
        writers = {node.name for node, _ in self.state.writers.get(key, ())}
        while earlier and writers:
            if any(task.node in writers for task in earlier.pending.tasks):
                return True
            earlier = earlier.before
        accepted = keys_of(self.graph.input or self.graph.state)
        if accepted is not None and key not in accepted:
            return False
        if (
            self.graph.state
            and self.graph.state.has_attributes
            and getattr(field.default, "value", True) is not None
        ):
            return True
        inputs = self.graph.inputs
        if any(isinstance(x, Mapping) and key in x.entries for x in inputs):
            return True
        if inputs and all(isinstance(x, Mapping) and not x.rest for x in inputs):
            return False
        is_needed = not writers and key in self.needed
        return is_needed or None

    @cached_property
    def needed(self) -> set[str | None]:
        return {
            x.key for body in self.graph.bodies for x in body.reads if x.default is None
        }

    def updates(self, task: Task) -> dict[str, Update]:
        if task not in self._updates:
            node = self.graph.nodes[task.node]
            found = self.echoed(node, task) | self.written(node)
            self._updates[task] = {
                x: y for x, y in found.items() if x in self.plain and possible(y.when)
            }
        return self._updates[task]

    def written(self, node: Node) -> dict[str, Update]:
        body = node.body
        if _WHOLE in self.plain:
            when = any_of([body.returns_state, *(x.when for x in body.writes)])
            return {_WHOLE: Update(node.name, node.place, self.terms.condition(when))}
        if node.subgraph:
            keys = _written_inside(node.subgraph, set())
            return dict.fromkeys(sorted(keys), Update(node.name, node.place))
        if node.tool_node and not node.tool_node.arguments.get(None, "messages_key"):
            return {"messages": Update(node.name, node.place)}
        by_key = defaultdict(list)
        for write in body.writes:
            by_key[write.key].append(write)
        return {
            key: Update(
                node.name,
                writes[0].place,
                self.terms.condition(any_of(x.when for x in writes)),
            )
            for key, writes in by_key.items()
        }

    def echoed(self, node: Node, task: Task) -> dict[str, Update]:
        """A subgraph, like a node that returns its state, writes back what it was given."""
        if not node.subgraph and node.body.returns_state is FALSE:
            return {}
        keys = self.state.keys(self.state.schema_of(node.name))
        if send := self.scheduler.send_of(task):
            payloads = [
                x for x in leaves(send.route.payload or FALSE) if isinstance(x, Mapping)
            ]
            keys = frozenset(key for x in payloads for key in x.entries)
        when = self.terms.condition(node.body.returns_state)
        if inner := node.subgraph:
            accepted = keys_of(inner.input or inner.state) or frozenset()
            keys, when = (keys or frozenset()) & accepted & (
                output_keys(inner) or frozenset()
            ), TRUE
        return dict.fromkeys(
            sorted(keys or ()), Update(node.name, node.place, when, echoed=True)
        )


def _written_inside(graph: Graph, outer: set[Graph]) -> frozenset[str]:
    keys = {x.key for node in graph.nodes.values() for x in node.body.writes}
    for node in graph.nodes.values():
        if node.subgraph and node.subgraph not in outer:
            keys |= _written_inside(node.subgraph, outer | {graph})
    return (output_keys(graph) or frozenset()) & keys


def _may_merge(field: Field) -> bool:
    """A name that was not resolved may be an alias that carries a reducer."""
    kind = field.annotation
    is_foreign = (
        isinstance(kind, External)
        and kind.name.partition(".")[0] not in sys.stdlib_module_names
    )
    return field.reducer is not None or is_foreign or isinstance(kind, Unknown)


def _tests_equality(when: Condition) -> bool:
    return any(
        isinstance(x, Operation)
        and x.operator == "=="
        and any(isinstance(y, Key) for y in x.operands)
        for x in terms(when)
    )


def _finding(graph: Graph, clashes: list[Clash]) -> Finding:
    first = min(clashes, key=lambda x: sum(y.echoed for y in x.updates))
    keys = list(dict.fromkeys([first.key, *(x.key for x in clashes)]))
    nodes, can = first.nodes, "" if first.certain else "may "
    if nodes[1:]:
        who = f"{listing(nodes)} run in the same step and {can}{'each' if nodes[2:] else 'both'} write"
    else:
        who = f"`Send` runs `{nodes[0]}` several times in one step, and the runs {can}each write"
    what = f"{listing(keys)}, which {'have' if keys[1:] else 'has'} no reducer"
    advice = f"give `{keys[0]}` a reducer, such as `Annotated[list, operator.add]`, or let only one write it"
    echoing = next(
        (x.node for clash in clashes for x in clash.updates if x.echoed), None
    )
    if first.key == _WHOLE:
        what, advice = (
            "the state, which as a plain `dict` is one value",
            "declare the state as a `TypedDict`",
        )
    elif echoing and graph.nodes[echoing].subgraph:
        advice = f"the subgraph `{echoing}` writes back every key of its output: give it an `output_schema` with only the keys that it changes"
    elif echoing:
        advice = (
            f"`{echoing}` returns the whole state: return only the keys that it changes"
        )
    if echoing and not any(x.echoed for x in first.updates):
        advice += f", and give `{first.key}` a reducer"
    *others, last = sorted(first.updates, key=lambda x: (not x.echoed, x.place.line))
    return finding(
        "parallel-write",
        last.place,
        f"{who} {what}, so the run fails with `InvalidUpdateError`",
        advice,
        last.node,
        also=[(f"`{x.node}` writes it too", x.place) for x in others[:5]],
        warns=not first.certain,
    )
