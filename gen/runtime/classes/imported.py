"""The program's own classes as field types."""

import json
from collections.abc import Callable
from typing import Any

from ..values.kinds import Kind
from ..values.wording import Refused, describe
from .hints import members
from .objects import compares_by_identity
from .slots import Slot


class Imported(Kind):
    """An imported class or a union of them, saved by `Slot` or by the spec's functions."""

    plain, mutable = False, True

    def __init__(
        self,
        name: str,
        hint: Any,
        dump: Callable[[Any], Any] | None = None,
        load: Callable[[Any], Any] | None = None,
    ) -> None:
        self.name, self._classes = name, tuple(member.cls for member in members(hint))
        if object in self._classes and hint is not object:
            raise TypeError(f"the type `{name}` must be imported from a class")
        self._form = Slot(hint) if dump is None or load is None else _Pair(dump, load)
        self.has_own_codec = isinstance(self._form, _Pair)

    def check(self, value: Any) -> Any:
        if isinstance(value, self._classes):
            return value
        raise self.refuse(value)

    def check_all(self, values: list[Any]) -> list[Any]:
        # Once for each class, since pydantic makes `isinstance` slow.
        for cls in set(map(type, values)):
            if not any(base in self._classes for base in cls.__mro__):
                return super().check_all(values)
        return values

    def encode(self, value: Any) -> Any:
        try:
            if (data := self._form.write(value)) is not None:
                return data
            problem = "its JSON is null, which stands for None"
        except RecursionError:
            problem = "it holds itself, or is nested too deeply"
        except Exception as error:  # noqa: BLE001 - the program's own code may run
            problem = describe(error)
        if not self.has_own_codec:
            problem += "; change the value, or give the type a `dump` and a `load`"
        saved = f"{type(value).__name__} cannot be saved as {self.name}"
        raise Refused(f"{saved}: {problem}")

    def decode(self, data: Any, given: bool = False) -> Any:
        try:
            # Given data may come in subclasses, such as a default's read-only lists.
            return self._form.read(
                json.loads(json.dumps(data)) if given else data, given
            )
        except Exception as error:  # noqa: BLE001 - the program's own code may run
            raise Refused(f"{self.name} cannot be read: {describe(error)}") from None


class _Pair:
    """A spec's own `dump` and `load`. They must give back an equal value of its class."""

    def __init__(self, dump: Callable[[Any], Any], load: Callable[[Any], Any]) -> None:
        self._dump, self._load = dump, load

    def write(self, value: Any) -> Any:
        text = json.dumps(self._dump(value), allow_nan=False)
        back = self._load(json.loads(text))
        if type(back) is not type(value):
            raise Refused(f"it would come back as {type(back).__name__}")
        by_identity = compares_by_identity(value)
        if not (
            self._dump(back) == self._dump(value) if by_identity else back == value
        ):
            raise Refused("it would not come back equal")
        return json.loads(text)

    def read(self, data: Any, given: bool) -> Any:
        return self._load(data)
