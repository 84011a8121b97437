"""Lists and dicts that refuse an edit in place. A copy of one is plain, and a pickle is not."""

from copy import deepcopy
from typing import Any, NoReturn

_FROZEN = "read-only"  # in the memo of a deep copy that is to stay read-only


def read_only_copy(value: Any) -> Any:
    """A deep copy in which read-only lists and dicts stay so."""
    memo: dict[Any, Any] = {_FROZEN: True}
    return deepcopy(value, memo)


def _refuse(self: object, *args: object, **kwargs: object) -> NoReturn:
    raise TypeError("state is read-only: return an update instead of editing in place")


class ReadOnlyList(list[Any]):
    __slots__ = ()

    append = clear = extend = insert = pop = remove = reverse = sort = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return ReadOnlyList, (list(self),)

    def __copy__(self) -> list[Any]:
        return list(self)

    def __deepcopy__(self, memo: dict[Any, Any]) -> list[Any]:
        items = [deepcopy(item, memo) for item in self]
        return ReadOnlyList(items) if _FROZEN in memo else items


class ReadOnlyDict(dict[Any, Any]):
    __slots__ = ()

    clear = pop = popitem = setdefault = update = _refuse
    __setitem__ = __delitem__ = __ior__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return ReadOnlyDict, (dict(self),)

    def __copy__(self) -> dict[Any, Any]:
        return dict(self)

    def __deepcopy__(self, memo: dict[Any, Any]) -> dict[Any, Any]:
        entries = {key: deepcopy(item, memo) for key, item in self.items()}
        return ReadOnlyDict(entries) if _FROZEN in memo else entries
