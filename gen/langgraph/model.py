"""A LangGraph graph, as far as its source tells."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from gen.langgraph.api import api_name, is_call_of
from gen.langgraph.python.choices import leaves
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import Read, Store
from gen.langgraph.python.values import (
    FALSE,
    TRUE,
    Call,
    Condition,
    Const,
    Function,
    Value,
    text_of,
    unbound,
)

START, END = "__start__", "__end__"

# The most that a gap can hide. With "exits", only where one body or router goes. With
# "nothing", the graph has all that any way of building it adds.
Hidden = Literal["nodes", "edges", "exits", "nothing"]


def definition(function: Value, otherwise: Place) -> Place:
    """Where a function of the user's is written."""
    function = unbound(leaves(function)[0])
    if isinstance(function, Function):
        return (function.wraps or function).place
    return otherwise


class Gap(NamedTuple):
    """Something that could not be resolved, so the graph may have more to it."""

    why: str
    place: Place
    hides: Hidden = "nodes"


class Field(NamedTuple):
    name: str
    annotation: Value  # without its `Annotated` or `NotRequired`
    reducer: Value | None  # or a channel of the user's choice
    default: Value | None
    place: Place | None  # None for a field of a library's class
    overwrites: bool = True  # it has no reducer, or one that just keeps the new value


@dataclass(frozen=True, eq=False)
class Schema:
    """A class that declares keys of the state."""

    name: str
    value: Value
    fields: dict[str, Field]
    has_attributes: bool  # a dataclass or a pydantic model, and not a dict
    complete: bool  # or else it may have any other key, with any reducer


class Write(NamedTuple):
    key: str
    value: Value
    when: Condition
    place: Place


class Route(NamedTuple):
    """What a router returns, or a `Command`'s `goto`."""

    label: Value
    when: Condition
    place: Place
    payload: Value | None = None  # of a `Send`
    repeated: bool = False  # one for each item of a collection


@dataclass(eq=False)
class Body:
    """What a node or a router does. Its terms and conditions are its own: `Key("n")`
    is the field as this function receives it."""

    function: Value
    place: Place  # where the graph is given it
    followed: bool = False
    schema: Schema | None = None  # its first parameter's annotation
    hint: tuple[Const, ...] = ()  # the targets that its return annotation lists
    hint_is_map: bool = False  # a router's bare `Literal` serves as its path map
    routes: list[Route] = field(default_factory=list)
    outward: list[Route] = field(default_factory=list)  # to the parent graph's nodes
    writes: list[Write] = field(default_factory=list)
    returns_state: Condition = FALSE  # so it writes back every key that it was given
    returns_unknown: Condition = TRUE  # so it may write any key
    leaves_graph: Condition = FALSE  # by a `Command` for the parent graph
    reads: list[Read] = field(default_factory=list)
    unreturned: list[Write] = field(default_factory=list)  # set in place, and so lost
    stores: list[Store] = field(default_factory=list)
    raises: list[Condition] = field(default_factory=list)  # each `raise` and `assert`
    calls: list[Call] = field(default_factory=list)  # in order
    returned_calls: list[Call] = field(default_factory=list)  # whose result is its own
    unfollowed: list[Call] = field(default_factory=list)  # its own code, but too long
    hands_on_state: bool = False  # to code that was not read, which may use any key

    @property
    def definition(self) -> Place:
        """Where its function is written, or if that is not known, `place`."""
        return definition(self.function, self.place)

    @property
    def interrupts(self) -> list[Call]:
        return [call for call in self.calls if is_call_of(call, "interrupt")]


@dataclass(eq=False)
class Node:
    name: str
    place: Place
    body: Body
    options: dict[str, Value]  # the keywords of `add_node`
    subgraph: Graph | None = None
    tool_node: Call | None = None  # the `ToolNode(...)` that it is
    tools: dict[Value, Body] = field(default_factory=dict)  # that it can run
    invokes: dict[Call, Graph] = field(default_factory=dict)  # from its own code
    handler: Body | None = None  # its `error_handler`

    @property
    def is_run_by_library(self) -> bool:
        """Whether it is a subgraph, a `ToolNode` or a prebuilt agent, and has no code itself."""
        function = self.body.function
        is_prebuilt = isinstance(function, Call) and api_name(function.function)
        return bool(self.subgraph or self.tool_node or is_prebuilt)

    @property
    def inner_graphs(self) -> list[Graph]:
        """The subgraph that it is, and those that it invokes."""
        return [*filter(None, [self.subgraph]), *self.invokes.values()]

    @property
    def messages_key(self) -> str | None:
        """The key that a `ToolNode` reads and writes."""
        if self.tool_node is None:
            return None
        named = self.tool_node.arguments.get(None, "messages_key")
        return text_of(named) if named else "messages"


@dataclass(eq=False)
class Router:
    source: str
    place: Place
    body: Body
    path_map: dict[object, Value] | None
    certain: bool = True  # or else only some ways of building the graph have it


class Edge(NamedTuple):
    source: str
    target: str
    kind: Literal["plain", "join", "router", "command", "error"]
    place: Place
    when: Condition = TRUE  # in the terms of the router, or of the source's body
    router: Router | None = None
    routes: tuple[Route, ...] = ()  # that take it. None do, if it is only declared
    certain: bool = True  # or else only some ways of building the graph have it


class Join(NamedTuple):
    """`add_edge([a, b], c)`: `c` waits for both."""

    sources: tuple[str, ...]
    target: str
    place: Place


@dataclass(eq=False)
class Graph:
    name: str
    place: Place  # of the `StateGraph(...)` call
    state: Schema | None = None
    input: Schema | None = None
    output: Schema | None = None
    nodes: dict[str, Node] = field(default_factory=dict)
    routers: list[Router] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)  # an end may be no node
    joins: list[Join] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    compiled: bool = False
    interrupt_before: tuple[str, ...] = ()
    interrupt_after: tuple[str, ...] = ()
    stop_places: dict[str, Place] = field(default_factory=dict)  # of those two's names
    inputs: list[Value] = field(default_factory=list)  # that it is invoked with
    recursion_limits: list[Value] = field(default_factory=list)  # that it is run with

    @property
    def complete(self) -> bool:
        return not self.gaps

    @property
    def unresolved(self) -> list[Gap]:
        """The gaps to show. Two on one line with the same reason would read alike."""
        return list(
            {(x.place.file, x.place.line, x.why): x for x in self.gaps}.values()
        )

    @property
    def bodies(self) -> list[Body]:
        nodes = self.nodes.values()
        handlers = [x.handler for x in nodes if x.handler]
        return [x.body for x in nodes] + [x.body for x in self.routers] + handlers

    @property
    def schemas(self) -> list[Schema]:
        """All that declare its keys."""
        every = self.state, self.input, self.output, *(x.schema for x in self.bodies)
        return list({x.value: x for x in every if x}.values())

    def fields_named(self, key: str) -> list[Field]:
        """One from each schema that declares the key."""
        return [x.fields[key] for x in self.schemas if key in x.fields]

    def targets(self, source: str) -> list[str]:
        return [edge.target for edge in self.leaving.get(source, ())]

    @property
    def may_lack_nodes(self) -> bool:
        return any(gap.hides == "nodes" for gap in self.gaps)

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return sorted({(edge.source, edge.target) for edge in self.edges})

    @cached_property
    def leaving(self) -> dict[str, list[Edge]]:
        """The edges from each node, and from the start."""
        found: dict[str, list[Edge]] = {name: [] for name in (START, *self.nodes)}
        for edge in self.edges:
            found.get(edge.source, []).append(edge)
        return found
