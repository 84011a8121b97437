"""The JSON of pydantic models, attribute by attribute. No validator runs twice.

Format 1 saved a model as pydantic's own JSON. Where that may differ from ours, ours has
the key `$set`, so that data without it is known to be pydantic's.
"""

import dataclasses
import json
import typing
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import cached_property
from types import NoneType
from typing import Any
from uuid import UUID

from ..values.wording import Refused, describe
from .forms import SlotFor, mismatch, within
from .hints import members, usual
from .objects import ALSO, Attributes

_SET, _EXTRA, _PRIVATE, _JSON = "$set", "$extra", "$private", "$pydantic"
_MARKS = (_SET, _EXTRA, _PRIVATE, ALSO)
# The classes that pydantic writes as we do.
_AGREED = {str, int, float, bool, list, tuple, set, frozenset, dict, object}
_AGREED |= {Decimal, UUID, date, datetime, time}


def is_model(cls: type) -> bool:
    return hasattr(cls, "__pydantic_fields_set__") and hasattr(cls, "model_validate")


class Model(Attributes):
    def __init__(self, cls: Any, slot_for: SlotFor) -> None:
        super().__init__(cls, slot_for)
        self._is_root = cls.__pydantic_root_model__
        # Format 1 left private attributes for validation to make again.
        self._has_setup = bool(cls.__pydantic_post_init__)

    @cached_property
    def _fields(self) -> dict[str, Any]:
        self.cls.model_rebuild()  # only if an annotation named a later class
        return dict(self.cls.model_fields)

    def hints(self) -> Mapping[str, Any]:
        return {name: field.annotation for name, field in self._fields.items()}

    def default(self, name: str, values: dict[str, Any]) -> Any:
        field = self._fields[name]
        if field.is_required():
            return dataclasses.MISSING
        if getattr(field, "default_factory_takes_validated_data", False):
            return field.default_factory(values)
        return field.get_default(call_default_factory=True)

    @cached_property
    def _agreed(self) -> set[str]:
        """The fields that have the same name and JSON here as in pydantic."""
        cls, hooks = self.cls, self.cls.__pydantic_decorators__
        custom = {x for d in hooks.field_serializers.values() for x in d.info.fields}
        if self._is_root or hooks.model_serializers or "*" in custom:
            return set()
        if any("json" in key and "schema" not in key for key in cls.model_config):
            return set()
        return {
            name
            for name, field in self._fields.items()
            if name not in custom and field.serialization_alias in (None, name)
            if not any(map(_may_serialize, field.metadata))
            if _is_agreed(field.annotation)
        }

    def _is_agreed_on(self, data: Any) -> bool:
        """Whether data with no `$set` can be read without pydantic."""
        return type(data) is dict and not self._is_root and data.keys() <= self._agreed

    def write(self, value: Any) -> Any:
        try:
            return self._write(value)
        except Refused:
            if (data := self._as_pydantic_json(value)) is not None:
                return data
            raise

    def _write(self, value: Any) -> Any:
        values, names = value.__dict__, value.__pydantic_fields_set__
        data = self.write_fields(values)
        if len(values) > len(data) and (others := self.beyond_fields(values)):
            data[ALSO] = self.write_others(others)
        if extra := value.__pydantic_extra__:
            data[_EXTRA] = self.write_others(extra)
        if private := value.__pydantic_private__:
            data[_PRIVATE] = self.write_others(dict(sorted(private.items())))
        is_ordinary = extra is None and not self._has_setup and data.keys() == names
        if not (is_ordinary and self._is_agreed_on(data)):
            data[_SET] = sorted(names)
        return data

    def _as_pydantic_json(self, value: Any) -> Any:
        """For a part that only the model's own serializers and validators can carry."""
        try:
            data = {_JSON: _dumped(value), _SET: sorted(value.__pydantic_fields_set__)}
            back = self.read(data, False)
            same = self.alike(self._attributes(value), self._attributes(back))
            return data if same and back == value else None
        except Exception:  # noqa: BLE001 - the program's own code ran
            return None

    def _attributes(self, value: Any) -> dict[str, Any]:
        fields = {name: value.__dict__[name] for name in self.slots}
        others = (value.__pydantic_extra__ or {}) | (value.__pydantic_private__ or {})
        return fields | self.beyond_fields(value.__dict__) | others

    def read(self, data: Any, given: bool) -> Any:
        if type(data) is not dict or _SET not in data:
            if given or not self._is_agreed_on(data):
                return self._validated(data, given)
            if self._has_setup:
                with suppress(Refused):
                    return self._validated(data, given)
            return self._read(data, set(data), given)
        if type(data[_SET]) is not list:
            raise mismatch(self.cls, data)
        if _JSON not in data:
            return self._read(data, set(data[_SET]), given)
        model = self._validated(data[_JSON], given)
        object.__setattr__(model, "__pydantic_fields_set__", set(data[_SET]))
        return model

    def _read(self, data: dict[str, Any], names: set[str], given: bool) -> Any:
        cls, values = self.cls, self.read_fields(data, given, _MARKS)
        allows_extra = cls.model_config.get("extra") == "allow"
        extra: dict[str, Any] | None = {} if allows_extra else None
        if _EXTRA in data:
            for name, value in self.read_others(data[_EXTRA], given).items():
                if name in self.slots:  # the class has since declared it
                    values[name] = value
                elif extra is not None:
                    extra[name] = value
                else:
                    raise self.dropped(name)
        values = self.with_defaults(values)
        if ALSO in data:
            values |= self.read_others(data[ALSO], given)
        model = object.__new__(cls)
        object.__setattr__(model, "__dict__", values)
        object.__setattr__(model, "__pydantic_fields_set__", names)
        if not self._is_root:
            object.__setattr__(model, "__pydantic_extra__", extra)
        if not self._is_root or cls.__private_attributes__:
            private = self._read_private(data, given)
            object.__setattr__(model, "__pydantic_private__", private)
        elif _PRIVATE in data:
            self._read_private(data, given)  # refuses them
        return model

    def _read_private(self, data: dict[str, Any], given: bool) -> dict[str, Any] | None:
        declared = self.cls.__private_attributes__
        if not declared and _PRIVATE not in data:
            return None
        values = self.read_others(data.get(_PRIVATE, {}), given)
        for name in values.keys() - declared.keys():
            raise self.dropped(name)
        for name in declared.keys() - values.keys():
            if (factory := declared[name].default_factory) is not None:
                values[name] = factory()
            elif type(declared[name].default).__name__ != "PydanticUndefinedType":
                values[name] = declared[name].get_default()
        return values

    def _validated(self, data: Any, given: bool) -> Any:
        """A model from pydantic's own JSON."""
        try:
            model = self.cls.model_validate_json(json.dumps(data))
            if given:
                return model
            kept = _dumped(model)
        except Exception as error:  # noqa: BLE001 - the program's own code ran
            raise Refused(describe(error)) from None
        _require_kept(data, kept)
        if model.__pydantic_extra__ and kept.keys() - data.keys():
            # A renamed attribute would pass for an extra, and take its default.
            raise self.dropped(next(iter(model.__pydantic_extra__)))
        return model


def _dumped(model: Any) -> Any:
    return json.loads(
        model.model_dump_json(by_alias=True, round_trip=True, warnings=False)
    )


def _require_kept(stored: Any, kept: Any) -> None:
    """Refuse data that validation has dropped or changed."""
    if type(stored) is type(kept) is dict:
        parts = [(f".{key}", part, kept.get(key, ...)) for key, part in stored.items()]
    elif type(stored) is type(kept) is list and len(stored) == len(kept):
        if sorted(map(json.dumps, stored)) == sorted(map(json.dumps, kept)):
            return  # a set comes in any order
        parts = [(f"[{i}]", *pair) for i, pair in enumerate(zip(stored, kept))]
    elif kept is ...:
        raise Refused("the class no longer has this attribute")
    elif stored != kept:
        raise Refused("the class would change the saved value")
    else:
        return
    for step, ours, theirs in parts:
        try:
            _require_kept(ours, theirs)
        except Refused as error:
            raise within(step, error) from None


def _may_serialize(metadata: Any) -> bool:
    validates = type(metadata).__name__.endswith("Validator")
    return hasattr(metadata, "__get_pydantic_core_schema__") and not validates


def _is_agreed(hint: Any) -> bool:
    if type(hint).__name__ in ("TypeAliasType", "TypeVar", "NewType"):
        return False
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Annotated:
        return _is_agreed(arguments[0]) and not any(map(_may_serialize, arguments[1:]))
    allowed = [member for member in members(hint) if member.cls is not NoneType]
    if len(allowed) != 1:
        return False
    cls = usual(allowed[0]).cls
    if is_model(cls):
        return True
    if cls is dict and (allowed[0].arguments or (cls,))[0] not in (str, allowed[0].cls):
        return False
    inner = () if origin is typing.Literal else arguments
    return cls in _AGREED and all(
        _is_agreed(x) for x in inner if x not in (..., NoneType)
    )
