"""Finding every `StateGraph` in some files, wherever it is built."""

import ast
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gen.langgraph.api import LIBRARIES
from gen.langgraph.builders import BUILDING, Builder, Library
from gen.langgraph.graphs import Assembler
from gen.langgraph.model import Gap, Graph
from gen.langgraph.python import calls, members, names
from gen.langgraph.python.files import File, Files, PassedOver, Place
from gen.langgraph.python.trace import Program, Trace
from gen.langgraph.python.values import (
    Arguments,
    Class,
    Function,
    Scope,
    Unknown,
    Value,
)

_MAX_BUILDS = 12  # of one `StateGraph(...)` call, to compare
_BUILDING = ("StateGraph", "compile", *BUILDING)
_RUNNING = ("invoke", "ainvoke", "stream", "astream", "astream_events", "with_config")
_EXTENDS = re.compile(r"\.(add_node|add_conditional_edges)\(")


class Found(NamedTuple):
    graphs: list[Graph]
    files: list[File]
    passed_over: list[PassedOver]
    program: Program  # to ask more of the same source


def find_graphs(paths: Iterable[Path]) -> Found:
    files, library = Files(paths, LIBRARIES), Library()
    program = Program(
        files,
        library.actor_for,
        library.constant_for,
        matters=cache(lambda file: _may_build(file.source.text)),
    )
    building = [file for file in files.listed if _may_build(file.source.text)]
    for file in building:
        names.run_module(program, file)
    _call_the_rest(program, {file: _callers_in(file, _BUILDING) for file in building})
    builds: dict[Place, list[Builder]] = {}
    for builder in library.builders:
        builds.setdefault(builder.place, []).append(builder)
    assembler, graphs = Assembler(program), []
    for file in building:
        for place in _sites(file, builds):
            graphs.append(_best(assembler, place, builds.get(place, [])))
    _add_recursion_limits(program, library, graphs)
    return Found(graphs, files.listed, files.passed_over, program)


def _may_build(text: str) -> bool:
    return "StateGraph" in text or bool(
        _EXTENDS.search(text) and ("langgraph" in text or ".compile(" in text)
    )


def _called_name(call: ast.Call) -> str:
    function = call.func.value if isinstance(call.func, ast.Subscript) else call.func
    return str(getattr(function, "id", None) or getattr(function, "attr", ""))


def _sites(file: File, builds: dict[Place, list[Builder]]) -> list[Place]:
    """The calls that made a builder, and those that look as if they would."""
    if "StateGraph" not in file.source.text:
        return []
    is_langgraph = "langgraph" in file.source.text
    found = [
        Place(file, node)
        for node in ast.walk(file.tree)
        if isinstance(node, ast.Call)
        and (
            Place(file, node) in builds
            or (is_langgraph and _called_name(node) == "StateGraph")
        )
    ]
    return sorted(found, key=lambda place: place.span)


def _add_recursion_limits(
    program: Program, library: Library, graphs: list[Graph]
) -> None:
    """Follows the code that runs the graphs, which is often far from what builds them."""
    running = [
        file
        for file in program.files.listed
        if "recursion_limit" in file.source.text
        and not file.path.name.startswith("test_")
    ]
    for file in running:
        names.run_module(program, file)
    _call_the_rest(program, {file: _callers_in(file, _RUNNING) for file in running})
    limits: dict[Place, list[Value]] = {}
    for builder in library.builders:
        for compiled in builder.compiled:
            limits.setdefault(builder.place, []).extend(compiled.recursion_limits)
    for graph in graphs:
        for inner in (x.subgraph for x in graph.nodes.values() if x.subgraph):
            limits[inner.place] = limits.get(inner.place) or limits.get(graph.place, [])
    for graph in graphs:
        graph.recursion_limits = limits.get(graph.place, [])


def _call_the_rest(program: Program, wanted: dict[File, set[ast.AST]]) -> None:
    """Calls each of these functions and classes, with unknown arguments."""
    done: set[ast.AST] = set()
    for defined in program.defined:  # which grows meanwhile
        if (
            defined.node in wanted.get(defined.scope.file, ())
            and defined.node not in done
        ):
            done.add(defined.node)
            place = Place(defined.scope.file, defined.node)
            trace = Trace(program, Scope(place.file, place.node))
            with trace.or_give_up(place):
                if isinstance(defined, Class):
                    _use_class(trace, defined, wanted, place)
                elif defined.owner is None:
                    calls.call(trace, defined, _unknown_arguments(), place)


def _unknown_arguments() -> Arguments:
    return Arguments(unread=(Unknown("arguments"),))


def _use_class(
    trace: Trace, kind: Class, wanted: dict[File, set[ast.AST]], place: Place
) -> None:
    """Makes one instance, and calls each building method that no other has called."""
    instance = calls.call(trace, kind, _unknown_arguments(), place)
    methods = [
        node
        for base in kind.lineage
        if isinstance(base, Class)
        for node in base.node.body
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
        and node in wanted.get(base.scope.file, ())
    ]
    called_by_others = {
        name for node in methods for name in _calls_in(node) - {node.name}
    }
    for method in sorted(methods, key=lambda node: node.name in called_by_others):
        entered = {
            x.function.node for x in trace.calls if isinstance(x.function, Function)
        }
        if method not in entered:
            members.call_method(
                trace, instance, method.name, _unknown_arguments(), place
            )


def _calls_in(code: ast.AST) -> set[str]:
    return {_called_name(x) for x in ast.walk(code) if isinstance(x, ast.Call)}


def _callers_in(file: File, wanted: tuple[str, ...]) -> set[ast.AST]:
    """The definitions that call one of these names, or call one that does."""
    kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    called = {x: _calls_in(x) for x in ast.walk(file.tree) if isinstance(x, kinds)}
    building, found = set(wanted), set[ast.AST]()
    while more := [x for x in called if x not in found and called[x] & building]:
        found.update(more)
        building.update(node.name for node in more)
    return found


def _best(assembler: Assembler, place: Place, builders: list[Builder]) -> Graph:
    """One call may be reached in several ways. The fullest result stands for them all."""
    if not builders:
        gap = Gap("no way was found to reach this line", place)
        return Graph(_name(place), place, gaps=[gap])
    longest = sorted(builders, key=lambda builder: -len(builder.steps))[:_MAX_BUILDS]
    best = max(map(assembler.graph_of, longest), key=_fullness)
    best.name = best.name or _name(place)
    return best


def _fullness(graph: Graph) -> tuple[int, ...]:
    return (
        len(graph.nodes) + len(graph.pairs),
        -len(graph.gaps),
        sum(body.followed for body in graph.bodies),
        graph.compiled,
        len(graph.interrupt_before + graph.interrupt_after),
    )


def _name(place: Place) -> str:
    """The class or function that builds it, or else the variable that holds it."""
    for statement in place.file.tree.body:
        if statement.lineno <= place.line <= (statement.end_lineno or 0):
            match statement:
                case (
                    ast.FunctionDef(name)
                    | ast.AsyncFunctionDef(name)
                    | ast.ClassDef(name)
                ):
                    return name
                case ast.Assign([ast.Name(name), *_]) | ast.AnnAssign(ast.Name(name)):
                    return name
    return place.file.path.stem
