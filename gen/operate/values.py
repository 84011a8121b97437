"""Reading the values of state fields from text that a person typed."""

import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

from gen.errors import CannotRun
from gen.names import suggest


class _Written(float):
    """A JSON number that remembers its digits, in case it is meant for a `Decimal`."""

    def __init__(self, digits: str) -> None:
        self._digits = digits

    def __str__(self) -> str:
        return self._digits


_Written.__name__ = "float"  # as a refusal names it
DECODER = json.JSONDecoder(parse_float=_Written)


class Json(str):
    """A text that is read as JSON even for a `str` field, as in `--set note:='"a\\nb"'`."""


def check_fields(names: Iterable[str], fields: Collection[str]) -> None:
    for name in names:
        if name not in fields:
            help = suggest(name, fields, "see the spec's `state`")
            raise CannotRun(f"there is no field `{name}`; {help}")


def parse_values(
    texts: Mapping[str, str], kinds: Mapping[str, Any]
) -> dict[str, object]:
    """`kinds` are the runtime's types of the fields."""
    check_fields(texts, kinds)
    return {name: _parse(name, text, kinds[name]) for name, text in texts.items()}


def initial_state(
    texts: Mapping[str, str], module: Any, more: Mapping[str, object] = {}
) -> object:
    values = parse_values(texts, module._GRAPH.schema.kinds)
    try:
        return module._GRAPH.schema.build({**values, **more})
    except ValueError as error:
        raise CannotRun(f"{error}: give one with --set FIELD=VALUE") from None


def _parse(name: str, text: str, kind: Any) -> object:
    """Text as it stands for a `str` field; JSON, or else text, for any other."""
    readings: list[object] = [text]
    if isinstance(text, Json):
        try:
            readings = [DECODER.decode(text)]
        except (ValueError, RecursionError):
            raise CannotRun(f"`{name}`: what follows `:=` must be JSON") from None
    elif kind.exact is not str or text == "null":
        with suppress(ValueError, RecursionError):
            spelt = text.lower() if kind.exact is bool else text
            readings.insert(0, DECODER.decode(spelt))
    refusals = []
    for reading in readings:
        try:
            return kind.parse(reading)
        except ValueError as error:
            refusals.append(error)
        except RecursionError:
            raise CannotRun(f"`{name}` is nested too deeply") from None
    raise CannotRun(f"`{name}`: {refusals[0]}")
