"""The types that a spec can give a field."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from gen.names import quoted


@dataclass(frozen=True)
class Basic:
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class ListType:
    item: Type

    def __str__(self) -> str:
        return f"list[{self.item}]"


@dataclass(frozen=True)
class DictType:
    key: Type
    item: Type

    def __str__(self) -> str:
        return f"dict[{self.key}, {self.item}]"


@dataclass(frozen=True)
class OptionalType:
    inner: Type

    def __str__(self) -> str:
        return f"{self.inner} | None"


@dataclass(frozen=True)
class LiteralType:
    members: tuple[str | int, ...]
    name: str | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return self.name or f"Literal[{', '.join(map(_literal, self.members))}]"

    def has(self, value: object) -> bool:
        return any(type(m) is type(value) and m == value for m in self.members)


def _literal(member: str | int) -> str:
    """`repr`, but the same on every Python."""
    if not isinstance(member, str):
        return repr(member)
    return quoted(member, '"' if "'" in member and '"' not in member else "'")


@dataclass(frozen=True)
class RecordType:
    """A record by name. Its fields are in `Graph.records`, so it may contain itself."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Import:
    """`module:name`, where the name may be dotted."""

    module: str
    name: str

    def __str__(self) -> str:
        return f"{self.module}:{self.name}"


@dataclass(frozen=True)
class ImportedType:
    name: str = field(compare=False)
    target: Import
    dump: Import | None = field(default=None, compare=False)
    load: Import | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class StandardType:
    """A built-in type that is a standard class. `name` is its entry in `types`, if any."""

    target: Import
    name: str | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return self.name or self.target.name


NamedType = LiteralType | RecordType | ImportedType | StandardType
Type = Basic | ListType | DictType | OptionalType | NamedType

STR, INT, FLOAT, BOOL, ANY = map(Basic, ("str", "int", "float", "bool", "Any"))
BASIC = {basic.name: basic for basic in (STR, INT, FLOAT, BOOL, ANY)}
DECIMAL = StandardType(Import("decimal", "Decimal"))
DATETIME, DATE, TIME, TIMEDELTA = (
    StandardType(Import("datetime", name))
    for name in ("datetime", "date", "time", "timedelta")
)
UUID = StandardType(Import("uuid", "UUID"))
BYTES = StandardType(Import("builtins", "bytes"))
# Unlike those of `BASIC`, these names give way to a spec's own types.
STANDARD = {str(x): x for x in (DECIMAL, DATETIME, DATE, TIME, TIMEDELTA, UUID, BYTES)}
NONE = Basic("None")
# What the compiler cannot see: the insides of an imported type, or a type that it has
# already refused. Everything fits it, so that one mistake gives one finding.
UNKNOWN = Basic("unknown")


def optional(inner: Type) -> Type:
    already = isinstance(inner, OptionalType) or inner in (ANY, UNKNOWN, NONE)
    return inner if already else OptionalType(inner)


def required(type_: Type) -> Type:
    """`T` for `T | None`."""
    return type_.inner if isinstance(type_, OptionalType) else type_


def within(type_: Type) -> Iterator[Type]:
    """The type, then that of its items, and so on. It does not look into a record."""
    yield type_
    if isinstance(type_, (ListType, DictType)):
        yield from within(type_.item)
    elif isinstance(type_, OptionalType):
        yield from within(type_.inner)


def is_declared_standard(type_: Type) -> bool:
    """Whether it is spelt as an import, such as `decimal:Decimal`."""
    return isinstance(type_, StandardType) and type_.name is not None


def opaque(type_: Type) -> Type:
    """The type with each standard class that is spelt as an import taken as any import.

    What is a mistake only because the class is known is then just a warning.
    """
    match type_:
        case StandardType(target, str(name)):
            return ImportedType(name, target)
        case ListType(item):
            return ListType(opaque(item))
        case DictType(key, item):
            return DictType(key, opaque(item))
        case OptionalType(inner):
            return OptionalType(opaque(inner))
    return type_


def widen(type_: Type) -> Type:
    """`str` for a Literal of texts, and so on. Any other type stays as it is."""
    if not isinstance(type_, LiteralType):
        return type_
    classes = {type(member).__name__ for member in type_.members}
    return BASIC[classes.pop()] if len(classes) == 1 else type_
