"""Choosing the graphs of a file to import, and making the texts for each."""

import re
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from gen.checks.file_names import WINDOWS_DEVICE
from gen.errors import CannotRun
from gen.langgraph.audit import require_python
from gen.langgraph.importing.bodies import Imports, alias, bodies_text
from gen.langgraph.importing.functions import family, is_async
from gen.langgraph.importing.inner import Inner
from gen.langgraph.importing.layout import Layout
from gen.langgraph.importing.notes import Names, Note
from gen.langgraph.importing.reaching import reach
from gen.langgraph.importing.specs import Spec
from gen.langgraph.importing.state import State
from gen.langgraph.model import Graph
from gen.langgraph.python.files import File, Place
from gen.langgraph.reading import Found, find_graphs
from gen.names import is_plain_identifier, listing, printable

BRIDGE = "langgraph_bridge"


class Imported(NamedTuple):
    name: str
    specs: dict[str, str]  # by name, with the subgraphs' first
    bodies: str
    decisions: list[Note]
    problems: list[Note]


def bridge_text() -> bytes:
    return (files(__package__) / "bridge.py").read_bytes()


def read(path: Path) -> Found:
    if path.is_dir():
        raise CannotRun(f"{path} is a folder: name the file that builds the graph")
    require_python([path])
    found = find_graphs([path])
    if not found.files:
        raise CannotRun(f"{path} cannot be read: {found.passed_over[0].why}")
    if not found.graphs:
        raise CannotRun(
            f"{path} makes no `StateGraph`; `gen audit` lists those that do"
        )
    return found


def choose(found: Found, wanted: str | None) -> list[Graph]:
    """The one with this name or line, or else each that is not part of another."""
    if wanted is None:
        inner = {x.place for graph in found.graphs for x in family(graph)[:-1]}
        inner.update(_invoked(found))
        return [x for x in found.graphs if x.place not in inner] or found.graphs
    chosen = [x for x in found.graphs if wanted in (x.name, str(x.place.line))]
    if len(chosen) != 1:
        graphs = [printable(f"{x.name} (line {x.place.line})") for x in found.graphs]
        how_many = "more than one" if chosen else "no"
        raise CannotRun(
            f"`{printable(wanted)}` names {how_many} graph; "
            f"give --graph the name or the line of {listing(graphs, 'or', most=20)}"
        )
    return chosen


def _invoked(found: Found) -> dict[Place, str]:
    """Each graph that another runs in LangGraph, with a node that does so."""
    inner = Inner(found.program)
    return {
        other.place: name
        for graph in found.graphs
        for name in graph.leaving
        for other in inner.graphs(graph, name)
        if other.place != graph.place
    }


def spec_name(text: str) -> str:
    """A name that suits a file and a module on any system."""
    name = re.sub("[^a-z0-9]+", "_", text.lower())[:40].strip("_") or "graph"
    if not is_plain_identifier(name) or WINDOWS_DEVICE.fullmatch(name):
        name = f"graph_{name}"
    return f"{name}_graph" if name.endswith("_temporal") else name


class Importer:
    """`module_of` gives the name that a file is imported by."""

    def __init__(
        self, found: Found, imports: Imports, module_of: Callable[[File], str | None]
    ) -> None:
        self._found, self._imports, self._module_of = found, imports, module_of
        self._names, self._inner = Names(), Inner(found.program)
        self._invoked = _invoked(found)

    def graph(self, listed: Graph, name: str, always_async: bool = False) -> Imported:
        reached = reach(listed, self._found.program, self._found.files[0])
        graph = reached.graph if reached else listed
        name, nodes = self._names.new(name), dict[Graph, str]()
        graphs = family(graph, nodes)
        called = {
            x: self._names.new(spec_name(f"{name[:20]}_{node}"))
            for x, node in nodes.items()
        }
        specs, used = list[Spec](), {graph}
        for each in reversed(graphs):  # a spec that nothing calls would prove nothing
            if each in used:
                specs.insert(0, self._spec(each, called.get(each, name), called))
                used.update(
                    x.subgraph for _, x in specs[0].layout.children if x.subgraph
                )
        if caller := self._invoked.get(graph.place):
            why = (
                f"`{caller}` still runs this graph in LangGraph, so what is proved of "
                "this spec does not hold there"
            )
            specs[-1].general.append(Note(why, graph.place))
        decisions = [note for spec in specs for note in spec.decisions]
        way: str | Note
        if reached is None:
            why = "no variable, and no call without arguments, gives this graph"
            way = Note(f"{why}. Build it in `nodes()`, in the bodies", graph.place)
            decisions.append(way)
        else:
            way = reached.expression
            if graph.pairs != listed.pairs:
                why = f"it can be built in several shapes, and `{way}` is the one imported"
                decisions.append(Note(why, graph.place))
        awaits = always_async or any(map(is_async, graphs))
        return Imported(
            name,
            {spec.name: spec.text() for spec in specs},
            bodies_text(specs, self._imports, way, awaits),
            list(dict.fromkeys(decisions)),
            list(dict.fromkeys(note for spec in specs for note in spec.problems)),
        )

    def _spec(self, graph: Graph, name: str, called: dict[Graph, str]) -> Spec:
        state = State(graph, graph in called, self._module_of)
        # A method of one of these names would hide what the class itself uses.
        reserved = ["bridge", "Any", "object", alias(name)]
        retryable = f"{self._imports.bridge}:Retryable"
        return Spec(
            name,
            Layout(graph, state, called, retryable, reserved, self._inner),
            graph in called,
        )
