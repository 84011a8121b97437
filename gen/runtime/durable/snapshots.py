"""Telling whether values have been edited in place, far faster than by encoding them.

A snapshot lists every object within the values that could be edited, and what each of
them refers to. Comparing that again by identity takes a few loops in C, and runs none of
the program's code.
"""

from collections import Counter, OrderedDict, defaultdict, deque
from enum import Enum
from gc import get_referents
from itertools import chain
from sys import getrefcount
from types import NoneType
from typing import Any

from ..readonly import ReadOnlyDict, ReadOnlyList
from ..values.kinds import are_same

_CONSTANT_MODULES = ("datetime", "decimal", "fractions", "pathlib", "zoneinfo")
_MARKS_OF_OBJECTS = ("__dataclass_fields__", "__pydantic_fields_set__", "_fields")
_IS_HEAP_TYPE = 1 << 9  # in `__flags__`: it is not one of Python's own classes
_NOTHING = ()  # the whole process shares this one tuple


class _Roles(dict[type, str]):
    """By class. An `opaque` object may change unseen, as a numpy array does."""

    def __missing__(self, cls: type) -> str:
        module = cls.__module__.partition(".")[0]
        is_marked = module == "uuid" or any(hasattr(cls, x) for x in _MARKS_OF_OBJECTS)
        own_bases = {base for base in cls.__mro__ if not base.__flags__ & _IS_HEAP_TYPE}
        if issubclass(cls, (type, Enum)) or module in _CONSTANT_MODULES:
            self[cls] = "constant"
        elif is_marked and own_bases <= {object, tuple}:
            self[cls] = "object"
        else:
            self[cls] = "opaque"
        return self[cls]


_ROLES = _Roles()
_ROLES |= dict.fromkeys((str, int, float, bool, bytes, complex, NoneType), "constant")
_ROLES |= dict.fromkeys((dict, ReadOnlyDict, OrderedDict, defaultdict, Counter), "dict")
_ROLES |= dict.fromkeys(
    (list, ReadOnlyList, tuple, set, frozenset, deque), "collection"
)


class Snapshot:
    """Of a list of items, which becomes its own."""

    __slots__ = (
        *("_dicts", "_empty", "_holders", "_keys", "_lengths", "_references"),
        *("_referents", "_sized", "items"),
    )

    def __init__(self, items: list[Any]) -> None:
        self.items = items
        self._holders: list[Any] = []  # the objects that could be edited
        self._empty: list[Any] = []  # the same, for those that hold nothing
        self._sized: list[Any] = []  # the collections and dicts among the holders
        self._dicts: list[Any] = []
        self._referents: list[Any] = []  # of the holders, in order
        mentions = self._explore()
        # `get_referents` leaves out keys that are text, and where each holder ends.
        self._keys = [*chain.from_iterable(self._dicts)]
        self._lengths = [*map(len, self._sized)]
        # Each object is held by its parent, by one of our two lists and by `getrefcount`.
        ours = 3 * (len(self._holders) + len(self._empty))
        ours += len(self._sized) + len(self._dicts)
        ours += len(_editable(self._keys))
        self._references = None if mentions is None else ours + mentions

    def _explore(self) -> int | None:
        """Gives how many of `_referents` could be edited, or None if any is opaque."""
        found, seen, mentions = _editable(self.items), set(), 0
        while found:
            holders = []
            for each in found:  # it grows as it is read
                if id(each) in seen:
                    continue
                seen.add(id(each))
                if (role := _ROLES[type(each)]) == "opaque":
                    return None
                if type(each).__dictoffset__:
                    found.append(vars(each))  # Python may not have made it yet
                elif role != "object" and not each and type(each) is not defaultdict:
                    self._empty.append(each)
                    continue
                holders.append(each)
                if role != "object":
                    self._sized.append(each)
                    if role == "dict":
                        self._dicts.append(each)
            referents = get_referents(*holders)
            self._holders += holders
            self._referents += referents
            found = _editable(referents)
            mentions += len(found)
        return mentions

    @property
    def can_tell(self) -> bool:
        return self._references is not None

    @property
    def weight(self) -> int:
        """About the bytes that it and the objects take, less the characters of texts."""
        objects = len(self._holders) + len(self._empty)
        return 150 * objects + 40 * (len(self.items) + len(self._referents))

    def is_unchanged(self) -> bool:
        """False if any item has been edited, at any depth, or if that cannot be told."""
        if self._references is None or any(self._empty):
            return False
        if not are_same(get_referents(*self._holders), self._referents):
            return False
        return not self._sized or (
            [*map(len, self._sized)] == self._lengths
            and [*chain.from_iterable(self._dicts)] == self._keys
        )

    def is_of(self, items: list[Any]) -> bool:
        """Whether these are the very items, and unchanged."""
        return are_same(items, self.items) and self.is_unchanged()

    def is_unshared(self) -> bool:
        """Whether nothing else holds any part of the items that could be edited."""
        holders = sum(map(getrefcount, self._holders))
        return holders + sum(map(getrefcount, self._empty)) == self._references


def _editable(values: list[Any]) -> list[Any]:
    classes = {cls for cls in set(map(type, values)) if _ROLES[cls] != "constant"}
    if not classes:
        return []
    return [x for x in values if type(x) in classes and x is not _NOTHING]
