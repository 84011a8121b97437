"""Field values and updates as JSON data."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from typing import Any

from ..contract import Replace
from .kinds import Kind, construct
from .schema import Schema, Values, Writes, gained_entries
from .wording import Refused, Unsavable, describe


def _writer() -> Callable[[Any], str]:
    """Compact JSON. A checked value is a tree, so there is no cycle to look for."""
    usual = json.JSONEncoder(
        separators=(",", ":"), allow_nan=False, check_circular=False
    )
    if (make := getattr(json.encoder, "c_make_encoder", None)) is None:
        return usual.encode
    # `encode` makes this at every call, which costs as much as a small value does.
    quote = json.encoder.encode_basestring_ascii
    chunks = make(None, usual.default, quote, None, ":", ",", False, False, False)
    return lambda data: "".join(chunks(data, 0))


to_text = _writer()


class Undecoded(ABC):
    """In a saved state, a large value whose JSON need not be parsed to get the value."""

    @abstractmethod
    def data(self) -> Any:
        """Its JSON data."""

    @abstractmethod
    def value(self, kind: Kind) -> Any:
        """Decoded and checked, with no object that anyone else could edit."""

    @abstractmethod
    def is_as_written(self) -> bool:
        """After `value`: whether encoding that would give just what was saved."""


def saved_data(saved: Any) -> Any:
    return saved.data() if isinstance(saved, Undecoded) else saved


def encode_values(schema: Schema, values: Mapping[str, Any]) -> Values:
    """Stored values as JSON data. Raises `Unsavable`, naming one that cannot be."""
    data = {}
    for name, value in values.items():
        try:
            data[name] = schema.kinds[name].encode(value)
        except (Refused, RecursionError) as error:
            raise Unsavable(f"`{name}`: {describe(error)}") from None
    return data


def encode_state(schema: Schema, state: Any, but: Collection[str] = ()) -> Values:
    """The fields in `but` are left as they are."""
    data = {name: getattr(state, name) for name in schema.kinds}
    coded = {name: data[name] for name in schema.coded if name not in but}
    return data | encode_values(schema, coded)


def decode_state(schema: Schema, saved: Mapping[str, Any], given: Values) -> Any:
    """A checked state from its saved values, with those that are `given` in their place."""
    large = {k: x for k, x in saved.items() if isinstance(x, Undecoded)}
    if not large:
        return schema.build(decode_values(schema, saved) | given)
    try:
        checked = {k: x.value(schema.kinds[k]) for k, x in large.items()}
    except (KeyError, Refused, RecursionError):
        # Read as one, it is refused with the right number for the item at fault.
        return decode_state(schema, {k: saved_data(x) for k, x in saved.items()}, given)
    small = decode_values(schema, {k: saved[k] for k in saved if k not in large})
    state = construct(schema.cls, checked | small | given)
    rest = {k: getattr(state, k) for k in schema.kinds if k not in large or k in given}
    return schema.assign(state, schema.check_update(rest, rest))


def decode_values(schema: Schema, data: Mapping[str, Any]) -> Values:
    """JSON data as values that are yet to be checked."""
    values = dict(data)
    for name in data.keys() & schema.kinds.keys():
        try:
            values[name] = schema.kinds[name].decode(data[name])
        except (Refused, RecursionError) as error:
            raise Refused(f"`{name}`: {describe(error)}") from None
    return values


def check_writable(data: Values) -> None:
    """Refuse encoded values that `json` gives up on, such as a 5,000-digit number."""
    for name, value in data.items():
        try:
            to_text(value)
        except (ValueError, RecursionError) as error:
            raise Unsavable(f"`{name}` cannot be saved: {describe(error)}") from None


def text_around(whole: Any, values: Values) -> str:
    """`to_text` of data that holds these encoded values, naming one that is at fault."""
    try:
        return to_text(whole)
    except (ValueError, RecursionError):
        check_writable(values)
        raise


def check_savable(schema: Schema, old: Any, new: Any, names: Collection[str]) -> None:
    """Refuse a write to these fields that could not be saved."""
    if risky := [name for name in names if schema.kinds[name].exact not in (str, bool)]:
        values = schema.changes(old, new, risky)[0]
        for name, value in values.items():
            values[name] = gained_entries(getattr(old, name), value) or value
        # A body may have edited an object in place, and then written that same object.
        values |= {k: x for k in risky if (x := getattr(new, k)) is getattr(old, k)}
        check_writable(encode_values(schema, values))


def encode_update(schema: Schema, update: Values) -> Values:
    replaced = [name for name, value in update.items() if type(value) is Replace]
    bare = {k: v.value if k in replaced else v for k, v in update.items()}
    data = encode_values(schema, bare)
    check_writable(data)
    return {"values": data, "replace": replaced}


def decode_update(schema: Schema, data: Any) -> Values:
    match data:
        case {"values": dict(encoded), "replace": list(replaced)}:
            values = decode_values(schema, encoded)
            return {k: Replace(v) if k in replaced else v for k, v in values.items()}
    raise Refused("it is not a saved update")


def encode_writes(schema: Schema, log: Writes) -> Values:
    """Writes that `encode_update` has passed, as JSON data."""
    data, replaced = {}, []
    for name, writes in log.items():
        if writes and type(writes[0]) is Replace:
            writes = (writes[0].value, *writes[1:])
            replaced.append(name)
        data[name] = [encode_values(schema, {name: write})[name] for write in writes]
    return {"writes": data, "replace": replaced} if replaced else {"writes": data}


def decode_writes(schema: Schema, data: Values, allowed: Collection[str]) -> Writes:
    saved, replaced, log = data.get("writes"), data.get("replace", []), {}
    if not isinstance(saved, dict) or not isinstance(replaced, list):
        raise Refused("its writes are damaged")
    for name, writes in saved.items():
        if not isinstance(writes, list):
            raise Refused("its writes are damaged")
        updates = (decode_values(schema, {name: write}) for write in writes)
        checked = [schema.check_update(update, allowed)[name] for update in updates]
        if checked and name in replaced:
            checked[0] = Replace(checked[0])
        if checked:
            log[name] = tuple(checked)
    return log
