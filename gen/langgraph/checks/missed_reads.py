"""Reads of keys that the reader is never given, and why."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gen.langgraph.checks.conditions import possible, terms
from gen.langgraph.checks.state import State, is_plain
from gen.langgraph.model import Body, Node, Router, Schema
from gen.langgraph.python.trace import Read
from gen.langgraph.python.values import FALSE, TRUE, Class, Key, text_of

_MODEL_METHODS = ("json", "schema", "schema_json", "construct", "validate", "get")


class Miss(NamedTuple):
    reader: Node | Router
    read: Read
    raises: bool
    inside: Node | None = None  # the subgraph that the reader is in

    @property
    def node(self) -> str:
        return self.inside.name if self.inside else _name(self.reader)

    @property
    def who(self) -> str:
        name = f"`{_name(self.reader)}`"
        who = name if isinstance(self.reader, Node) else f"the router after {name}"
        return f"{who} in the subgraph `{self.node}`" if self.inside else who

    @property
    def outcome(self) -> str:
        return "the read fails" if self.raises else "it never finds a value"


def _name(reader: Node | Router) -> str:
    return reader.name if isinstance(reader, Node) else reader.source


def missed_reads(state: State) -> dict[str, list[Miss]]:
    """By key. Those that raise come first."""
    found = defaultdict(list)
    for miss in sorted(
        [*_own(state), *_in_subgraphs(state)], key=lambda x: not x.raises
    ):
        found[str(miss.read.key)].append(miss)
    return dict(found)


def _readers(state: State) -> list[Node | Router]:
    return [*state.graph.nodes.values(), *state.graph.routers]


def _own(state: State) -> Iterator[Miss]:
    for reader in _readers(state):
        if (given := state.given_to(reader)) is None:
            continue
        reads, schema = reader.body.reads, state.schema_of(reader)
        if (
            isinstance(reader, Node)
            and reader.name not in state.sends
            and (key := reader.messages_key)
        ):
            reads = [Read(key, None, reader.place, TRUE)]
        for read in reads:
            if read.key is None or read.key in given or _is_no_key(schema, read.key):
                continue
            if possible(read.when):
                yield Miss(reader, read, _raises(reader.body, read))


def _in_subgraphs(state: State) -> Iterator[Miss]:
    """A subgraph declares a key, but needs it from a parent that has none to give."""
    for node in state.graph.nodes.values():
        if not node.subgraph or (given := state.given_to(node)) is None:
            continue
        inner = State(node.subgraph)
        bodies = [x.body for x in inner.graph.nodes.values() if not x.tool_node]
        if (
            not inner.graph.complete
            or inner.sends
            or any(x.returns_unknown is not FALSE for x in bodies)
        ):
            continue
        if any(x.tools for x in inner.graph.nodes.values()):
            continue  # a tool's `Command` may write it
        for reader in _readers(inner):
            for read in reader.body.reads:
                field = inner.fields.get(read.key or "")
                if not field or field.name in given or field.name in inner.writers:
                    continue
                if is_plain(field) and not field.default and _raises(reader.body, read):
                    yield Miss(reader, read, True, node)


def _is_no_key(schema: Schema | None, name: str) -> bool:
    """Such as a class's constant, or something that pydantic gives every model."""
    if not (schema and schema.has_attributes and isinstance(schema.value, Class)):
        return name.startswith("__")
    if name.startswith(("_", "model_")) or name in _MODEL_METHODS:
        return True
    return name not in schema.fields and any(
        name in x.scope.names
        or "__getattr__" in x.scope.names
        or f"self.{name} =" in x.scope.file.source.text
        for x in schema.value.own_lineage
    )


def _raises(body: Body, read: Read) -> bool:
    """Not if the code first asks whether the key is there, or sets it itself."""
    if read.default is not None:
        return False
    asks = any(x.key == read.key and x.default is not None for x in body.reads)
    if asks and any(x.key == read.key for x in body.writes + body.unreturned):
        return False
    return not any(
        (asks and isinstance(x, Key) and x.name == read.key) or text_of(x) == read.key
        for x in terms(read.when)
    )
