"""Idempotency keys. Each is a prefix, the step's name and the step's round.

A node that has been renamed goes by its first name here, so that it keeps its keys.
"""

from functools import cache
from typing import Any

from ..values.wording import Refused, show
from .frames import Frame
from .graph import AnyGraph
from .renaming import first_name
from .tables import Irreversible


def key_for(graph: AnyGraph, frame: Frame, step: Irreversible) -> str:
    """The key of the current step. The step's `key` may raise anything."""
    # An attempt that may have happened keeps its prefix, whatever the spec says now.
    if not frame.effect_pending:
        frame.key = step.key and derive(graph.name, _spelt(step.key(frame.state)))
    name = frame.trail[1]
    return f"{frame.key or frame.nonce}-{_tag(first_name(frame.was, name))}-{frame.rounds.get(name, 0)}"


def child_nonce(parent: Frame, key: str) -> str:
    """Differs for each child, and for each entry of the node that it is under."""
    if not parent.trail:
        return derive(parent.nonce, "", 0, key)
    node = parent.current
    if (first := first_name(parent.was, node)) != node and "[" in key:
        key = method_of(first) + key[key.index("[") :]
    return derive(parent.nonce, first, parent.rounds.get(node, 0), key)


def method_of(node: str) -> str:
    """The method that a node of this name had, as `gen.names.identifier` spells it."""
    from keyword import iskeyword
    from unicodedata import normalize

    letters = normalize("NFKC", node)
    text = "".join(c if f"_{c}".isidentifier() else "_" for c in letters)
    if text.startswith("__") or not text.isidentifier():
        text = f"_{text.lstrip('_')}"
    return f"{text}_" if iskeyword(text) else text


def derive(*parts: object) -> str:
    """32 hex digits that follow from this JSON data."""
    import json

    return _digest(json.dumps(parts))[:32]


@cache
def _tag(name: str) -> str:
    """A node's name in a form that suits a file name or an HTTP header."""
    return _digest(name)[:16]


def _digest(text: str) -> str:
    import hashlib

    return hashlib.sha256(text.encode()).hexdigest()


def _spelt(value: Any) -> object:
    """One spelling for equal values, the same in every process."""
    from datetime import UTC, date, datetime
    from decimal import Decimal
    from enum import Enum
    from uuid import UUID

    if value is None or value == "":
        raise Refused(f"it is {value!r}, which every such run would share")
    match value:
        case list() | tuple():
            return [_spelt(item) for item in value]
        case Enum():
            return _spelt(value.value)
        case Decimal():
            digits = f"{value:f}"
            return digits.rstrip("0").rstrip(".") if "." in digits else digits
        case datetime() if value.utcoffset() is not None:
            return str(value.astimezone(UTC))
        case bytes():
            return value.hex()
        case str() | int() | UUID() | date():
            return str(value)
    raise Refused(f"{type(value).__name__} {show(value)} has no fixed spelling")
