"""The JSON of any value under an annotation.

A value of the class that the annotation names is written plainly. Any other says what
it is: `{"$class": "tuple", "$value": [1, 2]}`, or `$class` beside an object's attributes.
"""

import dataclasses
from collections import Counter, OrderedDict, defaultdict, deque
from contextlib import suppress
from enum import Enum
from functools import cache, partial
from types import GenericAlias, MappingProxyType, NoneType
from typing import Any

from ..readonly import ReadOnlyDict, ReadOnlyList
from ..values.wording import Refused
from . import forms, objects
from .forms import CLASS, Form
from .hints import Member, members, usual
from .lookup import class_named, load_relatives, name_of, well_known_name
from .models import Model, is_model
from .texts import TEXTS, text_of

_VALUE = "$value"
_SCALARS = (str, int, bool, NoneType)
_JSON = (*_SCALARS, float, list, dict)
_NUMPY = {
    **dict.fromkeys(("bool", "bool_"), bool),
    **{f"{sign}int{bits}": int for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": float for bits in (16, 32, 64)},
}


class Slot:
    """A place for a value, such as an attribute or a list's item.

    `checked` is set within a pydantic model, whose annotations are binding. Elsewhere
    they are not, and format 1 wrote a union as `[index, data]`.
    """

    def __init__(self, hint: Any, checked: bool = False) -> None:
        allowed = [usual(member) for member in members(hint)]
        self._members = [member for member in allowed if member.cls is not NoneType]
        self._checked, classes = checked, {member.cls for member in self._members}
        self._is_open = object in classes
        self._is_indexed = len(self._members) > 1 and not checked
        self._is_single = len(classes) == 1 and not self._is_open
        # The classes whose values need no `$class`.
        self._bare = set(_JSON) if self._is_open else set(classes)
        if not self._is_single:
            self._bare &= set(_JSON)
        if self._is_indexed:
            self._bare.discard(list)
        if float in self._bare and self._is_single:
            self._bare.add(int)
        self.as_is = {NoneType, *self._bare.intersection(_SCALARS)}
        self._forms: dict[type, Form] = {}
        self._names: dict[type, str] = {}
        # A class of the annotation goes by its own name, wherever it is defined.
        names = [cls.__name__ for cls in classes]
        self._by_name = {x.__name__: x for x in classes if names.count(x.__name__) == 1}
        for cls in classes:
            load_relatives(cls)

    def _form(self, cls: type) -> Form:
        if (form := self._forms.get(cls)) is None:
            same = [member for member in self._members if member.cls is cls]
            member = same[0] if len(same) == 1 else Member(cls)
            form = self._forms[cls] = _form_of(member, self._checked)
        return form

    def _name(self, cls: type) -> str:
        if (name := self._names.get(cls)) is None:
            is_member = self._by_name.get(cls.__name__) is cls
            name = well_known_name(cls) or (cls.__name__ if is_member else name_of(cls))
            self._names[cls] = name
        return name

    def write(self, value: Any) -> Any:
        cls = type(value)
        if cls in self.as_is:
            return value
        form = self._forms.get(cls) or self._form(cls)
        data = form.write(value)
        if cls in self._bare and (self._is_single or type(data) is cls):
            return data
        if isinstance(form, objects.Attributes):
            return {CLASS: self._name(cls), **data}
        return {CLASS: self._name(cls), _VALUE: data}

    def read(self, data: Any, given: bool) -> Any:
        cls = type(data)
        if cls in self.as_is:
            return data
        if cls is dict and CLASS in data:
            rest = data.copy()
            name = rest.pop(CLASS)
            form = self._form(self._by_name.get(str(name)) or class_named(name))
            return form.read(rest.get(_VALUE, rest), given)
        if self._is_indexed:
            match data:
                case [int(index), part] if 0 <= index < len(self._members):
                    member = self._members[index]
                    hint = GenericAlias(*member) if member.arguments else member.cls
                    return Slot(hint).read(part, given)
        if cls in self._bare and (self._checked or not self._is_single):
            return (self._forms.get(cls) or self._form(cls)).read(data, given)
        return self._read_unnamed(data, given)

    def _read_unnamed(self, data: Any, given: bool) -> Any:
        """Data with no `$class`, as the first class of the annotation that can read it."""
        refusals, choices = [], self._members
        for cls, _ in choices:
            try:
                return self._form(cls).read(data, given)
            except Refused as error:
                refusals.append(error)
        if not self._checked and all(_is_loose(cls, data) for cls, _ in choices):
            return _ANYTHING.read(data, given)
        raise refusals[0] if refusals else forms.mismatch(NoneType, data)


def _is_loose(cls: type, data: Any) -> bool:
    """Whether format 1 may have saved this data as it was, against its annotation."""
    if cls in (list, dict, tuple, set, frozenset):
        return type(data) not in (list, dict)
    with suppress(Refused):
        return isinstance(_form_of(Member(cls), False), forms.Scalar)
    return True  # a protocol, for one


def _form_of(member: Member, checked: bool) -> Form:
    cls, hints = member
    slot_for = partial(_slot, checked=checked)
    if cls in (list, tuple, set, frozenset, deque, ReadOnlyList):
        return forms.Items(cls, hints, slot_for)
    if cls in (dict, OrderedDict, Counter, MappingProxyType, ReadOnlyDict):
        return forms.Entries(cls, hints, slot_for)
    if cls is defaultdict:
        return forms.DefaultEntries(forms.Entries(dict, hints, slot_for))
    return _form_of_class(cls)


def _slot(hint: Any, checked: bool = False) -> Slot:
    return _ANYTHING if hint is Any else Slot(hint, checked)


@cache
def _form_of_class(cls: Any) -> Form:
    if cls in TEXTS:
        return forms.AsText(cls, TEXTS[cls])
    if issubclass(cls, Enum):
        return forms.EnumMember(cls)
    if is_model(cls):
        return Model(cls, partial(_slot, checked=True))
    if dataclasses.is_dataclass(cls):
        return objects.Dataclass(cls, _slot)
    if issubclass(cls, tuple) and hasattr(cls, "_field_defaults"):
        return objects.NamedTuple(cls, _slot)
    if text := text_of(cls):
        return forms.Spelt(cls, text)
    if cls.__module__ == "numpy" and cls.__name__ in _NUMPY:
        return forms.Scalar(cls, _NUMPY[cls.__name__])
    for base in (bool, int, float, str):
        if issubclass(cls, base):
            return forms.Scalar(cls, base)
    raise Refused(f"{cls.__name__} is no dataclass, enum or pydantic model")


_ANYTHING = Slot(Any)
