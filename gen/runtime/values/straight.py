"""Straight-line code for one `State` class, written as `dataclass` writes `__init__`.

It takes the usual values with no call and no walk over a tree of kinds. Any other value
goes to its kind, and any fault to `Schema`, which alone says what is wrong.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from ..contract import Replace
from ..readonly import ReadOnlyDict, ReadOnlyList
from .kinds import FLOAT, DictOf, Kind, ListOf, OneOf, Optional


def define(
    signature: str, lines: Iterable[str], names: Mapping[str, Any]
) -> Callable[..., Any]:
    """A function with these lines for its body, and these names for its globals."""
    scope: dict[str, Callable[..., Any]] = dict(names)
    # The source holds only Python names, and literals spelt by `repr`.
    source = "\n".join([f"def {signature}:", *indented(lines)])
    exec(source, scope)  # noqa: S102
    return scope[signature.partition("(")[0]]


def indented(lines: Iterable[str], depth: int = 1) -> list[str]:
    return ["    " * depth + line for line in lines]


class Straight:
    """Its lines read `state`, make `new`, and need `names`. `fold` is `Schema.fold`."""

    def __init__(
        self,
        cls: type,
        kinds: Mapping[str, Kind],
        reducers: Mapping[str, object],
        fold: Callable[..., Any],
    ) -> None:
        self._kinds, self._reducers = kinds, reducers
        # A frozen dataclass is slow to build. A new state is filled in as an unfrozen
        # subclass with the same slots, and then takes the frozen class.
        unfrozen = ("__init__", "__setattr__", "__delattr__")
        members = {name: getattr(object, name) for name in unfrozen}
        self.names: dict[str, Any] = {
            "Draft": type("Draft", (cls,), {"__slots__": (), **members}),
            "ReadOnlyDict": ReadOnlyDict,
            "ReadOnlyList": ReadOnlyList,
            "State": cls,
            "check": _check,
            "fold": fold,
            "kinds": kinds,
        }

    def _new(self, stores: Iterable[str], stored: Collection[str] = ()) -> list[str]:
        copies = [f"new.{x} = state.{x}" for x in self._kinds if x not in stored]
        return ["new = Draft()", *copies, *stores, "new.__class__ = State"]

    def assign(self) -> Callable[[Any, Mapping[str, Any]], Any]:
        """`assign(state, values)` gives a copy of the state with these values in it."""
        lines = self._new(["for name in values: setattr(new, name, values[name])"])
        return define("assign(state, values)", [*lines, "return new"], self.names)

    def is_stored(self) -> Callable[[Any], bool]:
        """`is_stored(state)` is true only of a state that needs no further check."""
        tests = [is_stored_test(kind, f"state.{x}") for x, kind in self._kinds.items()]
        line = f"return {' and '.join(tests) or True}"
        return define("is_stored(state)", [line], self.names)

    def write(self, writes: Collection[str], unusual: str) -> list[str]:
        """Lines that check, reduce and assign `update`. A reducer may raise `Refused`.

        They do `unusual`, before any reducer has run, with an update that they cannot take.
        """
        checks, stores = ["found = 0"], []
        for number, name in enumerate(dict.fromkeys(writes)):
            value, kind = f"value{number}", self._kinds[name]
            checks += [
                f"if {name!r} in update:",
                f"    {value}, found = update[{name!r}], found + 1",
                *indented(_checking(name, kind, value)),
            ]
            stores += [
                f"if {name!r} in update: {self._reducing(name, value)}",
                f"else: new.{name} = state.{name}",
            ]
        return [
            f"if type(update) is not dict: {unusual}",
            "try:",
            *indented(checks),
            "except Exception: found = None",
            f"if found != len(update): {unusual}",
            *self._new(stores, writes),
        ]

    def _reducing(self, name: str, value: str) -> str:
        if name not in self._reducers:
            return f"new.{name} = {value}"
        if self._reducers[name] == "add" and isinstance(self._kinds[name], ListOf):
            joined = f"new.{name} = ReadOnlyList(state.{name})"
            return f"{joined}; list.extend(new.{name}, {value})"
        return f"new.{name} = fold({name!r}, state.{name}, ({value},))"


def is_stored_test(kind: Kind, value: str) -> str:
    """A test that is true only of a value which `kind.check` would give back as it is."""
    if isinstance(kind, Optional):
        return f"({value} is None or {is_stored_test(kind.inner, value)})"
    if isinstance(kind, OneOf):
        texts = {member for member in kind.members if type(member) is str}
        return f"type({value}) is str and {value} in {texts or ()!r}"
    if isinstance(kind, (ListOf, DictOf)):
        cls = "ReadOnlyList" if isinstance(kind, ListOf) else "ReadOnlyDict"
        return f"type({value}) is {cls} and not {value}"
    if kind is FLOAT:
        return f"type({value}) is float and {value} == {value}"
    if kind.exact is not None and kind.exact.__module__ == "builtins":
        return f"type({value}) is {kind.exact.__name__}"
    return "False"


def _checking(name: str, kind: Kind, value: str) -> Iterator[str]:
    """Lines that leave `value` as it is stored, or raise."""
    check = f"{value} = check(kinds[{name!r}], {value})"
    if isinstance(kind, ListOf):
        yield f"if type({value}) is list:"
        yield f"    for item in ({value} := ReadOnlyList({value})):"
        yield f"        if not ({is_stored_test(kind.item, 'item')}): {check}; break"
        yield f"else: {check}"
    elif isinstance(kind, DictOf):
        test = (
            f"{is_stored_test(kind.key, 'key')} and {is_stored_test(kind.item, 'item')}"
        )
        yield f"if type({value}) is dict:"
        yield f"    for key, item in ({value} := ReadOnlyDict({value})).items():"
        yield f"        if not ({test}): {check}; break"
        yield f"else: {check}"
    else:
        yield f"if not ({is_stored_test(kind, value)}): {check}"


def _check(kind: Kind, value: Any) -> Any:
    if type(value) is Replace:  # which a field of the class `object` would store
        raise TypeError
    return kind.check(value)
