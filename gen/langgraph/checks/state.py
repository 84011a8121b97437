"""The keys of a graph's state: which there are, and which a node or a router is given."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from gen.langgraph.api import is_call_of
from gen.langgraph.model import (
    START,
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
    Partial,
    Value,
    text_of,
)

Keys = frozenset[str] | None  # None if there may be any


def union(parts: Iterable[Keys]) -> Keys:
    found: set[str] = set()
    for part in dict.fromkeys(parts):
        if part is None:
            return None
        found |= part
    return frozenset(found)


def keys_of(schema: Schema | None) -> Keys:
    return frozenset(schema.fields) if schema and schema.complete else None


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
        self._given: dict[str, Keys] = {}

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
            for write in node.body.writes:
                found[write.key].append((node, write))
        return dict(found)

    def schema_of(self, name: str) -> Schema | None:
        """The node's input schema. LangGraph cannot see a `partial`'s annotations."""
        if (node := self.graph.nodes.get(name)) is None:
            return self.graph.state
        if node.subgraph and not node.body.schema:
            return self.graph.state
        function = node.body.function
        is_hidden = isinstance(function, Partial) and not function.is_method
        if is_hidden and not node.options.keys() & {"input_schema", "input"}:
            return self.graph.state
        return node.body.schema or self.graph.state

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

    def given_to_node(self, name: str) -> Keys:
        """A `Send` gives its payload in place of the state."""
        if name not in self._given:
            self._given[name] = None  # for a cycle of `Send`s
            parts = [self.payload(*send) for send in self.sends.get(name, ())]
            if name in self.entered:
                parts.append(self.keys(self.schema_of(name)))
            if name not in self._may_be_sent_anything:
                self._given[name] = parts[0] if len(parts) == 1 else union(parts)
        return self._given[name]

    def payload(self, sender: Router | Node, route: Route) -> Keys:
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

    def given_to(self, reader: Router | Node) -> Keys:
        if isinstance(reader, Node):
            # Along a long chain of `Send`s, only a sender that is already known counts.
            return (
                self._given.get(reader.name)
                if reader.name in self.sends
                else self.given_to_node(reader.name)
            )
        schema = reader.body.schema or self.schema_of(reader.source)
        if not self.sees_result(reader):
            return self.keys(schema)
        return union([self.keys(schema), self._result_keys(reader.source)])

    def sees_result(self, router: Router) -> bool:
        """With no schema of its own, a router's dict also has all that its node returned."""
        schema, function = self.schema_of(router.source), router.body.function
        is_hidden = isinstance(function, Partial) and not function.is_method
        return (is_hidden or not router.body.schema) and not (
            schema and schema.has_attributes
        )

    def _result_keys(self, name: str) -> Keys:
        if name == START or (node := self.graph.nodes.get(name)) is None:
            return None
        if node.subgraph:
            return output_keys(node.subgraph)
        if node.tool_node:
            key = node.tool_node.arguments.get(None, "messages_key") or Const(
                "messages"
            )
            return frozenset([text]) if (text := text_of(key)) else None
        body = node.body
        if body.returns_unknown is not FALSE:
            return None
        returned = frozenset(x.key for x in body.writes if not is_by_command(body, x))
        return union(
            [returned, *[self.given_to(node)] * (body.returns_state is not FALSE)]
        )


def hidden_routes(node: Node) -> list[Route]:
    """Where the node's tools and inner graphs go in the graph that holds the node."""
    found = [x for tool in node.tools.values() for x in tool.routes]
    if node.tool_node is None:  # a prebuilt agent is a graph of its own
        found += [x for tool in node.tools.values() for x in tool.outward]
    for graph in filter(None, (node.subgraph, *node.invokes.values())):
        for inner in graph.nodes.values():
            found += [
                x for body in (inner.body, *inner.tools.values()) for x in body.outward
            ]
    return found
