"""What an unquoted scalar stands for: text, a number, a flag or null."""

import re

from gen.spec.document import Scalar, Value, YamlList, YamlMapping
from gen.spec.schema import FLAGS

_INT = re.compile(r"[-+]?(0|[1-9](_?[0-9]){0,600})")
_FLOAT = re.compile(
    r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)"
)
_INFINITY = re.compile(r"[-+]?\.(inf|Inf|INF)")
_BOOLS = {"true": True, "false": False}


def scalar_data(scalar: Scalar) -> object:
    """A scalar as JSON would have it: `no`, `010` and `1:30` stay text."""
    text = scalar.text
    if not scalar.plain:
        return text
    if scalar.is_null:
        return None
    if _INT.fullmatch(text):
        return int(text)
    if len(text) < 1000 and _FLOAT.fullmatch(text):
        return float(text)
    if _INFINITY.fullmatch(text):
        return float(text.replace(".", ""))
    return _BOOLS.get(text.lower(), text)


def as_flag(value: Value | None) -> bool | None:
    """Quotes make no difference, since a schema cannot tell `no` from `"no"`."""
    return FLAGS.get(value.text.lower()) if isinstance(value, Scalar) else None


def is_null(value: Value | None) -> bool:
    return value is None or (isinstance(value, Scalar) and value.is_null)


def is_empty(value: Value | None) -> bool:
    """Whether a mapping is left out, null or `{}`."""
    return not value.entries if isinstance(value, YamlMapping) else is_null(value)


def describe(value: Value) -> str:
    if isinstance(value, Scalar):
        quote = "" if value.plain else '"'
        return (
            f"`{quote}{value.text[:60]}{quote}`" if value.text or quote else "nothing"
        )
    return "a list" if isinstance(value, YamlList) else "a mapping"
