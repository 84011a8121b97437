"""Field types at run time: how a value is checked, and how it becomes JSON."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import MISSING
from operator import is_
from typing import Any

from ..readonly import ReadOnlyDict, ReadOnlyList
from .wording import Refused, not_among, show

_INFINITY = float("inf")
_OWN_MODULES = ("builtins", "decimal")  # their values are refused only as NaN


class Kind:
    """One field type. `check` gives the value as it is stored, or raises `Refused`.

    A stored value comes back as the same object, which is how a save knows that it is old.
    """

    name: str
    exact: type | None = None  # a value of exactly this class is stored as it comes
    plain = True  # a stored value is JSON already
    mutable = False  # it is the program's own class, which a body could edit in place
    has_own_codec = False  # the spec gives it a `dump` and a `load`

    def check(self, value: Any) -> Any:
        raise NotImplementedError

    def check_all(self, values: list[Any]) -> list[Any]:
        """`check` for the items of a list. It gives the same list if it changes none."""
        exact = self.exact
        for value in values:
            if type(value) is not exact:
                checked = _each_item(self.check, values)
                return values if are_same(checked, values) else checked
        return values

    def parts(self) -> Iterable["Kind"]:
        """The kinds of the values that one of these holds."""
        return ()

    def encode(self, value: Any) -> Any:
        """A stored value as JSON data."""
        return value

    def decode(self, data: Any, given: bool = False) -> Any:
        """JSON data as a value for `check`. What it cannot read, it may leave to `check`.

        `given` data is a person's, such as a default, and was never a stored value. So
        a class's own validators run on it.
        """
        return data

    def parse(self, data: Any) -> Any:
        """JSON data that a person wrote, as a stored value."""
        return self.check(self.decode(data, given=True))

    def refuse(self, value: object) -> Refused:
        cls = type(value)
        namesake = cls.__name__ == self.name and cls.__module__ not in _OWN_MODULES
        got = f"{f'{cls.__module__}.' * namesake}{cls.__name__} {show(value)}"
        return Refused(f"expected {self.name}, got {'None' if value is None else got}")

    def check_numpy(self, value: Any) -> Any:
        """The last resort of `check`: a numpy scalar will do as its plain value."""
        if (plain := _from_numpy(value)) is value:
            raise self.refuse(value)
        return self.check(plain)


def _from_numpy(value: Any) -> Any:
    """numpy's bool, int or float as Python's. Any other value stays as it is."""
    cls = type(value)
    if cls.__module__ != "numpy" or not any(x.__name__ == "generic" for x in cls.mro()):
        return value
    plain = {"b": bool, "i": int, "u": int, "f": float}.get(value.dtype.kind)
    return value if plain is None else plain(value)


def check_field(kind: Kind, value: Any, name: str, whose: str = "") -> Any:
    """`kind.check`, naming the field in a refusal."""
    try:
        return kind.check(value)
    except (Refused, RecursionError) as error:
        raise in_field(name, error, whose) from None


def in_field(name: str, error: Exception, whose: str = "") -> Refused:
    cause = error if isinstance(error, Refused) else "the value is nested too deeply"
    return Refused(f"{whose}`{name}`: {cause}")


class _Str(Kind):
    name, exact = "str", str

    def check(self, value: Any) -> str:
        if isinstance(value, str):
            return str.__str__(value)
        raise self.refuse(value)


class _Bool(Kind):
    name, exact = "bool", bool

    def check(self, value: Any) -> bool:
        if value is True or value is False:
            return value
        return bool(self.check_numpy(value))


class _Int(Kind):
    name, exact = "int", int

    def check(self, value: Any) -> int:
        if isinstance(value, int) and not isinstance(value, bool):
            return int.__int__(value)
        return int(self.check_numpy(value))


class _Float(Kind):
    """Any number but NaN, which would make a run unequal to itself."""

    name, plain = "float", False

    def check(self, value: Any) -> float:
        if type(value) is float and value <= _INFINITY:
            return value
        if isinstance(value, float) and value <= _INFINITY:
            return float.__float__(value)
        if isinstance(value, int) and not isinstance(value, bool):
            try:
                return int.__float__(value)
            except OverflowError:
                pass
        return float(self.check_numpy(value))

    def encode(self, value: float) -> float | str:
        return value if -_INFINITY < value < _INFINITY else str(value)

    def decode(self, data: Any, given: bool = False) -> Any:
        # A saved int is from before the type was widened, and must not be rounded.
        if type(data) is int and not given and self.check(data) != data:
            raise Refused(f"no float is exactly {show(data)}")
        return float(data) if data in ("inf", "-inf") else data


class _Json(Kind):
    name = "Any"

    def check(self, value: Any) -> Any:
        if value is None or value is True or value is False:
            return value
        if isinstance(value, str):
            return STR.check(value)
        if isinstance(value, int):
            return INT.check(value)
        if isinstance(value, float) and -_INFINITY < value < _INFINITY:
            return FLOAT.check(value)
        if isinstance(value, (list, tuple)):
            return _JSON_LIST.check(value)
        if isinstance(value, Mapping):
            return _JSON_DICT.check(value)
        if (plain := _from_numpy(value)) is not value:
            return self.check(plain)
        raise Refused(f"expected JSON data, got {type(value).__name__} {show(value)}")


class OneOf(Kind):
    """A `Literal`. Its name leaves the members out, so saved runs survive a new one."""

    name = "Literal"

    def __init__(self, *members: str | int) -> None:
        self.members = members
        self._texts = {m: m for m in members if isinstance(m, str)}
        self._others = {(type(m), m) for m in members}  # or `True` would do for 1

    def check(self, value: Any) -> Any:
        if isinstance(value, str):
            if value in self._texts:
                return self._texts[value]
        elif isinstance(value, int) and (type(value), value) in self._others:
            return value
        elif (plain := _from_numpy(value)) is not value:
            return self.check(plain)
        members = ", ".join(map(repr, self.members))
        raise Refused(f"expected one of {members}, got {show(value)}")


class Optional(Kind):
    def __init__(self, inner: Kind) -> None:
        self.inner = inner
        self.name = f"{inner.name} | None"
        self.exact, self.plain = inner.exact, inner.plain

    def parts(self) -> Iterable[Kind]:
        return [self.inner]

    def check(self, value: Any) -> Any:
        return None if value is None else self.inner.check(value)

    def encode(self, value: Any) -> Any:
        return None if value is None else self.inner.encode(value)

    def decode(self, data: Any, given: bool = False) -> Any:
        return None if data is None else self.inner.decode(data, given)


def are_same(ours: Collection[Any], theirs: Collection[Any]) -> bool:
    """By identity, since `==` would take `True` for 1 and `1.0` for `1.00`."""
    return len(ours) == len(theirs) and all(map(is_, ours, theirs))


def _each_item(convert: Callable[[Any], Any], items: list[Any]) -> list[Any]:
    done: list[Any] = []
    try:
        done.extend(map(convert, items))  # which keeps those before a fault
    except Refused as error:
        raise Refused(f"item {len(done)}: {error}") from None
    return done


def _each_entry(
    convert_key: Callable[[Any], Any],
    convert_item: Callable[[Any], Any],
    entries: Mapping[Any, Any],
) -> dict[Any, Any]:
    done = {}
    for key, item in entries.items():
        try:
            done[convert_key(key)] = convert_item(item)
        except Refused as error:
            raise Refused(f"key {show(key)}: {error}") from None
    return done


class ListOf(Kind):
    def __init__(self, item: Kind) -> None:
        self.item = item
        self.name = f"list[{item.name}]"
        self.plain = item.plain

    def parts(self) -> Iterable[Kind]:
        return [self.item]

    def check(self, value: Any) -> ReadOnlyList:
        if not isinstance(value, (list, tuple)):
            raise self.refuse(value)
        items = value if type(value) is ReadOnlyList else ReadOnlyList(value)
        checked = self.item.check_all(items)
        return items if checked is items else ReadOnlyList(checked)

    def encode(self, value: Any) -> Any:
        return value if self.plain else _each_item(self.item.encode, value)

    def decode(self, data: Any, given: bool = False) -> Any:
        if self.plain or not isinstance(data, list):
            return data
        return _each_item(lambda item: self.item.decode(item, given), data)


class DictOf(Kind):
    def __init__(self, key: Kind, item: Kind) -> None:
        self.key, self.item = key, item
        self.name = f"dict[{key.name}, {item.name}]"
        # JSON keys are text, so an int and the other members of a Literal go by their spelling.
        members = key.members if isinstance(key, OneOf) else ()
        self._spelt = {str(m): m for m in members if not isinstance(m, str)}
        self.plain = item.plain and not self._spelt and key.exact is not int

    def parts(self) -> Iterable[Kind]:
        return [self.item]

    def check(self, value: Any) -> ReadOnlyDict:
        if type(value) is not dict and not isinstance(value, Mapping):
            raise self.refuse(value)
        checked = _each_entry(self.key.check, self.item.check, value)
        if type(value) is not ReadOnlyDict or not are_same(checked, value):
            return ReadOnlyDict(checked)
        return (
            value
            if are_same(checked.values(), value.values())
            else ReadOnlyDict(checked)
        )

    def encode(self, value: Any) -> Any:
        return value if self.plain else _each_entry(_spell, self.item.encode, value)

    def decode(self, data: Any, given: bool = False) -> Any:
        if self.plain or not isinstance(data, dict):
            return data
        return _each_entry(self._key, lambda item: self.item.decode(item, given), data)

    def _key(self, text: str) -> Any:
        if self.key.exact is int:
            with suppress(ValueError):
                if str(int(text)) == text:  # or `1` and `01` would be one key
                    return int(text)
        return self._spelt.get(text, text)


def _spell(key: object) -> str:
    try:
        return str(key)
    except ValueError:
        raise Refused("the number has too many digits to be saved") from None


def construct(cls: Any, values: Mapping[Any, Any]) -> Any:
    """A generated dataclass from values by name. Those left out take their defaults."""
    fields = cls.__dataclass_fields__
    for name in values:
        if name not in fields:
            raise not_among(name, fields, f"a field of {cls.__name__}")
    for name, field in fields.items():
        if field.default is field.default_factory is MISSING and name not in values:
            raise Refused(f"`{name}` has no default and no value")
    return cls(**values)


def kinds_within(kind: Kind) -> set[Kind]:
    """Itself, and those of its parts at any depth."""
    seen, todo = {kind}, [kind]
    while todo:
        todo += (found := set(todo.pop().parts()) - seen)
        seen |= found
    return seen


def can_be_edited(kind: Kind) -> bool:
    """Whether a value of this kind may hold a mutable one, at any depth."""
    return any(each.mutable for each in kinds_within(kind))


STR: Kind = _Str()
BOOL: Kind = _Bool()
INT: Kind = _Int()
FLOAT: Kind = _Float()
ANY: Kind = _Json()
_JSON_LIST = ListOf(ANY)
_JSON_DICT = DictOf(STR, ANY)
