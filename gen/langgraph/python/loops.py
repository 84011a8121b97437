"""Following loops: turn by turn where the turns are known, or else one turn for them all."""

import ast
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial

from gen.langgraph.python import containers, expressions, names, statements
from gen.langgraph.python.choices import both, either, leaves, mapped, truth
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import Trace, Turn
from gen.langgraph.python.values import (
    FALSE,
    NONE,
    TRUE,
    Condition,
    Const,
    Entry,
    Items,
    Loop,
    Mapping,
    Operation,
    Unknown,
    Value,
)

_MAX_TURNS = 5_000
_GROWS = ("append", "add", "extend", "insert", "update", "setdefault")


def for_each(
    trace: Trace, over: Value, place: Place, work: Callable[[Value], None]
) -> Condition:
    """Takes a turn for each item that is known, and one for those that are not.

    Gives the condition under which a `break` left the loop.
    """
    outer, trace.turn = trace.turn, Turn()
    for value, when, loop in containers.entries(trace, over, place):
        statements.branch(
            trace, when, partial(_turn, trace, loop, partial(work, value))
        )
    broken, trace.turn = trace.turn.broken, outer
    return broken


def _turn(trace: Trace, loop: Loop | None, work: Callable[[], None]) -> None:
    outer = trace.loops
    trace.loops += (loop,) if loop else ()
    work()
    trace.loops = outer
    trace.when, trace.turn.continued = either(trace.when, trace.turn.continued), FALSE
    if loop:
        loop.again = trace.when


def for_(trace: Trace, node: ast.For | ast.AsyncFor, place: Place) -> None:
    outer = trace.loops

    def turn(value: Value) -> None:
        if trace.loops == outer:
            statements.assign(trace, node.target, value)
            statements.run(trace, node.body)
            return
        _forget_numbers(trace, node, place)
        with _after_any_turns(trace, node, place):
            statements.assign(trace, node.target, value)
            statements.run(trace, node.body)

    broken = for_each(trace, expressions.evaluate(trace, node.iter), place, turn)
    statements.run(trace, node.orelse)
    trace.when = either(trace.when, broken)


def while_(trace: Trace, node: ast.While, place: Place) -> None:
    outer, trace.turn = trace.turn, Turn()
    if trace.later or not _count_turns(trace, node):
        _any_turns(trace, node, place)
    broken, trace.turn = trace.turn.broken, outer
    statements.run(trace, node.orelse)
    trace.when = either(trace.when, broken)


def _count_turns(trace: Trace, node: ast.While) -> bool:
    """Takes each turn while the test is known, and says whether that ended the loop."""
    before = trace.when
    for _ in range(_MAX_TURNS):
        test = trace.now(expressions.evaluate(trace, node.test))
        if truth(test) is FALSE:
            return True
        is_flag = isinstance(test, Const) and not isinstance(node.test, ast.Compare)
        if is_flag or trace.now(truth(test)) is not TRUE or trace.when is not before:
            break
        _turn(trace, None, partial(statements.run, trace, node.body))
    return False


def _any_turns(trace: Trace, node: ast.While, place: Place) -> None:
    _forget_numbers(trace, node, place)
    earlier, depth = len(trace.calls), len(trace.loops)
    test = expressions.evaluate(trace, node.test)
    loop = Loop(test, place)
    for call in trace.calls[earlier:]:  # the test runs on each turn too
        call.loops = (*call.loops[:depth], loop, *call.loops[depth:])

    def body() -> None:
        with _after_any_turns(trace, node, place):
            statements.run(trace, node.body)

    def turn() -> None:
        _turn(trace, loop, body)
        if not any(isinstance(x, ast.Call) for x in ast.walk(node.test)):
            loop.again = both(loop.again, truth(expressions.evaluate(trace, node.test)))

    statements.branch(trace, truth(test), turn)
    if truth(test) is TRUE and isinstance(node.test, ast.Constant):
        trace.when = FALSE  # only a `break` leaves `while True`


def _forget_numbers(trace: Trace, loop: ast.stmt, place: Place) -> None:
    """One turn stands for them all, so a number that the loop changes may be any."""
    variables = trace.scope.names
    for name in sorted(names.bound_names(loop)):
        old = trace.now(variables.get(name, NONE))
        if any(type(getattr(x, "value", x)) in (int, float) for x in leaves(old)):
            variables[name] = Operation("so far", (old,), place)


@contextmanager
def _after_any_turns(
    trace: Trace, loop: ast.For | ast.AsyncFor | ast.While, place: Place
) -> Iterator[None]:
    """During the one turn, what the loop changes may hold what an earlier turn left."""
    variables, (assigned, grown) = trace.scope.names, _carried(loop)
    earlier = Unknown("an earlier turn", place)
    first_values: dict[Value, Value] = {}
    for name in assigned:
        if isinstance(old := trace.now(variables.get(name, earlier)), Const):
            carried = Unknown(name, place)
            first_values[carried] = old
            variables[name] = trace.since(variables[name], carried)
    more = Entry(earlier, truth(earlier), trace.loops[-1])
    held = (x for name in grown for x in leaves(variables.get(name, NONE)))
    lists = [
        x.entries if isinstance(x, Items) else x.rest
        for x in held
        if isinstance(x, Items) or (isinstance(x, Mapping) and not x.rest)
    ]
    for entries in lists:
        entries.append(more)
    try:
        yield
    finally:
        for entries in lists:
            entries[:] = [x for x in entries if x.value is not earlier]
    for name in variables.keys() & assigned:
        variables[name] = mapped(variables[name], lambda x: first_values.get(x, x))


@lru_cache(maxsize=256)
def _carried(loop: ast.For | ast.AsyncFor | ast.While) -> tuple[list[str], list[str]]:
    """Of the names that the loop's body reads: those it assigns, and those it adds to."""
    reads, additions = Counter[str](), Counter[str]()
    for node in (x for statement in loop.body for x in ast.walk(statement)):
        match node:
            case ast.Name(name, ast.Load()):
                reads[name] += 1
            case ast.Attribute(ast.Name(name), method) if method in _GROWS:
                additions[name] += 1
            case ast.Subscript(ast.Name(name), _, ast.Store()):
                additions[name] += 1
    return (
        [name for name in reads if name in names.bound_names(loop)],
        [name for name in additions if reads[name] > additions[name]],
    )
