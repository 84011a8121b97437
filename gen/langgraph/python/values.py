"""What an expression can stand for."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from gen.langgraph.python.files import File, Place

if TYPE_CHECKING:
    from gen.langgraph.python.trace import Trace

tick = count().__next__


@dataclass(eq=False)
class Value:
    """Values are told apart by identity. `born` orders them by age."""

    born: int = field(default_factory=tick, init=False, repr=False)


@dataclass(eq=False)
class Const(Value):
    value: object
    place: Place | None = field(default=None, repr=False)
    member: str | None = field(default=None, repr=False)  # its name in an enum


TRUE: Value = Const(True)
FALSE: Value = Const(False)
NONE: Value = Const(None)
ABSENT = Value()  # in place of a key or a result that is not there on some path


@dataclass(eq=False)
class Choice(Value):
    """`yes` if `test` is true, or else `no`. Only `choices.py` makes one."""

    test: Opaque
    yes: Value
    no: Value


Condition = Value  # TRUE, FALSE, or a Choice that ends in them


@dataclass(eq=False)
class Opaque(Value):
    """Something whose value only a run can tell."""

    # Those that test it, by their two sides. Only `choices.py` uses this.
    choices: dict[tuple[Value, Value], Choice] = field(
        default_factory=dict, init=False, repr=False
    )


@dataclass(eq=False)
class Unknown(Opaque):
    name: str
    place: Place | None = field(default=None, repr=False)


@dataclass(eq=False)
class Undefined(Unknown):
    """A name or an attribute that nothing defines, so using it raises."""


@dataclass(eq=False)
class External(Opaque):
    """Something from a library, by its dotted name: `builtins.len`."""

    name: str


@dataclass(eq=False)
class Setting(Opaque):
    """A variable that a function finds around it. It was `value` when it was set."""

    name: str
    value: Value


@dataclass(eq=False)
class Argument(Opaque):
    """The record that a traced function is given, as it was on entry."""


@dataclass(eq=False)
class Key(Opaque):
    """One field of the `Argument`."""

    name: str


@dataclass(eq=False)
class Operation(Opaque):
    """An operator on values. In one trace, the same operation is the same object.

    Arithmetic goes by its symbol, with `negative` for `-x`. Comparisons are only `<`,
    `==` and `in`: `a >= b` is `not a < b`, and `is` is `==`. The rest are `attribute`,
    `item`, `slice`, `format`, `len` and other pure builtins, `element` for any one item
    of a collection, and `so far` for a number that a loop may already have changed.
    """

    operator: str
    operands: tuple[Value, ...]
    place: Place = field(repr=False)


class Arguments(NamedTuple):
    positional: tuple[Value, ...] = ()
    named: MappingProxyType[str, Value] | dict[str, Value] = MappingProxyType({})
    unread: tuple[Value, ...] = ()  # opaque things that a `*` or a `**` spreads

    def get(self, position: int | None, *names: str) -> Value | None:
        if position is not None and position < len(self.positional):
            return self.positional[position]
        return next((self.named[name] for name in names if name in self.named), None)

    @property
    def values(self) -> tuple[Value, ...]:
        return (*self.positional, *self.named.values())


@dataclass(eq=False)
class Loop:
    """A loop that was followed once, since its turns cannot be counted."""

    over: Value  # the collection of a `for`, or the test of a `while`
    place: Place
    again: Condition = field(default=TRUE, repr=False)  # when another turn may follow


@dataclass(eq=False)
class Call(Opaque):
    """A call that was made. It stands for the result, unless it was `followed`."""

    function: Value
    arguments: Arguments
    place: Place = field(repr=False)
    when: Condition = field(repr=False)
    loops: tuple[Loop, ...] = field(repr=False)
    inside: tuple[Call, ...] = field(repr=False)  # followed calls, outermost first
    followed: bool = False
    cleans_up: range = range(0)  # in a `finally`, the ages of what its `try` made


class Entry(NamedTuple):
    value: Value
    when: Condition = TRUE
    loop: Loop | None = None  # it is there once for each turn of this


@dataclass(eq=False)
class Items(Value):
    """A list, a tuple or a set."""

    entries: list[Entry]
    is_set: bool = False


@dataclass(eq=False)
class Mapping(Value):
    """A dict, or a record. A key that is there on some paths is `ABSENT` on the others."""

    entries: dict[Any, Value] = field(default_factory=dict)
    places: dict[Any, Place] = field(default_factory=dict, repr=False)
    rest: list[Entry] = field(default_factory=list)  # opaque things merged into it
    record: Class | None = None  # if its fields are attributes of this class


@dataclass(eq=False, repr=False)
class Scope(Value):
    file: File
    node: ast.AST
    parent: Scope | None = None
    names: dict[str, Value] = field(default_factory=dict)
    outer_names: dict[str, Scope] = field(default_factory=dict)  # global or nonlocal
    stars: list[Import] = field(default_factory=list)  # `from x import *`
    # What a name held before it was bound again, and when that happened.
    replaced: list[tuple[int, str, Value]] = field(default_factory=list)

    def as_when_made(self, value: Value) -> Scope:
        """With the names that were bound again since then as they were."""
        old = {name: x for at, name, x in reversed(self.replaced) if at > value.born}
        parent = self.parent and self.parent.as_when_made(value)
        is_same = not old and parent is self.parent
        return self if is_same else replace(self, parent=parent, names=self.names | old)

    @property
    def module(self) -> Scope:
        return self.parent.module if self.parent else self


@dataclass(eq=False)
class Module(Value):
    path: Path  # a file, or a package's folder


@dataclass(eq=False)
class Import(Value):
    """A name that an import binds. It is looked up only when it is used."""

    module: str
    level: int
    name: str | None
    place: Place
    may_fail: bool = False  # it is in a `try`


@dataclass(eq=False)
class Function(Value):
    name: str
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda = field(repr=False)
    scope: Scope = field(repr=False)
    defaults: dict[str, Value] = field(repr=False)
    decorators: list[Value] = field(default_factory=list, repr=False)  # not followed
    decorator_calls: list[Call] = field(default_factory=list, repr=False)  # of those
    wraps: Function | None = field(default=None, repr=False)
    owner: Class | None = field(default=None, repr=False)

    @property
    def place(self) -> Place:
        return Place(self.scope.file, self.node)


@dataclass(eq=False)
class Partial(Value):
    """A function with some arguments given: a bound method, or a `functools.partial`."""

    function: Value
    arguments: Arguments
    is_method: bool = False


@dataclass(eq=False)
class Class(Value):
    name: str
    node: ast.ClassDef = field(repr=False)
    scope: Scope = field(repr=False)  # of its body
    bases: tuple[Value, ...] = field(repr=False)
    decorators: tuple[Value, ...] = field(repr=False)

    @cached_property
    def lineage(self) -> list[Value]:
        """Itself and its ancestors, each before its own bases."""
        line: list[Value] = [self]
        for base in self.bases:
            above = base.lineage if isinstance(base, Class) else [base]
            line = [x for x in line if x not in above] + above
        return line

    @property
    def own_lineage(self) -> list[Class]:
        """Its lineage, less the libraries' classes."""
        return [x for x in self.lineage if isinstance(x, Class)]

    def inherits(self, *names: str) -> bool:
        """Whether an ancestor is a library's class with one of these last names."""
        return any(last_name(base) in names for base in self.lineage)


@dataclass(eq=False)
class Instance(Value):
    of: Class
    place: Place = field(repr=False)
    attributes: dict[str, Value] = field(default_factory=dict, repr=False)
    unread: bool = False  # it was given fields that could not be read
    base: Native | None = None  # if its class extends one that is acted out


@dataclass(eq=False)
class Super(Value):
    receiver: Value
    above: Class


@dataclass(eq=False)
class Native(Value):
    """A library's object whose methods the caller of a trace acts out."""

    def call(self, trace: Trace, method: str, given: Arguments, place: Place) -> Value:
        raise NotImplementedError

    def lose(self, why: str, place: Place) -> None:
        """Code that was not followed may have changed it."""

    def may_be_changed_by(self, code: str) -> bool:
        return False


def unbound(function: Value) -> Value:
    """The function itself, of a method or a `functools.partial`."""
    while isinstance(function, Partial):
        function = function.function
    return function


def library_name(value: Value | None) -> str:
    """`operator.add` for that function, and empty for anything that is not a library's."""
    return value.name if isinstance(value, External) else ""


def last_name(value: Value | None) -> str:
    return library_name(value).rpartition(".")[2]


def text_of(value: Value | None) -> str | None:
    """The string, if it is a constant one."""
    if isinstance(value, Const) and isinstance(value.value, str):
        return value.value
    return None


def is_none(value: Value) -> bool:
    return isinstance(value, Const) and value.value is None


def walk(value: Value, parts_of: Callable[[Value], Iterable[Value]]) -> Iterator[Value]:
    """The value, its parts, their parts and so on, each once."""
    seen, pending = set(), [value]
    while pending:
        if (part := pending.pop()) not in seen:
            seen.add(part)
            yield part
            pending += parts_of(part)
