"""States as JSON, each value encoded once however many payloads it goes into."""

import base64
import zlib
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from ..values.encoding import encode_values, text_around
from ..values.kinds import ListOf
from ..values.schema import Schema, Values

_WORTH_COMPRESSING = 20_000  # a smaller state stays readable in Temporal's own tools


def size(text: str) -> int:
    """The bytes that the text takes once the SDK has quoted it."""
    return len(text) + text.count('"') + text.count("\\")


def compress(text: str) -> str:
    return base64.b64encode(zlib.compress(text.encode())).decode()


def expand(packed: str) -> bytes:
    return zlib.decompress(base64.b64decode(packed))


class Encoded:
    """One state."""

    def __init__(self, state: Any, data: Values) -> None:
        self.state, self.data = state, data

    @cached_property
    def _text(self) -> str:
        return text_around(self.data, self.data)

    @cached_property
    def size(self) -> int:
        return size(self._text)

    @cached_property
    def shortest(self) -> Values | str:
        """The data, or its text compressed."""
        if self.size < _WORTH_COMPRESSING:
            return self.data
        packed = compress(self._text)
        return packed if len(packed) < self.size else self.data


class States:
    """Remembers the latest state of each graph, and encodes only what differs from it."""

    def __init__(self) -> None:
        self._latest: dict[Schema, Encoded] = {}

    def remember(self, schema: Schema, state: Any, saved: Values) -> None:
        """Take note of a state that was just read from this data."""
        data = {name: saved[name] for name in schema.coded if name in saved}
        self._complete(schema, state, data)

    def latest(self, schema: Schema) -> Encoded | None:
        return self._latest.get(schema)

    def encode(self, schema: Schema, state: Any, edited: Iterable[str] = ()) -> Encoded:
        """`edited` names the fields whose values may have changed in place."""
        old = self._latest.get(schema)
        if old is None:
            return self._complete(schema, state, {})
        if old.state is state:
            return old
        changes, appended = schema.changes(old.state, state, schema.coded)
        data = {name: old.data[name] for name in schema.coded if name not in changes}
        for name in appended:
            if isinstance(schema.kinds[name], ListOf):
                added = encode_values(schema, {name: changes[name]})[name]
                data[name] = [*old.data[name], *added]
        for name in edited:
            data.pop(name, None)
        return self._complete(schema, state, data)

    def _complete(self, schema: Schema, state: Any, known: Values) -> Encoded:
        data = {name: getattr(state, name) for name in schema.kinds}
        rest = {name: data[name] for name in schema.coded if name not in known}
        encoded = Encoded(state, data | known | encode_values(schema, rest))
        self._latest[schema] = encoded
        return encoded
