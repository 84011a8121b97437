"""Finding every `StateGraph` in some files, wherever it is built, and reading it."""

import ast
import gc
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gen.langgraph.api import LIBRARIES
from gen.langgraph.model import Gap, Graph
from gen.langgraph.python import names
from gen.langgraph.python.files import Definition, File, Files, PassedOver, Place
from gen.langgraph.python.trace import MAX_STEPS, Program
from gen.langgraph.python.values import Value
from gen.langgraph.reading.assembler import Assembler
from gen.langgraph.reading.builders import BUILDING, Builder, Library
from gen.langgraph.reading.guesses import call_callers, called_name
from gen.langgraph.reading.runnables import attribute_for

_RUNNING_STEPS = 40_000
_MAX_BUILDS = 3  # of one `StateGraph(...)` call, to compare
_MAX_USERS = 6  # of the files that call the code which builds one graph
_BUILDING = ("StateGraph", "compile", *BUILDING)
_RUNNING = ("invoke", "ainvoke", "stream", "astream", "astream_events", "with_config")
_EXTENDS = re.compile(rf"\.({'|'.join(BUILDING)})\(")


class Found(NamedTuple):
    graphs: list[Graph]
    files: list[File]
    passed_over: list[PassedOver]
    program: Program  # to ask more of the same source


@contextmanager
def _no_collection() -> Iterator[None]:
    """The collector would spend half of the time on syntax trees, and free none."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_no_collection()
def find_graphs(paths: Iterable[Path]) -> Found:
    files, library = Files(paths, LIBRARIES), Library()
    may_build = cache(_may_build)
    program = Program(
        files, library.actor_for, library.constant_for, attribute_for, may_build
    )
    building = list(filter(may_build, files.listed))
    for file in building:
        names.run_module(program, file)
    call_callers(program, building, _BUILDING)
    # `invoke` can be given the nodes to pause at, as `compile` can.
    pausing = [file for file in building if "interrupt_" in file.source.text]
    call_callers(program, pausing, _RUNNING)
    assembler = Assembler(program)
    _find_arguments(assembler, library)
    builds, graphs = library.by_file(), []
    for file in files.listed:
        here = builds.get(file, {})
        for place in _sites(file, here):
            graphs.append(_best(assembler, place, here.get(place, [])))
    _add_recursion_limits(program, library, graphs)
    return Found(graphs, files.listed, files.passed_over, program)


def _may_build(file: File) -> bool:
    return may_build_graph(file.source.text)


def may_build_graph(text: str) -> bool:
    return "StateGraph" in text or bool(
        _EXTENDS.search(text) and "networkx" not in text
    )


def _is_test(file: File) -> bool:
    return file.path.name.startswith("test_") or file.path.name.endswith("_test.py")


def _sites(file: File, built: Iterable[Place]) -> list[Place]:
    """The calls that made a builder, and those that look as if they would."""
    found, text = list(built), file.source.text
    if "StateGraph" in text and "langgraph" in text:
        found += [
            Place(file, x) for x, _ in file.calls if called_name(x) == "StateGraph"
        ]
    # A subclass of `StateGraph` stands for a graph only if nothing makes one of it.
    made = {called_name(x.node) for x in found if isinstance(x.node, ast.Call)}
    found = [x for x in found if getattr(x.node, "name", None) not in made]
    return sorted(
        dict.fromkeys(found), key=lambda place: (place.line, place.node.col_offset)
    )


def _find_arguments(assembler: Assembler, library: Library) -> None:
    """Where a graph's shape depends on arguments, tries their defaults and their callers.

    A class's graph may also depend on its subclasses.
    """
    program, wanted = assembler.program, set(_BUILDING)
    marks: dict[str, File] = {}  # text that its users have, for the file that builds it
    files: dict[File, None] = {}
    for file, builds in library.by_file().items():
        for place, builders in builds.items():
            if not isinstance(top := _top_statement(place), Definition):
                continue
            if all(assembler.wiring_of(x).gaps for x in builders):
                marks[f"{top.name}("], files[file] = file, None
                wanted |= {
                    x.name for x in (top, *top.body) if isinstance(x, Definition)
                }
            if isinstance(top, ast.ClassDef):
                marks[f"({top.name})"] = file
    others = [x for x in program.files.listed if not _is_test(x)]
    for mark, file in marks.items():
        users = (x for x in others if mark in x.source.text and x is not file)
        for user in islice(users, _MAX_USERS):
            names.run_module(program, user)
            files |= {file: None, user: None}
    call_callers(program, files, wanted, with_defaults=True)


def _add_recursion_limits(
    program: Program, library: Library, graphs: list[Graph]
) -> None:
    """Follows the code that runs the graphs, which is often far from what builds them."""
    listed = program.files.listed
    running = [
        x for x in listed if "recursion_limit" in x.source.text and not _is_test(x)
    ]
    for file in running:
        names.run_module(program, file)
    # With one such file there is time to build the graph anew, however long that takes.
    steps = MAX_STEPS if len(running) == 1 else _RUNNING_STEPS
    call_callers(program, running, _RUNNING, steps=steps)
    limits: dict[Place, list[Value]] = {}
    for builder in library.builders:
        for compiled in builder.compiled:
            limits.setdefault(builder.place, []).extend(compiled.recursion_limits)
    for graph in graphs:
        for inner in (x.subgraph for x in graph.nodes.values() if x.subgraph):
            limits[inner.place] = limits.get(inner.place) or limits.get(graph.place, [])
    for graph in graphs:
        graph.recursion_limits = limits.get(graph.place, [])


def _best(assembler: Assembler, place: Place, builders: list[Builder]) -> Graph:
    """One call may be reached in several ways. The fullest result stands for them all."""
    if not builders:
        why = "no way was found to reach this line"
        if _lacks_import(place):
            why = "`StateGraph` is never imported"
        return Graph(_name(place), place, gaps=[Gap(why, place)])
    shapes = {builder: assembler.wiring_of(builder).shape for builder in builders}

    def rank(builder: Builder) -> tuple[int, ...]:
        options = [
            len(x.step.arguments.named) + len(x.inputs) for x in builder.compiled
        ]
        gaps = assembler.wiring_of(builder).gaps
        return -len(shapes[builder]), len(gaps), -max(options, default=-1)

    ranked, graphs = sorted(builders, key=rank), []
    largest = shapes[ranked[0]]
    by_code: dict[object, Builder] = {}
    for builder in ranked:
        if shapes[builder] == largest:
            by_code.setdefault(assembler.wiring_of(builder).code, builder)
    for builder in [*by_code.values()][:_MAX_BUILDS]:
        graphs.append(assembler.graph_of(builder))
        if all(gap.hides == "nothing" for gap in graphs[-1].gaps):
            break
    best = max(graphs, key=lambda graph: (len(graph.pairs), -len(graph.gaps)))
    best.name = best.name or _name(place)
    if any(shape - largest for shape in shapes.values()):
        why = "it is built in several shapes, and only the largest is shown"
        best.gaps.append(Gap(why, place, "nothing"))
    return best


def _lacks_import(call: Place) -> bool:
    bound = {getattr(x, "name", "") for x in ast.walk(call.file.tree)}
    return call.text.startswith("StateGraph") and bound.isdisjoint(["StateGraph", "*"])


def _top_statement(place: Place) -> ast.stmt | None:
    body = place.file.tree.body
    return next((x for x in body if place.line <= (x.end_lineno or 0)), None)


def _name(place: Place) -> str:
    """The class or function that builds it, or else the variable that holds it."""
    match _top_statement(place):
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return name
        case ast.Assign([ast.Name(name), *_]) | ast.AnnAssign(ast.Name(name)):
            return name
    return place.file.path.stem
