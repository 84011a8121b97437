"""The JSON of a value whose class is known: scalars, enums and collections."""

import json
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from enum import Flag
from functools import cached_property
from itertools import repeat
from math import isfinite
from typing import Any, Protocol

from ..values.wording import Refused, show
from .texts import Text

CLASS = "$class"  # the key that names a value's class, where its annotation does not


class Form(Protocol):
    def write(self, value: Any, /) -> Any:
        """JSON data that shares nothing with the value. Raises `Refused`."""

    def read(self, data: Any, given: bool) -> Any:
        """The value. `given` is as in `Kind.decode`. Raises `Refused`."""


class AnnotatedForm(Form, Protocol):
    """The form of whatever stands under an annotation."""

    as_is: set[type]  # the classes whose values are their own JSON here


SlotFor = Callable[[Any], AnnotatedForm]


class RefusedPart(Refused):
    def __init__(self, path: str, cause: str) -> None:
        super().__init__(f"at `{path.removeprefix('.')}`, {cause}")
        self.path, self.cause = path, cause


def within(step: str, error: Refused) -> Refused:
    """The refusal of a part, as its holder reports it. `step` is like `.name` or `[0]`."""
    if isinstance(error, RefusedPart):
        return RefusedPart(step + error.path, error.cause)
    return RefusedPart(step, str(error))


def mismatch(cls: type, data: object) -> Refused:
    return Refused(f"expected {cls.__name__}, got {show(data)}")


class Scalar:
    """A bool, a number or a text, also of a subclass or of numpy's."""

    def __init__(self, cls: type, base: type) -> None:
        self.cls, self.base = cls, base
        self._is_subclass = cls is not base and cls.__module__ != "numpy"

    def write(self, value: Any) -> Any:
        if self._is_subclass:
            _require_no_attributes(value)
        data = str.__str__(value) if self.base is str else self.base(value)
        return str(data) if self.base is float and not isfinite(value) else data

    def read(self, data: Any, given: bool) -> Any:
        if self.base is float and (type(data) is int or data in ("inf", "-inf", "nan")):
            data = float(data)
        if type(data) is not self.base:
            raise mismatch(self.cls, data)
        base: Any = self.base
        return base.__new__(self.cls, data) if self._is_subclass else self.cls(data)


def _require_no_attributes(value: Any) -> None:
    if object.__getstate__(value) is not None:
        raise Refused(f"the attributes of this {type(value).__name__} would be lost")


class AsText:
    def __init__(self, cls: type, text: Text) -> None:
        self.name, self.text, self.write = cls.__name__, text, text.write

    def read(self, data: Any, given: bool) -> Any:
        # Format 1 wrote a number that stood in for a Decimal as it was.
        number = self.name == "Decimal" and type(data) in (int, float)
        return self.text.parse(str(data) if number else data, self.name)


class Spelt:
    """A class that is made from its text, such as a path, a URL or a subclass of `date`."""

    def __init__(self, cls: type, text: Text) -> None:
        self.cls, self.text = cls, text

    def write(self, value: Any) -> str:
        back = self.read(text := self.text.write(value), False)
        same = back == value and _public(back) == _public(value)
        if not same or type(back) is not self.cls:
            raise Refused(f"{show(value)} would not come back the same")
        return text

    def read(self, data: Any, given: bool) -> Any:
        try:
            if isinstance(data, str):
                return self.text.read(data)
        except (ValueError, TypeError, ArithmeticError, NotImplementedError):
            pass
        raise mismatch(self.cls, data)


def _public(value: Any) -> dict[str, Any]:
    """An instance's attributes, less the caches that a library's class may keep."""
    cls, attributes = type(value), getattr(value, "__dict__", {})
    return {k: v for k, v in attributes.items() if k[0] != "_" and not hasattr(cls, k)}


class EnumMember:
    """By its name, or a flag by its number."""

    def __init__(self, cls: Any) -> None:
        self.cls, self._is_flag = cls, issubclass(cls, Flag)

    def write(self, value: Any) -> Any:
        if self._is_flag:
            return value.value
        if self.cls.__members__.get(value.name) is not value:
            raise Refused(f"{show(value)} is not a member of {self.cls.__name__}")
        return value.name

    def read(self, data: Any, given: bool) -> Any:
        if isinstance(data, str) and data in self.cls.__members__:
            return self.cls[data]
        try:
            if given or self._is_flag:
                return self.cls(data)
        except (ValueError, TypeError):
            pass
        raise Refused(f"{show(data)} is not a member of {self.cls.__name__}")


class Items:
    """A list, a tuple, a deque or a set. A set is sorted, so that its text is stable."""

    def __init__(self, cls: type, hints: Sequence[Any], slot_for: SlotFor) -> None:
        self.cls, self._hints, self._slot_for = cls, hints or (Any,), slot_for
        self._is_set = cls in (set, frozenset)
        self._is_fixed = cls is tuple and bool(hints) and hints[-1] is not ...

    @cached_property
    def _slots(self) -> list[AnnotatedForm]:
        hints = [*self._hints, Any] if self._is_fixed else self._hints[:1]
        return [*map(self._slot_for, hints)]

    def _each_slot(self, count: int) -> Iterable[AnnotatedForm]:
        slots = self._slots
        return slots + slots[-1:] * count if self._is_fixed else repeat(slots[0])

    def write(self, value: Any) -> list[Any]:
        if self.cls is deque and value.maxlen is not None:
            raise Refused("the `maxlen` of a deque would be lost")
        data: list[Any] = []
        if not value:
            return data
        try:
            for item, slot in zip(value, self._each_slot(len(value))):
                data.append(slot.write(item))
        except Refused as error:
            raise within(f"[{len(data)}]", error) from None
        return sorted(data, key=json.dumps) if self._is_set else data

    def read(self, data: Any, given: bool) -> Any:
        if type(data) is not list:
            raise mismatch(self.cls, data)
        items: list[Any] = []
        if not data:
            return self.cls(items)
        try:
            for part, slot in zip(data, self._each_slot(len(data))):
                items.append(slot.read(part, given))
        except Refused as error:
            raise within(f"[{len(items)}]", error) from None
        return self.cls(items)


class Entries:
    """A dict: a JSON object if its keys are plain text, or else a list of pairs."""

    def __init__(self, cls: type, hints: Sequence[Any], slot_for: SlotFor) -> None:
        self.cls, self._slot_for = cls, slot_for
        self._hints = hints if len(hints) == 2 else (Any, Any)

    @cached_property
    def _slots(self) -> list[AnnotatedForm]:
        return [*map(self._slot_for, self._hints)]

    def write(self, value: Any) -> Any:
        if self.cls in (OrderedDict, Counter):
            _require_no_attributes(value)
        if not value:
            return {}
        (keys, items), pairs, as_object = self._slots, [], CLASS not in value
        for key, item in value.items():
            try:
                pairs.append([written := keys.write(key), items.write(item)])
            except Refused as error:
                raise within(f"[{show(key)}]", error) from None
            as_object = as_object and type(written) is str
        return dict(pairs) if as_object else pairs

    def read(self, data: Any, given: bool) -> Any:
        if type(data) is dict:
            if not data:
                return self.cls({})
            data = data.items()
        elif type(data) is not list or any(
            type(pair) is not list or len(pair) != 2 for pair in data
        ):
            raise mismatch(self.cls, data)
        (keys, items), entries = self._slots, {}
        for key, item in data:
            try:
                value = item if type(item) in items.as_is else items.read(item, given)
                entries[key if type(key) in keys.as_is else keys.read(key, given)] = (
                    value
                )
            except Refused as error:
                raise within(f"[{show(key)}]", error) from None
        return entries if self.cls is dict else self.cls(entries)


class DefaultEntries:
    """A `defaultdict` whose factory is a built-in class."""

    _FACTORIES = (list, set, dict, int, float, str, None)

    def __init__(self, entries: Entries) -> None:
        self._entries = entries
        self._named = {getattr(x, "__name__", None): x for x in self._FACTORIES}

    def write(self, value: Any) -> Any:
        if (factory := value.default_factory) not in self._FACTORIES:
            raise Refused(f"the factory {show(factory)} of a defaultdict would be lost")
        return {"$default": factory and factory.__name__} | {
            "$entries": self._entries.write(value)
        }

    def read(self, data: Any, given: bool) -> Any:
        match data:
            case {"$default": str() | None as name, "$entries": entries}:
                return defaultdict(
                    self._named[name], self._entries.read(entries, given)
                )
        return self._entries.read(data, given)  # format 1 kept no factory
