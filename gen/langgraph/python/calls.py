"""Calls: the user's own functions and classes are followed, and the rest are recorded."""

import ast
from functools import lru_cache

from gen.langgraph.python import containers, expressions, library, members, statements
from gen.langgraph.python.choices import given, leaves, present, tests
from gen.langgraph.python.effort import meter
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import MAX_STEPS, Frame, Trace, Turn
from gen.langgraph.python.values import (
    ABSENT,
    NONE,
    Argument,
    Arguments,
    Call,
    Class,
    Entry,
    External,
    Function,
    Instance,
    Items,
    Mapping,
    Native,
    Opaque,
    Operation,
    Partial,
    Scope,
    Unknown,
    Value,
    text_of,
)

_MAX_DEPTH = 10
_TRACE_STEPS = 1_000_000  # after which no call is followed
_BODY_STEPS = 60_000  # after which a node or a router follows no mere helper
_HELPER_STEPS = 2_000
_HELPER_TESTS = 6


def call(trace: Trace, function: Value, arguments: Arguments, place: Place) -> Value:
    def one(callee: Value) -> Value:
        found = _call(trace, callee, arguments, place)
        return found or _not_followed(trace, callee, arguments, place)

    return trace.each_case(function, one)


def _call(
    trace: Trace, function: Value, arguments: Arguments, place: Place
) -> Value | None:
    match function:
        case Function():
            return _follow(trace, function, arguments, place)
        case Partial(inner, first):
            joined = Arguments(
                first.positional + arguments.positional,
                first.named | arguments.named,
                first.unread + arguments.unread,
            )
            return call(trace, inner, joined, place)
        case Class():
            return _construct(trace, function, arguments, place)
        case Instance() if _defines(function.of, "__call__"):
            return members.call_method(trace, function, "__call__", arguments, place)
        case Operation("attribute", (Native() | Mapping() | Items() as owner, name)):
            return members.built_in(trace, owner, str(text_of(name)), arguments, place)
        case External(name) | Operation("item", (External(name), _)):
            if actor := trace.program.actor_for(name):
                return actor(trace, arguments, place)
            return library.call(trace, name, arguments, place)
    return None


def _not_followed(
    trace: Trace, function: Value, arguments: Arguments, place: Place
) -> Call:
    if not library.only_looks(function):
        for value in arguments.values:
            for leaf in leaves(value):
                if isinstance(leaf, Native):
                    leaf.lose("it is handed to code that could not be read", place)
    return trace.record_call(function, arguments, place)


def _follow(
    trace: Trace, function: Function, arguments: Arguments, place: Place
) -> Value | None:
    trace.step()
    if _is_stub(function.node):
        return None
    record = trace.record_call(function, arguments, place)
    if frame := _frame(trace, function, arguments):
        with trace.or_give_up(
            place, _HELPER_STEPS if frame.follows_until else MAX_STEPS
        ):
            outer = trace.when, trace.frame, trace.turn, trace.inside
            trace.frame, trace.turn = frame, Turn()
            trace.inside += (record,)
            with trace.within(_parameters(function, arguments, place)):
                result = _result(trace, function.node)
            trace.when, trace.frame, trace.turn, trace.inside = outer
            result = trace.now(given(result, present(result)))
            record.followed = True
            if result is ABSENT or _yields(function.node):
                return record
            return record if frame.follows_until and _is_noise(result) else result
    trace.unfollowed.append(record)
    for value in arguments.values:
        for leaf in leaves(value):
            if isinstance(leaf, Native):
                leaf.lose("it is handed to code that was not followed", place)
            elif isinstance(leaf, Mapping) and not trace.is_shared(leaf):
                leaf.rest.append(Entry(record, trace.when))
    return record


def _frame(trace: Trace, function: Function, arguments: Arguments) -> Frame | None:
    """None if the call is not to be followed.

    A mere helper, one that a traced function does not hand its argument to, gets few steps.
    """
    active = [outer.function for outer in trace.inside]
    spent = meter.spent - trace.first_step
    # A decorator's wrapper is one `def` for many functions, so compare the functions.
    if len(active) >= _MAX_DEPTH or function in active or spent > _TRACE_STEPS:
        return None
    until = trace.frame.follows_until
    if not trace.later or (not until and any(map(is_argument, arguments.values))):
        return Frame(function)
    until = until or meter.spent + _HELPER_STEPS
    is_spent = meter.spent > until or spent > _BODY_STEPS
    return None if is_spent else Frame(function, follows_until=until)


def is_argument(value: Value) -> bool:
    """Whether it may be what the traced function was given, or a copy of that."""
    return any(
        isinstance(entry.value, Argument)
        for leaf in leaves(value)
        if isinstance(leaf, Mapping)
        for entry in leaf.rest
    )


def _is_noise(result: Value) -> bool:
    """A result that depends on much and tells little would only slow its users down."""
    return len(tests(result)) > _HELPER_TESTS and any(
        isinstance(leaf, Opaque) for leaf in leaves(result)
    )


def _result(
    trace: Trace, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
) -> Value:
    if isinstance(node, ast.Lambda):
        return expressions.evaluate(trace, node.body)
    statements.run(trace, node.body)
    return trace.since(trace.frame.result, NONE)


def _is_stub(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> bool:
    """An abstract method: what really runs is a subclass's."""
    return not isinstance(node, ast.Lambda) and any(
        "abstract" in getattr(x, "id", getattr(x, "attr", ""))
        for x in node.decorator_list
    )


@lru_cache(maxsize=1024)
def _yields(code: ast.AST) -> bool:
    return any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in ast.walk(code))


def _parameters(function: Function, arguments: Arguments, place: Place) -> Scope:
    spec, named = function.node.args, dict(arguments.named)
    in_order = [parameter.arg for parameter in spec.posonlyargs + spec.args]
    values = dict(zip(in_order, arguments.positional, strict=False))
    for name in in_order + [parameter.arg for parameter in spec.kwonlyargs]:
        default = None if arguments.unread else function.defaults.get(name)
        value = named.pop(name, None)
        values.setdefault(name, value or default or Unknown(name, place))
    if spec.vararg:
        more = [Entry(x) for x in arguments.positional[len(in_order) :]]
        unread = arguments.unread and not more
        values[spec.vararg.arg] = (
            Unknown(spec.vararg.arg, place) if unread else Items(more)
        )
    if spec.kwarg:
        rest = [Entry(x) for x in arguments.unread]
        values[spec.kwarg.arg] = Mapping({**named}, dict.fromkeys(named, place), rest)
    return Scope(function.scope.file, function.node, function.scope, values)


def _defines(kind: Class, name: str) -> bool:
    return any(isinstance(x, Class) and name in x.scope.names for x in kind.lineage)


def _construct(
    trace: Trace, kind: Class, arguments: Arguments, place: Place
) -> Value | None:
    if members.is_enum(kind):
        return arguments.get(0)
    if kind.inherits("TypedDict", "dict", "MessagesState"):
        return containers.as_mapping(trace, arguments, place)
    made = Instance(kind, place)
    if _defines(kind, "__init__"):
        members.call_method(trace, made, "__init__", arguments, place)
        return made
    fields = [
        x.target.id for x in annotated_names(kind) if isinstance(x.target, ast.Name)
    ]
    made.attributes = dict(zip(fields, arguments.positional, strict=False))
    made.attributes |= arguments.named
    made.unread = bool(arguments.unread)
    if _defines(kind, "__post_init__"):
        members.call_method(trace, made, "__post_init__", Arguments(), place)
    return made


def annotated_names(kind: Class) -> list[ast.AnnAssign]:
    classes = (x for x in reversed(kind.lineage) if isinstance(x, Class))
    return [
        x for each in classes for x in each.node.body if isinstance(x, ast.AnnAssign)
    ]
