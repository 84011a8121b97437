"""Telling whether values have been edited in place, far faster than by encoding them.

A snapshot lists every object within the values that could be edited, and what each of
them refers to. Comparing that again by identity takes a few loops in C, and runs none of
the program's code.
"""

from collections import Counter, OrderedDict, defaultdict, deque
from enum import Enum
from functools import cache
from gc import get_referents
from itertools import chain
from sys import getrefcount
from types import NoneType
from typing import Any, Literal

from ..readonly import ReadOnlyDict, ReadOnlyList
from ..values.kinds import are_same

_DICTS = {dict, ReadOnlyDict, OrderedDict, defaultdict, Counter}
_SIZED = {*_DICTS, list, ReadOnlyList, tuple, set, frozenset, deque}
_BARE = _SIZED - {OrderedDict, defaultdict, Counter}  # they hold only their items
_SCALARS = {str, int, float, bool, bytes, complex, NoneType}
_CONSTANT_MODULES = ("datetime", "decimal", "fractions", "pathlib", "zoneinfo")
_MARKS_OF_OBJECTS = ("__dataclass_fields__", "__pydantic_fields_set__", "_fields")
_IS_HEAP_TYPE = 1 << 9  # in `__flags__`: it is not one of Python's own classes
_NOTHING = ()  # the whole process shares this one tuple


@cache
def _role(cls: type) -> Literal["constant", "editable", "opaque"]:
    """An opaque object may change unseen, as a numpy array does."""
    module = cls.__module__.partition(".")[0]
    if cls in _SCALARS or issubclass(cls, (type, Enum)) or module in _CONSTANT_MODULES:
        return "constant"
    is_marked = module == "uuid" or any(hasattr(cls, x) for x in _MARKS_OF_OBJECTS)
    own_bases = {base for base in cls.__mro__ if not base.__flags__ & _IS_HEAP_TYPE}
    is_object = is_marked and own_bases <= {object, tuple}
    return "editable" if is_object or cls in _SIZED else "opaque"


class Snapshot:
    """Of a list of items, which becomes its own."""

    __slots__ = (
        *("_dicts", "_empty", "_holders", "_keys", "_lengths", "_references"),
        *("_referents", "_sized", "classes", "items"),
    )

    def __init__(self, items: list[Any]) -> None:
        self.items = items
        self.classes = frozenset[type]()  # of the objects that could be edited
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
        found, seen, mentions = _editable(self.items), set[int](), 0
        while found:
            self.classes |= (classes := set(map(type, found)))
            if any(_role(cls) == "opaque" for cls in classes):
                return None
            # Python may not have made an object's `__dict__` yet, and then hides its keys.
            if with_dict := {cls for cls in classes if cls.__dictoffset__}:
                found += [vars(x) for x in found if type(x) in with_dict]
            unseen = dict(zip(map(id, found), found))
            for key in unseen.keys() & seen:
                del unseen[key]
            seen.update(unseen)
            holders = [x for x in unseen.values() if type(x) not in _BARE or x]
            if len(holders) < len(unseen):
                self._empty += [
                    x for x in unseen.values() if type(x) in _BARE and not x
                ]
            self._sized += (sized := [x for x in holders if type(x) in _SIZED])
            self._dicts += [x for x in sized if type(x) in _DICTS]
            self._holders += holders
            self._referents += (referents := get_referents(*holders))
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
    classes = {
        cls for cls in set(map(type, values)) - _SCALARS if _role(cls) != "constant"
    }
    if not classes:
        return []
    return [x for x in values if type(x) in classes and x is not _NOTHING]
