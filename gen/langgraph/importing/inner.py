"""The graphs that a node runs from its own code. They stay in LangGraph, unproved."""

from collections.abc import Iterator

from gen.langgraph.api import AGENTS, is_call_of
from gen.langgraph.importing.functions import all_bodies, bodies_of, interrupts
from gen.langgraph.importing.notes import Note
from gen.langgraph.importing.problems import has_retries
from gen.langgraph.model import Graph
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import Program
from gen.langgraph.python.values import (
    Call,
    Choice,
    Items,
    Mapping,
    Operation,
    Partial,
    Setting,
    Value,
)
from gen.langgraph.reading.assembler import Assembler
from gen.langgraph.reading.builders import Compiled


class Inner:
    """`name` is a node or the start, with its tools and its routers."""

    def __init__(self, program: Program) -> None:
        self._assembler = Assembler(program)
        self._graphs: dict[Place, Graph] = {}

    def graphs(self, graph: Graph, name: str) -> list[Graph]:
        """Those that it may run in LangGraph, with all that they run in turn."""
        found = self._direct(graph, name)
        for each in found:  # which grows meanwhile
            more = [x.subgraph for x in each.nodes.values() if x.subgraph]
            more += (x for node in each.leaving for x in self._direct(each, node))
            found += (x for x in dict.fromkeys(more) if x not in found)
        return found

    def decisions(self, graph: Graph, name: str) -> Iterator[Note]:
        kinds = [f"the graph at {x.place!r}" for x in self._direct(graph, name)]
        if any(is_call_of(x, *AGENTS) for x in _used(graph, name)):
            kinds.append("a prebuilt agent")
        for kind in kinds:
            text = (
                f"`{name}` runs {kind}, which stays in LangGraph. Nothing is proved of "
                "it, and no spec limits its loops or guards its effects"
            )
            if kind.startswith("the graph"):
                text += (
                    ". To import it too, give it to `add_node` in place of a function"
                )
            yield Note(text, _place(graph, name))

    def problems(self, graph: Graph) -> Iterator[Note]:
        mend = "make that graph a node of its own"
        for name in graph.leaving:
            inner, place = self.graphs(graph, name), _place(graph, name)
            if any(map(_pauses, inner)):
                yield Note(f"`{name}` invokes a graph that pauses: {mend}", place)
            for node in (x for y in inner for x in y.nodes.values() if has_retries(x)):
                text = (
                    f"`{name}` invokes a graph that retries `{node.name}`, so one run of "
                    f"`{name}` can repeat an effect: {mend}"
                )
                yield Note(text, place)

    def _direct(self, graph: Graph, name: str) -> list[Graph]:
        builders = {
            x.builder.place: x.builder
            for x in _used(graph, name)
            if isinstance(x, Compiled)
        }
        for place, builder in builders.items():
            if place not in self._graphs:
                self._graphs[place] = self._assembler.graph_of(builder)
        return [self._graphs[place] for place in builders]


def _place(graph: Graph, name: str) -> Place:
    return graph.nodes[name].place if name in graph.nodes else graph.place


def _pauses(graph: Graph) -> bool:
    stops = graph.interrupt_before + graph.interrupt_after
    return bool(stops or interrupts(all_bodies(graph)))


def _used(graph: Graph, name: str) -> list[Value]:
    """All that it calls or hands on, since `to_thread(x.invoke)` and `f | x` run `x` too."""
    is_subgraph = name in graph.nodes and graph.nodes[name].subgraph is not None
    bodies = bodies_of(graph, name)[is_subgraph:]
    found = [x for body in bodies for x in (body.function, *body.calls)]
    seen = set(found)
    for value in found:  # which grows meanwhile
        found += (new := [x for x in dict.fromkeys(_parts(value)) if x not in seen])
        seen.update(new)
    return found


def _parts(value: Value) -> tuple[Value, ...]:
    match value:
        case Call(function, given) | Partial(function, given):
            return function, *given.values
        case Choice(_, yes, no):
            return yes, no
        case Operation(_, operands):
            return operands
        case Setting(_, held):
            return (held,)
        case Items(entries):
            return tuple(entry.value for entry in entries)
        case Mapping():
            return tuple(value.entries.values())
    return ()
