"""The built-in field types that are standard classes, such as `Decimal`."""

from datetime import date, datetime, time, timezone
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from ..values.kinds import INT, Kind
from ..values.wording import Refused
from .texts import TEXTS


class _Standard(Kind):
    plain = False

    def __init__(self, cls: type, name: str) -> None:
        self.cls, self.name, self._text = cls, name, TEXTS[cls]

    def check(self, value: Any) -> Any:
        # To Python a datetime is a date, but the two cannot be compared.
        if isinstance(value, self.cls) and not (
            self.cls is date and isinstance(value, datetime)
        ):
            return value
        raise self.refuse(value)

    def encode(self, value: Any) -> str:
        if type(value) is not self.cls:
            saved = f"{type(value).__name__} cannot be saved as {self.name}"
            raise Refused(f"{saved}: it would come back as {self.cls.__name__}")
        return self._text.write(value)

    def decode(self, data: Any, given: bool = False) -> Any:
        return self._text.parse(data, self.name)


class _Decimal(_Standard):
    """An int will do. A float is not exact, and NaN would make a run unequal to itself."""

    def check(self, value: Any) -> Any:
        if isinstance(value, Decimal) and not value.is_nan():
            return value
        try:
            return Decimal(INT.check(value))
        except Refused:
            raise self.refuse(value) from None

    def decode(self, data: Any, given: bool = False) -> Any:
        written = given and isinstance(data, (int, float))
        return super().decode(str(data) if written else data)


class _Clock(_Standard):
    """A fixed offset of another library's class is stored as a `timezone`."""

    def check(self, value: Any) -> Any:
        zone = super().check(value).tzinfo
        if zone is None or type(zone) in (timezone, ZoneInfo):
            return value
        try:
            offset = zone.utcoffset(None)
        except (AttributeError, TypeError):  # it needs a date, so it is not fixed
            return value
        return value if offset is None else value.replace(tzinfo=timezone(offset))


class _Aware(_Clock):
    def check(self, value: Any) -> Any:
        if (moment := super().check(value)).utcoffset() is None:
            raise Refused(f"{moment} has no time zone, and a timer depends on it")
        return moment


def aware(kind: Kind) -> Kind:
    """The kind of a `datetime`, made to refuse a naive one."""
    return _Aware(datetime, kind.name)


def standard(cls: type, name: str = "") -> Kind:
    """The kind of a standard class. `name` is what the spec calls it, if not its own."""
    special = {Decimal: _Decimal, datetime: _Clock, time: _Clock}
    return special.get(cls, _Standard)(cls, name or cls.__name__)
