"""The name under which a class is saved, and the way back among loaded modules."""

import sys
from collections import Counter, OrderedDict, defaultdict, deque
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from importlib import import_module
from types import MappingProxyType
from typing import Any
from uuid import UUID

from ..readonly import ReadOnlyDict, ReadOnlyList
from ..values.wording import Refused, show

# Held from the start, since a workflow's sandbox puts its own in `sys.modules`.
LOADED = sys.modules

_COMMON = {
    cls.__name__: cls
    for cls in (
        *(str, int, float, bool, bytes, list, tuple, set, frozenset, dict),
        *(Counter, OrderedDict, defaultdict, deque, MappingProxyType),
        *(ReadOnlyDict, ReadOnlyList),
        *(Decimal, UUID, date, datetime, time, timedelta),
    )
}


@cache
def langchain_classes() -> dict[str, type]:
    """The messages and `Document`, which LangChain itself loads only on first use."""
    messages = import_module("langchain_core.messages")
    names = [x for x in messages.__all__ if x.endswith(("Message", "MessageChunk"))]
    found = [getattr(messages, name) for name in names]
    found.append(import_module("langchain_core.documents").Document)
    return {cls.__name__: cls for cls in found if isinstance(cls, type)}


def load_relatives(cls: type) -> None:
    """A spec that leads to a LangChain class stands for all of `langchain_classes`."""
    if any(_is_langchain(base) for base in cls.__mro__):
        langchain_classes()


def _is_langchain(cls: type) -> bool:
    return cls.__module__.startswith("langchain_core.")


def well_known_name(cls: type) -> str | None:
    name = cls.__name__
    if _COMMON.get(name) is cls:
        return name
    if _is_langchain(cls) and langchain_classes().get(name) is cls:
        return f"langchain:{name}"
    return None


def name_of(cls: type) -> str:
    """`module:name`, if that leads back to the class."""
    # Some versions of Python keep `Path` in `pathlib._local`.
    name = f"{cls.__module__.replace('pathlib._local', 'pathlib')}:{cls.__qualname__}"
    if _find(name) is not cls:
        mend = "define it at the top of a module"
        raise Refused(f"{cls.__name__} could not be found again by its name: {mend}")
    return name


def class_named(name: object) -> type:
    found = _find(name) if isinstance(name, str) else None
    if not isinstance(found, type):
        mend = "if it still exists, import its module or list it under `types`"
        raise Refused(f"the class {show(name)} is not loaded: {mend}")
    return found


def _find(name: str) -> Any:
    module, colon, path = name.partition(":")
    if not colon:
        return _COMMON.get(name)
    if module == "langchain" and "langchain_core" in LOADED:
        return langchain_classes().get(path)
    found: Any = LOADED.get(module)
    for part in path.split("."):
        # Not `getattr`, with which a module may import another.
        found = getattr(found, "__dict__", {}).get(part)
    return found
