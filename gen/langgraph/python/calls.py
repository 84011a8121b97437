"""Calls: the user's own functions and classes are followed, and the rest are recorded."""

import ast
import sys
from functools import lru_cache

from gen.langgraph.python import (
    classes,
    containers,
    expressions,
    library,
    mappings,
    members,
    names,
    statements,
)
from gen.langgraph.python.choices import given, leaves, present, tests
from gen.langgraph.python.effort import meter
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import Frame, Trace, Turn
from gen.langgraph.python.values import (
    ABSENT,
    NONE,
    Argument,
    Arguments,
    Call,
    Class,
    Const,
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
    last_name,
    library_name,
    text_of,
)

_MAX_DEPTH = 10
_HELPER_STEPS = 2_000  # for a mere helper, with all that it calls
_SET_UP_HELPER_STEPS = 30_000
_FEW_STEPS = 300  # once a trace has spent `_SPENT_HELPERS` times as many
_SPENT_HELPERS = 10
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
        case Instance() if classes.declared(function.of, "__call__"):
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
                leaf = getattr(leaf, "base", None) or leaf
                if isinstance(leaf, Native):
                    leaf.lose("it is handed to code that could not be read", place)
    return trace.record_call(function, arguments, place)


def _follow(
    trace: Trace, function: Function, arguments: Arguments, place: Place
) -> Value | None:
    meter.spend()
    if _is_stub(function.node):
        return None
    record = trace.record_call(function, arguments, place)
    if frame := _frame(trace, function, arguments):
        with trace.or_give_up(place, min(frame.steps, trace.most_steps)):
            outer = trace.when, trace.frame, trace.turn, trace.inside
            trace.frame, trace.turn = frame, Turn()
            trace.inside += (record,)
            if frame.follows_until:
                trace.shorten_path(place)
            with trace.within(_parameters(function, arguments, place)):
                result = _result(trace, function.node)
            trace.when, trace.frame, trace.turn, trace.inside = outer
            result = trace.now(given(result, present(result)))
            record.followed = True
            if is_generator(function.node):
                return _generated(function, frame) or record
            if result is ABSENT:
                return record
            return record if frame.follows_until and _is_noise(result) else result
    trace.unfollowed.append(record)
    trace.pass_over(function.place)
    for value in arguments.values:
        for leaf in leaves(value):
            if isinstance(leaf, Native):
                leaf.lose("it is handed to code that was not followed", place)
            elif not trace.is_shared(leaf):
                containers.forget(trace, leaf, place)
    return record


def discard(trace: Trace, result: Value, node: ast.expr) -> None:
    """An unread function whose result is not wanted may well fill in its arguments."""
    if trace.later or not isinstance(result, Call) or result.followed:
        return
    package = library_name(result.function).partition(".")[0]
    is_plain_name = isinstance(getattr(node, "func", None), ast.Name)
    if is_plain_name and package not in sys.stdlib_module_names:
        for value in result.arguments.values:
            containers.forget(trace, value, result.place)


def _generated(function: Function, frame: Frame) -> Value | None:
    if not function.decorators:
        return Items(frame.yielded)
    is_context = last_name(function.decorators[0]).endswith("contextmanager")
    return frame.yielded[0].value if is_context and len(frame.yielded) == 1 else None


def _frame(trace: Trace, function: Function, arguments: Arguments) -> Frame | None:
    """None if the call is not to be followed.

    A mere helper gets few steps. In a traced function, that is one which is not handed
    the argument. At set-up, it is one in a file that does not matter.
    """
    spent = meter.spent - trace.first_step
    # Recursion is followed only at set-up, and only while each test on the way is known.
    may_recur = not trace.later and spent < _SET_UP_HELPER_STEPS
    is_endless = any(
        outer.function is function and not (may_recur and outer.when is trace.when)
        for outer in trace.inside
    )
    if len(trace.inside) >= _MAX_DEPTH or is_endless or spent > trace.most_steps:
        return None
    if not trace.later and trace.program.matters(function.scope.file):
        return Frame(function)
    until = trace.frame.follows_until
    if not until and any(map(is_argument, arguments.values)):
        return Frame(function)
    steps = _HELPER_STEPS if trace.later else _SET_UP_HELPER_STEPS
    steps = steps if spent < steps * _SPENT_HELPERS else _FEW_STEPS
    until = until or meter.spent + steps
    return (
        Frame(function, steps=steps, follows_until=until)
        if meter.spent < until
        else None
    )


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
def is_generator(code: ast.AST) -> bool:
    return any(isinstance(x, (ast.Yield, ast.YieldFrom)) for x in names.own_nodes(code))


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


def _construct(
    trace: Trace, kind: Class, arguments: Arguments, place: Place
) -> Value | None:
    if members.is_enum(kind):
        wanted = arguments.get(0)
        same = (
            x
            for x in members.enum_members(kind)
            if x.value == getattr(wanted, "value", x)
        )
        return next(same, wanted) if isinstance(wanted, Const) else wanted
    if kind.inherits("TypedDict", "dict", "MessagesState"):
        return mappings.as_mapping(trace, arguments, place)
    made = Instance(kind, place)
    for base in kind.lineage:
        if actor := trace.program.actor_for(library_name(base)):
            native = actor(trace, arguments, place)
            made.base = native if isinstance(native, Native) else None
    if classes.declared(kind, "__init__"):
        members.call_method(trace, made, "__init__", arguments, place)
        return made
    fields = [
        x.target.id for x in annotated_names(kind) if isinstance(x.target, ast.Name)
    ]
    given = dict(zip(fields, arguments.positional, strict=False)) | arguments.named
    made.attributes = {x: given[x] for x in fields if x in given} | given
    made.unread = bool(arguments.unread)
    if classes.declared(kind, "__post_init__"):
        members.call_method(trace, made, "__post_init__", Arguments(), place)
    return made


def annotated_names(kind: Class) -> list[ast.AnnAssign]:
    own = reversed(kind.own_lineage)
    return [x for each in own for x in each.node.body if isinstance(x, ast.AnnAssign)]
