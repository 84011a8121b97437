"""Calling the functions and classes that no top-level code is seen to call."""

import ast
from collections.abc import Collection, Iterable

from gen.langgraph.python import calls, members
from gen.langgraph.python.effort import meter
from gen.langgraph.python.files import Definition, File, Place
from gen.langgraph.python.trace import MAX_STEPS, Program, Trace
from gen.langgraph.python.values import (
    Arguments,
    Class,
    Function,
    Scope,
    Unknown,
    Value,
)


def call_callers(
    program: Program,
    files: Iterable[File],
    of: Collection[str],
    with_defaults: bool = False,
    steps: int = MAX_STEPS,
) -> None:
    """Calls each definition in the files that leads to a call of one of these names.

    Its arguments are unknown. With `with_defaults`, just those that have no default are.
    """
    wanted = {node for file in files for node in _callers_in(file, of)}
    done: set[ast.AST] = set()
    for defined in program.defined:  # which grows meanwhile
        lineage = defined.lineage if isinstance(defined, Class) else [defined]
        is_wanted = any(getattr(x, "node", None) in wanted for x in lineage)
        if is_wanted and defined.node not in done:
            done.add(defined.node)
            place = Place(defined.scope.file, defined.node)
            trace = Trace(
                program,
                Scope(place.file, place.node),
                is_a_guess=True,
                most_steps=steps,
            )
            arguments = Arguments(
                unread=() if with_defaults else (Unknown("arguments"),)
            )
            with trace.or_give_up(place):
                if isinstance(defined, Class):
                    instance = calls.call(trace, defined, arguments, place)
                    _call_methods(
                        trace, instance, _methods(defined, wanted), arguments, place
                    )
                elif defined.owner is None:
                    calls.call(trace, defined, arguments, place)


def _methods(kind: Class, wanted: set[Definition]) -> list[Definition]:
    """Those that no other calls come first."""
    methods = [
        node
        for base in kind.own_lineage
        for node in base.node.body
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and node in wanted
    ]
    called = {name for node in methods for name in _calls_in(node) - {node.name}}
    return sorted(methods, key=lambda node: node.name in called)


def _call_methods(
    trace: Trace,
    instance: Value,
    methods: list[Definition],
    arguments: Arguments,
    place: Place,
) -> None:
    for method in methods:
        functions = (call.function for call in trace.calls)
        if not any(isinstance(x, Function) and x.node is method for x in functions):
            trace.first_step = meter.spent  # each method has steps of its own
            members.call_method(trace, instance, method.name, arguments, place)


def called_name(call: ast.Call) -> str:
    function = call.func.value if isinstance(call.func, ast.Subscript) else call.func
    return str(getattr(function, "id", None) or getattr(function, "attr", ""))


def _calls_in(code: ast.AST) -> set[str]:
    return {called_name(x) for x in ast.walk(code) if isinstance(x, ast.Call)}


def _callers_in(file: File, wanted: Collection[str]) -> set[Definition]:
    """The definitions that call one of these names, or call one that does."""
    callers: dict[str, set[Definition]] = {}
    for call, around in file.calls:
        callers.setdefault(called_name(call), set()).update(around)
    found, pending = set[Definition](), list(wanted)
    while pending:
        more = callers.pop(pending.pop(), set()) - found
        found |= more
        pending += [node.name for node in more]
    return found
