"""Reading annotations: the classes that one allows, and those of a dataclass's fields."""

import typing
from collections import abc
from datetime import date, datetime
from pathlib import Path, PurePath
from types import NoneType, SimpleNamespace, UnionType
from typing import Any, NamedTuple

from .lookup import LOADED

# The class that a value usually has, where an annotation names a wider one.
_USUAL: dict[Any, type] = {
    **dict.fromkeys((abc.Sequence, abc.MutableSequence, abc.Collection), list),
    **dict.fromkeys((abc.Mapping, abc.MutableMapping), dict),
    **dict.fromkeys((abc.Set, abc.MutableSet), set),
    abc.Iterable: list,
    Path: type(Path()),
    PurePath: type(PurePath()),
}


class Member(NamedTuple):
    cls: type
    arguments: tuple[Any, ...] = ()


def members(hint: Any) -> list[Member]:
    """Each class that the annotation allows. `object` stands for one that says nothing."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, UnionType):
        return [member for each in arguments for member in members(each)]
    if origin in (typing.Annotated, typing.Final):
        return members(arguments[0])
    if origin is typing.Literal:
        return [Member(cls) for cls in dict.fromkeys(map(type, arguments))]
    if isinstance(hint, typing.NewType):
        return members(hint.__supertype__)
    if type(hint).__name__ == "TypeAliasType":
        return members(hint.__value__)
    cls = NoneType if hint is None else origin or hint
    if cls is Any or not isinstance(cls, type):
        return [Member(object)]
    return [Member(cls, arguments)]


def usual(member: Member) -> Member:
    """`list` for `Sequence`, `dict` for a `TypedDict`, and so on."""
    cls = member.cls
    if issubclass(cls, dict) and hasattr(cls, "__required_keys__"):
        return Member(dict)
    if cls.__module__ == "pydantic.types" and cls.__name__.endswith("Datetime"):
        return Member(datetime)  # such as `FutureDatetime`
    if cls.__module__ == "pydantic.types" and cls.__name__.endswith("Date"):
        return Member(date)
    return Member(_USUAL.get(cls, cls), member.arguments)


def field_hint(cls: type, field: Any) -> Any:
    """A dataclass field's annotation, or `Any` if it names what cannot be found."""
    owner = next(
        base
        for base in reversed(cls.__mro__)
        if vars(base).get("__dataclass_fields__", {}).get(field.name) is field
    )
    names = getattr(LOADED.get(owner.__module__), "__dict__", {})
    holder = SimpleNamespace(__annotations__={"hint": field.type})
    try:
        # The module comes first, or `date: date = None` would find its own default.
        return typing.get_type_hints(holder, dict(vars(owner)), names)["hint"]
    except (NameError, AttributeError, TypeError, SyntaxError):
        return Any
