"""Working out expressions."""

import ast
from collections.abc import Callable
from functools import partial

from gen.langgraph.python import (
    calls,
    containers,
    definitions,
    loops,
    mappings,
    members,
    names,
    operators,
    sequences,
    statements,
    texts,
)
from gen.langgraph.python.choices import both, choose, given, negated, truth
from gen.langgraph.python.effort import meter
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import Trace
from gen.langgraph.python.values import (
    ABSENT,
    FALSE,
    NONE,
    TRUE,
    Arguments,
    Const,
    Entry,
    Items,
    Mapping,
    Scope,
    Unknown,
    Value,
    text_of,
)


def evaluate(trace: Trace, node: ast.expr) -> Value:
    meter.spend()
    place = Place(trace.scope.file, node)
    match node:
        case ast.Constant(constant):
            return Const(constant, place)
        case ast.Name(name):
            return names.look_up(trace, name, place)
        case ast.Attribute(owner, name):
            return members.attribute(trace, evaluate(trace, owner), name, place)
        case ast.Call():
            return _call(trace, node, place)
        case ast.Subscript(owner, key):
            held, at = evaluate(trace, owner), evaluate(trace, key)
            return containers.item(trace, held, at, place)
        case ast.Slice(lower, upper, step):
            ends = (evaluate(trace, x) if x else NONE for x in (lower, upper, step))
            return trace.operation("slice", place, *ends)
        case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts):
            items = Items([], isinstance(node, ast.Set))
            sequences.add(items, _entries(trace, parts, place))
            return items
        case ast.Dict():
            return _dict(trace, node)
        case ast.JoinedStr(parts):
            return texts.joined(trace, [evaluate(trace, x) for x in parts], place)
        case ast.FormattedValue():
            return _formatted(trace, node, place)
        case ast.BinOp(left, operator, right):
            one, other = evaluate(trace, left), evaluate(trace, right)
            return operators.arithmetic(trace, operator, one, other, place)
        case ast.UnaryOp(ast.Not(), operand):
            return negated(truth(evaluate(trace, operand)))
        case ast.UnaryOp(ast.USub(), operand):
            return operators.negative(trace, evaluate(trace, operand), place)
        case ast.Compare():
            return _comparison(trace, node, place)
        case ast.BoolOp(operator, parts):
            return _and_or(trace, isinstance(operator, ast.And), parts)
        case ast.IfExp(test, yes, no):
            return _pick(
                trace,
                evaluate(trace, test),
                partial(evaluate, trace, yes),
                partial(evaluate, trace, no),
            )
        case ast.NamedExpr(target, value):
            result, scope = evaluate(trace, value), trace.scope
            while scope.parent and hasattr(scope.node, "generators"):
                scope = scope.parent  # a comprehension does not keep the name
            with trace.within(scope):
                statements.assign(trace, target, result)
            return result
        case ast.Yield(ast.expr() as value):
            _yield(trace, [Entry(evaluate(trace, value))])
            return Unknown(place.text, place)
        case ast.YieldFrom(value):
            _yield(trace, containers.entries(trace, evaluate(trace, value), place))
            return Unknown(place.text, place)
        case ast.Await(value):
            return evaluate(trace, value)
        case ast.Lambda():
            return definitions.function(trace, node)
        case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
            return _comprehension(trace, node, place)
    for part in ast.iter_child_nodes(node):
        if isinstance(part, ast.expr):
            evaluate(trace, part)
    return Unknown(place.text, place)


def _formatted(trace: Trace, node: ast.FormattedValue, place: Place) -> Value:
    shown = evaluate(trace, node.value)
    if node.conversion in (-1, ord("s")) and node.format_spec is None:
        return shown
    layout = text_of(evaluate(trace, node.format_spec)) if node.format_spec else None
    found = None
    if layout and node.conversion == -1:
        found = texts.method(
            trace, f"{{:{layout}}}", "format", Arguments((shown,)), place
        )
    return found or trace.operation("format", place, shown)


def _yield(trace: Trace, entries: list[Entry]) -> None:
    loop = trace.loops[-1] if trace.loops else None
    trace.frame.yielded += [
        Entry(x.value, both(trace.when, x.when), x.loop or loop) for x in entries
    ]


def _pick(
    trace: Trace, test: Value, yes: Callable[[], Value], no: Callable[[], Value]
) -> Value:
    when, sides = truth(test), []
    for condition, work in ((when, yes), (negated(when), no)):
        with trace.only_if(condition) as possible:
            sides += [work()] if possible else []
    return choose(when, sides[0], sides[-1]) if sides else test


def _and_or(trace: Trace, is_and: bool, parts: list[ast.expr]) -> Value:
    first = evaluate(trace, parts[0])
    if len(parts) == 1:
        return first
    rest = partial(_and_or, trace, is_and, parts[1:])
    if is_and:
        return _pick(trace, first, rest, lambda: first)
    return _pick(trace, first, lambda: first, rest)


def _comparison(trace: Trace, node: ast.Compare, place: Place) -> Value:
    holds: Value = TRUE
    left = evaluate(trace, node.left)
    for operator, part in zip(node.ops, node.comparators, strict=True):
        right = evaluate(trace, part)
        holds = both(holds, operators.compare(trace, operator, left, right, place))
        left = right
    return holds


def _entries(trace: Trace, parts: list[ast.expr], place: Place) -> list[Entry]:
    entries: list[Entry] = []
    for part in parts:
        if isinstance(part, ast.Starred):
            entries += containers.entries(trace, evaluate(trace, part.value), place)
        else:
            entries.append(Entry(evaluate(trace, part)))
    return entries


def _dict(trace: Trace, node: ast.Dict) -> Value:
    made = Mapping()
    for key, value in zip(node.keys, node.values, strict=True):
        place = Place(trace.scope.file, key or value)
        if key is None:
            mappings.merge(trace, made, evaluate(trace, value), place)
        else:
            at, held = evaluate(trace, key), evaluate(trace, value)
            mappings.put(trace, made, at, held, place)
    return made


def _comprehension(
    trace: Trace,
    node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp,
    place: Place,
) -> Value:
    items, mapping = Items([], isinstance(node, ast.SetComp)), Mapping()
    before, depth = trace.when, len(trace.loops)

    def add() -> None:
        when = given(trace.when, before)
        if isinstance(node, ast.DictComp):
            key, value = evaluate(trace, node.key), evaluate(trace, node.value)
            mappings.put(trace, mapping, key, value, place, when)
        else:
            loop = trace.loops[-1] if len(trace.loops) > depth else None
            sequences.add(items, [Entry(evaluate(trace, node.elt), when, loop)])

    def nest(clauses: list[ast.comprehension]) -> None:
        if not clauses:
            add()
            return

        def turn(value: Value) -> None:
            statements.assign(trace, clauses[0].target, value)
            kept = _and_or(trace, True, clauses[0].ifs) if clauses[0].ifs else TRUE
            with trace.only_if(truth(kept)) as possible:
                if possible:
                    nest(clauses[1:])

        loops.for_each(trace, evaluate(trace, clauses[0].iter), place, turn)

    with trace.within(Scope(trace.scope.file, node, trace.scope)):
        nest(node.generators)
    return mapping if isinstance(node, ast.DictComp) else items


def _call(trace: Trace, node: ast.Call, place: Place) -> Value:
    if not isinstance(node.func, ast.Attribute):
        function = evaluate(trace, node.func)
        return calls.call(trace, function, _arguments(trace, node, place), place)
    # A chain of methods can be longer than the stack is deep.
    chain: list[tuple[ast.Call, str]] = []
    first: ast.expr = node
    while isinstance(first, ast.Call) and isinstance(first.func, ast.Attribute):
        chain.append((first, first.func.attr))
        first = first.func.value
    owner = evaluate(trace, first)
    for link, name in reversed(chain):
        at = Place(place.file, link)
        owner = members.call_method(trace, owner, name, _arguments(trace, link, at), at)
    return owner


def _arguments(trace: Trace, node: ast.Call, place: Place) -> Arguments:
    positional: list[Value] = []
    unread: list[Value] = []
    for value, when, loop in _entries(trace, node.args, place):
        if trace.now(when) is FALSE:
            continue
        if loop or trace.now(when) is not TRUE or unread:
            unread.append(value)
        else:
            positional.append(value)
    named = {}
    for keyword in node.keywords:
        value = evaluate(trace, keyword.value)
        if keyword.arg:
            named[keyword.arg] = value
        elif isinstance(value, Mapping):
            now = {str(key): trace.now(x) for key, x in value.entries.items()}
            named |= {key: x for key, x in now.items() if x is not ABSENT}
            unread += [entry.value for entry in value.rest]
        else:
            unread.append(value)
    return Arguments(tuple(positional), named, tuple(unread))
