"""Following a node or a router once, on a state about which nothing is known."""

from collections.abc import Iterator

from gen.langgraph import annotations
from gen.langgraph.api import api_name, is_call_of
from gen.langgraph.model import END, Body, Route, Schema, Write
from gen.langgraph.python import calls, library, members
from gen.langgraph.python.choices import (
    any_of,
    both,
    cases,
    choose,
    either,
    equalities,
    given,
    implies,
    leaves,
    negated,
    present,
    truth,
    where,
)
from gen.langgraph.python.effort import meter
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import Program, Trace
from gen.langgraph.python.values import (
    FALSE,
    NONE,
    TRUE,
    Argument,
    Arguments,
    Call,
    Class,
    Condition,
    Const,
    Entry,
    Function,
    Instance,
    Items,
    Key,
    Mapping,
    Operation,
    Partial,
    Scope,
    Unknown,
    Value,
    is_none,
    unbound,
)

# LangGraph passes these to a function that names them, whatever their defaults.
_SUPPLIED = ("config", "store", "writer", "runtime")
_BODY_STEPS = 200_000


def read_node(program: Program, body: Body, state: Schema | None) -> None:
    """Fills in the body. `state` is what it is given, unless it names a schema itself."""
    trace = _trace(program, body.place)
    with trace.or_give_up(body.place):
        for function in leaves(body.function):
            if hint := _signature(trace, body, function):
                body.hint += tuple(annotations.command_targets(hint))
        if (followed := _follow(trace, body, state)) is not None:
            result, argument = followed
            body.returns_unknown = FALSE
            _read_result(body, result, TRUE)
            written = {write.key for write in body.writes}
            body.unreturned = [
                x for x in _writes(argument, TRUE) if x.key not in written
            ]
            body.followed = True
    if not body.followed:
        body.returns_unknown = TRUE


def read_router(program: Program, body: Body, state: Schema | None) -> None:
    trace = _trace(program, body.place)
    if api_name(unbound(body.function)) == "tools_condition":
        last = Operation("item", (Key("messages"), Const(-1)), body.place)
        asks = truth(Operation("attribute", (last, Const("tool_calls")), body.place))
        body.routes = [
            Route(Const("tools"), asks, body.place),
            Route(Const(END), negated(asks), body.place),
        ]
        body.hint = Const("tools"), Const(END)
        body.hint_is_map = not _hides_annotations(body)
        body.followed, body.returns_unknown = True, FALSE
        return
    with trace.or_give_up(body.place):
        if hint := _signature(trace, body, body.function):
            body.hint = tuple(annotations.literals(hint))
            kind, parts = annotations.generic(hint)
            is_literal = kind == "Literal" and len(body.hint) >= len(parts)
            body.hint_is_map = is_literal and not _hides_annotations(body)
        if (followed := _follow(trace, body, state)) is not None:
            result, argument = followed
            body.routes = list(_routes(result, TRUE, body.definition))
            body.unreturned = list(_writes(argument, TRUE))
            body.followed, body.returns_unknown = True, FALSE


def read_tool(program: Program, body: Body, _: Schema | None) -> None:
    """A tool is given no state. Of its results, only a `Command` matters to the graph."""
    if not isinstance(body.function, Function):
        return
    trace = _trace(program, body.place)
    with trace.or_give_up(body.place):
        arguments = Arguments(unread=(Unknown("arguments"),))
        result = calls.call(trace, body.function, arguments, body.place)
        for leaf, when in cases(result):
            if isinstance(leaf, Call) and is_call_of(leaf, "Command"):
                _read_command(body, leaf, when)
        body.calls, body.stores = trace.calls, trace.stores
        body.followed = trace.calls[0].followed


def _trace(program: Program, place: Place) -> Trace:
    return Trace(
        program, Scope(place.file, place.node), later=True, most_steps=_BODY_STEPS
    )


def _callable(
    trace: Trace, function: Value, place: Place
) -> tuple[Function, int] | None:
    """The function, and how many of its parameters are given before the state."""
    given_first = 0
    if isinstance(function, Instance):
        function = members.attribute(trace, function, "__call__", place)
    while isinstance(function, Partial):
        given_first += len(function.arguments.positional)
        function = function.function
    return (function, given_first) if isinstance(function, Function) else None


def _hides_annotations(body: Body) -> bool:
    """LangGraph does not look inside a `functools.partial`."""
    return isinstance(body.function, Partial) and not body.function.is_method


def _signature(trace: Trace, body: Body, action: Value) -> Value | None:
    """Notes the schema that the function asks for, and gives its return annotation."""
    if (found := _callable(trace, action, body.place)) is None:
        return None
    function = found[0].wraps or found[0]
    parameters = (function.node.args.posonlyargs + function.node.args.args)[found[1] :]
    may_ask = body.schema is None and not _hides_annotations(body)
    if may_ask and parameters and (node := parameters[0].annotation):
        asked = annotations.annotation(trace.program, function, node)
        schema = annotations.schema_of(trace.program, asked)
        if schema.fields or _may_be_a_schema(asked):
            body.schema = schema
    returns = getattr(function.node, "returns", None)
    return returns and annotations.annotation(trace.program, function, returns)


def _may_be_a_schema(value: Value) -> bool:
    name = annotations.generic(value)[0]
    return name not in ("dict", "Dict", "Any", "Mapping", "object", "Optional", "Union")


def _follow(
    trace: Trace, body: Body, state: Schema | None
) -> tuple[Value, Mapping] | None:
    each = [_callable(trace, x, body.place) for x in leaves(body.function)]
    if not all(each):
        return None
    schema = body.schema or state
    argument = Mapping(rest=[Entry(Argument())])
    if schema and schema.has_attributes and isinstance(schema.value, Class):
        argument.record = schema.value
    supplied: dict[str, Value] = {
        x: Unknown(x) for x in _SUPPLIED if all(y and x in y[0].defaults for y in each)
    }
    result = calls.call(
        trace, body.function, Arguments((argument,), supplied), body.place
    )
    body.reads, body.stores, body.calls = trace.reads, trace.stores, trace.calls
    body.unfollowed, body.raises = trace.unfollowed, trace.raises
    body.hands_on_state = any(
        calls.is_argument(value)
        for call in trace.calls
        if not (call.followed or library.only_looks(call.function))
        for value in call.arguments.values
    )
    if all(x and calls.is_generator(x[0].node) for x in each):
        result = _last_yielded(result)
    is_followed = all(call.followed for call in trace.calls if not call.inside)
    return (result, argument) if is_followed else None


def _last_yielded(generator: Value) -> Value:
    """Of a generator, LangGraph keeps only that."""
    if not isinstance(generator, Items):
        return generator
    last = NONE
    for entry in generator.entries:
        last = choose(entry.when, entry.value, last)
    return last


def _read_result(body: Body, result: Value, outer: Condition) -> None:
    for leaf, when in cases(result, outer):
        meter.spend()
        if isinstance(leaf, Call) and is_call_of(leaf, "Command"):
            _read_command(body, leaf, when)
        elif isinstance(leaf, Call) and is_call_of(leaf, "Send"):
            body.routes += _routes(leaf, when, leaf.place)
        elif isinstance(leaf, Items):
            for entry in leaf.entries:
                _read_result(body, entry.value, both(when, entry.when))
        else:
            body.returned_calls += [leaf] if isinstance(leaf, Call) else []
            _read_update(body, leaf, when)


def _read_command(body: Body, command: Call, when: Condition) -> None:
    named = command.arguments.named
    outward = where(named.get("graph", NONE), lambda x: not is_none(x))
    body.leaves_graph = either(body.leaves_graph, both(when, outward))
    goto = named.get("goto", Unknown("goto") if command.arguments.unread else NONE)
    for found, then in ((body.outward, outward), (body.routes, negated(outward))):
        routes = _routes(goto, both(when, then), command.place)
        found += [
            # A constant from another file does not show which `goto` is meant.
            x if x.place.file is command.place.file else x._replace(place=command.place)
            for x in routes
            if not is_none(x.label)
        ]
    when = both(when, negated(outward))
    for update, then in cases(named.get("update", NONE), when):
        _read_update(body, update, then)
    if command.arguments.unread:
        body.returns_unknown = either(body.returns_unknown, when)


def _read_update(body: Body, update: Value, when: Condition) -> None:
    if isinstance(update, Instance):
        places = dict.fromkeys(update.attributes, update.place)
        update = Mapping({**update.attributes}, places, [Entry(update)] * update.unread)
    if isinstance(update, Mapping):
        body.writes += _writes(update, when)
        for other, then, _ in update.rest:
            if isinstance(other, Argument):
                body.returns_state = either(body.returns_state, both(when, then))
            else:
                body.returns_unknown = either(body.returns_unknown, both(when, then))
    elif not isinstance(update, Const):
        body.returns_unknown = either(body.returns_unknown, when)


def _writes(update: Mapping, outer: Condition) -> Iterator[Write]:
    for key, value in update.entries.items():
        if isinstance(key, str) and (when := both(outer, present(value))) is not FALSE:
            yield Write(key, given(value, when), when, update.places[key])


def _routes(
    value: Value, outer: Condition, place: Place, repeated: bool = False
) -> Iterator[Route]:
    for leaf, when in cases(value, outer):
        meter.spend()
        if isinstance(leaf, Items):
            for item, there, loop in leaf.entries:
                yield from _routes(
                    item, both(when, there), place, repeated or bool(loop)
                )
        elif isinstance(leaf, Call) and is_call_of(leaf, "Send"):
            target = leaf.arguments.get(0, "node") or Unknown("node")
            payload = leaf.arguments.get(1, "arg") or Unknown("arg")
            for route in _routes(target, when, leaf.place, repeated):
                yield route._replace(payload=payload)
        else:
            for label, then in _narrowed(leaf, when):
                written = label.place if isinstance(label, Const) else None
                yield Route(label, then, written or place, None, repeated)


def _narrowed(label: Value, when: Condition) -> list[tuple[Value, Condition]]:
    """After `if x in ("a", "b")`, `x` is one of those."""
    each = [] if isinstance(label, Const) else equalities(label, when)
    if not implies(when, any_of(test for _, test in each)):
        return [(label, when)]
    found: list[tuple[Value, Condition]] = []
    for constant, test in each:
        others = any_of(x for other, x in each if other.value != constant.value)
        if both(both(when, test), negated(others)) is not FALSE:
            found.append((constant, both(when, test)))
            when = both(when, negated(test))  # it is only one of them at a time
    return found
