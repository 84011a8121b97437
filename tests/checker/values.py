"""A spec's values and expressions, as Python has them. It imports nothing from gen."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from pydantic import TypeAdapter

CLASSES = {x.__name__: x for x in (bool, int, str, Decimal, timedelta, datetime)}
_PARSERS = {name: TypeAdapter(x).validate_python for name, x in CLASSES.items()}


class Refused(Exception):
    """An expression raised, or a value was not accepted."""


class Record(dict):
    """A record, an event's values or a state, which can be a member of a set."""

    __getattr__ = dict.__getitem__

    def __hash__(self):
        return hash(tuple(self.values()))


class Items(list):
    def __hash__(self):
        return hash(tuple(self))


class Domain(NamedTuple):
    """Values that stand for all of a type: the spec can tell no other from one of these."""

    values: tuple
    # For a value that an assignment made, a simpler one that the spec treats alike.
    simplify: Callable = lambda value: value


@lru_cache(maxsize=4096)
def _compiled(text):
    """No random spec has a float field, so a number with a point is a Decimal."""
    return compile(re.sub(r"\d+\.\d+", r"Decimal('\g<0>')", str(text)), "spec", "eval")


def reads(text):
    return set(_compiled(text).co_names)


def evaluate(text, state, event=None):
    try:
        value = eval(_compiled(text), {"Decimal": Decimal, "event": event}, state)
    except (ArithmeticError, LookupError) as error:
        raise Refused from error
    return Record(value) if type(value) is dict else value


def holds(text, state, if_it_raises=False):
    try:
        return bool(evaluate(text, state))
    except Refused:
        return if_it_raises


def unwrapped(value):
    return value.value if type(value).__name__ == "Replace" else value


def from_json(type_, data):
    if isinstance(data, dict):
        return Record(sorted(data.items()))
    if isinstance(data, list):
        return Items(data)
    parse = _PARSERS.get(type_.removesuffix(" | None"))
    return parse(data) if parse and data is not None else data


def fits(type_, value, records):
    if type_.endswith(" | None"):
        return value is None or fits(type_.removesuffix(" | None"), value, records)
    if type_.startswith("Literal"):
        members = evaluate(type_.removeprefix("Literal"), {})
        return any(type(value) is type(x) and value == x for x in members)
    if type_ == "list[int]":
        return isinstance(value, list) and all(type(x) is int for x in value)
    if fields := records.get(type_):
        complete = isinstance(value, dict) and value.keys() == fields.keys()
        return complete and all(fits(fields[k], value[k], records) for k in fields)
    return type(value) is CLASSES[type_] or (type_, type(value)) == ("Decimal", int)
