"""Checking and writing the fields of a `State`."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from itertools import islice
from operator import is_
from typing import Any, Literal, NamedTuple

from ..contract import Replace
from ..readonly import ReadOnlyDict, ReadOnlyList, read_only_copy
from .kinds import Kind, can_be_edited, check_field, construct, in_field
from .straight import Straight
from .widening import same_data
from .wording import Refused, describe, not_among, show

Values = dict[str, Any]
Writes = dict[str, tuple[Any, ...]]  # by field, in order, before any reducer


class Relayed(NamedTuple):
    """In an update, a called graph's result for a field that it shares with its caller."""

    value: Any  # the field's new value, if nothing else writes it
    writes: tuple[Any, ...]  # what goes through the reducer, among other parts' writes


def as_writes(update: Values) -> Writes:
    return {k: x.writes if type(x) is Relayed else (x,) for k, x in update.items()}


class Field(NamedTuple):
    kind: Kind
    reducer: Literal["last", "add", "merge", "const"] | Callable[..., Any] = "last"


class Schema:
    """One graph's `State` class, with the type and reducer of each field."""

    def __init__(self, cls: type, fields: Mapping[str, Field]) -> None:
        self.cls = cls
        self.kinds = {name: field.kind for name, field in fields.items()}
        self._checks = [(name, kind, kind.exact) for name, kind in self.kinds.items()]
        self._exact = {name: exact for name, _, exact in self._checks}
        self.type_names = {name: kind.name for name, kind in self.kinds.items()}
        self.coded = [name for name, kind in self.kinds.items() if not kind.plain]
        self.reducers = {
            name: field.reducer
            for name, field in fields.items()
            if field.reducer not in ("last", "const")
        }
        self.straight = Straight(cls, self.kinds, self.reducers, self.fold)
        self.assign, self._is_stored = self.straight.assign(), self.straight.is_stored()

    def changes(
        self, old: Any, new: Any, names: Iterable[str] | None = None
    ) -> tuple[Values, list[str]]:
        """The fields written between two states, and which of them only gained items.

        Those give just their new items. No code of the user's runs, not even `==`.
        """
        changes, appended = {}, []
        for name in () if old is new else self.kinds if names is None else names:
            was, now = getattr(old, name), getattr(new, name)
            if was is now or (type(was) is type(now) in (str, int) and was == now):
                continue
            if _extends(now, was):
                if len(now) > len(was):
                    changes[name] = ReadOnlyList(now[len(was) :])
                    appended.append(name)
            else:
                changes[name] = now
        return changes, appended

    def detach(self, state: Any, names: Iterable[str]) -> Any:
        """The state with its own copy of each such object that a reducer could edit."""
        copies = {}
        for name in names:
            value = getattr(state, name)
            is_stored = type(value) in (ReadOnlyList, ReadOnlyDict)
            if callable(self.reducers.get(name)) and not is_stored:
                with suppress(TypeError):  # it holds something like a lock
                    copies[name] = deepcopy(value)
        return self.assign(state, copies) if copies else state

    @cached_property
    def editable(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if can_be_edited(kind)]

    def isolate(self, state: Any) -> Any:
        """The state with its own copy of every object that could be edited in place."""
        copies = {name: own_copy(getattr(state, name)) for name in self.editable}
        return self.assign(state, copies) if copies else state

    def check_state(self, state: Any) -> Any:
        """The state as it is stored: every field checked, lists and dicts read-only."""
        if type(state) is not self.cls:
            raise Refused(f"expected {self.cls.__module__}.State, got {show(state)}")
        if self._is_stored(state):
            return state
        values = {}
        for name, kind, exact in self._checks:
            value = getattr(state, name)
            if type(value) is not exact:
                try:
                    stored = kind.check(value)
                except (Refused, RecursionError) as error:
                    raise in_field(name, error) from None
                if stored is not value:
                    values[name] = stored
        return self.assign(state, values) if values else state

    def build(self, values: Mapping[str, Any]) -> Any:
        """A state from values by name. Those left out take their defaults."""
        return self.check_state(construct(self.cls, values))

    def check_update(self, update: Any, writes: Collection[str]) -> Values:
        """The update as it is stored, if it keeps to `writes` and to the types."""
        if type(update) is not dict and not isinstance(update, Mapping):
            raise Refused(f"expected a dict of fields or None, got {show(update)}")
        checked = {}
        for name, value in update.items():
            if name not in writes:
                raise not_among(name, writes, "among the fields it writes")
            try:
                if type(value) is self._exact[name]:
                    checked[name] = value
                elif type(value) is Replace:
                    checked[name] = Replace(self.kinds[name].check(value.value))
                else:
                    checked[name] = self.kinds[name].check(value)
            except (Refused, RecursionError) as error:
                raise in_field(name, error) from None
        return checked

    def reduce(self, state: Any, update: Values) -> Values:
        """The new value of each field that a checked update writes."""
        values = {}
        for name in update:
            value = update[name]
            if type(value) is Replace or type(value) is Relayed:
                value = value.value
            elif name in self.reducers:
                value = self.fold(name, getattr(state, name), (value,))
            values[name] = value
        return values

    def merge(self, state: Any, updates: Mapping[str, Writes]) -> Values:
        """`reduce` for concurrent writes, keyed by who made them, in declared order."""
        merged: dict[str, list[Any]] = {}
        keys: dict[tuple[str, Any], tuple[str, Any]] = {}
        for who, update in updates.items():
            for name, writes in update.items():
                for value in writes:
                    if type(value) is Replace:
                        cause = f"may not `Replace` `{name}` in parallel work"
                        raise Refused(f"{who} {cause}")
                    merged.setdefault(name, []).append(value)
                    if self.reducers.get(name) == "merge":
                        self._claim(keys, who, name, value)
        return {k: self.fold(k, getattr(state, k), new) for k, new in merged.items()}

    def _claim(self, keys: dict[Any, Any], who: str, name: str, write: Any) -> None:
        """Refuse a key of a `merge` field that another part has set differently."""
        for key, item in write.items():
            first, known = keys.setdefault((name, key), (who, item))
            if known is not item and not same_data(known, item):
                clash = f"set key {show(key)} of `{name}` differently"
                raise Refused(f"{first} and {who} {clash}")

    def replay(self, state: Any, log: Writes) -> Values:
        """The value of each field after these writes, of which the first may `Replace`."""
        values = {}
        for name, writes in log.items():
            old = getattr(state, name)
            if writes and type(writes[0]) is Replace:
                old, writes = writes[0].value, writes[1:]
            values[name] = self.fold(name, old, writes) if writes else old
        return values

    def fold(self, name: str, old: Any, writes: Sequence[Any]) -> Any:
        """All writes to one field in one pass, so that many take linear time."""
        reducer = self.reducers.get(name)
        if reducer == "add":
            if isinstance(old, list):
                joined = ReadOnlyList(old)
                for new in writes:
                    list.extend(joined, new)
                return joined
            if isinstance(old, str):
                return old + "".join(writes)
            try:
                for new in writes:
                    old += new
            except ArithmeticError as error:  # a Decimal or a timedelta out of range
                cause = describe(error)
                raise Refused(f"the reducer of `{name}` raised {cause}") from None
        elif reducer == "merge":
            merged = dict(old)
            for new in writes:
                merged.update(new)
            return ReadOnlyDict(merged)
        elif callable(reducer):
            try:
                for new in writes:
                    old = reducer(old, new)
            except Exception as error:
                cause = describe(error)
                raise Refused(f"the reducer of `{name}` raised {cause}") from error
        else:
            return writes[-1]
        return check_field(self.kinds[name], old, name, "the reducer of ")


def own_copy(value: Any) -> Any:
    try:
        return read_only_copy(value)
    except Exception:  # noqa: BLE001 - it holds something like a lock, so it is shared
        return value


def _extends(new: Any, old: Any) -> bool:
    lists = type(new) is type(old) is ReadOnlyList
    return lists and len(new) >= len(old) and all(map(is_, old, new))


def gained_entries(old: object, new: object) -> ReadOnlyDict | None:
    """The new and changed entries of a dict that has lost none."""
    if not (isinstance(old, ReadOnlyDict) and isinstance(new, ReadOnlyDict)):
        return None
    has_grown = len(new) >= len(old) and all(map(is_, old, new))
    if has_grown and all(map(is_, old.values(), new.values())):
        return ReadOnlyDict(islice(new.items(), len(old), None))
    gained = {k: x for k, x in new.items() if k not in old or old[k] is not x}
    return ReadOnlyDict(gained) if old.keys() <= new.keys() else None
