"""The keys with no reducer that each task writes."""

from collections import defaultdict
from typing import NamedTuple

from gen.langgraph.checks.conditions import possible
from gen.langgraph.checks.outcomes import Decisions, Task
from gen.langgraph.checks.state import (
    WHOLE,
    State,
    is_plain,
    keys_of,
    output_keys,
)
from gen.langgraph.model import Graph, Node
from gen.langgraph.python.choices import any_of
from gen.langgraph.python.files import Place
from gen.langgraph.python.values import (
    FALSE,
    TRUE,
    Argument,
    Condition,
    Mapping,
    library_name,
)


class Update(NamedTuple):
    node: str
    place: Place
    when: Condition = TRUE
    echoed: bool = False  # it is written back just as it was given, if it was


def plain_keys(state: State) -> set[str]:
    """Those that take one value in a step."""
    graph = state.graph
    if [library_name(x.value) for x in graph.schemas] == ["builtins.dict"]:
        return {WHOLE}
    if graph.state is None:
        return set()
    fields = [field for schema in graph.schemas for field in schema.fields.values()]
    known = state.fields if graph.state.complete else graph.state.fields
    return known.keys() - {x.name for x in fields if not is_plain(x)}


def echoes(node: Node) -> bool:
    """A subgraph, like a node that returns its state, writes back what it was given."""
    return bool(node.subgraph) or node.body.returns_state is not FALSE


class Updates:
    def __init__(self, state: State, decisions: Decisions) -> None:
        self.state, self.decisions, self.plain = state, decisions, plain_keys(state)
        self._common = decisions.terms.condition
        self._found: dict[Task, dict[str, Update]] = {}

    def of(self, task: Task) -> dict[str, Update]:
        if task not in self._found:
            node = self.state.graph.nodes[task.node]
            found = self._echoed(node, task) | self._written(node)
            self._found[task] = {
                x: y for x, y in found.items() if x in self.plain and possible(y.when)
            }
        return self._found[task]

    def _written(self, node: Node) -> dict[str, Update]:
        body = node.body
        if WHOLE in self.plain:
            when = any_of([body.returns_state, *(x.when for x in body.writes)])
            return {WHOLE: Update(node.name, node.place, self._common(when))}
        if node.subgraph:
            keys = sorted(_written_inside(node.subgraph, set()))
            return dict.fromkeys(keys, Update(node.name, node.place))
        if key := node.messages_key:
            return {key: Update(node.name, node.place)}
        by_key = defaultdict(list)
        for write in body.writes:
            by_key[write.key].append(write)
        return {
            key: Update(
                node.name, each[0].place, self._common(any_of(x.when for x in each))
            )
            for key, each in by_key.items()
        }

    def _echoed(self, node: Node, task: Task) -> dict[str, Update]:
        if not echoes(node):
            return {}
        keys = set(self.state.keys(self.state.schema_of(node)) or ())
        if send := self.decisions.send_of(task):
            payload = send.route.payload
            if not isinstance(payload, Mapping):
                return {}
            has_the_state = any(isinstance(x.value, Argument) for x in payload.rest)
            keys = {*payload.entries, *(self.plain if has_the_state else ())}
        when = self._common(node.body.returns_state)
        if inner := node.subgraph:
            keys &= keys_of(inner.input or inner.state) or set()
            keys &= output_keys(inner) or set()
            when = TRUE
        return dict.fromkeys(
            sorted(keys & self.plain), Update(node.name, node.place, when, echoed=True)
        )


def _written_inside(graph: Graph, seen: set[Graph]) -> frozenset[str]:
    seen.add(graph)
    keys = {x.key for node in graph.nodes.values() for x in node.body.writes}
    for node in graph.nodes.values():
        if node.subgraph and node.subgraph not in seen:
            keys |= _written_inside(node.subgraph, seen)
    return (output_keys(graph) or frozenset()) & keys
