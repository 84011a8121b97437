"""JSON for dataclasses, enums and pydantic models, guided by their annotations.

This is a best effort: `Imported` tries the way back, and refuses what does not survive.
"""

import dataclasses
import json
import types
import typing
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum, Flag
from functools import partial
from pathlib import PurePath
from typing import Any
from uuid import UUID

from .wording import Refused

_AS_TEXT = (Decimal, UUID, PurePath)
_AS_ISO_TEXT = (datetime, date, time)
_COLLECTIONS = (list, tuple, set, frozenset)
_HINTS: dict[Any, dict[str, Any]] = {}


def codec(cls: Any) -> tuple[Callable[[Any], Any], Callable[[Any], Any]]:
    """A `dump` and a `load` for the class."""
    # Annotations are read now: a workflow sandbox hides the modules that they name.
    todo = [cls]
    while todo:
        hint = todo.pop()
        todo += typing.get_args(hint)
        if dataclasses.is_dataclass(hint) and hint not in _HINTS:
            with suppress(NameError):  # raised again if a value is ever saved
                todo += _hints(hint).values()
    return partial(to_json, hint=cls), partial(from_json, hint=cls)


def to_json(value: Any, hint: Any) -> Any:
    cls, arguments = _split(hint)
    if value is None:
        return None
    if cls is types.UnionType:
        index = _member_for(value, arguments)
        data = to_json(value, arguments[index])
        return data if len(arguments) == 1 else [index, data]
    if isinstance(value, Enum) and cls is type(value):
        return value.value if isinstance(value, Flag) else value.name
    if hasattr(cls, "model_validate_json") or dataclasses.is_dataclass(cls):
        return _model_to_json(value, cls)
    if isinstance(value, _AS_ISO_TEXT):
        return value.isoformat()
    if isinstance(value, _AS_TEXT):
        return str(value)
    if isinstance(value, Mapping):
        key, item = arguments or (str, Any)
        if key is str:
            return {name: to_json(part, item) for name, part in value.items()}
        return [[to_json(k, key), to_json(v, item)] for k, v in value.items()]
    if isinstance(value, _COLLECTIONS):
        hints = _item_hints(cls, arguments, len(value))
        return [to_json(*pair) for pair in zip(value, hints, strict=True)]
    if isinstance(value, (str, int, float)):
        return value
    raise Refused(f"{type(value).__name__} is no dataclass, enum or pydantic model")


def from_json(data: Any, hint: Any) -> Any:
    cls, arguments = _split(hint)
    if data is None or not isinstance(cls, type) or cls is Any:
        return data
    if cls is types.UnionType:
        index, part = (0, data) if len(arguments) == 1 else data
        return from_json(part, arguments[index])
    if issubclass(cls, Enum):
        return cls[data] if data in cls.__members__ else cls(data)
    if hasattr(cls, "model_validate_json") or dataclasses.is_dataclass(cls):
        return _model_from_json(data, cls)
    if issubclass(cls, _AS_ISO_TEXT):
        return cls.fromisoformat(data)
    if issubclass(cls, _AS_TEXT):
        return cls(data)
    if issubclass(cls, Mapping):
        key, item = arguments or (str, Any)
        pairs = data.items() if key is str else data
        return {from_json(k, key): from_json(v, item) for k, v in pairs}
    if isinstance(data, list):
        hints = _item_hints(cls, arguments, len(data))
        items = [from_json(*pair) for pair in zip(data, hints, strict=True)]
        return cls(items) if cls in _COLLECTIONS else items
    return data


def _model_to_json(value: Any, cls: Any) -> Any:
    if type(value) is not cls:
        raise Refused(f"{type(value).__name__} is not exactly {cls.__name__}")
    if hasattr(cls, "model_validate_json"):
        return json.loads(value.model_dump_json(by_alias=True, round_trip=True))
    return {k: to_json(getattr(value, k), hint) for k, hint in _hints(cls).items()}


def _model_from_json(data: Any, cls: Any) -> Any:
    if hasattr(cls, "model_validate_json"):
        return cls.model_validate_json(json.dumps(data))
    hints = _hints(cls)
    return cls(**{k: from_json(part, hints.get(k)) for k, part in data.items()})


def _hints(cls: Any) -> dict[str, Any]:
    if cls not in _HINTS:
        hints = typing.get_type_hints(cls)
        _HINTS[cls] = {f.name: hints[f.name] for f in dataclasses.fields(cls) if f.init}
    return _HINTS[cls]


def _split(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    """A hint's class and arguments. A union's arguments leave `None` out."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return types.UnionType, tuple(a for a in arguments if a is not type(None))
    return origin or hint, arguments


def _member_for(value: Any, members: tuple[Any, ...]) -> int:
    classes = [_split(member)[0] for member in members]
    return classes.index(type(value)) if type(value) in classes else 0


def _item_hints(cls: Any, arguments: tuple[Any, ...], count: int) -> tuple[Any, ...]:
    if cls is tuple and arguments and arguments[-1] is not ...:
        return arguments
    return (arguments[0] if arguments else Any,) * count
