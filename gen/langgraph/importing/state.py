"""The keys of a graph's state, as the fields of a spec."""

import re
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from gen.langgraph.api import api_name
from gen.langgraph.importing.datatypes import ANYTHING, OR_NONE, Types, optional
from gen.langgraph.importing.functions import (
    all_bodies,
    bodies_of,
    edited_keys,
    family,
    writes_any_key,
)
from gen.langgraph.importing.notes import Names
from gen.langgraph.model import Field, Graph, Node
from gen.langgraph.python.choices import leaves
from gen.langgraph.python.files import File
from gen.langgraph.python.values import (
    FALSE,
    Call,
    Const,
    Opaque,
    Operation,
    Value,
    last_name,
    library_name,
    text_of,
)
from gen.names import identifier

_ADDABLE = re.compile(r"list\[.*|(str|int|float)$")
_SCALAR = re.compile(r"(str|int|bool)\b")

# The fields through which the bridge does what a spec has no word for.
OWN_FIELDS: dict[str, dict[str, Any]] = {
    "holds_none": {"type": "list[str]", "reducer": "add"},
    "unreduced": {"type": f"dict[str, {ANYTHING}]", "default": {}},
    "tasks": {"type": "list[Value]", "default": []},
    "results": {"type": "list[Value]", "reducer": "add"},
    "task": {"type": ANYTHING, "default": None},
    "result": {"type": "list[Value]", "default": []},
    "interrupt_value": {"type": ANYTHING, "default": None},
    "resume_value": {"type": ANYTHING, "default": None},
    "resume_values": {"type": f"list[{ANYTHING}]", "default": []},
    "steps_taken": {"type": "int", "default": 0},
}


class Key(NamedTuple):
    field: str
    entry: dict[str, Any]  # in the spec's `state`
    may_hold_none: bool = False
    own_reducer: bool = False  # which the bridge applies


class State:
    """`module_of` gives the name that a file is imported by, if it has one."""

    def __init__(
        self, graph: Graph, is_called: bool, module_of: Callable[[File], str | None]
    ) -> None:
        self.graph, self._is_called = graph, is_called
        self.types = Types(module_of)
        self.keys: dict[str, Key] = {}
        declared: dict[str, Field] = {}
        for schema in graph.schemas:
            for field in schema.fields.values():
                first = declared.setdefault(field.name, field)
                if field.reducer and not first.reducer:
                    declared[field.name] = field
        self.counts_steps = any(map(_is_managed, declared.values()))
        self.declared = [x for x in declared.values() if not _is_managed(x)]
        kept = {x.name for x in self.declared if x.name == identifier(x.name)}
        kept -= OWN_FIELDS.keys()
        names = Names([*OWN_FIELDS, *kept])
        for field in self.declared:
            name = field.name if field.name in kept else names.new(field.name)
            self.keys[field.name] = self._key(field, name)

    def written_by(self, node: Node) -> list[str]:
        """The keys that it, its tools or its routers may write."""
        bodies = bodies_of(self.graph, node.name)
        is_sent = any(
            route.payload is not None and text_of(route.label) == node.name
            for body in self.graph.bodies
            for route in body.routes
        )
        found = {key for body in bodies[is_sent:] for key in edited_keys(body)}
        if child := node.subgraph:
            schema = child.output or child.state
            found |= set(schema.fields if schema else self.keys)
            if any(x.leaves_graph is not FALSE for x in all_bodies(child)):
                found |= set(self.keys)
        elif node.tool_node:
            found.add(node.messages_key or "messages")
        elif writes_any_key(node.body):
            found |= set(self.keys)
        for body in (node.body, *node.tools.values()):
            found |= {write.key for write in body.writes}
        return [key for key in self.keys if key in found]

    def fields_of(self, keys: Collection[str]) -> list[str]:
        """What a body that writes these keys must list in `writes`."""
        chosen = [x for key, x in self.keys.items() if key in keys]
        nones = ["holds_none"] * any(x.may_hold_none for x in chosen)
        return [x.field for x in chosen] + nones

    def _key(self, field: Field, name: str) -> Key:
        if api_name(field.reducer) == "add_messages":
            reducer = "langgraph.graph.message:add_messages"
            return Key(
                name, {"type": "list[Message]", "reducer": reducer, "default": []}
            )
        writes = (
            x for y in family(self.graph) for z in all_bodies(y) for x in z.writes
        )
        written = [y for x in writes if x.key == field.name for y in leaves(x.value)]
        kind = self.types.of(field.annotation)
        is_add = library_name(field.reducer) in ("operator.add", "_operator.add")
        if is_add and library_name(field.annotation) == "builtins.float":
            kind = "float"  # a sum that starts at 0.0 is one in LangGraph too
        if is_add and not kind.endswith(OR_NONE) and _ADDABLE.match(kind):
            kind = self.types.fitting(kind, written)
            if _ADDABLE.match(kind) and not kind.endswith(OR_NONE):
                return Key(name, {"type": kind, "reducer": "add"})
            kind = ANYTHING
        elif field.reducer is None:
            kind = self.types.fitting(kind, written)
        # Nothing holds a node to its annotations, so it may write None all the same.
        may_hold_none = kind.endswith(OR_NONE) or any(map(_may_be_none, written))
        may_hold_none |= any(
            x.returns_unknown is not FALSE and x.followed for x in self.graph.bodies
        )
        absent = {"type": optional(kind), "default": None}
        if field.reducer is not None:
            doc = "The bodies apply the reducer that it has in LangGraph."
            return Key(name, absent | {"doc": doc}, may_hold_none, own_reducer=True)
        return Key(name, self._as_declared(field, kind) or absent, may_hold_none)

    def _as_declared(self, field: Field, kind: str) -> dict[str, Any] | None:
        """An attribute that is required, or has a written default.

        Any other key is None until it is written. Its class then supplies any default.
        """
        schemas = self.graph.schemas
        if self._is_called or schemas[1:] or not schemas[0].has_attributes:
            return None
        if field.default is None:
            return None if kind.endswith(OR_NONE) else {"type": kind}
        default = _default(field.default)
        if isinstance(default, Const) and self.types.fitting(kind, [default]) == kind:
            value = default.value
            is_plain = type(value) in (str, int, bool)
            if is_plain and default.member is None and _SCALAR.match(kind):
                return {"type": kind, "default": value}
        if library_name(default) == "builtins.list" and kind.startswith("list["):
            return {"type": kind, "default": []}
        return None


def _may_be_none(value: Value) -> bool:
    if isinstance(value, Operation):
        is_text = text_of(value.operands[-1]) == "content"  # of a message
        return value.operator in ("attribute", "item", "element") and not is_text
    return isinstance(value, Opaque)


def _default(value: Value) -> Value | None:
    """What `field(...)` or `Field(...)` gives as its default or its factory."""
    if isinstance(value, Call) and last_name(value.function) in ("field", "Field"):
        return value.arguments.get(0, "default", "default_factory")
    return value


def _is_managed(field: Field) -> bool:
    """Whether LangGraph works it out from the number of steps."""
    if field.place is None:
        return field.name in ("remaining_steps", "is_last_step")
    return api_name(field.annotation) in ("RemainingSteps", "IsLastStep")
