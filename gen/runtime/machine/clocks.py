"""Time as the core counts it: whole microseconds since 1970, in UTC."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from ..values.wording import show

# Importing `datetime` would slow the start of a program that has no use for it.
if TYPE_CHECKING:
    from datetime import datetime, timedelta

    Now: TypeAlias = datetime | None
else:
    Now = Any

Clock = Callable[[], int]
SECOND = 1_000_000
_EARLIEST, _LATEST = -62_135_596_800 * SECOND, 253_402_300_800 * SECOND - 1


def system_clock() -> int:
    return round(time.time() * SECOND)


def stopped_at(now: object) -> Clock:
    moment = from_datetime(now, "`now`")
    return lambda: moment


def from_timedelta(span: timedelta) -> int:
    return (span.days * 86_400 + span.seconds) * SECOND + span.microseconds


def from_datetime(value: object, what: str) -> int:
    from datetime import UTC, datetime

    if not isinstance(value, datetime) or value.utcoffset() is None:
        example = "such as `datetime.now(UTC)`"
        got = value if isinstance(value, datetime) else show(value)
        raise ValueError(f"{what} must be a datetime with a zone, {example}, not {got}")
    return from_timedelta(value - datetime(1970, 1, 1, tzinfo=UTC))


def clamped(moment: int) -> int:
    """The nearest moment that a `datetime` can hold."""
    return max(_EARLIEST, min(moment, _LATEST))


def to_datetime(moment: int | None) -> Now:
    if moment is None:
        return None
    from datetime import UTC, datetime, timedelta

    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=clamped(moment))
