"""From the calls made on a builder to a graph's nodes and routers."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

from gen.langgraph import bodies, edges
from gen.langgraph.annotations import schema_of
from gen.langgraph.api import api_name, is_call_of, tool_node
from gen.langgraph.builders import Builder, Compiled, Step
from gen.langgraph.model import (
    END,
    START,
    Body,
    Edge,
    Gap,
    Graph,
    Hidden,
    Join,
    Node,
    Router,
    Schema,
)
from gen.langgraph.python.choices import cases, given, implies, leaves
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import Program
from gen.langgraph.python.values import (
    ABSENT,
    NONE,
    TRUE,
    Call,
    Class,
    Condition,
    Const,
    External,
    Function,
    Instance,
    Items,
    Mapping,
    Partial,
    Undefined,
    Unknown,
    Value,
    text_of,
)
from gen.langgraph.tools import invoked, tools_of

_Reader = Callable[[Program, Body, Schema | None], None]


class Assembler:
    """Makes each builder's graph once, so that a subgraph is shared by its users."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.unfinished: list[Place] = []  # of the builders that are being read
        self._graphs: dict[Builder, Graph] = {}
        self._bodies: dict[tuple[object, ...], Body] = {}

    def read_body(self, read: _Reader, body: Body, state: Schema | None) -> Body:
        """A function is followed once, however many times its graph is built."""
        schemas = [x and x.value for x in (body.schema, state)]
        key = read, body.function, body.place, *schemas
        if key not in self._bodies:
            read(self.program, body, state)
            self._bodies[key] = body
        return replace(self._bodies[key])

    def graph_of(self, builder: Builder) -> Graph:
        if builder not in self._graphs:
            self._graphs[builder] = Graph("", builder.place, gaps=builder.gaps[:])
            self.unfinished.append(builder.place)
            _Assembly(self, builder, self._graphs[builder]).run()
            self.unfinished.pop()
        return self._graphs[builder]


class _Assembly:
    def __init__(self, assembler: Assembler, builder: Builder, graph: Graph) -> None:
        self.assembler, self.builder, self.graph = assembler, builder, graph
        self.program = assembler.program
        steps = [*builder.steps, *(each.step for each in builder.compiled)]
        self.finished = steps[-1].when if steps else TRUE
        self.when: Condition = TRUE  # of the step that is being read
        self.adds_nodes = False  # whether that step does

    def run(self) -> None:
        graph, arguments = self.graph, self.builder.arguments
        graph.state, graph.input, graph.output = (
            (
                schema_of(self.program, value)
                if value and not isinstance(value, Const)
                else None
            )
            for value in (
                arguments.get(0, "state_schema"),
                arguments.get(None, "input_schema", "input"),
                arguments.get(None, "output_schema", "output"),
            )
        )
        for step in self.builder.steps:
            self.when = step.when
            self.adds_nodes = step.method in ("add_node", "add_sequence")
            if not self.certain:
                self.gap(
                    "only some ways of building the graph run this line",
                    step.place,
                    "nothing",
                )
            if step.arguments.unread and len(step.arguments.positional) < 2:
                self.gap("its arguments could not be read", step.place)
            else:
                self.read(step)
        for compiled in self.builder.compiled:
            self.compile(compiled)
        edges.add_routed(graph)
        graph.gaps = list(dict.fromkeys(graph.gaps))

    @property
    def certain(self) -> bool:
        return implies(self.finished, self.when)

    def gap(self, why: str, place: Place, hides: Hidden = "nodes") -> None:
        self.graph.gaps.append(Gap(why, place, hides))

    def read(self, step: Step) -> None:
        def argument(position: int, *names: str) -> Value:
            return step.arguments.get(position, *names) or NONE

        place, first = step.place, argument(
            0, "key", "node", "nodes", "source", "start_key", "path"
        )
        match step.method:
            case "add_node":
                self.node(first, argument(1, "action"), step)
            case "add_sequence":
                self.sequence(first, step)
            case "add_edge":
                self.edge(first, argument(1, "end_key"), place)
            case "set_entry_point":
                self.edge(Const(START), first, place)
            case "set_finish_point":
                self.edge(first, Const(END), place)
            case "add_conditional_edges":
                self.router(first, argument(1, "path"), argument(2, "path_map"), place)
            case "set_conditional_entry_point":
                self.router(Const(START), first, argument(1, "path_map"), place)

    def options(self, value: Value, place: Place) -> list[Value]:
        """What an argument can be. More than one is a gap."""
        found = [leaf for leaf, _ in cases(value, self.when) if leaf is not ABSENT]
        if len({text_of(leaf) or leaf for leaf in found}) > 1:
            self.gap("an argument depends on how the graph is built", place, "nothing")
        return found

    def names(self, value: Value, place: Place) -> Iterator[str]:
        for leaf in self.options(value, place):
            if isinstance(leaf, Items):
                for entry in leaf.entries:
                    yield from self.names(entry.value, place)
            elif (name := text_of(leaf)) is not None:
                yield name
            else:
                hides: Hidden = "nodes" if self.adds_nodes else "edges"
                self.gap("a node's name could not be worked out", place, hides)

    def node(self, first: Value, action: Value, step: Step) -> list[str]:
        place = step.place
        if getattr(action, "value", action) is None:
            action, first = first, Const(_name_of(given(first, self.when)))
        function = (self.options(action, place) or [action])[0]
        named = {
            x: given(value, self.when) for x, value in step.arguments.named.items()
        }
        names = list(self.names(first, place))
        for name in names:
            if name not in self.graph.nodes:
                self.graph.nodes[name] = self.read_node(name, function, named, place)
        return names

    def read_node(
        self, name: str, function: Value, named: dict[str, Value], place: Place
    ) -> Node:
        node = Node(
            name, place, Body(function, place), named, None, tool_node(function)
        )
        if isinstance(asked := named.get("input_schema", named.get("input")), Class):
            node.body.schema = schema_of(self.program, asked)
        if isinstance(function, Compiled):
            node.subgraph = self.assembler.graph_of(function.builder)
        node.body = self.assembler.read_body(
            bodies.read_node, node.body, self.graph.state
        )
        is_known = node.body.followed or node.subgraph or node.tool_node
        if not (is_known or _is_prebuilt(function) or isinstance(function, Undefined)):
            self.gap(f"the body of `{name}` could not be read", place, "exits")
        self.read_what_it_runs(node)
        return node

    def read_what_it_runs(self, node: Node) -> None:
        runners = {call: invoked(call) for call in node.body.calls}
        for runner in (node.body.function, *runners.values()):
            for tool in tools_of(runner):
                node.tools[tool] = self.assembler.read_body(
                    bodies.read_tool, Body(tool, node.place), None
                )
        for call, runner in runners.items():
            # A node may build its own graph anew, which would never end.
            if (
                isinstance(runner, Compiled)
                and runner.builder.place not in self.assembler.unfinished
            ):
                node.invokes[call] = self.assembler.graph_of(runner.builder)

    def sequence(self, value: Value, step: Step) -> None:
        parts = given(value, self.when)
        if not isinstance(parts, Items) or any(
            loop or not implies(self.when, when) for _, when, loop in parts.entries
        ):
            self.gap("the sequence could not be read", step.place)
            return
        names = []
        for part, _, _ in parts.entries:
            pair = (
                [x.value for x in part.entries] if isinstance(part, Items) else [part]
            )
            first, action, *_ = *pair, NONE, NONE
            names += self.node(first, action, step)
        for source, target in pairwise(names):
            self.edge(Const(source), Const(target), step.place)

    def edge(self, source: Value, target: Value, place: Place) -> None:
        gaps = len(self.graph.gaps)
        sources, targets = tuple(self.names(source, place)), self.names(target, place)
        is_join = isinstance(given(source, self.when), Items) and len(sources) > 1
        for name in list(targets):
            certain = self.certain and gaps == len(self.graph.gaps)
            if is_join:
                self.graph.joins.append(Join(sources, name, place))
            self.graph.edges += [
                Edge(x, name, "join" if is_join else "plain", place, certain=certain)
                for x in sources
            ]

    def router(self, source: Value, path: Value, table: Value, place: Place) -> None:
        for name in list(self.names(source, place)):
            if any(x.source == name and x.place == place for x in self.graph.routers):
                continue
            for function in self.options(path, place):
                body = self.assembler.read_body(
                    bodies.read_router, Body(function, place), self.graph.state
                )
                router = Router(name, place, body, self.path_map(table, place))
                self.graph.routers.append(router)

    def path_map(self, table: Value, place: Place) -> dict[object, Value] | None:
        found: dict[object, Value] = {}
        for leaf in self.options(table, place):
            if isinstance(leaf, Const):
                return None
            if isinstance(leaf, Mapping):
                found |= {x: given(y, self.when) for x, y in leaf.entries.items()}
                unread = [entry.value for entry in leaf.rest]
            elif isinstance(leaf, Items):
                targets = [x for entry in leaf.entries for x in leaves(entry.value)]
                found |= {x.value: x for x in targets if isinstance(x, Const)}
                unread = [x for x in targets if not isinstance(x, Const)]
            else:
                unread = [leaf]
            found |= {x: Unknown("a target") for x in unread}
        return found

    def compile(self, compiled: Compiled) -> None:
        graph, named = self.graph, compiled.step.arguments.named
        graph.compiled = True
        graph.name = text_of(named.get("name")) or graph.name
        graph.interrupt_before += self.stops(named.get("interrupt_before", NONE))
        graph.interrupt_after += self.stops(named.get("interrupt_after", NONE))
        for name in graph.interrupt_before + graph.interrupt_after:
            graph.stop_places.setdefault(name, compiled.step.place)
        graph.inputs += compiled.inputs

    def stops(self, value: Value) -> tuple[str, ...]:
        found: list[str] = []
        for leaf in leaves(value):
            if isinstance(leaf, Items):
                found += filter(None, (text_of(entry.value) for entry in leaf.entries))
            elif text_of(leaf) == "*":
                found += self.graph.nodes
        return tuple(found)


def _name_of(action: Value) -> str | None:
    """The name that LangGraph gives a node that has none."""
    match action:
        case (
            Function(name)
            | Partial(Function(name), is_method=True)
            | Instance(Class(name))
        ):
            return name
        case Undefined(name) | External(name):
            return name.rpartition(".")[2]
        case Compiled():
            return text_of(
                action.step.arguments.get(None, "name") or Const("LangGraph")
            )
        case Call() if is_call_of(action, "ToolNode"):
            return text_of(action.arguments.get(None, "name") or Const("tools"))
    return None


def _is_prebuilt(function: Value) -> bool:
    """Such as `create_agent(...)`, which goes nowhere but along the graph's edges."""
    return isinstance(function, Call) and bool(api_name(function.function))
