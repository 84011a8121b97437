"""Reading a length of time, such as `90s`, as seconds."""

import re
from decimal import Decimal

from gen.model.node import Duration
from gen.spec import limits
from gen.spec.document import Scalar, Value
from gen.spec.scalars import scalar_data
from gen.spec.schema import DURATION
from gen.spec.sections import Reader, Section

_DAY = 24 * 3600
_SECONDS: dict[str, Decimal | int] = {
    "ms": Decimal("0.001"),
    "s": 1,
    "m": 60,
    "h": 3600,
    "d": _DAY,
}
_DURATION = re.compile(DURATION)


def read_duration(
    reader: Reader, value: Value, key: str, most: int = limits.DURATION_SECONDS
) -> Duration | None:
    match = _DURATION.fullmatch(value.text) if isinstance(value, Scalar) else None
    if match is None:
        help = (
            "write a number and one unit, such as `500ms`, `90s`, `30m`, `24h` or `7d`"
        )
        if isinstance(value, Scalar) and type(scalar_data(value)) in (int, float):
            help = "add a unit: `ms`, `s`, `m`, `h` or `d`"
        reader.report_bad_value(value, key, "a duration", help)
        return None
    seconds = Decimal(match[1]) * _SECONDS[match[3]]
    if seconds > most:
        reader.report_bad_value(value, key, f"at most `{most // _DAY}d`", "shorten it")
        return None
    return Duration(float(seconds), match[0])


def read_timeout(keys: Section) -> Duration | None:
    if (value := keys.get("timeout")) is None:
        return None
    seconds = read_duration(keys.reader, value, "timeout")
    if seconds is not None and not seconds:
        help = "for no limit, leave it out"
        keys.reader.report_bad_value(value, "timeout", "more than zero", help)
    return seconds or None


def read_backoff(keys: Section, key: str) -> float | None:
    """A number of seconds, or a duration."""
    value = keys.get(key)
    if isinstance(value, Scalar) and isinstance(scalar_data(value), str):
        return read_duration(keys.reader, value, key, limits.BACKOFF_SECONDS)
    return keys.number(key, False, 0, limits.BACKOFF_SECONDS)
