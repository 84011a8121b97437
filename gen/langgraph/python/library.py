"""The few functions of the standard library that graphs are built with."""

from itertools import pairwise

from gen.langgraph.python import calls, containers, members, operators
from gen.langgraph.python.choices import truth
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import Trace
from gen.langgraph.python.values import (
    Arguments,
    Const,
    Entry,
    Items,
    Mapping,
    Opaque,
    Partial,
    Super,
    Undefined,
    Value,
    library_name,
    text_of,
)

_MAX_RANGE = 200
_PURE = frozenset(
    [
        "len",
        "int",
        "float",
        "abs",
        "min",
        "max",
        "sum",
        "any",
        "all",
        "isinstance",
        "hasattr",
        "callable",
        "type",
        "round",
    ]
)
_ONLY_LOOKS = ("builtins.", "logging.", "typing.", "IPython.")


def only_looks(function: Value) -> bool:
    """Whether it is known to leave its arguments as they are."""
    return library_name(function).startswith(_ONLY_LOOKS)


def call(trace: Trace, name: str, arguments: Arguments, place: Place) -> Value | None:
    """None if the function is not one that is followed."""
    name, values = name.removeprefix("builtins."), arguments.positional
    match name, values:
        case "dict" | "collections.OrderedDict", _:
            return containers.as_mapping(trace, arguments, place)
        case _ if arguments.unread:
            return None
        case "typing.cast" | "typing_extensions.cast", [_, value]:
            return value
        case "functools.partial", [function, *first]:
            return Partial(function, Arguments(tuple(first), arguments.named))
        case "asyncio.to_thread", [function, *rest]:
            passed = Arguments(tuple(rest), arguments.named)
            return calls.call(trace, function, passed, place)
        case "asyncio.run" | "asyncio.wait_for", [value, *_]:
            return value
        case "copy.copy" | "copy.deepcopy" | "dataclasses.replace", [
            Mapping() as value
        ]:
            made = containers.as_mapping(trace, arguments, place)
            made.record = value.record
            return made
        case "dataclasses.asdict" | "vars", [Mapping()]:
            return containers.as_mapping(trace, arguments, place)
        case "copy.copy" | "copy.deepcopy", [value]:
            return Items(value.entries[:]) if isinstance(value, Items) else value
        case "super", _:
            return _super(trace)
        case "getattr", [owner, Const(str(attribute)), *default]:
            return _getattr(trace, owner, attribute, default, place)
        case "setattr", [owner, Const(str(attribute)), value]:
            members.set_attribute(trace, owner, attribute, value, place)
            return Const(None)
        case "bool", [value]:
            return truth(value)
        case "str", [value]:
            return operators.joined(trace, [value], place)
        case "list" | "tuple" | "set" | "frozenset", []:
            return Items([])
        case "list" | "tuple" | "set" | "frozenset", [value]:
            if isinstance(value, Opaque):
                return value
            return Items(containers.entries(trace, value, place))
        case "len", [value]:
            return operators.combined(
                trace, name, values, place, lambda x: _length(trace, x, place)
            )
        case _ if name in _PURE and not arguments.named:
            return operators.combined(trace, name, values, place, lambda *_: None)
    made_items = _of_known_items(trace, name, arguments, place)
    return None if made_items is None else Items([Entry(x) for x in made_items])


def _length(trace: Trace, value: Value, place: Place) -> Value | None:
    known = containers.plain(trace, value)
    return None if known is None else Const(len(known), place)


def _of_known_items(
    trace: Trace, name: str, arguments: Arguments, place: Place
) -> list[Value] | None:
    def row(*values: Value) -> Value:
        return Items([Entry(value) for value in values])

    values = arguments.positional
    if name == "range":
        ends = [
            x.value for x in values if isinstance(x, Const) and type(x.value) is int
        ]
        if not 0 < len(ends) == len(values) <= 3 or ends[2:] == [0]:
            return None
        numbers = range(*ends)
        return None if numbers[_MAX_RANGE:] else [Const(x, place) for x in numbers]
    if name not in ("zip", "enumerate", "reversed", "sorted", "itertools.pairwise"):
        return None
    lists = []
    for value in values if name == "zip" else values[:1]:
        known = containers.plain(trace, Items(containers.entries(trace, value, place)))
        if known is None:
            return None
        lists.append(known)
    match name, lists, arguments.get(1, "start") or Const(0):
        case "zip", _, _:
            return [row(*each) for each in zip(*lists, strict=False)]
        case "enumerate", [known], Const(int(start)):
            return [row(Const(i, place), x) for i, x in enumerate(known, start)]
        case "reversed", [known], _:
            return known[::-1]
        case "itertools.pairwise", [known], _:
            return [row(*pair) for pair in pairwise(known)]
        case "sorted", [known], _ if all(map(text_of, known)) and not arguments.named:
            return sorted(known, key=lambda x: text_of(x) or "")
    return None


def _super(trace: Trace) -> Value | None:
    method = trace.frame.function
    if method is None or method.owner is None or not method.node.args.args:
        return None
    receiver = trace.scope.names.get(method.node.args.args[0].arg)
    return receiver and Super(receiver, method.owner)


def _getattr(
    trace: Trace, owner: Value, name: str, default: list[Value], place: Place
) -> Value:
    if isinstance(owner, Mapping) and default:
        return containers.look_up(trace, owner, Const(name), default[0], place)
    found = members.attribute(trace, owner, name, place)
    return default[0] if default and isinstance(found, Undefined) else found
