"""Attributes and methods, of instances, classes, modules and text."""

import ast
import re

from gen.langgraph.python import calls, containers, names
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
    Partial,
    Super,
    Undefined,
    Unknown,
    Value,
    last_name,
    text_of,
)

_TEXT_METHODS = frozenset(
    [
        "lower",
        "upper",
        "title",
        "capitalize",
        "strip",
        "lstrip",
        "rstrip",
        "removeprefix",
        "removesuffix",
        "startswith",
        "endswith",
        "replace",
        "split",
    ]
)
_MAX_TEXT = 200
_EMPTY_BASES = ("object", "ABC", "Generic")


def attribute(trace: Trace, owner: Value, name: str, place: Place) -> Value:
    def one(held: Value) -> Value:
        found = _attribute(trace, held, name, place)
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
            return _of_class(trace, later, name, receiver, place)
        case Mapping(record=Class() as record):
            found = _of_class(trace, record.lineage, name, owner, place, only_code=True)
            return found or containers.look_up(trace, owner, Const(name), None, place)
        case Mapping() if owner.rest and not hasattr(dict, name):
            return containers.look_up(trace, owner, Const(name), None, place)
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
    if found is None and _lacks(trace, owner.of, name):
        return Undefined(f"{owner.of.name}.{name}", place)
    if trace.is_shared(owner):
        return trace.setting(owner, name, found or Unknown(name, place))
    return found


def _of_class(
    trace: Trace,
    lineage: list[Value],
    name: str,
    receiver: Value,
    place: Place,
    only_code: bool = False,
) -> Value | None:
    classes = (x for x in lineage if isinstance(x, Class) and name in x.scope.names)
    if (owner := next(classes, None)) is None:
        return None
    found = names.read(trace, owner.scope, name)
    if not isinstance(found, Function):
        return None if only_code else found
    kinds = {last_name(x) for x in (found.wraps or found).decorators + found.decorators}
    if "classmethod" in kinds:
        receiver = receiver.of if isinstance(receiver, Instance) else receiver
    elif "staticmethod" in kinds or isinstance(receiver, Class):
        return found
    if kinds & {"property", "cached_property"}:
        return calls.call(trace, found, Arguments((receiver,)), place)
    return Partial(found, Arguments((receiver,)), is_method=True)


def _lacks(trace: Trace, of: Class, name: str) -> bool:
    """Whether nothing can give an instance this attribute: no base, subclass or assignment."""
    for base in of.lineage:
        if not isinstance(base, Class):
            if last_name(base) not in _EMPTY_BASES:
                return False
        elif (
            any(last_name(x) != "dataclass" for x in base.decorators)
            or any(x.arg == "metaclass" for x in base.node.keywords)
            or name in names.bound_names(base.node)
            or any(map(_is_dynamic, ast.walk(base.node)))
        ):
            return False
    assigned = rf"\.{name}\b[^\n=(]*=(?!=)|setattr\([^\n]*{name}|as \w+\.{name}\b"
    inherited = rf"class \w+\([^)]*\b{of.name}\b"
    texts = [file.source.text for file in trace.program.files.known]
    return not name.startswith("__") and not any(
        (name in text and re.search(assigned, text))
        or (of.name in text and re.search(inherited, text))
        for text in texts
    )


def _is_dynamic(node: ast.AST) -> bool:
    name = getattr(node, "id", None) or getattr(
        node, "attr", getattr(node, "name", None)
    )
    return name in ("__getattr__", "__getattribute__", "__dict__", "setattr", "vars")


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
                old = held.attributes.get(name, value)
                held.attributes[name] = trace.since(old, value)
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
            return containers.mapping_method(trace, owner, name, arguments, place)
        case Items():
            return containers.items_method(trace, owner, name, arguments, place)
        case Const(str(text)):
            return _text_method(text, name, arguments, place)
    return None


def _text_method(
    text: str, name: str, arguments: Arguments, place: Place
) -> Value | None:
    texts = [text, *map(text_of, arguments.positional)]
    is_plain = all(x is not None and len(x) < _MAX_TEXT for x in texts)
    if name not in _TEXT_METHODS or arguments.named or not is_plain:
        return None
    try:
        result = getattr(str, name)(*texts)
    except (TypeError, ValueError):
        return None
    if isinstance(result, list):
        return Items([Entry(Const(part, place)) for part in result])
    return Const(result, place)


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
