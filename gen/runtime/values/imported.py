"""The program's own classes as field types."""

from collections.abc import Callable
from types import UnionType
from typing import Any

from .kinds import Kind
from .wording import Refused, describe


class Imported(Kind):
    """An imported class. A value is saved only if it would come back equal."""

    plain = False

    def __init__(
        self,
        name: str,
        cls: Any,
        dump: Callable[[Any], Any] | None = None,
        load: Callable[[Any], Any] | None = None,
    ) -> None:
        if not isinstance(cls, (type, UnionType)):
            raise TypeError(f"the type `{name}` must be imported from a class")
        self.name, self.cls, self._advice = name, cls, ""
        if dump is None or load is None:
            from .reflection import codec

            dump, load = codec(cls)
            self._advice = "; give the type a `dump` and a `load`"
        self._dump, self._load = dump, load

    def check(self, value: Any) -> Any:
        if isinstance(value, self.cls):
            return value
        raise self.refuse(value)

    def encode(self, value: Any) -> Any:
        import json

        try:
            text = json.dumps(self._dump(value), allow_nan=False)
            back = self._load(json.loads(text))
            if text == "null":
                problem = "its JSON is null, which stands for None"
            elif type(back) is not type(value):
                problem = f"it would come back as {type(back).__name__}"
            elif not self._same(value, back):
                problem = "it would not come back equal"
            else:
                return json.loads(text)
        except Exception as error:  # noqa: BLE001 - the program's own code ran
            problem = describe(error)
        saved = f"{type(value).__name__} cannot be saved as {self.name}"
        raise Refused(f"{saved}: {problem}{self._advice}")

    def decode(self, data: Any) -> Any:
        try:
            return self._load(data)
        except Exception as error:  # noqa: BLE001 - the program's own code ran
            raise Refused(f"{self.name} cannot be read: {describe(error)}") from None

    def _same(self, value: Any, back: Any) -> bool:
        cls: Any = type(value)
        if cls.__eq__ is object.__eq__:  # compares by identity alone
            return bool(self._dump(back) == self._dump(value))
        return bool(back == value)
