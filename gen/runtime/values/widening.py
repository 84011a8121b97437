"""Whether data that was saved as one type reads as another, with nothing lost."""

import re
from typing import Any

_OR_NONE = " | None"
_WIDER = {("int", "float"), ("Literal", "str"), ("Literal", "int"), ("Literal", "bool")}
_JSON = {"str", "int", "bool", "Literal", "Any"}  # not float, whose infinity is text
_CONTAINER = re.compile(r"(list|dict)\[(?:(\w+), )?(.*)\]")


def widens(old: str, new: str) -> bool:
    """Each type is spelt as in `Kind.name`.

    That leaves out a `Literal`'s members and a record's fields, so the values must still
    be checked.
    """
    if old == new:
        return True
    if new.endswith(_OR_NONE) or new == "Any":
        old, new = old.removesuffix(_OR_NONE), new.removesuffix(_OR_NONE)
    if (was := _CONTAINER.fullmatch(old)) is None:
        return old == new or (old, new) in _WIDER or (new == "Any" and old in _JSON)
    if new == "Any":
        return was[2] in (None, "str") and widens(was[3], new)
    now = _CONTAINER.fullmatch(new)
    if now is None or now[1] != was[1]:
        return False
    return widens(was[2] or "", now[2] or "") and widens(was[3], now[3])


def same_data(one: Any, other: Any) -> bool:
    """Equal, and at no depth merely as `True` equals `1`."""
    if isinstance(one, bool) != isinstance(other, bool) or one != other:
        return False
    if isinstance(one, dict):
        return all(same_data(one[key], other[key]) for key in one)
    return not isinstance(one, list) or all(map(same_data, one, other))
