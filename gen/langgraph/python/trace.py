"""One walk through some code: where it stands, and what it has seen."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from gen.langgraph.python.choices import both, cases, choose, given, leaves, size, truth
from gen.langgraph.python.effort import TooMuchWork, meter
from gen.langgraph.python.files import File, Files, Place
from gen.langgraph.python.values import (
    ABSENT,
    FALSE,
    TRUE,
    Arguments,
    Call,
    Choice,
    Class,
    Condition,
    Const,
    Entry,
    External,
    Function,
    Items,
    Key,
    Loop,
    Mapping,
    Native,
    Opaque,
    Operation,
    Scope,
    Setting,
    Unknown,
    Value,
    tick,
)

MAX_STEPS = 400_000
MANY = "one of many values"  # the name of the `Unknown` that stands for more cases
_MAX_CASES = 64
_MAX_TEST_SIZE = 60
_MAX_VALUE_SIZE = 120
_TOO_LONG = "the code that builds it is too long to follow"

Actor = Callable[["Trace", Arguments, Place], Value]


@dataclass
class Program:
    """What all the traces of some files share."""

    files: Files
    actor_for: Callable[[str], Actor | None]  # acts out a library's function, by name
    constant_for: Callable[[str], Value | None]
    attribute_for: Callable[[Value, str], Value | None] = lambda owner, name: None
    matters: Callable[[File], bool] = lambda file: True  # or else it holds mere helpers
    modules: dict[Path, Scope] = field(default_factory=dict)
    unfinished: set[Scope] = field(default_factory=set)  # modules
    defined: list[Function | Class] = field(default_factory=list)
    lacking: dict[tuple[Class, str], bool] = field(default_factory=dict)  # attributes
    externals: dict[str, Value] = field(default_factory=dict)

    def external(self, name: str) -> Value:
        if name not in self.externals:
            self.externals[name] = self.constant_for(name) or External(name)
        return self.externals[name]


class Read(NamedTuple):
    """A look at a field of the argument."""

    key: str | None  # None if its name is computed
    default: Value | None  # None if a missing field raises
    place: Place
    when: Condition


class Store(NamedTuple):
    """An assignment to something that outlives the call: `self.turns += 1`."""

    target: Value
    value: Value
    place: Place
    when: Condition


@dataclass
class Frame:
    """A call that is being followed."""

    function: Function | None = None
    result: Value = ABSENT
    yielded: list[Entry] = field(default_factory=list)
    steps: int = MAX_STEPS  # for its own code
    follows_until: int | None = None  # the meter's reading, if this is a mere helper


@dataclass
class Turn:
    """How paths have left the present turn of a loop."""

    broken: Condition = FALSE
    continued: Condition = FALSE


@dataclass
class Trace:
    """With `later`, the code is taken to run at any time after it was set up, so
    variables made before the trace may have changed, and it changes none of them."""

    program: Program
    scope: Scope
    later: bool = False
    is_a_guess: bool = False  # nothing is known to run this code
    when: Condition = TRUE
    frame: Frame = field(default_factory=Frame)
    turn: Turn = field(default_factory=Turn)
    loops: tuple[Loop, ...] = ()
    inside: tuple[Call, ...] = ()
    most_steps: int = 1_000_000  # after which no call is followed
    first_step: int = field(default_factory=lambda: meter.spent)
    began: int = field(default_factory=tick)
    calls: list[Call] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    stores: list[Store] = field(default_factory=list)
    raises: list[Condition] = field(default_factory=list)
    natives: list[Native] = field(default_factory=list)  # one entry for each use
    unfollowed: list[Call] = field(default_factory=list)  # of the user's own code
    imported: list[range] = field(default_factory=list)  # ages, for each new module
    _terms: dict[tuple[object, ...], Value] = field(default_factory=dict)
    _stored: dict[Value, Value] = field(default_factory=dict)

    @contextmanager
    def only_if(self, condition: Condition) -> Iterator[bool]:
        """Narrows the path for a while, and says whether any is left."""
        before = self.when
        self.when = both(before, condition)
        try:
            yield self.when is not FALSE
        finally:
            self.when = before

    @contextmanager
    def within(self, scope: Scope) -> Iterator[None]:
        before, self.scope = self.scope, scope
        try:
            yield
        finally:
            self.scope = before

    @contextmanager
    def or_give_up(self, place: Place, steps: int = MAX_STEPS) -> Iterator[None]:
        """Goes on after some code, if it needs more steps than these."""
        before = self.scope, self.when, self.frame, self.turn, self.loops, self.inside
        used = len(self.natives)
        try:
            with meter.allowing(steps):
                yield
        except (TooMuchWork, RecursionError):
            self.scope, self.when, self.frame, self.turn, self.loops, self.inside = (
                before
            )
            for native in dict.fromkeys(self.natives[used:]):
                native.lose(_TOO_LONG, place)

    def pass_over(self, code: Place) -> None:
        """Notes that some code was not followed to its end."""
        lines = code.file.source.lines[code.line - 1 : code.node.end_lineno]
        for native in dict.fromkeys(self.natives):
            if any(map(native.may_be_changed_by, lines)):
                native.lose(_TOO_LONG, code)

    def each_case(self, value: Value, work: Callable[[Value], Value]) -> Value:
        """Works on each thing that the value can be, on the paths where it is that."""
        if not isinstance(value, Choice):
            return work(value)
        if len(leaves(value)) > _MAX_CASES:
            return work(Unknown(MANY))
        result: Value | None = None
        for leaf, when in cases(value):
            with self.only_if(when) as possible:
                if possible:
                    made = work(leaf)
                    result = made if result is None else choose(when, made, result)
        return Unknown("nothing") if result is None else result

    def now(self, value: Value) -> Value:
        return given(value, self.when)

    def since(self, old: Value, new: Value) -> Value:
        """What a variable holds after `new` is assigned on the present paths."""
        return choose(self.when, new, old)

    def test(self, value: Value, place: Place) -> Condition:
        """When it is true. A long condition becomes one opaque test, to keep paths short."""
        when = truth(value)
        if (
            size(when) > _MAX_TEST_SIZE
            and size(when := self.now(when)) > _MAX_TEST_SIZE
        ):
            return truth(self.operation("one of", place, when))
        return when

    def shorten_path(self, place: Place) -> None:
        """Makes a long path condition one opaque test, before a call."""
        if size(self.when) > _MAX_TEST_SIZE:
            self.when = truth(self.operation("one of", place, self.when))

    def folded(self, value: Value, place: Place) -> Value:
        """The value, or one opaque term if it has very many cases and some are opaque."""
        if size(value) <= _MAX_VALUE_SIZE:
            return value
        is_vague = any(isinstance(x, Opaque) for x in leaves(value))
        is_inert = all(isinstance(x, (Opaque, Const)) for x in leaves(value))
        return (
            self.operation("one of", place, value) if is_vague and is_inert else value
        )

    def operation(self, operator: str, place: Place, *operands: Value) -> Value:
        key = (operator, *map(_identity, operands))
        if key not in self._terms:
            self._terms[key] = Operation(operator, operands, place)
        return self._terms[key]

    def key(self, name: str) -> Value:
        return self._terms.setdefault(("key", name), Key(name))

    def record_call(self, function: Value, arguments: Arguments, place: Place) -> Call:
        call = Call(function, arguments, place, self.when, self.loops, self.inside)
        self.calls.append(call)
        return call

    def is_shared(self, owner: Value) -> bool:
        """Whether other calls of the traced function see it too."""
        return self.later and (
            owner.born < self.began or any(owner.born in x for x in self.imported)
        )

    def setting(
        self, owner: Value, name: str, value: Value, is_reassigned: bool = False
    ) -> Value:
        """A shared variable as it is read: only a name or a table is taken as fixed."""
        term = self._terms.setdefault(("setting", owner, name), Setting(name, value))
        if term in self._stored or any(
            _may_change(x) or (is_reassigned and isinstance(x, Const))
            for x in leaves(value)
        ):
            return self.recall(term)
        return value

    def store_setting(
        self, owner: Value, name: str, value: Value, place: Place
    ) -> None:
        key = "setting", owner, name
        self.store(self._terms.setdefault(key, Setting(name, ABSENT)), value, place)

    def store(self, target: Value, value: Value, place: Place) -> None:
        self.stores.append(Store(target, value, place, self.when))
        self._stored[target] = self.since(self._stored.get(target, target), value)

    def recall(self, target: Value) -> Value:
        return self.now(self._stored.get(target, target))


def _identity(value: Value) -> object:
    return (type(value.value), value.value) if isinstance(value, Const) else value


def _may_change(value: Value) -> bool:
    match value:
        case Const():
            return value.member is None and not (
                isinstance(value.value, str) and value.value
            )
        case Items():
            return not value.entries
        case Mapping():
            return not value.entries
    return False
