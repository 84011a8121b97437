"""Finding an expression that gives a graph, once its module has been imported."""

import ast
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from gen.langgraph.model import Graph
from gen.langgraph.python import calls, members, names
from gen.langgraph.python.choices import leaves
from gen.langgraph.python.files import File, Place
from gen.langgraph.python.trace import Program, Trace
from gen.langgraph.python.values import (
    ABSENT,
    Arguments,
    Class,
    Function,
    Instance,
    Items,
    Scope,
    Value,
)
from gen.langgraph.reading.assembler import Assembler
from gen.langgraph.reading.builders import Builder, Compiled

Way = tuple[str, Value]  # an expression, and what it gives


class Reached(NamedTuple):
    expression: str  # such as `app`, `build()` or `Agent().graph`
    graph: Graph  # as that builds it, which may be one of several shapes


def reach(graph: Graph, program: Program, file: File) -> Reached | None:
    """None if no variable holds it, and no call without arguments gives it."""
    scope, assembler = names.run_module(program, file), Assembler(program)
    hidden = _only_in_scripts(file)
    known = [(x, y) for x, y in scope.names.items() if x not in hidden]
    uncompiled = None
    for text, value in chain(_held(known), _made(program, scope, known, graph.place)):
        builder = value.builder if isinstance(value, Compiled) else value
        if isinstance(builder, Builder) and builder.place == graph.place:
            found = Reached(text, assembler.graph_of(builder))
            if isinstance(value, Compiled):  # so it has its store and its configuration
                return found
            uncompiled = uncompiled or found
    # Whatever compiles it may add pauses, which only the listed graph then has.
    if uncompiled and uncompiled.graph.pairs == graph.pairs:
        return uncompiled._replace(graph=graph)
    return uncompiled


def _only_in_scripts(file: File) -> set[str]:
    """The names that only `if __name__ == "__main__"` binds."""
    inside, outside = set[str](), set[str]()
    for statement in file.tree.body:
        is_guard = isinstance(statement, ast.If) and "'__main__'" in ast.unparse(
            statement.test
        )
        (inside if is_guard else outside).update(names.bound_names(statement))
    return inside - outside


def _held(ways: list[Way], depth: int = 2) -> Iterator[Way]:
    """Each value, and those in its attributes or its items."""
    for text, value in ways:
        for leaf in leaves(value):
            yield text, leaf
            parts: list[Way] = []
            if isinstance(leaf, Instance):
                parts = [(f"{text}.{x}", y) for x, y in leaf.attributes.items()]
            elif isinstance(leaf, Items):
                parts = [(f"{text}[{n}]", x.value) for n, x in enumerate(leaf.entries)]
            yield from _held(parts, depth - 1) if depth and leaf is not ABSENT else ()


def _made(
    program: Program, scope: Scope, known: list[Way], place: Place
) -> Iterator[Way]:
    """What each function, class and method that needs no arguments gives."""
    for text, value in known:
        trace, ways = Trace(program, Scope(scope.file, place.node)), list[Way]()
        with trace.or_give_up(place):
            if isinstance(value, (Function, Class)) and _needs_nothing(value):
                text, value = f"{text}()", calls.call(trace, value, Arguments(), place)
                ways += _held([(text, value)])
            for name in _methods(value.of) if isinstance(value, Instance) else ():
                method = members.attribute(trace, value, name, place)
                if isinstance(method, (Builder, Compiled)):  # it is a property
                    ways.append((f"{text}.{name}", method))
                else:
                    made = calls.call(trace, method, Arguments(), place)
                    ways += _held([(f"{text}.{name}()", made)])
        # Calling a function that also runs the graph would do more than fetch it.
        if not any(map(_runs_a_graph, trace.calls)):
            yield from ways


def _runs_a_graph(call: Value) -> bool:
    operands = getattr(getattr(call, "function", None), "operands", ())
    if not (operands and isinstance(operands[0], Compiled)):
        return False
    return any(
        word in str(getattr(operands[-1], "value", "")) for word in ("invoke", "stream")
    )


def _functions(kind: Class) -> dict[str, Function]:
    return {
        name: value
        for base in reversed(kind.own_lineage)
        for name, value in base.scope.names.items()
        if isinstance(value, Function)
    }


def _methods(kind: Class) -> list[str]:
    return [
        name
        for name, function in _functions(kind).items()
        if not name.startswith("__") and _needs_nothing(function, given=1)
    ]


def _needs_nothing(value: Function | Class, given: int = 0) -> bool:
    if isinstance(value, Class):
        if init := _functions(value).get("__init__"):
            return _needs_nothing(init, given=1)
        return all(line.value for line in calls.annotated_names(value))
    if isinstance(value.node, ast.AsyncFunctionDef):
        return False
    parameters = (value.wraps or value).node.args
    required = len(parameters.posonlyargs + parameters.args) - len(parameters.defaults)
    return required <= given and None not in parameters.kw_defaults
