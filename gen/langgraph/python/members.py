"""Attributes and methods, of instances, classes, modules and text."""

import ast

from gen.langgraph.python import (
    calls,
    classes,
    containers,
    mappings,
    names,
    sequences,
    texts,
)
from gen.langgraph.python.choices import cases
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import Trace
from gen.langgraph.python.values import (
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
    Module,
    Native,
    Operation,
    Partial,
    Super,
    Undefined,
    Unknown,
    Value,
    last_name,
    text_of,
)


def attribute(trace: Trace, owner: Value, name: str, place: Place) -> Value:
    def one(held: Value) -> Value:
        found = trace.program.attribute_for(held, name) or _attribute(
            trace, held, name, place
        )
        return found or trace.recall(
            trace.operation("attribute", place, held, Const(name))
        )

    return trace.each_case(owner, one)


def _attribute(trace: Trace, owner: Value, name: str, place: Place) -> Value | None:
    match owner:
        case External():
            return trace.program.external(f"{owner.name}.{name}")
        case Module():
            return names.in_module(trace, owner, name, place)
        case Instance() if name == "__class__":
            return owner.of
        case Instance():
            return _of_instance(trace, owner, name, place)
        case Function() | Class() if name == "__name__":
            return Const(owner.name, place)
        case Partial(function, is_method=True) if name == "__name__":
            return _attribute(trace, function, name, place)
        case Class() if is_enum(owner) and (member := _member(owner, name, place)):
            return member
        case Class():
            return _of_class(trace, owner.lineage, name, owner, place)
        case Super(Instance(of) | (Class() as of) as receiver, above) if (
            above in of.lineage
        ):
            later = of.lineage[of.lineage.index(above) + 1 :]
            found = _of_class(trace, later, name, receiver, place)
            return found or _of_base(trace, receiver, name, place)
        case Mapping(record=Class() as record):
            found = _of_class(trace, record.lineage, name, owner, place, only_code=True)
            return found or mappings.look_up(trace, owner, Const(name), None, place)
        case Mapping() if owner.rest and not hasattr(dict, name):
            return mappings.look_up(trace, owner, Const(name), None, place)
        case Operation() if name == "__args__":
            return literal_values(owner)
        case Const(member=str(member)) if name in ("name", "value"):
            return Const(member if name == "name" else owner.value, place)
    return None


def _of_instance(
    trace: Trace, owner: Instance, name: str, place: Place
) -> Value | None:
    lineage = owner.of.lineage
    if name in owner.attributes:
        found: Value | None = trace.now(owner.attributes[name])
    else:
        found = _of_class(trace, lineage, name, owner, place, only_code=owner.unread)
        if isinstance(found, (Items, Mapping)) and not trace.later:
            owner.attributes[name] = found  # a factory makes it only once
    if found is None and owner.base:
        return _of_base(trace, owner, name, place)
    if found is None and classes.lacks(trace.program, owner.of, name):
        return Undefined(f"{owner.of.name}.{name}", place)
    if trace.is_shared(owner):
        is_reassigned = classes.reassigns(owner.of, name)
        return trace.setting(owner, name, found or Unknown(name, place), is_reassigned)
    return found


def _of_base(trace: Trace, owner: Value, name: str, place: Place) -> Value | None:
    if isinstance(owner, Instance) and owner.base:
        return trace.operation("attribute", place, owner.base, Const(name))
    return None


def _of_class(
    trace: Trace,
    lineage: list[Value],
    name: str,
    receiver: Value,
    place: Place,
    only_code: bool = False,
) -> Value | None:
    owners = (x for x in lineage if isinstance(x, Class) and name in x.scope.names)
    if (owner := next(owners, None)) is None:
        return None
    found = names.read(trace, owner.scope, name)
    if not isinstance(found, Function):
        return None if only_code else _default(trace, found, place)
    kinds = {last_name(x) for x in (found.wraps or found).decorators + found.decorators}
    if "classmethod" in kinds:
        receiver = receiver.of if isinstance(receiver, Instance) else receiver
    elif "staticmethod" in kinds or isinstance(receiver, Class):
        return found
    if kinds & {"property", "cached_property"}:
        return calls.call(trace, found, Arguments((receiver,)), place)
    return Partial(found, Arguments((receiver,)), is_method=True)


def _default(trace: Trace, declared: Value, place: Place) -> Value:
    """What a dataclass or a model holds, in a field that it was not given."""
    if isinstance(declared, Call) and last_name(declared.function) in (
        "field",
        "Field",
    ):
        if default := declared.arguments.get(0, "default"):
            return default if text_of(default) else declared
        factory = declared.arguments.get(None, "default_factory")
        if factory and (
            isinstance(factory, Function)
            or (last_name(factory) in ("list", "dict") and not trace.later)
        ):
            return calls.call(trace, factory, Arguments(), place)
    return declared


def set_attribute(
    trace: Trace, owner: Value, name: str, value: Value, place: Place
) -> None:
    for held, when in cases(owner):
        with trace.only_if(when):
            if isinstance(held, Mapping):
                containers.set_item(trace, held, Const(name), value, place)
            elif isinstance(held, Instance) and trace.is_shared(held):
                trace.store_setting(held, name, value, place)
            elif isinstance(held, Instance):
                old = held.attributes.get(name) or classes.declared(held.of, name)
                held.attributes[name] = trace.since(old or value, value)
            elif isinstance(held, (Class, Module)) and (
                scope := names.scope_of(trace, held)
            ):
                with trace.within(scope):
                    names.bind(trace, name, value, place)
            elif isinstance(held, Function) and name == "__name__":
                held.name = text_of(value) or held.name
            else:
                target = trace.operation("attribute", place, held, Const(name))
                trace.store(target, value, place)


def call_method(
    trace: Trace, owner: Value, name: str, arguments: Arguments, place: Place
) -> Value:
    def one(held: Value) -> Value:
        if (found := built_in(trace, held, name, arguments, place)) is not None:
            return found
        at = place.node.func if isinstance(place.node, ast.Call) else place.node
        method = attribute(trace, held, name, Place(place.file, at))
        return calls.call(trace, method, arguments, place)

    return trace.each_case(owner, one)


def built_in(
    trace: Trace, owner: Value, name: str, arguments: Arguments, place: Place
) -> Value | None:
    match owner:
        case Native():
            trace.natives.append(owner)
            return owner.call(trace, name, arguments, place)
        case Mapping():
            return mappings.method(trace, owner, name, arguments, place)
        case Items():
            return sequences.method(trace, owner, name, arguments, place)
        case Const(str(text)):
            return texts.method(trace, text, name, arguments, place)
    return None


def literal_values(annotation: Value) -> Items | None:
    match annotation:
        case Operation("item", (origin, parts)) if last_name(origin) == "Literal":
            return Items(
                parts.entries[:] if isinstance(parts, Items) else [Entry(parts)]
            )
    return None


def is_enum(kind: Class) -> bool:
    return kind.inherits("Enum", "StrEnum", "IntEnum")


def enum_members(kind: Class) -> list[Const]:
    place = Place(kind.scope.file, kind.node)
    return [x for name in kind.scope.names if (x := _member(kind, name, place))]


def _member(kind: Class, name: str, place: Place) -> Const | None:
    """A member stands for its value, since a name in a graph may be either."""
    match kind.scope.names.get(name):
        case Const(value) if not name.startswith("_"):
            return Const(value, place, name)
        case Call(function) if last_name(function) == "auto":
            return Const(name.lower(), place, name)
    return None
