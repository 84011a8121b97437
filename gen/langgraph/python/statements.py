"""Following statements. `trace.when` is the condition under which each is reached."""

import ast
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from gen.langgraph.python import (
    calls,
    containers,
    definitions,
    expressions,
    loops,
    members,
    names,
    operators,
)
from gen.langgraph.python.choices import any_of, both, either, mapped, negated, truth
from gen.langgraph.python.effort import meter
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import Trace
from gen.langgraph.python.values import (
    FALSE,
    NONE,
    TRUE,
    Arguments,
    Condition,
    Const,
    Import,
    Items,
    Mapping,
    Operation,
    Unknown,
    Value,
    text_of,
    tick,
)

RAISED = "an exception"  # the name of the `Unknown` that is true where a handler runs

_Arm = tuple[Callable[[], Condition], Callable[[], None]]


def run(trace: Trace, block: list[ast.stmt]) -> None:
    for statement in block:
        if trace.when is FALSE:
            return
        meter.spend()
        _run(trace, statement, Place(trace.scope.file, statement))


def _run(trace: Trace, node: ast.stmt, place: Place) -> None:
    evaluate = expressions.evaluate
    match node:
        case ast.Expr(value):
            calls.discard(trace, evaluate(trace, value), value)
        case ast.Assign(targets, value):
            result = evaluate(trace, value)
            for target in targets:
                assign(trace, target, result)
        case ast.AnnAssign(target, _, ast.expr() as value):
            assign(trace, target, evaluate(trace, value))
        case ast.AugAssign(target, operator, value):
            old, change = evaluate(trace, target), evaluate(trace, value)
            assign(trace, target, _augmented(trace, operator, old, change, place))
        case ast.Return(returned):
            result = evaluate(trace, returned) if returned else NONE
            if trace.later:
                result = mapped(result, partial(_placed, place))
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
        case ast.If():
            _if(trace, node)
        case ast.For() | ast.AsyncFor():
            loops.for_(trace, node, place)
        case ast.While():
            loops.while_(trace, node, place)
        case ast.With(items, body) | ast.AsyncWith(items, body):
            for item in items:
                entered = evaluate(trace, item.context_expr)
                if item.optional_vars:
                    assign(trace, item.optional_vars, entered)
            run(trace, body)
        case ast.Try() | ast.TryStar():
            _try(trace, node)
        case ast.Match(subject, arms):
            held = evaluate(trace, subject)
            _first_of(trace, (_case(trace, held, arm, place) for arm in arms))
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            names.bind(trace, node.name, definitions.function(trace, node), place)
        case ast.ClassDef():
            names.bind(trace, node.name, definitions.class_(trace, node), place)
        case ast.Import() | ast.ImportFrom():
            _import(trace, node, place)
        case ast.Global(declared):
            trace.scope.outer_names |= dict.fromkeys(declared, trace.scope.module)
        case ast.Nonlocal(declared):
            for name in declared:
                trace.scope.outer_names[name] = names.enclosing(trace.scope, name)
        case ast.Delete(targets):
            for target in targets:
                if isinstance(target, ast.Subscript):
                    owner = evaluate(trace, target.value)
                    key = Arguments((evaluate(trace, target.slice),))
                    members.call_method(trace, owner, "pop", key, place)


def _placed(place: Place, value: Value) -> Value:
    """A library's text, such as `END`, has no place but the line that returns it."""
    is_placeless = isinstance(value, Const) and text_of(value) and not value.place
    return Const(text_of(value), place) if is_placeless else value


def _augmented(
    trace: Trace, operator: ast.operator, old: Value, change: Value, place: Place
) -> Value:
    """A list or a dict is changed in place, so its other names see the change too."""
    match old, operator, getattr(place.node, "value", None):
        case _, _, ast.Tuple():  # so this is a tuple too, which never changes
            pass
        case (Items(), ast.Add() | ast.BitOr(), _) | (
            Mapping(),
            ast.BitOr(),
            _,
        ) if not trace.is_shared(old):
            members.call_method(trace, old, "update", Arguments((change,)), place)
            return old
    return operators.arithmetic(trace, operator, old, change, place)


def branch(trace: Trace, test: Condition, work: Callable[[], None]) -> None:
    """Does the work on the paths where the test holds."""
    _first_of(trace, [(lambda: test, work)])


def _first_of(trace: Trace, arms: Iterable[_Arm]) -> None:
    """Each path takes the first arm whose test holds there."""
    after = FALSE
    for find_test, work in arms:
        if trace.when is FALSE:
            break
        before, test = trace.when, find_test()
        trace.when = both(before, test)
        if trace.when is not FALSE:
            work()
        after, trace.when = either(after, trace.when), both(before, negated(test))
    trace.when = either(after, trace.when)


def _if(trace: Trace, node: ast.If) -> None:
    arms: list[_Arm] = []
    rest: list[ast.stmt] = [node]
    while len(rest) == 1 and isinstance(arm := rest[0], ast.If):
        arms.append((partial(_test, trace, arm.test), partial(run, trace, arm.body)))
        rest = arm.orelse
    _first_of(trace, [*arms, (lambda: TRUE, partial(run, trace, rest))])


def _test(trace: Trace, node: ast.expr) -> Condition:
    return trace.test(expressions.evaluate(trace, node), Place(trace.scope.file, node))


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


def _try(trace: Trace, node: ast.Try | ast.TryStar) -> None:
    """A handler runs in place of the body. Imports are taken to succeed."""

    def handle(handler: ast.ExceptHandler) -> None:
        if handler.name:
            trace.scope.names[handler.name] = Unknown(handler.name)
        for name, text in _texts_set_early(node.body):
            with trace.only_if(truth(Unknown("it got that far"))):
                place = Place(trace.scope.file, text)
                names.bind(trace, name, Const(text.value, place), place)
        run(trace, handler.body)

    only_imports = isinstance(node.body[0], (ast.Import, ast.ImportFrom))
    handlers = [] if only_imports and not trace.frame.function else node.handlers
    before, began = trace.when, tick()
    failures = [
        truth(Unknown(RAISED, Place(trace.scope.file, x.body[0]))) for x in handlers
    ]
    caught = any_of(failures)
    branch(trace, negated(caught), partial(run, trace, node.body + node.orelse))
    for name in names.bound_names(node):
        if isinstance(imported := trace.scope.names.get(name), Import):
            imported.may_fail = True
    for handler, failed in zip(handlers, failures, strict=True):
        branch(trace, both(caught, failed), partial(handle, handler))
        caught = both(caught, negated(failed))
    after, trace.when = trace.when, before
    earlier, ended = len(trace.calls), tick()
    run(trace, node.finalbody)
    for call in trace.calls[earlier:]:
        call.cleans_up = range(began, ended)
    trace.when = both(after, trace.when)


def _texts_set_early(block: list[ast.stmt]) -> Iterator[tuple[str, ast.Constant]]:
    """A handler may see a name that was set before a later statement raised."""
    for statement in block[:-1]:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant(str()) as text):
                yield name, text


def _case(trace: Trace, subject: Value, arm: ast.match_case, place: Place) -> _Arm:
    def test() -> Condition:
        matches = _matches(trace, subject, arm.pattern, place)
        return both(matches, _test(trace, arm.guard)) if arm.guard else matches

    return test, partial(run, trace, arm.body)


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
            names.run_for_effects(trace, Import(alias.name, 0, None, place))
            module = alias.name if alias.asname else alias.name.partition(".")[0]
            trace.scope.names[alias.asname or module] = Import(module, 0, None, place)
            continue
        wanted = Import(node.module or "", node.level, alias.name, place)
        names.run_for_effects(trace, wanted)
        if alias.name == "*":
            trace.scope.stars.append(wanted)
        else:
            trace.scope.names[alias.asname or alias.name] = wanted
