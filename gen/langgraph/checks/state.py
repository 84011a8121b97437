"""The keys of a graph's state: which there are, and which a node or a router is given."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from gen.langgraph.api import is_call_of
from gen.langgraph.model import (
    Body,
    Field,
    Graph,
    Node,
    Route,
    Router,
    Schema,
    Write,
)
from gen.langgraph.python.choices import implies, leaves
from gen.langgraph.python.values import (
    FALSE,
    Argument,
    Call,
    Const,
    Mapping,
    Unknown,
    Value,
    library_name,
    text_of,
)
from gen.langgraph.routes import hidden_routes

WHOLE = "__root__"  # LangGraph's one key for a state that is a single value

Keys = frozenset[str] | None  # None if there may be any


def union(parts: Iterable[Keys]) -> Keys:
    distinct = list(dict.fromkeys(parts))
    if len(distinct) == 1:
        return distinct[0]
    return None if None in distinct else frozenset().union(*filter(None, distinct))


def keys_of(schema: Schema | None) -> Keys:
    is_known = schema and schema.complete and WHOLE not in schema.fields
    return frozenset(schema.fields) if schema and is_known else None


def output_keys(graph: Graph) -> Keys:
    return keys_of(graph.output or graph.state)


def is_by_command(body: Body, write: Write) -> bool:
    return any(
        is_call_of(call, "Command") and implies(write.when, call.when)
        for call in body.calls
    )


class State:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._keys: dict[Value, Keys] = {}
        self._given: dict[Node | Router, Keys] = {}

    @cached_property
    def fields(self) -> dict[str, Field]:
        """Of every schema. The first to declare a key decides its reducer."""
        schemas = reversed(self.graph.schemas)
        return {name: x for schema in schemas for name, x in schema.fields.items()}

    @cached_property
    def declared(self) -> Keys:
        """The keys that a write is kept under."""
        return union(map(keys_of, (self.graph.state, *self.graph.schemas)))

    @cached_property
    def writers(self) -> dict[str, list[tuple[Node, Write]]]:
        found = defaultdict(list)
        for node in self.graph.nodes.values():
            for write in node.body.writes + (
                node.handler.writes if node.handler else []
            ):
                found[write.key].append((node, write))
        return dict(found)

    def schema_of(self, reader: Node | Router) -> Schema | None:
        """Its input schema. A router with none of its own has its node's."""
        source = (
            self.graph.nodes.get(reader.source) if isinstance(reader, Router) else None
        )
        return reader.body.schema or (source and source.body.schema) or self.graph.state

    def keys(self, schema: Schema | None) -> Keys:
        if schema is None:
            return None
        if schema.value not in self._keys:
            self._keys[schema.value] = keys_of(schema)
        return self._keys[schema.value]

    @cached_property
    def sends(self) -> dict[str, list[tuple[Router | Node, Route]]]:
        """The `Send`s that may go to each node, and who makes each."""
        found = defaultdict(list)
        for edge in self.graph.edges:
            sender = edge.router or self.graph.nodes.get(edge.source)
            for route in edge.routes:
                if sender and route.payload is not None:
                    found[edge.target].append((sender, route))
        return dict(found)

    @cached_property
    def entered(self) -> set[str]:
        """The nodes that something other than a `Send` leads to."""
        return {
            edge.target
            for edge in self.graph.edges
            if not edge.routes or any(x.payload is None for x in edge.routes)
        }

    @cached_property
    def _may_be_sent_anything(self) -> set[str]:
        """The nodes that code which was not read may `Send` to."""
        graph = self.graph
        found = {
            edge.target
            for edge in graph.edges
            if (edge.router and not edge.router.body.followed)
            or (edge.kind == "command" and not edge.routes)
            or any(isinstance(x.label, Call) for x in edge.routes)
        }
        for node in graph.nodes.values():
            for route in hidden_routes(node):
                found.add(text_of(route.label) or "")
        return found | (graph.nodes.keys() - self.entered - self.sends.keys())

    def given_to(self, reader: Node | Router) -> Keys:
        if reader not in self._given:
            self._given[reader] = None  # for a cycle of `Send`s
            self._given[reader] = (
                self._given_to_node(reader)
                if isinstance(reader, Node)
                else self._given_to_router(reader)
            )
        return self._given[reader]

    def _given_to_node(self, node: Node) -> Keys:
        """A `Send` gives its payload in place of the state."""
        if node.name in self._may_be_sent_anything:
            return None
        parts = [self._payload(*send) for send in self.sends.get(node.name, ())]
        if node.name in self.entered:
            parts.append(self.keys(self.schema_of(node)))
        return union(parts)

    def _payload(self, sender: Router | Node, route: Route) -> Keys:
        parts: list[Keys] = []
        for payload in leaves(route.payload or FALSE):
            if not isinstance(payload, Mapping) or payload.record:
                return None
            parts.append(frozenset(map(str, payload.entries)))
            for entry in payload.rest:
                if not isinstance(entry.value, Argument):
                    return None
                parts.append(self.given_to(sender))
        return union(parts)

    def _given_to_router(self, router: Router) -> Keys:
        keys = self.keys(self.schema_of(router))
        if not self.sees_result(router):
            return keys
        if node := self.graph.nodes.get(router.source):
            return union([keys, self._result_keys(node)])
        return union([keys, self.input_keys])

    def sees_result(self, router: Router) -> bool:
        """With no schema of its own, a router's dict also has all that its node returned."""
        schema = self.schema_of(router)
        return not router.body.schema and not (schema and schema.has_attributes)

    def _result_keys(self, node: Node) -> Keys:
        body = node.body
        if node.subgraph:
            return output_keys(node.subgraph)
        if key := node.messages_key:
            return frozenset([key])
        if body.returns_unknown is not FALSE:
            return None
        keys = frozenset(x.key for x in body.writes if not is_by_command(body, x))
        return (
            keys if body.returns_state is FALSE else union([keys, self.given_to(node)])
        )

    @cached_property
    def input_keys(self) -> Keys:
        """Those that the graph is invoked with, if it is seen to be."""
        inputs = [
            x
            for x in self.graph.inputs
            if not (isinstance(x, Const) or is_call_of(x, "Command"))
        ]
        known = [x for x in inputs if isinstance(x, Mapping) and not x.rest]
        if not inputs or len(known) < len(inputs):
            return None
        return frozenset(str(key) for x in known for key in x.entries)


def is_plain(field: Field) -> bool:
    """Whether it surely has no reducer. A name that was not resolved may carry one."""
    kind = field.annotation
    library = library_name(kind).partition(".")[0]
    is_foreign = bool(library) and library not in sys.stdlib_module_names
    return field.reducer is None and not is_foreign and not isinstance(kind, Unknown)
