"""The few functions of the standard library that graphs are built with."""

from gen.langgraph.python import (
    calls,
    containers,
    mappings,
    members,
    operators,
    picking,
    sequences,
    texts,
)
from gen.langgraph.python.choices import truth
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import Trace
from gen.langgraph.python.values import (
    NONE,
    Arguments,
    Class,
    Const,
    Function,
    Instance,
    Items,
    Mapping,
    Opaque,
    Partial,
    Super,
    Undefined,
    Value,
    last_name,
    library_name,
)

_PURE = {
    *("len", "int", "float", "abs", "min", "max", "sum", "round", "any", "all"),
    *("isinstance", "hasattr", "callable", "type"),
}
_ONLY_LOOKS = ("builtins.", "logging.", "typing.", "IPython.")


def only_looks(function: Value) -> bool:
    """Whether it is known to leave its arguments as they are."""
    return library_name(function).startswith(_ONLY_LOOKS)


def call(trace: Trace, name: str, arguments: Arguments, place: Place) -> Value | None:
    """None if the function is not one that is followed."""
    name, values = name.removeprefix("builtins."), arguments.positional
    match name, values:
        case "dict" | "collections.OrderedDict", _:
            return mappings.as_mapping(trace, arguments, place)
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
            made = mappings.as_mapping(trace, arguments, place)
            made.record = value.record
            return made
        case "dataclasses.asdict" | "vars", [Mapping()]:
            return mappings.as_mapping(trace, arguments, place)
        case "copy.copy" | "copy.deepcopy", [value]:
            return (
                Items(value.entries[:], value.is_set)
                if isinstance(value, Items)
                else value
            )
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
            return texts.joined(trace, [value], place)
        case "list" | "tuple" | "set" | "frozenset", []:
            return Items([], name.endswith("set"))
        case "list" | "tuple" | "set" | "frozenset", [value]:
            if isinstance(value, Opaque):
                return value
            items = Items([], name.endswith("set"))
            sequences.add(items, containers.entries(trace, value, place))
            return items
        case "dict.fromkeys", [Items() as keys, *default]:
            made = Mapping()
            for key, when, _ in containers.entries(trace, keys, place):
                mappings.put(trace, made, key, [*default, NONE][0], place, when)
            return made
        case "random.shuffle", [Items() as value] if not trace.is_shared(value):
            sequences.forget_order(value, place)
            return NONE
        case "type", [Instance(kind)]:
            return kind
        case "callable", [Function() | Partial() | Const() as value]:
            return Const(not isinstance(value, Const))
        case "isinstance", [value, kind] if (fits := _is_a(value, kind)) is not None:
            return Const(fits)
        case "hasattr", [
            Instance() as owner,
            Const(str(attribute)),
        ] if not trace.later and (found := _has(trace, owner, attribute, place)):
            return found
        case "len", [_]:
            return operators.combined(
                trace, name, values, place, lambda x: _length(trace, x, place)
            )
        case "iter", [Items() | Mapping() as value]:
            return Items(containers.entries(trace, value, place))
        case "typing.get_args", [value] if literals := members.literal_values(value):
            return literals
        case _ if picked := picking.call(trace, name, arguments, place):
            return picked
        case _ if name in _PURE and not arguments.named:
            return operators.combined(trace, name, values, place, lambda *_: None)
    return sequences.made_by(trace, name, arguments, place)


def _length(trace: Trace, value: Value, place: Place) -> Value | None:
    known = containers.plain(trace, value)
    if known is None or (
        getattr(value, "is_set", False) and any(isinstance(x, Opaque) for x in known)
    ):
        return None
    return Const(len(known), place)


def _is_a(value: Value, kind: Value) -> bool | None:
    """None if that cannot be told. Lists and tuples are not told apart."""
    kinds = [x.value for x in kind.entries] if isinstance(kind, Items) else [kind]
    if isinstance(value, Instance) and all(isinstance(x, Class) for x in kinds):
        return any(x in value.of.lineage for x in kinds)
    names = {last_name(x) for x in kinds}
    if not names <= {"str", "dict", "list", "tuple", "set"}:
        return None
    match value:
        case Const(member=None):
            return "str" in names and isinstance(value.value, str)
        case Function() | Partial():
            return False
        case Items(is_set=False) if ("list" in names) == ("tuple" in names):
            return "list" in names
        case Mapping(rest=[], record=None):
            return "dict" in names
    return None


def _has(trace: Trace, owner: Instance, name: str, place: Place) -> Value | None:
    found = members.attribute(trace, owner, name, place)
    if isinstance(found, (Partial, Undefined)):
        return Const(isinstance(found, Partial))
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
        return mappings.look_up(trace, owner, Const(name), default[0], place)
    found = members.attribute(trace, owner, name, place)
    return default[0] if default and isinstance(found, Undefined) else found
