"""Following statements. `trace.when` is the condition under which each is reached."""

import ast
from collections.abc import Callable
from functools import partial

from gen.langgraph.python import (
    containers,
    definitions,
    expressions,
    members,
    names,
    operators,
)
from gen.langgraph.python.choices import any_of, both, either, negated, truth
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import Trace, Turn
from gen.langgraph.python.values import (
    FALSE,
    NONE,
    TRUE,
    Arguments,
    Condition,
    Const,
    Import,
    Loop,
    Operation,
    Unknown,
    Value,
)

RAISED = "an exception"  # the name of the `Unknown` that is true where a handler runs


def run(trace: Trace, block: list[ast.stmt]) -> None:
    for statement in block:
        if trace.when is FALSE:
            return
        trace.step()
        _run(trace, statement, Place(trace.scope.file, statement))


def _run(trace: Trace, node: ast.stmt, place: Place) -> None:
    evaluate = expressions.evaluate
    match node:
        case ast.Expr(value):
            evaluate(trace, value)
        case ast.Assign(targets, value):
            result = evaluate(trace, value)
            for target in targets:
                assign(trace, target, result)
        case ast.AnnAssign(target, _, ast.expr() as value):
            assign(trace, target, evaluate(trace, value))
        case ast.AugAssign(target, operator, value):
            old, change = evaluate(trace, target), evaluate(trace, value)
            assign(
                trace, target, operators.arithmetic(trace, operator, old, change, place)
            )
        case ast.Return(returned):
            result = evaluate(trace, returned) if returned else NONE
            trace.frame.result = trace.since(trace.frame.result, result)
            trace.when = FALSE
        case ast.Raise() if trace.frame.function:
            trace.raises.append(trace.when)
            trace.when = FALSE
        case ast.Assert(test) if trace.later:
            fails = negated(truth(evaluate(trace, test)))
            trace.raises.append(both(trace.when, fails))
        case ast.Break():
            trace.turn.broken = either(trace.turn.broken, trace.when)
            trace.when = FALSE
        case ast.Continue():
            trace.turn.continued = either(trace.turn.continued, trace.when)
            trace.when = FALSE
        case ast.If(test, body, orelse):
            branch(
                trace,
                truth(evaluate(trace, test)),
                lambda: run(trace, body),
                lambda: run(trace, orelse),
            )
        case ast.For() | ast.AsyncFor():
            _for(trace, node, place)
        case ast.While():
            _while(trace, node, place)
        case ast.With(items, body) | ast.AsyncWith(items, body):
            for item in items:
                entered = evaluate(trace, item.context_expr)
                if item.optional_vars:
                    assign(trace, item.optional_vars, entered)
            run(trace, body)
        case ast.Try() | ast.TryStar():
            _try(trace, node)
        case ast.Match(subject, arms):
            _match(trace, evaluate(trace, subject), arms, place)
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            names.bind(trace, node.name, definitions.function(trace, node), place)
        case ast.ClassDef():
            names.bind(trace, node.name, definitions.class_(trace, node), place)
        case ast.Import() | ast.ImportFrom():
            _import(trace, node, place)
        case ast.Global(declared):
            trace.scope.outer_names |= dict.fromkeys(declared, trace.scope.module)
        case ast.Nonlocal(declared) if trace.scope.parent:
            trace.scope.outer_names |= dict.fromkeys(declared, trace.scope.parent)
        case ast.Delete(targets):
            for target in targets:
                if isinstance(target, ast.Subscript):
                    owner, key = evaluate(trace, target.value), evaluate(
                        trace, target.slice
                    )
                    members.call_method(trace, owner, "pop", Arguments((key,)), place)


def branch(
    trace: Trace, test: Condition, yes: Callable[[], None], no: Callable[[], None]
) -> None:
    before, after = trace.when, FALSE
    for condition, work in ((test, yes), (negated(test), no)):
        trace.when = both(before, condition)
        if trace.when is not FALSE:
            work()
        after = either(after, trace.when)
    trace.when = after


def assign(trace: Trace, target: ast.expr, value: Value) -> None:
    place, evaluate = Place(trace.scope.file, target), expressions.evaluate
    match target:
        case ast.Name(name):
            names.bind(trace, name, value, place)
        case ast.Attribute(owner, name):
            members.set_attribute(trace, evaluate(trace, owner), name, value, place)
        case ast.Subscript(owner, key):
            held, at = evaluate(trace, owner), evaluate(trace, key)
            containers.set_item(trace, held, at, value, place)
        case ast.Tuple(parts) | ast.List(parts):
            starred = False
            for index, part in enumerate(parts):
                if isinstance(part, ast.Starred):
                    starred, after = True, index + 1 - len(parts)
                    ends = Const(index), Const(after or None), NONE
                    at = trace.operation("slice", place, *ends)
                    assign(trace, part.value, containers.item(trace, value, at, place))
                else:
                    at = Const(index - len(parts) * starred)
                    assign(trace, part, containers.item(trace, value, at, place))


def for_each(
    trace: Trace, over: Value, place: Place, work: Callable[[Value], None]
) -> Condition:
    """Takes a turn for each item that is known, and one for those that are not.

    Gives the condition under which a `break` left the loop.
    """
    outer, trace.turn = trace.turn, Turn()
    for value, when, loop in containers.entries(trace, over, place):
        branch(trace, when, partial(_turn, trace, loop, partial(work, value)), _nothing)
    broken, trace.turn = trace.turn.broken, outer
    return broken


def _nothing() -> None:
    pass


def _turn(trace: Trace, loop: Loop | None, work: Callable[[], None]) -> None:
    outer = trace.loops
    trace.loops += (loop,) if loop else ()
    work()
    trace.loops = outer
    trace.when, trace.turn.continued = either(trace.when, trace.turn.continued), FALSE
    if loop:
        loop.again = trace.when


def _for(trace: Trace, node: ast.For | ast.AsyncFor, place: Place) -> None:
    def turn(value: Value) -> None:
        if trace.loops:
            _forget_numbers(trace, node, place)
        assign(trace, node.target, value)
        run(trace, node.body)

    broken = for_each(trace, expressions.evaluate(trace, node.iter), place, turn)
    run(trace, node.orelse)
    trace.when = either(trace.when, broken)


def _while(trace: Trace, node: ast.While, place: Place) -> None:
    _forget_numbers(trace, node, place)
    test = expressions.evaluate(trace, node.test)
    outer, trace.turn = trace.turn, Turn()
    loop = Loop(test, place)

    def turn() -> None:
        _turn(trace, loop, partial(run, trace, node.body))
        if not any(isinstance(x, ast.Call) for x in ast.walk(node.test)):
            loop.again = both(loop.again, truth(expressions.evaluate(trace, node.test)))

    branch(trace, truth(test), turn, _nothing)
    broken, trace.turn = trace.turn.broken, outer
    if truth(test) is TRUE and isinstance(node.test, ast.Constant):
        trace.when = FALSE  # only a `break` leaves `while True`
    run(trace, node.orelse)
    trace.when = either(trace.when, broken)


def _forget_numbers(trace: Trace, loop: ast.stmt, place: Place) -> None:
    """One turn stands for them all, so a number that the loop changes may be any."""
    variables = trace.scope.names
    for name in sorted(names.bound_names(loop)):
        old = trace.now(variables.get(name, NONE))
        if isinstance(old, Const) and type(old.value) in (int, float):
            variables[name] = Operation("so far", (old,), place)


def _try(trace: Trace, node: ast.Try | ast.TryStar) -> None:
    """A handler runs in place of the body. Imports are taken to succeed."""

    def attempt(handlers: list[ast.ExceptHandler]) -> None:
        if not handlers:
            run(trace, node.body + node.orelse)
            return
        first, *others = handlers
        failed = Unknown(RAISED, Place(trace.scope.file, first.body[0]))
        if first.name:
            trace.scope.names[first.name] = Unknown(first.name)
        branch(
            trace,
            negated(truth(failed)),
            lambda: attempt(others),
            lambda: run(trace, first.body),
        )

    only_imports = isinstance(node.body[0], (ast.Import, ast.ImportFrom))
    before = trace.when
    attempt([] if only_imports and not trace.frame.function else node.handlers)
    after, trace.when = trace.when, before
    run(trace, node.finalbody)
    trace.when = both(after, trace.when)


def _match(
    trace: Trace, subject: Value, arms: list[ast.match_case], place: Place
) -> None:
    if not arms:
        return
    first, *others = arms
    test = _matches(trace, subject, first.pattern, place)
    if first.guard:
        test = both(test, truth(expressions.evaluate(trace, first.guard)))
    branch(
        trace,
        test,
        lambda: run(trace, first.body),
        lambda: _match(trace, subject, others, place),
    )


def _matches(
    trace: Trace, subject: Value, pattern: ast.pattern, place: Place
) -> Condition:
    match pattern:
        case ast.MatchValue(value):
            wanted = expressions.evaluate(trace, value)
            return operators.compare(trace, ast.Eq(), subject, wanted, place)
        case ast.MatchSingleton(constant):
            return operators.compare(trace, ast.Is(), subject, Const(constant), place)
        case ast.MatchOr(patterns):
            return any_of(_matches(trace, subject, x, place) for x in patterns)
        case ast.MatchAs(inner, name):
            if name:
                names.bind(trace, name, subject, place)
            return _matches(trace, subject, inner, place) if inner else TRUE
    return truth(Operation("matches", (subject,), place))


def _import(trace: Trace, node: ast.Import | ast.ImportFrom, place: Place) -> None:
    for alias in node.names:
        if isinstance(node, ast.Import):
            module = alias.name if alias.asname else alias.name.partition(".")[0]
            trace.scope.names[alias.asname or module] = Import(module, 0, None, place)
            continue
        wanted = Import(node.module or "", node.level, alias.name, place)
        if alias.name == "*":
            trace.scope.stars.append(wanted)
        else:
            trace.scope.names[alias.asname or alias.name] = wanted
