"""Statuses, times and values in a person's words, for the macros of `parts.html.jinja`."""

import json
from contextlib import suppress
from datetime import datetime, timedelta

from gen.names import printable

_TONES = {
    "running": "info",
    "waiting": "warn",
    "in_doubt": "special",
    "done": "good",
    "failed": "bad",
}
_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))


def tone(status: str) -> str:
    return _TONES.get(status, "")


def status(name: str) -> str:
    return printable(name).replace("_", " ")


def name(text: str, most: int = 100) -> str:
    """An id or a name, which must leave something to click on."""
    shown = printable(text[:most]) + "…" * (len(text) > most)
    return shown if text.strip() else f'"{shown}"'


def time(moment: datetime) -> str:
    """In the server's zone, which on loopback is the reader's."""
    with suppress(OverflowError, ValueError):  # the calendar's very first or last day
        moment = moment.astimezone()
    return f"{moment.day} {moment:%b %Y, %H:%M:%S}"


def span(length: timedelta) -> str:
    """Rounded down to one unit, so that a page with it changes once a minute at most."""
    for unit, seconds in _UNITS:
        if (count := int(length.total_seconds() // seconds)) >= 1:
            return f"{count:,} {unit}{'s' * (count > 1)}"
    return "under a minute"


def took(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.1f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else span(timedelta(seconds=seconds))


def lines(text: str) -> str:
    """With its line breaks, and an escape for whatever else cannot be seen."""
    return "\n".join(map(printable, text.split("\n")))


def value(data: object) -> str:
    """All of some JSON data. Text is bare, and what cannot be seen in it is an escape."""
    is_text = isinstance(data, str) and data.strip()
    text = str(data) if is_text else json.dumps(data, ensure_ascii=False, indent=2)
    return lines(text)


def brief(data: object, most: int = 80) -> str:
    """The start of some JSON data, on one line."""
    is_text = isinstance(data, str) and data.strip()
    text = str(data) if is_text else json.dumps(data, ensure_ascii=False)
    return printable(text[:most].replace("\n", " ")) + "…" * (len(text) > most)
