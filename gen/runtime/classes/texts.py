"""The standard classes that are saved as text, and the text of each."""

import binascii
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

from ..values.wording import Refused, show
from .lookup import LOADED

# ISO 8601, then what it has no place for: `2026-10-25T02:30:00+01:00[fold][Europe/Berlin]`.
_CLOCK = re.compile(r"([^\[]*)(\[fold\])?(?:\[(.*)\])?", re.DOTALL)
_NAMED = "name="  # a fixed offset that was given a name
_PYDANTIC = "tz=pydantic"  # the fixed offset that pydantic makes as it parses a text

_NUMBER = r"([0-9]+(?:\.[0-9]+)?)"
_ISO_SPAN = re.compile(
    rf"P(?=.)(?:{_NUMBER}D)?(?:T(?=.)(?:{_NUMBER}H)?(?:{_NUMBER}M)?(?:{_NUMBER}S)?)?"
)
_SHORT_SPAN = re.compile(rf"{_NUMBER}(d|h|m|s|ms)")
_MICROSECONDS = {"d": 86400 * 10**6, "h": 3600 * 10**6, "m": 60 * 10**6, "s": 10**6}


class Text(NamedTuple):
    write: Callable[[Any], str]
    read: Callable[[str], Any]
    example: str = ""

    def parse(self, data: object, name: str) -> Any:
        try:
            if isinstance(data, str):
                return self.read(data)
        except Refused:
            raise
        except (ValueError, ArithmeticError):
            pass
        raise Refused(f"expected {name}, such as {self.example!r}, got {show(data)}")


def _write_clock(value: datetime | time) -> str:
    text, zone = value.isoformat() + "[fold]" * value.fold, value.tzinfo
    if zone is None:
        return text
    if type(zone) is timezone:
        name = zone.tzname(None)
        unnamed = name == timezone(zone.utcoffset(None)).tzname(None)
        return text if unnamed else f"{text}[{_NAMED}{name}]"
    if type(zone) is ZoneInfo and zone.key:
        return f"{text}[{zone.key}]"
    if type(zone) is _pydantic_zone():
        return f"{text}[{_PYDANTIC}]"
    mend = "use a `zoneinfo.ZoneInfo` made from a key, or a `datetime.timezone`"
    raise Refused(f"its zone, a {type(zone).__name__}, cannot be saved: {mend}")


def _read_clock(cls: type[datetime | time], text: str) -> datetime | time:
    if (match := _CLOCK.fullmatch(text)) is None:
        raise ValueError(text)
    iso, fold, zone = match.groups()
    value = cls.fromisoformat(iso)
    if zone is not None:
        offset = value.utcoffset()
        value = value.replace(tzinfo=_read_zone(zone, offset))
        # Of an hour that comes twice, the offset alone may choose the second.
        fold = fold or value.utcoffset() != offset == value.replace(fold=1).utcoffset()
    return value.replace(fold=1) if fold else value


def _read_zone(text: str, offset: timedelta | None) -> tzinfo:
    if offset is not None and text.startswith(_NAMED):
        return timezone(offset, text.removeprefix(_NAMED))
    if offset is not None and text == _PYDANTIC and (cls := _pydantic_zone()):
        zone: tzinfo = cls(offset.total_seconds())
        return zone
    try:
        return ZoneInfo(text)
    except (LookupError, ValueError, OSError):
        raise Refused(f"there is no time zone {show(text)} here") from None


def _pydantic_zone() -> Any:
    return getattr(LOADED.get("pydantic_core"), "TzInfo", None)


def _write_span(value: timedelta) -> str:
    """An ISO 8601 duration, such as `P1DT2H30M`."""
    size = abs(value)
    hours, minutes = divmod(size.seconds // 60, 60)
    seconds = f"{size.seconds % 60}.{size.microseconds:06}".rstrip("0").rstrip(".")
    parts = zip((str(hours), str(minutes), seconds), "HMS")
    clock = "".join(count + unit for count, unit in parts if count != "0")
    text = (f"{size.days}D" if size.days else "") + (clock and f"T{clock}")
    return f"{'-' * (value.days < 0)}P{text or 'T0S'}"


def _read_span(text: str) -> timedelta:
    size = text.removeprefix("-")
    if match := _ISO_SPAN.fullmatch(size):
        parts = list(zip(match.groups("0"), _MICROSECONDS.values()))
    elif match := _SHORT_SPAN.fullmatch(size):
        parts = [(match[1], _MICROSECONDS.get(match[2], 1000))]
    else:
        raise ValueError(text)
    total = 0
    for count, unit in parts:
        whole, _, fraction = count.partition(".")
        total += int(whole + fraction) * unit // 10 ** len(fraction)
    return timedelta(microseconds=total if size == text else -total)


TEXTS: dict[type, Text] = {
    Decimal: Text(lambda value: str(value).replace("e", "E"), Decimal, "12.50"),
    datetime: Text(
        _write_clock, lambda text: _read_clock(datetime, text), "2026-03-01T08:00:00Z"
    ),
    date: Text(date.isoformat, date.fromisoformat, "2026-03-01"),
    time: Text(_write_clock, lambda text: _read_clock(time, text), "08:30:00"),
    timedelta: Text(_write_span, _read_span, "90s"),
    UUID: Text(str, UUID, "12345678-1234-5678-1234-567812345678"),
    bytes: Text(
        lambda value: binascii.b2a_base64(value, newline=False).decode(),
        lambda text: binascii.a2b_base64(text, strict_mode=True),
        "YmFzZTY0",
    ),
}

# The modules whose classes are made from their own `str`.
_SPELT = (
    "pathlib.",
    "ipaddress.",
    "fractions.",
    "pydantic.networks.",
    "pydantic_core.",
)


def text_of(cls: Any) -> Text | None:
    """The likely text of a class that is not in `TEXTS`. It is yet to be tried."""
    if issubclass(cls, (datetime, time)):
        return Text(_write_clock, lambda text: _read_clock(cls, text))
    if issubclass(cls, date):
        return Text(date.isoformat, cls.fromisoformat)
    spelt = any(f"{base.__module__}.".startswith(_SPELT) for base in cls.__mro__)
    return (
        Text(str, cls) if spelt or issubclass(cls, (Decimal, UUID, complex)) else None
    )
