"""From a builder to a graph: its wiring, with the body of each node and router."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from gen.langgraph.annotations import schema_of
from gen.langgraph.api import tool_node
from gen.langgraph.model import Body, Gap, Graph, Node, Router, Schema
from gen.langgraph.python.choices import leaves
from gen.langgraph.python.effort import TooMuchWork, meter
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import MAX_STEPS, Program
from gen.langgraph.python.values import (
    ABSENT,
    NONE,
    Class,
    Const,
    Function,
    Instance,
    Items,
    Partial,
    Undefined,
    Value,
    text_of,
)
from gen.langgraph.reading import bodies, edges
from gen.langgraph.reading.builders import Builder, Compiled
from gen.langgraph.reading.runnables import is_prebuilt, unwrapped
from gen.langgraph.reading.wiring import AddedNode, Wiring
from gen.langgraph.tools import invoked, tools_of

_Reader = Callable[[Program, Body, Schema | None], None]


@contextmanager
def _or_gap(gaps: list[Gap], place: Place) -> Iterator[None]:
    try:
        with meter.allowing(MAX_STEPS):
            yield
    except (TooMuchWork, RecursionError):
        gaps.append(Gap("it is too large or too deeply nested to read", place))


class Assembler:
    """Makes each builder's graph once, so that a subgraph is shared by its users."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._unfinished: list[Place] = []  # of the builders that are being read
        self._wirings: dict[Builder, Wiring] = {}
        self._graphs: dict[Builder, Graph] = {}
        self._bodies: dict[tuple[object, ...], Body] = {}

    def wiring_of(self, builder: Builder) -> Wiring:
        if builder not in self._wirings:
            wiring = self._wirings[builder] = Wiring(builder)
            with _or_gap(wiring.gaps, builder.place):
                wiring.begin()
            for step in builder.steps:
                with _or_gap(wiring.gaps, step.place):
                    wiring.read(step)
            with _or_gap(wiring.gaps, builder.place):
                wiring.finish()
        return self._wirings[builder]

    def graph_of(self, builder: Builder) -> Graph:
        if builder not in self._graphs:
            graph = self._graphs[builder] = Graph("", builder.place)
            self._unfinished.append(builder.place)
            with _or_gap(graph.gaps, builder.place):
                self._fill(graph, builder)
            self._unfinished.pop()
            graph.gaps = sorted(dict.fromkeys(graph.gaps), key=lambda x: x.place.line)
        return self._graphs[builder]

    def _fill(self, graph: Graph, builder: Builder) -> None:
        wiring, given = self.wiring_of(builder), builder.arguments
        graph.gaps += wiring.gaps
        graph.edges += wiring.edges.values()
        graph.joins += dict.fromkeys(wiring.joins)
        graph.state = self._schema(given.get(0, "state_schema"))
        graph.input = self._schema(given.get(None, "input_schema", "input"))
        graph.output = self._schema(given.get(None, "output_schema", "output"))
        for name, added in wiring.nodes.items():
            node = graph.nodes[name] = _node(name, added, wiring.defaults)
            with _or_gap(graph.gaps, node.place):
                self._read_node(graph, node, added.function)
        for fact, (source, function, path_map, place) in wiring.routers.items():
            with _or_gap(graph.gaps, place):
                body = self._read_body(
                    bodies.read_router, Body(function, place), graph.state
                )
                certain = wiring.is_certain(fact)
                graph.routers.append(Router(source, place, body, path_map, certain))
        for compiled in builder.compiled:
            _compile(graph, compiled)
        for router in graph.routers:
            with _or_gap(graph.gaps, router.place):
                edges.add_router(self.program, graph, router)
        for node in graph.nodes.values():
            with _or_gap(graph.gaps, node.place):
                edges.add_commands(self.program, graph, node)

    def _schema(self, value: Value | None) -> Schema | None:
        is_given = value is not None and not isinstance(value, Const)
        return schema_of(self.program, value) if value and is_given else None

    def _read_body(self, read: _Reader, body: Body, state: Schema | None) -> Body:
        """A function is followed once, however many times its graph is built."""
        schemas = [x and x.value for x in (body.schema, state)]
        key = read, body.function, body.place, *schemas
        if key not in self._bodies:
            read(self.program, body, state)
            self._bodies[key] = body
        return replace(self._bodies[key])

    def _read_node(self, graph: Graph, node: Node, action: Value) -> None:
        function, options = node.body.function, node.options
        if isinstance(
            asked := options.get("input_schema", options.get("input")), Class
        ):
            node.body.schema = schema_of(self.program, asked)
        if isinstance(function, Compiled):
            node.subgraph = self.graph_of(function.builder)
        node.body = self._read_body(bodies.read_node, node.body, graph.state)
        if not isinstance(handler := options.get("error_handler", NONE), Const):
            body = Body(unwrapped(handler), node.place)
            node.handler = self._read_body(bodies.read_node, body, graph.state)
        is_known = (
            node.body.followed or node.subgraph or isinstance(function, Undefined)
        )
        others = [x for x in _options(action) if x not in leaves(function)]
        if not (
            (is_known or is_prebuilt(function))
            and all(map(is_prebuilt, others))
            and (node.handler is None or node.handler.followed)
        ):
            why = f"the body of `{node.name}` could not be read"
            graph.gaps.append(Gap(why, node.place, "exits"))
        self._read_what_it_runs(node)

    def _read_what_it_runs(self, node: Node) -> None:
        runners = {call: invoked(call) for call in node.body.calls}
        for runner in (node.body.function, *runners.values()):
            for tool in tools_of(runner):
                body = Body(tool, node.place)
                node.tools[tool] = self._read_body(bodies.read_tool, body, None)
        for call, runner in runners.items():
            # A node may build its own graph anew, which would never end.
            if (
                isinstance(runner, Compiled)
                and runner.builder.place not in self._unfinished
            ):
                node.invokes[call] = self.graph_of(runner.builder)


def _options(action: Value) -> list[Value]:
    """What a node may be given. With None, it would not have been added."""
    found = [x for x in leaves(action) if x is not ABSENT and not isinstance(x, Const)]
    return found or [action]


def _node(name: str, added: AddedNode, defaults: dict[str, Value]) -> Node:
    """A choice of the user's functions is followed whole. Of any other, one is read."""
    function, own = added.function, (Function, Partial, Instance)
    if not all(isinstance(x, own) for x in leaves(function)):
        function = min(_options(function), key=is_prebuilt)
    body, options = Body(function, added.place), defaults | added.options
    return Node(name, added.place, body, options, None, tool_node(function))


def _compile(graph: Graph, compiled: Compiled) -> None:
    named = compiled.step.arguments.named
    graph.compiled = True
    graph.name = text_of(named.get("name")) or graph.name
    graph.recursion_limits += compiled.recursion_limits
    for step in (compiled.step, *compiled.runs):
        named = step.arguments.named
        graph.interrupt_before += _stops(graph, named.get("interrupt_before", NONE))
        graph.interrupt_after += _stops(graph, named.get("interrupt_after", NONE))
        for name in graph.interrupt_before + graph.interrupt_after:
            graph.stop_places.setdefault(name, step.place)
    graph.inputs += compiled.inputs


def _stops(graph: Graph, value: Value) -> tuple[str, ...]:
    found: list[str] = []
    for leaf in leaves(value):
        if isinstance(leaf, Items):
            found += filter(None, (text_of(entry.value) for entry in leaf.entries))
        elif text_of(leaf) == "*":
            found += graph.nodes
    return tuple(found)
